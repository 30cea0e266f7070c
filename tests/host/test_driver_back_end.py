"""The host API on the stand-in driver. A process has one driver, so each case has a process of its own."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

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


def test_the_whole_host_api_behaves_as_on_the_emulator(run):
    names = ("test_device_arrays.py", "test_host_memory.py", "test_streams_and_devices.py")
    files = [str(Path(__file__).with_name(name)) for name in names]
    run(f"""
        assert cuda.get_current_device().name == "Stand-in GPU 0"
        raise SystemExit(pytest.main(["-q", "--noconftest", "-p", "no:cacheprovider", *{files!r}]))
    """)


@pytest.mark.parametrize(
    ("environment", "kind", "reason"),
    [
        ({"WARPBOOK_DEVICE": "auto"}, "gpu", "the driver offers a GPU"),
        ({"WARPBOOK_DEVICE": " Emulator"}, "emulator", "WARPBOOK_DEVICE=emulator"),
        ({"WARPBOOK_DEVICE": "", "NUMBA_ENABLE_CUDASIM": "1"}, "emulator", "NUMBA_ENABLE_CUDASIM=1"),
        ({"WARPBOOK_DEVICE": "", "NUMBA_ENABLE_CUDASIM": "0"}, "gpu", "the driver offers a GPU"),
        ({"WARPBOOK_DEVICE": "auto", "STAND_IN_DEVICES": "0"}, "emulator", "finds no GPU"),
        ({"WARPBOOK_DEVICE": "auto", "STAND_IN_INIT": "34"}, "emulator", "a toolkit's stub"),
        ({"WARPBOOK_DEVICE": "auto", "STAND_IN_INIT": "803"}, "emulator", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        ({"WARPBOOK_DEVICE": "auto", "STAND_IN_VERSION": "10020"}, "emulator", "supports CUDA 10.2"),
        ({"WARPBOOK_DEVICE": "gpu", "STAND_IN_DEVICES": "0"}, None, "Set WARPBOOK_DEVICE=emulator"),
        ({"WARPBOOK_DEVICE": "tpu"}, None, "auto, gpu or emulator"),
    ],
)
def test_the_choice_of_device_and_its_reason(run, environment, kind, reason):
    script = "import json; from warpbook import _native; print(json.dumps(_native.device_facts()))"
    facts = json.loads(run(script, prelude="", **environment))
    assert facts["kind"] == kind
    assert reason in facts["reason"]


def test_the_choice_waits_for_the_first_use(run):
    run("""
        assert _native.device_facts()["kind"] == "gpu"
        os.environ["WARPBOOK_DEVICE"] = "emulator"
        array = cuda.to_device([1])
        assert cuda.get_current_device().name == "warpbook emulator"
        assert not hasattr(array, "__cuda_array_interface__") and cuda.is_cuda_array(array)

        class OnTheGpu:
            __cuda_array_interface__ = {"shape": (1,), "typestr": "<f4", "data": (4096, False), "version": 3}
        with pytest.raises(ValueError, match="not in the emulator's memory"):
            cuda.as_cuda_array(OnTheGpu())
    """)


def test_a_checked_fault_is_raised_at_every_kind_of_wait(run):
    run("""
        array, stream, event = cuda.to_device(np.zeros(2)), cuda.stream(), cuda.event()
        waits = [cuda.synchronize, array.copy_to_host, lambda: array[0], stream.synchronize, event.synchronize]
        for wait in waits:
            store[1, 1, stream](array, 2)
            event.record(stream)
            with pytest.raises(IndexError):
                wait()
            assert list(array) == [0, 0]
    """)


@pytest.mark.parametrize(("recovers", "name"), [("1", "Stand-in GPU 0"), ("0", "warpbook emulator")])
def test_a_lost_context_is_said_once_and_close_gets_a_working_device(run, recovers, name):
    script = f"""
        old, pinned = cuda.to_device(np.zeros(2)), cuda.pinned_array(2)
        store_unchecked[1, 1](old, 1 << 40)
        with pytest.raises(ContextError, match="context is lost.*ILLEGAL_ADDRESS"):
            cuda.synchronize()
        _native.synchronize()
        assert _native.device_facts()["lost"]
        for attempt in (old.copy_to_host, lambda: cuda.to_device([1])):
            with pytest.raises(ContextError, match="%device reset"):
                attempt()
        cuda.close()
        assert cuda.get_current_device().name == {name!r}
        with pytest.raises(ContextError, match="closed or reset"):
            old[0]
        pinned[:] = 0
        store[1, 1](pinned, 1)
        assert list(pinned) == [0, 1]
    """
    run(script, STAND_IN_RECOVERS=recovers)


@pytest.mark.parametrize("device", ["gpu", "emulator"])
def test_ctrl_c_ends_an_endless_kernel(run, device):
    script = """
        @cuda.jit
        def spin(started, x):
            started[0] = 1
            while cuda.atomic.add(x, 0, 0) == 0:
                pass

        def interrupt():
            while not started[0]:
                pass
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        started, array = cuda.mapped_array(1), cuda.to_device(np.zeros(2, np.int32))
        started[0] = 0
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            spin[1, 32](started, array)
            array.copy_to_host()
        store[1, 1](array, 1)
        assert list(array) == [0, 1]
    """
    run(script, WARPBOOK_DEVICE=device)


def test_each_thread_chooses_among_several_gpus(run):
    script = """
        first = cuda.to_device(np.zeros(2))
        with cuda.gpus[1]:
            second = cuda.to_device(np.zeros(2))
            store[1, 1](second, 1)
            with pytest.raises(ValueError, match="another device"):
                store[1, 1](first, 0)
            thread = threading.Thread(target=lambda: store[1, 1](first, 0))
            thread.start()
            thread.join()
        assert cuda.get_current_device().id == 0
        assert (list(first), list(second)) == ([1, 0], [0, 1])
        first.copy_to_device(second)
        cuda.gpus[1].reset()
        assert list(first) == [0, 1]
    """
    run(script, STAND_IN_DEVICES="2")


def test_a_forked_child_is_told_to_spawn(run):
    script = """
        array = cuda.to_device([1])
        if os.fork():
            os.wait()
        else:
            try:
                array.copy_to_host()
            except ContextError as error:
                print(error, flush=True)
            os._exit(0)
    """
    assert "spawn" in run(script)


def test_the_stand_in_refuses_what_a_real_driver_refuses(run):
    script = """
        from ctypes import CDLL, byref, c_size_t, c_void_p
        from concurrent.futures import ThreadPoolExecutor
        driver, context, address, size = CDLL("libcuda.so.1"), c_void_p(), c_void_p(), c_size_t(8)
        allocate = lambda: driver.cuMemAlloc_v2(byref(address), size)
        codes = [allocate(), driver.cuInit(0), allocate()]
        driver.cuDevicePrimaryCtxRetain(byref(context), 0)
        driver.cuCtxSetCurrent(context)
        codes += [ThreadPoolExecutor().submit(allocate).result(), allocate()]
        codes += [driver.cuMemFree_v2(address), driver.cuMemFree_v2(address), driver.cuStreamQuery(c_void_p(64))]
        driver.cuDevicePrimaryCtxReset_v2(0)
        print(*codes, allocate())
    """
    assert run(script, prelude="") == "3 0 201 201 0 0 1 400 709\n"
