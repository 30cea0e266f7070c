"""What ends a kernel costs one exception at the user's line. These run on the stand-in driver too."""

import contextlib
import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from warpbook import TypingError, config, cuda, float32, float64, int64


@pytest.fixture(autouse=True)
def earlier_arrays_survive():
    earlier = cuda.to_device([1, 2, 3])
    yield
    assert earlier.copy_to_host().tolist() == [1, 2, 3]


def failure(kind, kernel, configuration, *arguments):
    with pytest.raises(kind) as caught:
        kernel[configuration](*arguments)
        cuda.synchronize()
    assert len(str(caught.value).splitlines()) <= 25
    return str(caught.value)


def test_an_index_error_names_all_that_matters():
    @cuda.jit(device=True)
    def corner(matrix, row):
        return matrix[row, 0]

    @cuda.jit
    def walk(matrix, out):
        out[0] = corner(matrix, cuda.grid(1) // 7 * 5)

    text = failure(IndexError, walk, (2, 4), np.zeros((5, 3)), np.zeros(1))
    first = text.splitlines()[0]
    assert all(part in first for part in ["matrix", "axis 0", "index 5", "(5, 3)"]), first
    assert all(part in text for part in ["return matrix[row, 0]", "thread (3, 0, 0) of block (1, 0, 0)", __file__])


TABLE = np.arange(4.0)


@pytest.mark.parametrize("index", [4, -5, 2**40])
@pytest.mark.parametrize("space", ["global", "view", "shared", "dynamic", "local", "constant"])
def test_every_kind_of_array_is_checked(space, index):
    @cuda.jit
    def read(x, i):
        if space == "global":
            array = x
        elif space == "view":
            array = x[::-1]
        elif space == "shared":
            array = cuda.shared.array(4, float64)
        elif space == "dynamic":
            array = cuda.shared.array(0, float64)
        elif space == "local":
            array = cuda.local.array(4, float64)
        else:
            array = cuda.const.array_like(TABLE)
        x[0] = array[i]

    assert f"index {index} " in failure(IndexError, read, (1, 1, 0, 32), np.zeros(4), index)


class Unphysical(Exception):
    def __init__(self, what, why):
        super().__init__(what, why)


def test_assert_and_raise_keep_their_class_and_message():
    @cuda.jit
    def guard(case):
        assert case != 0, "no mass"
        if case == 1:
            raise Unphysical("negative mass")
        if case == 2:
            raise KeyError("no such species")

    for case, kind, says in [(0, AssertionError, "no mass"), (1, Unphysical, "negative"), (2, KeyError, "no such")]:
        text = failure(kind, guard, (1, 1), case)
        assert text.startswith(says) and "\n" in text
    guard[1, 1](3)
    cuda.synchronize()


def test_a_thread_that_faults_frees_those_that_wait_for_it():
    @cuda.jit
    def at_a_barrier(x):
        x[cuda.threadIdx.x] = 1
        cuda.syncthreads()

    @cuda.jit
    def at_a_lock(x, lock):
        while cuda.atomic.cas(lock, 0, 0, 1):
            pass
        x[cuda.grid(1)] = 1
        cuda.atomic.exch(lock, 0, 0)

    @cuda.jit
    def at_a_grid_sync(x):
        x[cuda.grid(1)] = 1
        cuda.cg.this_grid().sync()

    failure(IndexError, at_a_barrier, (1, 64), np.zeros(40))
    failure(IndexError, at_a_lock, (2, 32), np.zeros(5), np.zeros(1, np.int32))
    failure(IndexError, at_a_grid_sync, (2, 32), np.zeros(32))


def test_a_fault_is_explained_after_its_kernel_is_gone(cells):
    with pytest.raises(IndexError, match=r"x\[9\] = 1"):
        cells("@cuda.jit\ndef k(x):\n    x[9] = 1\nx = cuda.to_device([0])\nk[1, 1](x)\ndel k\nimport gc; gc.collect()")


def test_checks_can_be_turned_off(monkeypatch):
    def past_the_row(x):
        x[0, 2] = 1

    for options, setting in [({"boundscheck": False}, 1), ({}, 0)]:
        monkeypatch.setattr(config, "BOUNDSCHECK", setting)
        cuda.jit(**options)(past_the_row)[1, 1](x := np.zeros((2, 2)))
        assert x[1, 0] == 1
    failure(IndexError, cuda.jit(boundscheck=True)(past_the_row), (1, 1), x)


def test_endless_recursion_names_its_limit():
    @cuda.jit("int64(int64)", device=True)
    def down(n):
        return 0 if n == 0 else down(n - 2) ^ down(n - 4)

    @cuda.jit
    def start(x):
        x[0] = down(x[0])

    assert "200" in failure(RecursionError, start, (1, 1), np.array([1]))


@pytest.mark.parametrize(("space", "limit"), [(cuda.local, "524,?288|512 KiB"), (cuda.shared, "49,?152|48 KiB")])
def test_too_large_an_array_names_its_limit(space, limit):
    @cuda.jit
    def hoard(x):
        pile = space.array(1 << 20, float32)
        pile[x[0]] = 1
        x[0] = pile[x[1]]

    with pytest.raises((TypingError, ValueError), match=limit):
        hoard[1, 1](np.zeros(2, int))


def test_prints_keep_their_place_among_the_hosts(capfd):
    @cuda.jit
    def speak(n):
        print("device", n)

    print("before")
    speak[1, 1](1)
    print("after")
    cuda.synchronize()
    assert capfd.readouterr().out == "before\ndevice 1\nafter\n"


def interrupted(action, is_ready):
    """Sends this process a Ctrl-C once `is_ready`."""

    def press():
        while not is_ready():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    presser = threading.Thread(target=press, daemon=True)
    try:
        with pytest.raises(KeyboardInterrupt):
            presser.start()
            action()
    finally:
        signal.signal(signal.SIGINT, previous)


def test_an_interrupt_ends_an_endless_loop_and_the_kernel_runs_again():
    @cuda.jit
    def count(started, step, out):
        cuda.atomic.exch(started, 0, 1)
        n = 0
        while n < 10:
            n += step
        out[0] = n

    started, out = cuda.mapped_array(1, np.int32), np.zeros(1)
    started[0] = 0
    interrupted(lambda: count[4, 64](started, 0, out), lambda: started[0])
    count[1, 1](started, 3, out)
    assert out[0] == 12


def compilers():
    found = set()
    for task in os.listdir("/proc/self/task"):
        with contextlib.suppress(OSError):
            found |= {task} if Path("/proc/self/task", task, "comm").read_text().startswith("warpbook-comp") else set()
    return found


@pytest.mark.parametrize("phase", ["typing", "code generation"])
def test_an_interrupt_ends_the_wait_for_a_long_compilation(cells, phase):
    cells("def long(x):\n" + "".join(f"    x[x[{n}]] += {n}\n" for n in range(1000)))
    cells("@cuda.jit\ndef k(x):\n    long(x)")
    if phase == "code generation":
        cells["k"]._compile((int64[:],))
    earlier = compilers()
    interrupted(lambda: cells["k"].compile((int64[:],)), lambda: compilers() - earlier)
    assert len(cells["k"].signatures) == (phase == "code generation")
    cells("def long(x):\n    x[0] = 1")
    assert cells.answer() == 1
