"""The emulator gets NumPy's answers from the PTX of compilers that share nothing with ours."""

import subprocess
import sys

import numpy as np
import pytest

import answers
import foreign

# No multiple of a block or a tile, so that every guard matters.
THREADS = 5000


@pytest.fixture(scope="module", params=["cuda-c", "numba-cuda"])
def outputs(request, root, peer_python, stand_in_env, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    peers = root / "benches/workloads/peers.py"
    subprocess.run([peer_python, peers, request.param, "--keep", folder], check=True, timeout=600)
    # The stand-in driver hands the text to the emulator as it is.
    command = [sys.executable, foreign.__file__, request.param, folder, str(THREADS)]
    subprocess.run(command, env=stand_in_env, check=True, timeout=600)
    return folder


@pytest.mark.parametrize("name", answers.NAMES)
def test_output_is_numpys(outputs, name):
    answers.assert_close(np.load(outputs / f"{name}.npy"), answers.make(name, THREADS).expected)
