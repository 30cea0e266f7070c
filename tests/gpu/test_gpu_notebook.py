"""A notebook on the CUDA driver: a fault belongs to the cell that launched it, and the session goes on."""

import pytest

from clients import KernelClient

DEFINE = """
import numpy as np
from numba import cuda

@cuda.jit
def double(values):
    values[cuda.grid(1)] *= 2

values = cuda.to_device(np.arange(4))
"""


@pytest.fixture
def notebook():
    with KernelClient() as client:
        assert client.run(DEFINE).result is None
        yield client


def test_a_fault_is_raised_in_its_own_cell_and_arrays_outlive_it(notebook):
    assert notebook.run("double[1, 64](cuda.to_device(np.arange(4)))").error["ename"] == "IndexError"
    assert notebook.run("double[1, 4](values); values.copy_to_host().tolist()").result == "[0, 2, 4, 6]"


def test_ptx_is_shown(notebook):
    (bundle,) = notebook.run("%ptx double(values)").bundles
    assert "st.global" in bundle["text/plain"]
