"""Optimised code stores the same values, and reports the same faults, as code on which no pass has run.

`python test_same_results.py FIRST LAST` tries a range of seeds.
"""

import sys
import warnings

import indexing
import numpy as np
import pytest

from warpbook import HazardWarning, cuda, float64, int8, int32, int64, uint8, uint32, uint64

NAMES = {"cuda": cuda} | {str(ty): ty for ty in (float64, int8, int32, int64, uint8, uint32, uint64)}
NATURAL = [(0, 1), (5, 2), (2500, 0), (2**30, 3), (3, 2**30)]
OTHER = [(-1, 2), (2**31, -(2**31)), (-(2**63), -1), (2**63 - 1, 2**32)]


def outcome(kernel, seed, n, k, overlap):
    random = np.random.default_rng([seed, abs(n), abs(k)])
    shapes = [random.choice([3, 9, 2100]), random.choice([3, 4, 1030]), tuple(random.integers(1, 6, 2))]
    a, b, m = (cuda.to_device(random.integers(-9, 10, shape, dtype=np.int32)) for shape in shapes)
    out, fault = cuda.to_device(np.zeros(4, np.int64)), None
    try:
        kernel[1, 1](a, a if overlap else b, m, out, n, k)
    except IndexError as error:
        fault = str(error)
    return fault, [array.copy_to_host().tolist() for array in (out, a, b, m)]


def compare(seed):
    """How many launches ended without a fault, and how many with one."""
    text, names = indexing.source(seed), dict(NAMES)
    exec(compile(text, f"<seed {seed}>", "exec"), names)
    plain, checked = cuda.jit(opt=False)(names["kernel"]), cuda.jit(names["kernel"])
    unchecked = cuda.jit(boundscheck=False)(names["kernel"])
    faults = []
    for n, k in NATURAL + OTHER:
        case = (seed, n, k, (n, k) in OTHER)
        expected = outcome(plain, *case)
        assert outcome(checked, *case) == expected, f"checked, with {case}:\n{text}"
        assert expected[0] or outcome(unchecked, *case) == expected, f"unchecked, with {case}:\n{text}"
        faults.append(expected[0])
    return faults.count(None), len(faults) - faults.count(None)


def test_random_kernels():
    clean, faulted = np.sum([compare(seed) for seed in range(40)], axis=0)
    # Both outcomes must be common, or half of the comparison would be idle.
    assert clean > 150 and faulted > 15


@pytest.mark.parametrize("turns", [1023, 1024, 1025, 2048, 5000])
@pytest.mark.parametrize("step", [1, 3, -1, -7, 2**53, -(2**53)])
def test_a_loop_that_runs_in_strips_makes_every_turn_once(turns, step):
    @cuda.jit
    def walk(out, start, stop, step):
        count = total = 0
        if step > 0:
            for i in range(start, stop, step):
                count, total = count + 1, total ^ (i + count)
        elif step < 0:
            for i in range(start, stop, step):
                count, total = count + 1, total ^ (i + count)
        out[0], out[1] = count, total

    steps = range(5, max(-(2**63), min(5 + turns * step, 2**63 - 1)), step)
    out, total = np.zeros(2, np.int64), 0
    walk[1, 1](out, steps.start, steps.stop, step)
    for count, i in enumerate(steps):
        total ^= i + count
    assert out.tolist() == [len(steps), total]


def test_the_first_failing_check_is_reported_when_several_share_a_branch():
    @cuda.jit
    def add(x, y, out, i):
        out[i] = x[i] + y[i]

    for sizes, name in [((1, 1, 1), "x"), ((9, 2, 1), "y"), ((9, 9, 3), "out")]:
        with pytest.raises(IndexError, match=rf"\b{name}\b") as caught:
            add[1, 1](*(np.zeros(size) for size in sizes), 5)
        assert f"({min(sizes) if name != 'y' else 2},)" in str(caught.value)


if __name__ == "__main__":
    warnings.simplefilter("ignore", HazardWarning)
    print(np.sum([compare(seed) for seed in range(int(sys.argv[1]), int(sys.argv[2]))], axis=0))
