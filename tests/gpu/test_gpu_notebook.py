"""A notebook on the CUDA driver: a fault belongs to the cell that launched it, and the session goes on."""

import pytest
from jupyter_client.manager import start_new_kernel

DEFINE = """
import numpy as np
from numba import cuda

@cuda.jit
def double(values):
    values[cuda.grid(1)] *= 2

values = cuda.to_device(np.arange(4))
"""


@pytest.fixture
def execute():
    manager, client = start_new_kernel(kernel_name="warpbook")

    def run(code):
        """The cell's reply, and its outputs as plain text."""
        outputs = []
        reply = client.execute_interactive(code, timeout=120, output_hook=lambda m: outputs.append(m["content"]))
        return reply["content"], "".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)

    yield run
    client.stop_channels()
    manager.shutdown_kernel()


def test_a_fault_is_raised_in_its_own_cell_and_arrays_outlive_it(execute):
    assert execute(DEFINE)[0]["status"] == "ok"
    assert execute("double[1, 64](cuda.to_device(np.arange(4)))")[0]["ename"] == "IndexError"
    assert execute("double[1, 4](values); values.copy_to_host().tolist()")[1] == "[0, 2, 4, 6]"


def test_ptx_is_shown(execute):
    execute(DEFINE)
    assert "st.global" in execute("%ptx double(values)")[1]
