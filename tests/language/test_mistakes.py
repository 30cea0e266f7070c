"""The whole message for each mistake in mistakes.md. UPDATE_EXPECTED=1 rewrites the messages there."""

import linecache
import math
import os
import re
from pathlib import Path

import numpy as np
import pytest

from warpbook import cuda, float32, int32

FILE = Path(__file__).with_name("mistakes.md")
CASE = re.compile(
    r"^## (?P<title>.*)\n\n```python\n(?P<code>(?s:.*?))```\n(\n```text\n(?P<message>(?s:.*?))```\n)?", re.M
)
LAUNCH = "k[1, 4](*(x, m, 3)[: k.py_func.__code__.co_argcount])"


def message(code):
    scope = {"cuda": cuda, "math": math, "np": np, "float32": float32, "int32": int32, "__name__": "__main__"}
    scope |= {"x": np.ones(3, np.float32), "m": np.ones((2, 3), np.float32)}
    linecache.cache["<cell>"] = (len(code), None, code.splitlines(True), "<cell>")
    with pytest.raises(Exception) as caught:  # noqa: B017, PT011
        exec(compile(code, "<cell>", "exec"), scope)
        exec(LAUNCH, scope)
        cuda.synchronize()
    return f"{caught.type.__name__}: {caught.value}\n"


def rewritten(case):
    return f"## {case['title']}\n\n```python\n{case['code']}```\n\n```text\n{message(case['code'])}```\n"


if os.environ.get("UPDATE_EXPECTED"):
    FILE.write_text(CASE.sub(rewritten, FILE.read_text()))


@pytest.mark.parametrize("case", list(CASE.finditer(FILE.read_text())), ids=lambda case: case["title"])
def test_message(case):
    assert message(case["code"]) == case["message"]
    assert len(case["message"].splitlines()) <= 25
