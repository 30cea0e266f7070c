"""The manual's examples for kernels and the library run as they are written."""

import re
import subprocess

import pytest


@pytest.mark.parametrize("page", ["kernels.md", "library.md"])
def test_the_examples_run(root, warpbook_command, tmp_path, page):
    blocks = re.findall(r"^```python\n(.*?)^```", (root / "docs" / page).read_text(), re.M | re.S)
    (tmp_path / "page.py").write_text("\n".join(blocks))
    done = subprocess.run([warpbook_command, "run", tmp_path / "page.py"], capture_output=True, text=True, timeout=300)
    assert len(blocks) > 1 and (done.returncode, done.stderr) == (0, "")
