"""What both sides of a comparison need to run a program: its function, and rows of arguments rich in edge values."""

import math

import numpy as np
from programs import KIND_OF, MATRIX_SHAPE, VECTOR_SHAPE

ROWS = 48


def dtype_of(name):
    return np.dtype("bool" if name == "boolean" else name)


def function_of(source, module):
    """The function that a program's source defines, with `int32` and its like taken from the module."""
    scope = {"math": math} | {name: getattr(module, name) for name in KIND_OF}
    exec(source, scope)
    return scope["f"]


def edges(dtype):
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        sizes = [0, 0.5, 1, 1.5, 2.5, 2**31, 2**63, limits.smallest_subnormal, limits.tiny, limits.max, np.inf]
        return [*sizes, *(-float(size) for size in sizes), np.nan]
    limits = np.iinfo(dtype)
    powers = [
        sign * 2**bits + step for sign in (1, -1) for bits in (0, 7, 8, 15, 24, 31, 32, 53) for step in (-1, 0, 1)
    ]
    return [value for value in [*powers, *[limits.min, limits.max] * 5] if limits.min <= value <= limits.max]


def values(rng, dtype, shape):
    """Edge values, small ones and arbitrary ones, in equal parts."""
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        return values(rng, np.finfo(dtype).dtype, (*shape, 2)).view(dtype)[..., 0].copy()
    if dtype.kind == "f":
        arbitrary = (rng.normal(size=shape) * 10.0 ** rng.integers(-3, 6, shape)).astype(dtype)
    else:
        arbitrary = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    small = rng.integers(0 if dtype.kind == "u" else -9, 10, shape).astype(dtype)
    return np.choose(rng.integers(3, size=shape), [rng.choice(np.array(edges(dtype), dtype), shape), small, arbitrary])


def arguments(program):
    """One array for each of a, b, c, v and m, with a row for each call."""
    rng, shapes = np.random.default_rng(program.seed), [(), (), (), VECTOR_SHAPE, MATRIX_SHAPE]
    return [values(rng, dtype_of(name), (ROWS, *shape)) for name, shape in zip(program.types, shapes)]
