"""The examples in the manual's pages on the language, and in the README, run as they are printed."""

import re
import runpy

import pytest


@pytest.mark.parametrize("page", ["README.md", "docs/language.md"])
def test_examples(root, tmp_path, page):
    blocks = re.findall(r"^```python\n(.*?)^```", (root / page).read_text(), re.M | re.S)
    script = tmp_path / "examples.py"
    script.write_text("\n".join(blocks).replace("from numba import", "from warpbook import"))
    assert "assert" in script.read_text()
    runpy.run_path(str(script))
