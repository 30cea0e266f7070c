"""A process has one driver, so each case on the stand-in has a process of its own."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, signal, threading
import numpy as np, pytest
from warpbook import _native, cuda
from warpbook.host.error import *

@cuda.jit
def store(x, i):
    x[i] = 1

@cuda.jit(boundscheck=False)
def store_unchecked(x, i):
    x[i] = 1
"""


@pytest.fixture
def run(stand_in_env, tmp_path):
    def run(script, prelude=PRELUDE, **environment):
        path = tmp_path / "script.py"
        path.write_text(prelude + textwrap.dedent(script))
        done = subprocess.run(
            [sys.executable, path], env=stand_in_env | environment, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
