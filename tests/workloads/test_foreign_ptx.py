"""The emulator gets NumPy's answers from the PTX of compilers that share nothing with ours."""

import functools
import subprocess
import sys

import numpy as np
import pytest

import answers
import foreign

# No multiple of a block or a tile, so that every guard matters.
THREADS = 5000
CASES = [("cuda-c", name) for name in answers.EVERYDAY] + [("numba-cuda", name) for name in answers.MAKERS]


@pytest.fixture(scope="module")
def outputs(root, peer_python, stand_in_env, tmp_path_factory):
    @functools.cache
    def folder_of(compiler, *flags):
        folder, peers = tmp_path_factory.mktemp(compiler), root / "benches/workloads/peers.py"
        subprocess.run([peer_python, peers, compiler, "--once", "--keep", folder, *flags], check=True, timeout=600)
        # The stand-in driver hands the text to the emulator as it is.
        command = [sys.executable, foreign.__file__, compiler, folder, str(THREADS)]
        subprocess.run(command, env=stand_in_env, check=True, timeout=600)
        return folder

    return folder_of


@pytest.mark.parametrize("compiler, name", CASES)
def test_output_is_numpys(outputs, compiler, name):
    folder = outputs(compiler, "--varied") if name in answers.VARIED else outputs(compiler)
    answers.assert_close(np.load(folder / f"{name}.npy"), answers.make(name, THREADS).expected)
