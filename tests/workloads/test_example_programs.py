"""The programs in tests/examples pass when `warpbook run` runs them."""

import subprocess
from pathlib import Path

import pytest

EXAMPLES = sorted(Path(__file__).parent.with_name("examples").glob("test_*.py"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_passes_under_warpbook_run(warpbook_command, path):
    command = [warpbook_command, "run", "-m", "pytest", "--confcutdir", path.parent, path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout
