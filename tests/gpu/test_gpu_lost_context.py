"""An unchecked fault costs a notebook its device arrays and nothing else."""

from clients import KernelClient

DEFINE = """
import numpy as np
from numba import cuda

@cuda.jit(boundscheck=False)
def store(x, i):
    x[i] = 1

kept, old = np.arange(3), cuda.to_device(np.zeros(2, np.int32))
"""


def test_a_notebook_is_told_once_and_a_reset_gives_a_working_device():
    with KernelClient() as notebook:
        notebook.run(DEFINE)
        summary = notebook.run("store[1, 1](old, 1 << 40)").error["evalue"]
        assert "context is lost" in summary and "ILLEGAL_ADDRESS" in summary
        assert notebook.run("int(kept.sum())").result == "3"
        assert "its values are gone" in notebook.run("old").result
        for cell in ("old[0]", "cuda.to_device([1])", "store[1, 1](old, 0)", "%show old"):
            assert "%device reset" in notebook.run(cell).error["evalue"]
        notebook.run("%device reset")
        assert notebook.run("store[1, 1](kept, 0); kept.tolist()").result == "[1, 1, 2]"
        assert "closed or reset" in notebook.run("store[1, 1](old, 0)").error["evalue"]
