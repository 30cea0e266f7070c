"""The workloads give NumPy's answers through the CUDA driver, and the emulator's too."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import answers
from warpbook import _native, cuda, float32, int32

THREADS = 10_000
# Their atomics add floats in any order, or a GPU's approximate instructions set their last digits.
INEXACT = {"reduce_sum", "softmax", "black_scholes", "fft_stage", "attention"}

CASES = {case.name: case for case in answers.cases(cuda, float32, int32)}


def output_of(name, **options):
    launch = CASES[name].make(THREADS)
    cuda.jit(**options)(CASES[name].kernel)[launch.grid, launch.block](*launch.args)
    return launch.args[launch.output]


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    path = tmp_path_factory.mktemp("emulated") / "outputs.npz"
    search = os.pathsep.join(filter(None, [str(Path(answers.__file__).parent), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"WARPBOOK_DEVICE": "emulator", "PYTHONPATH": search}
    subprocess.run([sys.executable, __file__, path], env=env, check=True, timeout=600)
    return np.load(path)


def test_the_device_is_a_gpu():
    assert _native.device_facts()["kind"] == "gpu"


@pytest.mark.parametrize("boundscheck", [True, False], ids=["checked", "unchecked"])
@pytest.mark.parametrize("name", CASES)
def test_host_arrays(name, boundscheck):
    answers.assert_close(output_of(name, boundscheck=boundscheck), CASES[name].make(THREADS).expected)


@pytest.mark.parametrize("name", CASES)
def test_device_arrays_on_a_stream_with_a_signature(name):
    case, stream = CASES[name], cuda.stream()
    launch = case.make(THREADS)
    args = [cuda.to_device(arg, stream) if isinstance(arg, np.ndarray) else arg for arg in launch.args]
    cuda.jit(case.signature)(case.kernel)[launch.grid, launch.block, stream](*args)
    got = args[launch.output].copy_to_host(stream=stream)
    stream.synchronize()
    answers.assert_close(got, launch.expected)


@pytest.mark.parametrize("name", CASES)
def test_the_emulator_agrees(emulated, name):
    compare = answers.assert_close if name in INEXACT else np.testing.assert_array_equal
    compare(output_of(name), emulated[name])


def test_an_index_out_of_range_costs_nothing():
    @cuda.jit
    def shift(values, by):
        values[cuda.grid(1) + by] = 1

    kept, values = cuda.to_device(np.arange(5)), cuda.to_device(np.zeros(64))
    with pytest.raises(IndexError):
        shift[2, 32](values, 1 << 40)
        cuda.synchronize()
    shift[2, 32](values, 0)
    assert values.copy_to_host().tolist() == [1] * 64
    assert kept.copy_to_host().tolist() == [0, 1, 2, 3, 4]


if __name__ == "__main__":
    np.savez(sys.argv[1], **{name: output_of(name) for name in CASES})
