"""Arrays and records in a device's memory."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

import warpbook
from warpbook import _native
from warpbook.host import _interface, _layout
from warpbook.host._layout import IntsLike, View
from warpbook.host._memory import MemoryPointer, allocate, host_address
from warpbook.host._streams import Stream

_Array = TypeVar("_Array", bound="DeviceNDArrayBase")

errmsg_contiguous_buffer = (
    "copy_to_device() moves one block of memory, and this device array is not contiguous. "
    "Assign with `destination[...] = source`, which takes any strides"
)


class DeviceNDArrayBase(_native.DeviceArray):
    """What arrays and records share: their memory, their default stream, and copies."""

    __cuda_memory__ = True
    __cuda_ndarray__ = True

    gpu_data: MemoryPointer
    stream: object

    @classmethod
    def _make(
        cls: type[_Array],
        shape: _layout.Ints,
        strides: _layout.Ints,
        dtype: np.dtype[Any],
        stream: object,
        memory: MemoryPointer | _native.Context,
        readonly: bool = False,
    ) -> _Array:
        """`memory` starts at the lowest byte that the array touches. Given a context, this allocates."""
        start, stop = cls._extent_of(shape, strides, dtype.itemsize)
        if isinstance(memory, _native.Context):
            memory = allocate(memory, stop - start)
        elif memory.size < stop - start:
            raise ValueError(f"the array needs {stop - start} bytes, and its memory has {memory.size}")
        address = memory.device_pointer - start if stop > start else 0
        is_record = issubclass(cls, DeviceRecord)
        array = _native.DeviceArray.__new__(cls, memory._context, address, shape, strides, dtype, is_record, readonly)
        array.gpu_data, array.stream = memory, stream
        return array

    def _view(self, cls: type[_Array], view: View, dtype: np.dtype[Any] | None = None, stream: object = 0) -> _Array:
        dtype = self.dtype if dtype is None else dtype
        start, stop = self._extent_of(view.shape, view.strides, dtype.itemsize)
        memory = MemoryPointer(self._context, self._address + view.offset + start, stop - start, self.gpu_data.owner)
        return cls._make(view.shape, view.strides, dtype, stream or self.stream, memory, self._readonly)

    def _blank(self, shape: _layout.Ints, order: str = "C", stream: object = 0) -> DeviceNDArray:
        strides = _layout.packed(shape, self.dtype.itemsize, order)
        return DeviceNDArray._make(shape, strides, self.dtype, stream, self._context)

    @property
    def flags(self) -> dict[str, bool]:
        return {"C_CONTIGUOUS": self.is_c_contiguous(), "F_CONTIGUOUS": self.is_f_contiguous()}

    @property
    def device_ctypes_pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self._address)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return _interface.describe(self)

    @property
    def _numba_type_(self) -> Any:
        return warpbook.typeof(self)

    def bind(self: _Array, stream: object = 0) -> _Array:
        """The same memory, with another default stream."""
        return self._make(self.shape, self.strides, self.dtype, stream, self.gpu_data, self._readonly)

    def __copy__(self: _Array) -> _Array:
        return self.bind(self.stream)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), self.copy_to_host(stream=0))

    def copy_to_host(self, ary: Any = None, stream: object = 0) -> Any:
        """Copies into `ary`, or into a new NumPy array, and returns that. Either side may have any strides.

        With a stream and a pinned `ary` of the same layout, the copy is only queued.
        """
        stream = stream or self.stream
        if ary is None:
            target = ary = np.empty(self.shape, self.dtype, "F" if _layout.order_of(self) == "F" else "C")
        else:
            target = _writable(ary)
            self._check_matches(target)
            target = target.reshape(self.shape)
        is_block = target.flags.forc
        block = target if is_block else np.empty(self.shape, self.dtype)
        source: DeviceNDArrayBase = self
        if self.size and not _layout.same_places(self, block):
            source = self._blank(self.shape, _layout.order_of(block))
            source._assign(self, stream)
        self._context.download(host_address(block), source._address, block.nbytes, stream)
        if not is_block:
            repeats = _layout.without_repeats(target)
            target[repeats] = block[repeats]
        return ary

    def copy_to_device(self, ary: Any, stream: object = 0) -> None:
        """Copies a host or device array of the same shape and dtype into this one."""
        source = on_device(ary)
        if source is None:
            source = np.asarray(ary)
        if not source.size and not self.size:
            return
        for array in (self, source):
            if isinstance(array, DeviceNDArrayBase) and not any(array._core().flags.values()):
                raise ValueError(errmsg_contiguous_buffer)
        self._check_matches(source)
        if isinstance(source, np.ndarray):
            self._store(source.reshape(self.shape), stream or self.stream)
            return
        source = source._view(DeviceNDArray, _layout.reshaped(source, self.shape, "C") or View((), ()))
        if not _layout.same_places(self._core(), source._view(DeviceNDArray, self._core_of(source))):
            raise ValueError(f"incompatible strides: {self.strides} vs. {source.strides}")
        self._store(source, stream or self.stream)

    def _core_of(self, array: _layout.Strided) -> View:
        return _layout.index(array, _layout.without_repeats(self))[0]

    def _core(self) -> DeviceNDArray:
        """This array without the repeats of its broadcast axes."""
        return self._view(DeviceNDArray, self._core_of(self))

    def _check_matches(self, other: Any) -> None:
        if self.dtype != other.dtype:
            raise TypeError(f"incompatible dtype: {self.dtype} vs. {other.dtype}")
        if [n for n in self.shape if n != 1] != [n for n in other.shape if n != 1]:
            raise ValueError(f"incompatible shape: {self.shape} vs. {other.shape}")

    def _store(self, source: NDArray[Any] | DeviceNDArrayBase, stream: object) -> None:
        """Copies from an array of this dtype that broadcasts to this shape."""
        if self._readonly:
            raise ValueError("the destination array is read-only")
        spread = _layout.broadcast(source, self.shape)
        if not self.size:
            return
        if 0 in self.strides and (core := self._core()).shape != self.shape:
            if any(step and not own for step, own in zip(spread.strides, self.strides, strict=True)):
                raise ValueError("the destination is broadcast, so it cannot hold values that differ along that axis")
            core._store(source[_layout.without_repeats(source)], stream)  # type: ignore[index]
        elif isinstance(source, DeviceNDArrayBase):
            self._assign(source._view(DeviceNDArray, spread), stream)
        elif source.size == self.size and (self.is_c_contiguous() or self.is_f_contiguous()):
            block = np.asarray(source.reshape(self.shape), order="F" if _layout.order_of(self) == "F" else "C")
            self._context.upload(self._address, host_address(block), block.nbytes, stream)
        else:
            staged = self._blank(source.shape)
            staged._store(source, stream)
            self._store(staged, stream)

    def _get(self, view: View, dtype: np.dtype[Any], is_element: bool, stream: object) -> Any:
        if not is_element:
            return self._view(DeviceNDArray, view, dtype, stream)
        if dtype.names is not None:
            return self._view(DeviceRecord, view, dtype, stream)
        # Not pinned, so the copy is done on return whatever the stream.
        element = np.empty((), dtype)
        self._context.download(
            host_address(element), self._address + view.offset, dtype.itemsize, stream or self.stream
        )
        return element[()]

    def _select(self, key: object) -> tuple[View, np.dtype[Any], bool]:
        if not isinstance(key, str):
            view, is_element = _layout.index(self, key)
            return view, self.dtype, is_element
        if self.dtype.fields is None or key not in self.dtype.fields:
            raise KeyError(f"there is no field {key!r} in {self.dtype}")
        field, offset = self.dtype.fields[key][:2]
        strides = self.strides + _layout.packed(field.shape, field.base.itemsize)
        return View(self.shape + field.shape, strides, offset), field.base, not strides

    def getitem(self, item: object, stream: object = 0) -> Any:
        """`self[item]`, in a stream. One element comes to the host, and anything more is a view."""
        return self._get(*self._select(item), stream)

    def setitem(self, key: object, value: Any, stream: object = 0) -> None:
        """`self[key] = value`, in a stream. With no stream, it is done on return."""
        stream = stream or self.stream
        view, dtype, _ = self._select(key)
        source = on_device(value)
        if source is None or source.dtype != dtype:
            given = value if source is None else source.copy_to_host()
            # Assignment, and not a cast, so that the value is converted as NumPy would convert it.
            source = np.empty(np.shape(given) if dtype.names is None else np.asarray(given, dtype).shape, dtype)
            source[...] = given
        self._view(DeviceNDArray, view, dtype)._store(source, stream)
        if not stream:
            Stream(self._context, 0).synchronize()

    def __getitem__(self, item: object) -> Any:
        return self.getitem(item)

    def __setitem__(self, key: object, value: Any) -> None:
        self.setitem(key, value)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("`copy=False` is not supported: a device array reaches the host only as a copy")
        return np.asarray(self.copy_to_host(), dtype)

    def __repr__(self) -> str:
        state = "" if self._context.is_alive else ", stale"
        return f"<{type(self).__name__} shape={self.shape} dtype={self.dtype}{state}>"


class DeviceRecord(DeviceNDArrayBase):
    """One record on a device. Index it with a field's name."""

    def __new__(cls, dtype: DTypeLike, stream: object = 0, gpu_data: MemoryPointer | None = None) -> DeviceRecord:
        return cls._make((), (), _layout.device_dtype(dtype), stream, gpu_data or _native.open_context())


class DeviceNDArray(DeviceNDArrayBase):
    """An array on a device. Slices, reshapes and `view` share its memory."""

    def __new__(
        cls,
        shape: IntsLike,
        strides: IntsLike | None,
        dtype: DTypeLike,
        stream: object = 0,
        gpu_data: MemoryPointer | None = None,
    ) -> DeviceNDArray:
        return cls._make(*_layout.new_array(shape, strides, dtype, "C"), stream, gpu_data or _native.open_context())

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.getitem, range(len(self)))

    def reshape(self, *newshape: Any, order: str = "C") -> DeviceNDArray:
        """A view with another shape. Where NumPy would have to copy, this raises."""
        if order not in ("C", "F", "A"):
            raise ValueError(f"order must be 'C', 'F' or 'A', not {order!r}")
        shape = _layout.integers(newshape[0] if len(newshape) == 1 else newshape, "a shape")
        view = _layout.reshaped(self, shape, _layout.order_of(self) if order == "A" else order)
        if view is None:
            raise NotImplementedError(f"an array with strides {self.strides} takes the shape {shape} only by copying")
        return self._view(DeviceNDArray, view)

    def ravel(self, order: str = "C", stream: object = 0) -> DeviceNDArray:
        """A flat, contiguous view. Where NumPy would have to copy, this raises."""
        flat = self.reshape(self.size, order=order)
        if not flat.is_c_contiguous():
            raise NotImplementedError(f"an array with strides {self.strides} is made contiguous only by copying")
        return flat.bind(stream or self.stream)

    def squeeze(self, axis: int | tuple[int, ...] | None = None, stream: object = 0) -> DeviceNDArray:
        """A view without the axes of length one."""
        return self._view(DeviceNDArray, _layout.squeezed(self, axis), stream=stream)

    def view(self, dtype: DTypeLike) -> DeviceNDArray:
        """The same bytes, read as another dtype."""
        element = _layout.device_dtype(dtype)
        return self._view(DeviceNDArray, _layout.reinterpreted(self, element.itemsize), element)

    def split(self, section: int, stream: object = 0) -> Iterator[DeviceNDArray]:
        """Views of `section` elements each along the first axis. The last may be shorter."""
        if operator.index(section) < 1:
            raise ValueError(f"a section needs at least one element, not {section}")
        return (self.getitem(slice(start, start + section), stream) for start in range(0, len(self), section))

    def transpose(self, axes: IntsLike | None = None) -> DeviceNDArray:
        """A new C-contiguous array with the axes reversed, or in the given order. As in Numba, it is not a view."""
        if axes is None and self.ndim > 2:
            raise NotImplementedError("transposing a non-2D DeviceNDArray isn't supported")
        natural = tuple(range(self.ndim))
        given = natural[::-1] if axes is None else _layout.integers(axes, "axes")
        order = tuple(axis + self.ndim if axis < 0 else axis for axis in given)
        if tuple(sorted(order)) != natural:
            raise ValueError(f"invalid axes list {axes!r}")
        if order == natural:
            return self
        view = View(tuple(self.shape[axis] for axis in order), tuple(self.strides[axis] for axis in order))
        result = self._blank(view.shape, stream=self.stream)
        result._assign(self._view(DeviceNDArray, view), self.stream)
        return result

    @property
    def T(self) -> DeviceNDArray:  # noqa: N802
        return self.transpose()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        from warpbook.views import describe_array

        return describe_array(self)._repr_mimebundle_(include, exclude)

    def _repr_terminal_(self, columns: int, rows: int, color: bool) -> Any:
        from warpbook.views import describe_array

        return describe_array(self)._repr_terminal_(columns, rows, color)


def from_cuda_array_interface(desc: Mapping[str, Any], owner: object = None, sync: bool = True) -> DeviceNDArray:
    """A view of the memory that `desc` describes, which keeps `owner` alive. With `sync`, its stream is waited for."""
    return DeviceNDArray._make(*_interface.read(desc, owner, sync))


def on_device(value: Any, sync: bool = True) -> Any:
    """`value` as one of our arrays if it is in a device's memory, and else `None`."""
    if isinstance(value, DeviceNDArrayBase):
        return value
    if isinstance(value, np.ndarray):
        return value._on_device() if hasattr(value, "_on_device") else None
    description = getattr(value, "__cuda_array_interface__", None)
    return None if description is None else from_cuda_array_interface(description, value, sync)


def _writable(host: Any) -> NDArray[Any]:
    """A NumPy array over the memory of `host`."""
    if not isinstance(host, np.ndarray | np.void):
        raise TypeError(f"copy_to_host() copies into a NumPy array, not {type(host).__name__}")
    if not host.flags.writeable:
        raise ValueError("the destination array is read-only")
    return np.asarray(host)


def _unpickle(cls: type[_Array], host: NDArray[Any]) -> _Array:
    array = cls._make(host.shape, host.strides, host.dtype, 0, _native.open_context())
    array.copy_to_device(host)
    return array
