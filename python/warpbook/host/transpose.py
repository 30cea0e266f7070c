"""Numba's `cuda.kernels.transpose`."""

from __future__ import annotations

from warpbook.host._array import DeviceNDArray
from warpbook.host._layout import View

__all__ = ["transpose"]


def transpose(a: DeviceNDArray, b: DeviceNDArray | None = None) -> DeviceNDArray:
    """Copies the transpose of the 2-d device array `a` into `b`, or into a new array, and returns that."""
    if b is None:
        return a.transpose((1, 0))
    b.setitem(..., a._view(View(a.shape[::-1], a.strides[::-1])), a.stream)
    return b
