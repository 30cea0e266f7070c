"""Code may count on what its launch proves, and a launch that proves less gets other code."""

import numpy as np
import pytest

from warpbook import config, cuda


def twice(source, out):
    out[0] = source[0] + 1
    out[1] = source[0] + 1


def listing(kernel):
    (ptx,) = kernel.inspect_asm().values()
    return ptx


def test_arrays_that_overlap_after_ones_that_did_not():
    kernel, x, y = cuda.jit(twice), cuda.to_device(np.zeros(4)), cuda.to_device(np.zeros(4))
    kernel[1, 1](x, y)
    disjoint = listing(kernel)
    kernel[1, 1](x[2:], x[2:])
    assert (list(x), list(y)) == ([0, 0, 1, 2], [1, 1, 0, 0])
    assert listing(kernel) != disjoint
    kernel[1, 1](x, y)
    assert listing(kernel) == disjoint


def test_views_that_overlap_by_their_last_element():
    kernel, x = cuda.jit(twice), cuda.to_device(np.zeros(5))
    kernel[1, 1](x[2::-1], x[2:])
    assert list(x) == [0, 0, 1, 2, 0]


def test_a_captured_array_may_be_an_argument_too():
    captured = cuda.to_device(np.zeros(2))

    @cuda.jit
    def through(source):
        captured[0] = source[0] + 1
        captured[1] = source[0] + 1

    through[1, 1](captured)
    assert list(captured) == [1, 2]


@pytest.mark.parametrize("signature", [None, "(int64[::1], int64)"])
def test_integers_of_every_size_after_a_small_one(signature):
    @cuda.jit(signature)
    def divide(out, n):
        out[0], out[1], out[2] = n // 8, n % 8, n + n + n

    out = np.zeros(3, np.int64)
    for n in (5, -5, 2**30, 2**30 + 1, 2**31, 2**50, np.int8(-5)):
        divide[1, 1](out, n)
        assert out.tolist() == [int(n) // 8, int(n) % 8, 3 * int(n)]


def test_an_index_past_32_bits():
    @cuda.jit
    def last(wide, out):
        out[0] = wide[wide.size - 1] + wide.size // 2

    out = np.zeros(1, np.int64)
    for size in (8, 2**33):
        last[1, 1](np.broadcast_to(np.int8(1), size), out)
        assert out[0] == 1 + size // 2


def test_specialising_can_be_turned_off(monkeypatch):
    monkeypatch.setattr(config, "SPECIALISE", 0)
    kernel, x = cuda.jit(twice), cuda.to_device(np.zeros(4))
    kernel[1, 1](x[:2], x[2:])
    general = listing(kernel)
    kernel[1, 1](x, x)
    assert listing(kernel) == general
