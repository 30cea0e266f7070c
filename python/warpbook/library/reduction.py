"""`cuda.reduce`: folds an array into one value."""

from __future__ import annotations

from functools import cache
from types import FunctionType
from typing import Any

import warpbook
from warpbook.host import device_array, to_device
from warpbook.host._array import on_device
from warpbook.kernel.decorators import as_device_function, jit

cuda: Any = warpbook.cuda

_BLOCK = 256
#: Enough to fill a large GPU, and few enough for one block to finish.
_MAX_BLOCKS = 1024


class Reduce:
    """Makes a reduction of a function of two values, which must be associative and commutative."""

    def __init__(self, functor: Any) -> None:
        if not callable(functor):
            raise TypeError(f"a reduction is made of a function of two values, not of {functor!r}")
        # Decorating reads its source now, and lets it be pickled.
        self._functor = as_device_function(functor) if isinstance(functor, FunctionType) else functor

    def __call__(self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0) -> Any:
        """Folds `init` and the first `size` elements of a 1-d host or device array.

        With `res`, a device array, the result goes to its first element and nothing is returned or waited for.
        """
        values = to_device(arr, stream)
        if values.ndim != 1:
            raise TypeError(f"a reduction takes a 1-d array, and this has the shape {values.shape}. Pass its .ravel()")
        values, out = values[:size], device_array(1, values.dtype) if res is None else on_device(res)
        if out is None or out.ndim != 1 or not out.size:
            raise TypeError("res must be a 1-d device array with room for the result")
        if values.size:
            fold(self._functor, values, out, values.dtype.type(init), stream)
        else:
            out.setitem(0, init, stream)
        return out.getitem(0, stream) if res is None else None


def fold(function: Any, values: Any, out: Any, initial: Any, stream: Any) -> None:
    """Leaves in `out[0]` the fold of a device array that is not empty, and of `initial` unless that is `None`."""
    blocks = min(-(-values.size // _BLOCK), _MAX_BLOCKS)
    if blocks > 1:
        partial = device_array(blocks, values.dtype)
        _kernel().forall(blocks * _BLOCK, _BLOCK, stream)(function, values, partial, None)
        values = partial
    _kernel().forall(_BLOCK, _BLOCK, stream)(function, values, out, initial)


@cache
def _kernel() -> Any:
    return jit(_fold_by_blocks)


def _fold_by_blocks(function: Any, values: Any, out: Any, initial: Any) -> None:
    totals = cuda.shared.array(_BLOCK, values.dtype)
    thread, first, stride = cuda.threadIdx.x, cuda.grid(1), cuda.gridsize(1)
    # There is no neutral element to pad with, so threads past the end take no part.
    if first < values.size:
        total = values[first]
        for i in range(first + stride, values.size, stride):
            total = function(total, values[i])
        totals[thread] = total
    gap = _BLOCK // 2
    while gap:
        cuda.syncthreads()
        if thread < gap and first + gap < values.size:
            totals[thread] = function(totals[thread], totals[thread + gap])
        gap //= 2
    if thread == 0:
        out[cuda.blockIdx.x] = totals[0] if initial is None else function(initial, totals[0])
