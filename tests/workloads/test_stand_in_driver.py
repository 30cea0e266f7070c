"""What `make gpu-check` runs on a GPU, run here through the CUDA back end on the stand-in driver."""

import subprocess
import sys

import answers


def run(arguments, root, env):
    result = subprocess.run(
        [sys.executable, *arguments], cwd=root, env=env, capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_gpu_tests_pass(root, stand_in_env):
    run(["-m", "pytest", "--confcutdir", "tests/gpu", "tests/gpu"], root, stand_in_env)


def test_kernels_and_launches_are_timed(root, stand_in_env):
    table = run(["benches/gpu.py", "--threads", "1024", "--without", "numba-cuda"], root, stand_in_env)
    labels = [line.split("|")[1].strip() for line in table.splitlines() if line.startswith("|")]
    assert {*answers.MAKERS, "geometric mean, everyday", "geometric mean, varied", "0", "1", "16"} <= set(labels)
