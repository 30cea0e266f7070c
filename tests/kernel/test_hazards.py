"""What the emulator sees and a GPU hides, told at the user's line."""

import contextlib
import io
import re
import warnings

import numpy as np
import pytest

from warpbook import HazardWarning, cuda, float32, int32
from warpbook.host.error import KernelError


def hazards(kernel, configuration, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kernel[configuration](*arguments)
    assert all((warning.category, warning.filename) == (HazardWarning, __file__) for warning in caught)
    return [str(warning.message) for warning in caught]


def test_a_missing_barrier_shows_both_accesses_and_the_element():
    @cuda.jit
    def flip(x):
        tile = cuda.shared.array((2, 32), float32)
        row, column = cuda.threadIdx.y, cuda.threadIdx.x
        tile[row, column] = x[row, column]
        x[row, column] = tile[1 - row, column]

    (text,) = hazards(flip, (1, (32, 2)), np.ones((2, 32), np.float32))
    assert re.match(r"data race on `tile\[\d, \d+\]`", text)
    assert re.search(r"tile\[row, column\] = x\[row, column\]\n.*written by thread", text)
    assert re.search(r"x\[row, column\] = tile\[1 - row, column\]\n.* [-^]{21} read by thread", text)
    assert "cuda.syncthreads()" in text.splitlines()[-1]


@pytest.mark.parametrize("configuration", [(1, 2), (1, 64), (2, 1)], ids=["lanes", "warps", "blocks"])
def test_a_plain_update_is_a_race_and_an_atomic_is_not(configuration):
    @cuda.jit
    def plain(totals):
        totals[1, 2] += 1

    @cuda.jit
    def atomic(totals):
        cuda.atomic.add(totals, (1, 2), 1)

    (text,) = hazards(plain, configuration, cuda.to_device(np.zeros((4, 6)))[::-2, 1:])
    assert "`totals[1, 2]`" in text and "cuda.atomic" in text
    assert hazards(atomic, configuration, np.zeros((2, 3))) == []


def test_a_line_is_reported_once_and_the_launch_goes_on():
    @cuda.jit
    def accumulate(out):
        sums = cuda.shared.array(4, int32)
        t = cuda.threadIdx.x
        sums[t] += 1
        cuda.syncthreads()
        out[t] = sums[3 - t]

    (text,) = hazards(accumulate, (1, 4), out := np.zeros(4))
    assert text.startswith("uninitialised read of `sums[0]`") and out.tolist() == [1] * 4
    assert hazards(accumulate, (1, 4), out) == hazards(accumulate, (1, 4), np.zeros(4, np.int32)) == []


def test_reads_of_fresh_device_and_local_memory():
    @cuda.jit
    def increment(x):
        x[1] += 1

    @cuda.jit
    def spill(x):
        scratch = cuda.local.array(8, int32)
        scratch[x[0]] = 1
        x[0] = scratch[x[1]]

    (text,) = hazards(increment, (1, 1), cuda.device_array(2))
    assert "`x[1]`" in text and "device_array" in text
    (text,) = hazards(spill, (1, 1), np.array([2, 5]))
    assert "an element of `scratch`, in local memory" in text


def test_a_barrier_that_part_of_a_block_skips():
    @cuda.jit
    def early_exit(x):
        t = cuda.threadIdx.x
        if t >= x.size:
            return
        x[t] = 1
        cuda.syncthreads()

    (text,) = hazards(early_exit, (1, 64), np.zeros(40))
    assert "40 of the block's 64" in text and re.search(r"cuda.syncthreads\(\)\n.*\^", text)


def test_a_mask_that_leaves_out_its_caller():
    @cuda.jit
    def shuffle(x):
        x[cuda.laneid] = cuda.shfl_down_sync(0xFFFF, x[cuda.laneid], 1)

    assert any("0x0000ffff" in text and "shfl_down_sync" in text for text in hazards(shuffle, (1, 32), np.zeros(32)))


def test_a_hazard_in_a_helper_from_another_cell(cells):
    cells("#\n#\ndef bump(x):\n    x[0] += 1")
    cells("@cuda.jit\ndef k(x):\n    bump(x)")
    with pytest.warns(HazardWarning, match=r"(?s)cell 1>:4:.*x\[0\] \+= 1"):
        cells["k"][1, 2](np.zeros(1))


def test_a_deadlock_says_who_waits_where():
    @cuda.jit
    def stuck():
        if cuda.threadIdx.x < 16:
            cuda.syncwarp()
        else:
            cuda.syncthreads()

    with pytest.raises(KernelError, match="^deadlock") as caught:
        stuck[1, 32]()
    assert re.search(r"cuda.syncwarp\(\)\n.*thread \(0, 0, 0\).* and 15 more", str(caught.value))
    assert re.search(r"cuda.syncthreads\(\)\n.*thread \(16, 0, 0\)", str(caught.value))


def test_a_wild_access_is_caught_with_checks_off():
    @cuda.jit(boundscheck=False)
    def wild(x, i):
        x[i] = 1

    x = cuda.to_device(np.zeros(2))
    with pytest.raises(KernelError, match=r"(?s)^illegal address.*x\[i\] = 1.*bounds checks"):
        wild[1, 1](x, 1 << 30)
    wild[1, 1](x, 1)
    assert list(x) == [0, 1]


def test_a_flood_of_prints_is_capped_with_a_note(capsys):
    line = "x" * 1000

    @cuda.jit
    def chatter():
        print(line)

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        chatter[10, 1000]()
    dropped = int(re.search(r"(\d+) more prints are not shown.*8 MiB", capsys.readouterr().err)[1])
    assert dropped > 0 and printed.getvalue() == f"{line}\n" * (10_000 - dropped)
