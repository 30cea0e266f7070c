"""Brings arrays to the host, as numbers that can be drawn."""

from __future__ import annotations

import itertools
import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpbook import _native, host
from warpbook.host.devicearray import DeviceNDArray

#: A larger array is not copied just because it ends a cell.
MAX_UNASKED_BYTES = 256 << 20
#: How many values are shown at each end of each axis.
_EDGE = 3


def fetch(value: Any) -> tuple[NDArray[Any], str]:
    """The numbers in a value, and where it lives. Raises TypeError if it holds something else."""
    if not isinstance(value, np.ndarray | DeviceNDArray) and host.is_cuda_array(value):
        value = host.as_cuda_array(value)
    if isinstance(value, DeviceNDArray):
        return _drawable(value.copy_to_host()), _place(value)
    try:
        array = np.asanyarray(value)
    except ValueError:
        raise TypeError("its rows are not all of one length") from None
    if array.dtype.kind in "OUS" and array is not value:
        raise TypeError(f"{reprlib.repr(value)} is not an array of numbers")
    return _drawable(array), "on the host"


def _drawable(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.names:
        raise TypeError(f"it holds records, so pick a field, such as [{array.dtype.names[0]!r}]")
    if array.dtype.kind not in "biufc":
        raise TypeError(f"it holds {array.dtype}, not numbers")
    if array.dtype.char in "gG":
        array = array.astype(complex if array.dtype.kind == "c" else float)
    if isinstance(array, np.ma.MaskedArray) and array.mask.any():
        return np.where(array.mask, np.nan, array.data)
    return array


def _place(array: DeviceNDArray) -> str:
    return "on the emulator" if array._context.is_emulator else "on the GPU"


def describe(array: DeviceNDArray) -> _native.View:
    place = _place(array)
    if not array._context.is_alive:
        return _native.view_device_array(array, place, remark="Its device was closed or reset, so its values are gone.")
    if array.size * array.dtype.itemsize > MAX_UNASKED_BYTES:
        remark = "It is too large to copy unasked. %show draws it, with its statistics."
        return _native.view_device_array(array, place, corners=_corners(array), remark=remark)
    values = array.copy_to_host()
    numbers = _drawable(values) if values.dtype.kind in "biufc" else None
    corners = "" if numbers is not None and values.size == 1 else _corners(values)
    return _native.view_device_array(array, place, corners=corners, numbers=numbers)


def _corners(array: Any) -> str:
    """Reads only the values that it shows."""
    if array.ndim > 6:
        return ""
    edge = max(_EDGE + 2 - max(array.ndim, 2), 1)
    if array.size <= 64:
        return np.array2string(array, precision=4, threshold=64, max_line_width=100)
    # One more than is shown, which NumPy then replaces with an ellipsis.
    axes = [[*range(edge + 1), *range(-edge, 0)] if extent > 2 * edge else range(extent) for extent in array.shape]
    values = np.array([array[index] for index in itertools.product(*axes)], array.dtype)
    values = values.reshape([len(axis) for axis in axes])
    return np.array2string(values, precision=4, threshold=0, edgeitems=edge, max_line_width=100)
