"""Random numbers in kernels, from Blackman and Vigna's xoroshiro128+. The streams are Numba's, bit for bit.

Each thread needs a state of its own: make `states` with `create_xoroshiro128p_states`, and pass the thread's index.
"""

from __future__ import annotations

import math
import operator
from functools import cache
from typing import Any

import numpy as np

from warpbook import types
from warpbook.host import device_array

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = types.from_dtype(xoroshiro128p_dtype)

_u64 = np.uint64
#: The coefficients of the polynomial in one step that equals 2^64 steps.
_JUMP = (_u64(0xBEAC0467EBA5FACB), _u64(0xD86B048B86AA9922))


def rotl(x: Any, k: Any) -> Any:
    """`x`, rotated left by `k` of its 64 bits."""
    return _u64(x) << _u64(k) | _u64(x) >> _u64(64 - k)


def _step(s0: Any, s1: Any) -> tuple[Any, Any]:
    mixed = s0 ^ s1
    return rotl(s0, 55) ^ mixed ^ mixed << _u64(14), rotl(mixed, 36)


def _splitmix64(seed: Any) -> Any:
    z = seed + _u64(0x9E3779B97F4A7C15)
    z = (z ^ z >> _u64(30)) * _u64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> _u64(27)) * _u64(0x94D049BB133111EB)
    return z ^ z >> _u64(31)


def init_xoroshiro128p_state(states: Any, index: Any, seed: Any) -> None:
    """Seeds one state."""
    state = states[int(index)]
    state["s0"] = state["s1"] = _splitmix64(_u64(seed))


def xoroshiro128p_next(states: Any, index: Any) -> Any:
    """The next 64 random bits."""
    state = states[int(index)]
    s0, s1 = state["s0"], state["s1"]
    state["s0"], state["s1"] = _step(s0, s1)
    return s0 + s1


def xoroshiro128p_jump(states: Any, index: Any) -> None:
    """Moves one state on by 2^64 steps."""
    state = states[int(index)]
    s0, s1 = state["s0"], state["s1"]
    sum0 = sum1 = _u64(0)
    for word in _JUMP:
        for bit in range(64):
            if word >> _u64(bit) & _u64(1):
                sum0, sum1 = sum0 ^ s0, sum1 ^ s1
            s0, s1 = _step(s0, s1)
    state["s0"], state["s1"] = sum0, sum1


def uint64_to_unit_float64(x: Any) -> Any:
    """The top 53 bits, as a fraction."""
    return np.float64(_u64(x) >> _u64(11)) * np.float64(2.0**-53)


def uint64_to_unit_float32(x: Any) -> Any:
    return np.float32(uint64_to_unit_float64(x))


def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    """A float32 from 0 to 1. As in Numba, rounding gives exactly 1 about once in 2^25 draws."""
    return uint64_to_unit_float32(xoroshiro128p_next(states, index))


def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    """A float64 that is at least 0, and less than 1."""
    return uint64_to_unit_float64(xoroshiro128p_next(states, index))


def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """A float32 of the standard normal distribution, by Box and Muller's transform. It takes two steps."""
    radial, angular = xoroshiro128p_uniform_float32(states, index), xoroshiro128p_uniform_float32(states, index)
    return math.sqrt(np.float32(-2) * math.log(radial)) * math.cos(np.float32(math.tau) * angular)


def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """The same as a float64. As in Numba, the two uniform numbers behind it are float32."""
    radial, angular = xoroshiro128p_uniform_float32(states, index), xoroshiro128p_uniform_float32(states, index)
    return math.sqrt(np.float64(-2) * math.log(radial)) * math.cos(np.float64(math.tau) * angular)


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: Any = 0) -> Any:
    """`n` states on the device, each 2^64 steps after the one before. `subsequence_start` skips that many states."""
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states


def init_xoroshiro128p_states(states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0) -> None:
    """Fills a device array as `create_xoroshiro128p_states` would."""
    host = np.empty(states.shape, xoroshiro128p_dtype)
    init_xoroshiro128p_states_cpu(host, seed, subsequence_start)
    states.copy_to_device(host, stream)


def init_xoroshiro128p_states_cpu(states: Any, seed: int, subsequence_start: int) -> None:
    """Fills a NumPy array. A step is linear in the state's bits, so each matrix of jumps doubles the states so far."""
    if (skipped := operator.index(subsequence_start)) < 0:
        raise ValueError(f"subsequence_start may not be negative, and is {skipped}")
    words = np.empty((states.size, 2), "<u8")
    words[:1] = _splitmix64(np.array([int(seed) % 2**64], _u64))
    for bit in range(skipped.bit_length()):
        if skipped >> bit & 1:
            words[:1] = _times(_leap(64 + bit), words[:1])
    for bit in range(max(states.size - 1, 0).bit_length()):
        later = words[1 << bit : 2 << bit]
        later[:] = _times(_leap(64 + bit), words[: len(later)])
    states["s0"], states["s1"] = words.T.reshape(2, *states.shape)


@cache
def _leap(power: int) -> Any:
    """The matrix of 2^power steps: what they make of each state that has one bit set."""
    if power:
        return _times(half := _leap(power - 1), half)
    basis = np.packbits(np.eye(128, dtype=bool), axis=1, bitorder="little").view("<u8")
    return np.stack(_step(*basis.T), axis=1)


def _times(matrix: Any, words: Any) -> Any:
    """The product over GF(2), a byte of each state at a time."""
    tables = np.zeros((16, 1, 2), "<u8")
    for rows in matrix.reshape(16, 8, 1, 2).swapaxes(0, 1):
        tables = np.concatenate([tables, tables ^ rows], axis=1)
    product = np.zeros_like(words)
    for table, column in zip(tables, words.view(np.uint8).T, strict=True):
        product ^= table.take(column, axis=0)
    return product
