"""Host arrays that a device can reach: pinned, mapped and managed."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from warpbook import _native
from warpbook.host import _layout
from warpbook.host._allocate import like
from warpbook.host._array import DeviceNDArray
from warpbook.host._layout import IntsLike
from warpbook.host._memory import MemoryPointer, host_address, host_buffer

_Host = TypeVar("_Host", bound=np.ndarray)

_DEVICE_ATTRIBUTES = frozenset(
    ["__cuda_array_interface__", "_numba_type_", "alloc_size", "copy_to_device", "copy_to_host"]
    + ["device_ctypes_pointer", "gpu_data", "is_c_contiguous", "is_f_contiguous"]
)


class MappedNDArray(np.ndarray):
    """A NumPy array that kernels use in place. So are its views; a copy of it is an ordinary host array."""

    stream: object = 0
    _buffer: Any = None

    def __array_finalize__(self, parent: Any) -> None:
        if isinstance(parent, MappedNDArray):
            self.stream, self._buffer = parent.stream, parent._buffer

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if isinstance(result, MappedNDArray):
            return result
        return result if result.ndim else result[()]

    def __getattr__(self, name: str) -> Any:
        if name in _DEVICE_ATTRIBUTES and (array := self._on_device()) is not None:
            return getattr(array, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _on_device(self) -> DeviceNDArray | None:
        # Once its device is closed, it is an ordinary host array.
        if self._buffer is None or not self._buffer.gpu_data._context.is_alive:
            return None
        start, stop = DeviceNDArray._extent_of(self.shape, self.strides, self.itemsize)
        offset = host_address(self) - ctypes.addressof(self._buffer)
        if not 0 <= offset + start <= offset + stop <= len(self._buffer):
            return None
        memory = self._buffer.gpu_data.view(offset + start, offset + stop)
        return DeviceNDArray._make(self.shape, self.strides, self.dtype, self.stream, memory, not self.flags.writeable)


class ManagedNDArray(MappedNDArray):
    """A NumPy array in managed memory, which moves to whichever of the host and the device touches it."""


def pinned_buffer(context: _native.Context, size: int) -> Any:
    return host_buffer(context, context.allocate_pinned(size), size)


def managed_buffer(context: _native.Context, size: int, attach_global: bool) -> Any:
    return host_buffer(context, context.allocate_managed(size, attach_global), size)


def _allocate(cls: type[_Host], layout: tuple[Any, Any, Any], stream: object = 0, attach_global: bool = True) -> _Host:
    shape, strides, dtype = layout
    start, stop = DeviceNDArray._extent_of(shape, strides, dtype.itemsize)
    context, size = _native.open_context(), stop - start
    buffer = managed_buffer(context, size, attach_global) if cls is ManagedNDArray else pinned_buffer(context, size)
    array = cls(shape, dtype, buffer, -start, strides)
    if isinstance(array, MappedNDArray):
        array.stream, array._buffer = stream, buffer
    return array


def pinned_array(
    shape: IntsLike, dtype: DTypeLike = np.float64, strides: IntsLike | None = None, order: str = "C"
) -> NDArray[Any]:
    """An uninitialised NumPy array in page-locked memory. Copies of it are faster, and can be queued in a stream."""
    return _allocate(np.ndarray, _layout.new_array(shape, strides, dtype, order))


def mapped_array(
    shape: IntsLike,
    dtype: DTypeLike = np.float64,
    strides: IntsLike | None = None,
    order: str = "C",
    stream: object = 0,
    portable: bool = False,
    wc: bool = False,
) -> MappedNDArray:
    """An uninitialised NumPy array in host memory that kernels use in place. It is always portable, and never `wc`."""
    return _allocate(MappedNDArray, _layout.new_array(shape, strides, dtype, order), stream)


def managed_array(
    shape: IntsLike,
    dtype: DTypeLike = np.float64,
    strides: IntsLike | None = None,
    order: str = "C",
    stream: object = 0,
    attach_global: bool = True,
) -> ManagedNDArray:
    """An uninitialised NumPy array in managed memory, which kernels use in place."""
    return _allocate(ManagedNDArray, _layout.new_array(shape, strides, dtype, order), stream, bool(attach_global))


def pinned_array_like(ary: Any) -> NDArray[Any]:
    """`pinned_array` with the shape, dtype and order of `ary`."""
    return pinned_array(**like(ary))


def mapped_array_like(ary: Any, stream: object = 0, portable: bool = False, wc: bool = False) -> MappedNDArray:
    """`mapped_array` with the shape, dtype and order of `ary`."""
    return mapped_array(**like(ary), stream=stream, portable=portable, wc=wc)


@contextmanager
def _pin(array: NDArray[Any], stream: object) -> Iterator[DeviceNDArray]:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"only a NumPy array can be pinned, not {type(array).__name__}")
    dtype, context = _layout.device_dtype(array.dtype), _native.open_context()
    start, stop = DeviceNDArray._extent_of(array.shape, array.strides, array.itemsize)
    with ExitStack() as stack:
        memory = MemoryPointer(context, 0, 0, None)
        if stop > start:
            allocation = context.pin(host_address(array) + start, stop - start)
            stack.callback(allocation.unpin, array)
            memory = MemoryPointer(context, allocation.address, stop - start, allocation)
        yield DeviceNDArray._make(array.shape, array.strides, dtype, stream, memory, not array.flags.writeable)


@contextmanager
def pinned(*arylist: NDArray[Any]) -> Iterator[None]:
    """Locks existing NumPy arrays in memory for a `with` block, which waits for the device at its end."""
    with mapped(*arylist):
        yield


@contextmanager
def mapped(*arylist: NDArray[Any], stream: object = 0) -> Iterator[Any]:
    """Gives device arrays over existing NumPy arrays, for use inside a `with` block: one, or a list of several."""
    with ExitStack() as stack:
        arrays = [stack.enter_context(_pin(array, stream)) for array in arylist]
        yield arrays[0] if len(arrays) == 1 else arrays
