"""Copies between host and device arrays of any strides.

Only one block of bytes crosses to or from the host. Elements are put in their places by NumPy on the one side, and by
the device's copy kernel on the other.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from warpbook.host import _layout
from warpbook.host._memory import host_address

if TYPE_CHECKING:
    from warpbook.host._array import DeviceNDArrayBase

errmsg_contiguous_buffer = (
    "copy_to_device() moves one block of memory, and this device array is not contiguous. "
    "Assign with `destination[...] = source`, which takes any strides"
)


def download(host: object, source: DeviceNDArrayBase, stream: object) -> None:
    if not isinstance(host, np.ndarray | np.void):
        raise TypeError(f"copy_to_host() copies into a NumPy array, not {type(host).__name__}")
    if not host.flags.writeable:
        raise ValueError("the destination array is read-only")
    _check_matches(source, host)
    source._check_usable()
    if not source.size:
        return
    target = np.asarray(host).reshape(source.shape)
    block = target if target.flags.forc else np.empty(source.shape, source.dtype)
    if not _layout.same_places(source, block):
        gathered = source._blank(source.shape, _layout.order_of(block))
        gathered._assign(source, stream)
        source = gathered
    source._context.download(host_address(block), source._address, block.nbytes, stream)
    if block is not target:
        target[...] = block


def replace(target: DeviceNDArrayBase, source: NDArray[Any] | DeviceNDArrayBase, stream: object) -> None:
    """`store`, with the checks of Numba's `copy_to_device`: nothing is broadcast, converted or rearranged."""
    if not source.size and not target.size:
        return
    if not all(isinstance(array, np.ndarray) or _is_block(_core(array)) for array in (target, source)):
        raise ValueError(errmsg_contiguous_buffer)
    _check_matches(target, source)
    if isinstance(source, np.ndarray):
        store(target, source.reshape(target.shape), stream)
        return
    alike = source._view(_layout.View(source.shape, source.strides)).reshape(target.shape)
    if not _layout.same_places(target, alike):
        raise ValueError(f"incompatible strides: {target.strides} vs. {source.strides}")
    store(target, alike, stream)


def store(target: DeviceNDArrayBase, source: NDArray[Any] | DeviceNDArrayBase, stream: object) -> None:
    """Copies from an array of the target's dtype that broadcasts to its shape."""
    if target._readonly:
        raise ValueError("the destination array is read-only")
    target._check_usable()
    spread = _layout.broadcast(source, target.shape)
    if not target.size:
        return
    if 0 in target.strides and (core := _core(target)).shape != target.shape:
        if any(step and not own for step, own in zip(spread.strides, target.strides, strict=True)):
            raise ValueError("the destination is broadcast, so it cannot hold values that differ along that axis")
        once: Any = (*_layout.without_repeats(source), ...)
        store(core, source[once], stream)
    elif not isinstance(source, np.ndarray):
        if source._context == target._context:
            target._assign(source._view(spread), stream)
        else:
            store(target, np.asarray(source), stream)
    elif source.size == target.size and _is_block(target):
        block = np.asarray(source.reshape(target.shape), order=_layout.order_of(target))
        target._context.upload(target._address, host_address(block), block.nbytes, stream)
    else:
        staged = target._blank(source.shape)
        store(staged, source, stream)
        store(target, staged, stream)


def _core(array: DeviceNDArrayBase) -> DeviceNDArrayBase:
    """The array without the repeats of its broadcast axes."""
    return array._view(_layout.index(array, _layout.without_repeats(array))[0]) if 0 in array.strides else array


def _is_block(array: DeviceNDArrayBase) -> bool:
    return array.is_c_contiguous() or array.is_f_contiguous()


def _check_matches(device: DeviceNDArrayBase, other: Any) -> None:
    if device.dtype != other.dtype:
        raise TypeError(f"incompatible dtype: {device.dtype} vs. {other.dtype}")
    if [n for n in device.shape if n != 1] != [n for n in other.shape if n != 1]:
        raise ValueError(f"incompatible shape: {device.shape} vs. {other.shape}")
