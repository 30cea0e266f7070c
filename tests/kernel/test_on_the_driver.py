"""The dispatcher on a GPU's terms: launches are queued, and faults are reported late."""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["test_faults.py", "test_linking.py", "test_state_across_cells.py"])
def test_the_same_tests_pass_on_the_stand_in_driver(stand_in_env, name):
    command = [sys.executable, "-m", "pytest", "-q", "--confcutdir", HERE, "-k", "not random", HERE / name]
    done = subprocess.run(command, env=stand_in_env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
