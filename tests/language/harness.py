"""Runs a plain function on the device, so that Python itself can be the oracle."""

import numpy as np

from warpbook import cuda


def on_device(function, *arguments, like, **options):
    """The function's result, as an array of the shape and type of `like`."""

    @cuda.jit(**options)
    def kernel(out, *values):
        out[...] = function(*values)

    out = np.zeros_like(like)
    kernel[1, 1](out, *arguments)
    return out


def copies(arguments):
    return [argument.copy() if isinstance(argument, np.ndarray) else argument for argument in arguments]


def check(function, *cases):
    """For each tuple of arguments, checked and unchecked, the result and any array arguments end as in Python."""
    for arguments in cases or [()]:
        on_host = copies(arguments)
        expected = np.asarray(function(*on_host))
        for boundscheck in (True, False):
            passed = copies(arguments)
            result = on_device(function, *passed, like=expected, boundscheck=boundscheck)
            np.testing.assert_array_equal(result, expected, err_msg=f"{function.__name__}{arguments}")
            for ours, theirs in zip(passed, on_host):
                np.testing.assert_array_equal(ours, theirs, err_msg=f"{function.__name__}{arguments}")


def each(*values):
    return [(value,) for value in values]


def elementwise(function, *arrays, dtype=None):
    @cuda.jit
    def kernel(out, first, *rest):
        i = cuda.grid(1)
        if i < out.size:
            out[i] = function(first[i], rest[0][i]) if len(rest) else function(first[i])

    out = np.zeros(len(arrays[0]), dtype or arrays[0].dtype)
    kernel.forall(len(out))(out, *arrays)
    return out


def result_type(function, *types, **options):
    return str(cuda.compile_ptx(function, types, device=True, cc=(9, 0), **options)[1])
