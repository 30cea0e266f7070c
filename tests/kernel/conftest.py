import itertools
import linecache
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import warpbook
from warpbook import cuda


class Cells:
    """Runs cells as a session does: in one namespace, each under a name of its own, with a wait at its end."""

    _numbers = itertools.count()

    def __init__(self):
        self.scope = {"__name__": f"session{next(self._numbers)}", "cuda": cuda, "np": np}
        self._count = 0

    def __call__(self, text):
        self._count += 1
        text, name = textwrap.dedent(text).lstrip("\n"), f"<{self.scope['__name__']} cell {self._count}>"
        linecache.cache[name] = (len(text), None, text.splitlines(True), name)
        try:
            exec(compile(text, name, "exec"), self.scope)
        finally:
            warpbook._end_cell()

    def __getitem__(self, name):
        return self.scope[name]

    def answer(self, name="k"):
        """What a kernel writes to its one argument."""
        out = np.zeros(1, np.int64)
        self[name][1, 1](out)
        return out[0]


@pytest.fixture
def new_cells():
    return Cells


@pytest.fixture
def cells():
    return Cells()


@pytest.fixture
def script(tmp_path):
    """Runs a program in a process of its own, and gives what it printed."""

    def run(text, python=sys.executable, env=None):
        (tmp_path / "program.py").write_text(textwrap.dedent(text))
        done = subprocess.run(
            [python, "program.py"], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
