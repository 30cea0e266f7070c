"""Whatever a kernel does to a GPU's context, the session goes on and says how to get a working device."""

import pytest

from clients import KernelClient

DEFINE = """
import numpy as np
from numba import cuda

@cuda.jit
def store(x, i):
    x[i] = 1

@cuda.jit(boundscheck=False)
def spin_unchecked(x):
    while cuda.atomic.add(x, 0, 0) == 0:
        pass

kept, old = np.arange(3), cuda.to_device(np.zeros(2, np.int32))
"""
WORKS = "new = cuda.to_device([0, 0]); store[1, 1](new, 1); new.copy_to_host().tolist(), cuda.get_current_device().name"
RECOVERIES = pytest.mark.parametrize(("recovers", "name"), [("1", "Stand-in GPU 0"), ("0", "warpbook emulator")])


@RECOVERIES
def test_a_lost_context_is_said_once_and_close_gets_a_working_device(run, recovers, name):
    script = f"""
        import warnings
        old = cuda.to_device(np.zeros(2))
        store_unchecked[1, 1](old, 1 << 40)
        with pytest.raises(ContextError, match="context is lost.*ILLEGAL_ADDRESS"):
            cuda.synchronize()
        assert _native.device_facts()["lost"]
        with warnings.catch_warnings(record=True) as caught:
            cuda.close()
        assert cuda.get_current_device().name == {name!r}
        new = cuda.to_device([0, 0])
        if {recovers} == 0:
            assert "until Python restarts" in str(caught.pop().message)
            with pytest.raises(CudaSupportError, match="until Python restarts"):
                _native.reset_device("gpu")
        store[1, 1](new, 1)
        assert list(new) == [0, 1] and not caught
    """
    run(script, STAND_IN_RECOVERS=recovers)


@RECOVERIES
def test_a_kernel_that_ignores_an_interrupt_does_not_hold_the_notebook(stand_in_env, recovers, name):
    with KernelClient(stand_in_env | {"STAND_IN_RECOVERS": recovers}) as notebook:
        notebook.run(DEFINE)
        stop = "import _thread, threading; threading.Timer(0.5, _thread.interrupt_main).start()"
        response = notebook.run(f"spin_unchecked[1, 1](old); {stop}; cuda.synchronize()")
        assert response.error["ename"] == "KeyboardInterrupt" and "still running" in response.stderr
        assert notebook.run("int(kept.sum())").result == "3"
        assert "%device reset" in notebook.run("store[1, 1](old, 1)").error["evalue"]
        notebook.run("%device reset")
        assert notebook.run(WORKS).result == f"([0, 1], {name!r})"


def test_an_interrupt_that_came_too_late_does_not_end_the_next_kernel(run):
    run("""
        import _thread

        @cuda.jit(boundscheck=False)
        def wait_unchecked(flag):
            while cuda.atomic.add(flag, 0, 0) == 0:
                pass

        @cuda.jit
        def count(x, n):
            for _ in range(n):
                cuda.atomic.add(x, 0, 1)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        flag, total = cuda.mapped_array(1, np.int32), cuda.to_device([0])
        flag[0] = 0
        count[1, 1](total, 0)
        wait_unchecked[1, 1](flag)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.5, _thread.interrupt_main).start()
            cuda.synchronize()
        _native.stop_kernels()
        with pytest.raises(ContextError, match="still running"):
            count[1, 1](total, 5000)
        flag[0] = 1
        while True:
            try:
                count[1, 1](total, 5000)
                break
            except ContextError:
                pass
        assert total[0] == 5000
    """)


def test_managed_arrays_hold_off_a_reset_even_from_an_earlier_context(run):
    run("""
        managed, pinned = cuda.managed_array(2), cuda.pinned_array(2)
        managed[:] = pinned[:] = 0
        cuda.close()
        store_unchecked[1, 1](cuda.to_device([0]), 1 << 40)
        with pytest.warns(RuntimeWarning, match="on the emulator from now on.*managed arrays"):
            cuda.close()
        for host in (managed, pinned):
            store[1, 1](host, 1)
            assert list(host) == [0, 1]
        with pytest.raises(CudaSupportError, match="Delete them"):
            _native.reset_device("gpu")
        del managed
        _native.reset_device("gpu")
        assert cuda.to_device([5])[0] == 5 and cuda.get_current_device().name == "Stand-in GPU 0"
    """)


def test_a_context_that_another_library_broke_first_is_reset(run):
    run("""
        from ctypes import CDLL, byref, c_void_p
        driver, context, module, kernel = CDLL("libcuda.so"), c_void_p(), c_void_p(), c_void_p()
        driver.cuInit(0)
        driver.cuDevicePrimaryCtxRetain(byref(context), 0)
        driver.cuCtxSetCurrent(context)
        text = b".version 7.0 .target sm_70 .address_size 64 .visible .entry k() { trap; }"
        driver.cuModuleLoadDataEx(byref(module), text, 0, None, None)
        driver.cuModuleGetFunction(byref(kernel), module, b"k")
        driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
        assert driver.cuCtxSynchronize() == driver.cuStreamQuery(None) == 719

        with pytest.raises(ContextError, match="context is lost"):
            cuda.to_device([5])
        cuda.close()
        assert cuda.to_device([5])[0] == 5 and cuda.get_current_device().name == "Stand-in GPU 0"
    """)


@pytest.mark.parametrize("device", ["gpu", "emulator"])
def test_every_use_of_what_a_closed_device_made_raises(run, device):
    script = """
        import pickle
        old, stream, event = cuda.to_device(np.zeros((2, 2))), cuda.stream(), cuda.event()
        row, configured = old[0], store[1, 1, stream]

        @cuda.jit
        def captures(x):
            x[0] = row[0]

        captures[1, 1](np.zeros(1))
        cuda.close()
        new = cuda.to_device(np.ones(2))
        for use in [
            old.copy_to_host, lambda: old[0, 0], lambda: old.T, lambda: pickle.dumps(old), lambda: np.asarray(row),
            lambda: row.copy_to_device(new), lambda: new.copy_to_device(row), lambda: row.__setitem__(0, 1),
            lambda: row.gpu_data.memset(0), lambda: store[1, 1](row, 0), lambda: captures[1, 1](new),
            lambda: configured(new, 0), lambda: new.copy_to_host(stream=stream), stream.synchronize,
            lambda: stream.add_callback(print), event.record, event.query, event.synchronize,
        ]:
            with pytest.raises(ContextError, match="closed or reset"):
                use()
        assert list(new) == [1, 1]
    """
    run(script, WARPBOOK_DEVICE=device)
