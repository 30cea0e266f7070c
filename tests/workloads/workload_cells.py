"""The workloads as a user would enter them: each kernel is defined in one cell, and launched in the next."""

import ast
import textwrap
from pathlib import Path

import answers

HERE = Path(answers.__file__).parent

IMPORTS = [
    f"import sys; sys.path.insert(0, {str(HERE)!r})",
    "import math, answers, numpy as np",
    "from kernels import BLOCK, TILE",
    "from numba import cuda, float32, int32",
]


def definitions():
    """The source of each kernel and device function, by name."""
    source = (HERE / "kernels.py").read_text()
    (build,) = [node for node in ast.parse(source).body if getattr(node, "name", None) == "build"]
    return {
        node.name: ("@cuda.jit\n" if node.name in answers.EVERYDAY else "@cuda.jit(device=True)\n")
        + textwrap.dedent(ast.get_source_segment(source, node, padded=True))
        for node in build.body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("make_")
    }


def launching(name, threads, folder):
    """Launches a workload, and saves its output in the folder."""
    return (
        f"run = answers.make({name!r}, {threads}); {name}[run.grid, run.block](*run.args); "
        f"np.save({str(folder / name)!r}, run.args[run.output])"
    )
