"""NumPy's rules for shapes, strides and views, worked out on numbers because the data is out of reach."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

Ints = tuple[int, ...]
IntsLike = SupportsIndex | Iterable[SupportsIndex]


class Strided(Protocol):
    @property
    def shape(self) -> Ints: ...
    @property
    def strides(self) -> Ints: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...


class View(NamedTuple):
    shape: Ints
    strides: Ints
    offset: int = 0


def integers(values: IntsLike, what: str) -> Ints:
    try:
        many = values if isinstance(values, Iterable) and getattr(values, "ndim", None) != 0 else [values]
        return tuple(map(operator.index, many))  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"{what} must be an integer or a sequence of integers, not {values!r}") from None


def device_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """Also takes a kernel type such as `float32`, whose name is NumPy's."""
    named = getattr(dtype, "name", None)
    try:
        result = np.dtype(dtype)
    except TypeError:
        if not isinstance(named, str):
            raise
        result = np.dtype(named)
    if result.hasobject:
        raise TypeError(f"a device cannot hold Python objects, and this dtype is {result}. Use a numeric dtype")
    return result


def new_array(
    shape: IntsLike, strides: IntsLike | None, dtype: DTypeLike, order: str
) -> tuple[Ints, Ints, np.dtype[Any]]:
    """Reads the arguments that describe an array to be made."""
    lengths, element = integers(shape, "a shape"), device_dtype(dtype)
    # As in NumPy, a dtype that is itself an array adds axes.
    lengths, element = lengths + element.shape, element.base
    if any(length < 0 for length in lengths):
        raise ValueError("negative dimensions are not allowed")
    if math.prod(length or 1 for length in lengths) * element.itemsize > sys.maxsize:
        raise ValueError(f"an array of shape {lengths} is larger than any memory")
    return (
        lengths,
        packed(lengths, element.itemsize, order) if strides is None else integers(strides, "strides"),
        element,
    )


def packed(shape: Sequence[int], itemsize: int, order: str = "C") -> Ints:
    if order == "C":
        return packed(shape[::-1], itemsize, "F")[::-1]
    if order != "F":
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    return tuple(itemsize * math.prod(max(length, 1) for length in shape[:axis]) for axis in range(len(shape)))


def order_of(array: Any) -> Literal["C", "F"]:
    """The order in which a copy of a host or device array is made."""
    return "F" if array.flags["F_CONTIGUOUS"] and not array.flags["C_CONTIGUOUS"] else "C"


def same_places(a: Strided, b: Strided) -> bool:
    """Whether two arrays of one shape keep each element at the same offset."""
    return all(length == 1 or x == y for length, x, y in zip(a.shape, a.strides, b.strides, strict=True))


def without_repeats(array: Strided) -> tuple[slice, ...]:
    """The index that keeps one element along each axis that is broadcast."""
    return tuple(slice(None) if stride else slice(1) for stride in array.strides)


def index(array: Strided, key: object) -> tuple[View, bool]:
    """The view that `key` selects, and whether it names one element."""
    parts = key if isinstance(key, tuple) else (key,)
    used = sum(part is not None and part is not Ellipsis for part in parts)
    ellipses = sum(part is Ellipsis for part in parts)
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if used > len(array.shape):
        raise IndexError(f"too many indices: the array is {len(array.shape)}-dimensional, but {used} were given")
    axes = iter(enumerate(zip(array.shape, array.strides, strict=True)))
    kept: list[tuple[int, int]] = []
    offset = 0
    for part in parts if ellipses else (*parts, ...):
        if part is None:
            kept.append((1, array.dtype.itemsize))
        elif part is Ellipsis:
            kept += [next(axes)[1] for _ in range(len(array.shape) - used)]
        elif isinstance(part, slice):
            _, (length, stride) = next(axes)
            taken = range(length)[part]
            kept.append((len(taken), stride * taken.step if len(taken) > 1 else stride))
            offset += stride * taken.start if taken else 0
        else:
            axis, (length, stride) = next(axes)
            offset += stride * _position(part, axis, length)
    view = View(tuple(length for length, _ in kept), tuple(stride for _, stride in kept), offset)
    return view, not kept and not ellipses


def _position(part: Any, axis: int, length: int) -> int:
    if isinstance(part, bool | np.bool_) or not isinstance(part, SupportsIndex) or getattr(part, "shape", None):
        raise IndexError(
            f"a device array takes integers, slices, `...` and None as indices, not {type(part).__name__}. "
            "For other indexing, use copy_to_host() first"
        )
    position = operator.index(part)
    if not -length <= position < length:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {length}")
    return position % length


def broadcast(array: Strided, shape: Ints) -> View:
    added = len(shape) - len(array.shape)
    if added < 0:
        raise ValueError(f"Can't assign {len(array.shape)}-D array to {len(shape)}-D self")
    for axis, length in enumerate(array.shape, added):
        if length not in (1, shape[axis]):
            raise ValueError(
                f"Can't copy sequence with size {length} to array axis {axis} with dimension {shape[axis]}"
            )
    strides = (0 if length == 1 else stride for length, stride in zip(array.shape, array.strides, strict=True))
    return View(shape, (0,) * added + tuple(strides))


def reshaped(array: Strided, shape: Ints, order: str) -> View | None:
    """`None` where no strides give the new shape."""
    shape = _phantom(array).reshape(shape).shape
    if not math.prod(shape):
        return View(shape, packed(shape, array.dtype.itemsize, order))
    fastest_first = slice(None, None, -1 if order == "C" else 1)
    old = iter([axis for axis in zip(array.shape, array.strides, strict=True) if axis[0] != 1][fastest_first])
    # `left` elements, `step` apart, remain of the old axes that have been merged so far.
    left, step = next(old, (1, array.dtype.itemsize))
    strides = []
    for length in shape[fastest_first]:
        if left == 1 and length != 1:
            left, step = next(old)
        while left % length:
            more, stride = next(old)
            if stride != step * left:
                return None
            left *= more
        strides.append(step)
        left, step = left // length, step * length
    return View(shape, tuple(strides[fastest_first]))


def squeezed(array: Strided, axis: int | Ints | None) -> View:
    view = reshaped(array, _phantom(array).squeeze(axis).shape, "C")
    assert view is not None, "dropping axes of one element moves nothing"
    return view


def reinterpreted(array: Strided, itemsize: int) -> View:
    """The same bytes as elements of another size."""
    old = array.dtype.itemsize
    if itemsize == old:
        return View(array.shape, array.strides)
    if not array.shape or (array.shape[-1] > 1 and array.strides[-1] != old):
        raise ValueError("To change to a dtype of a different size, the last axis must be contiguous")
    if not itemsize or array.shape[-1] * old % itemsize:
        raise ValueError(
            "When changing to a larger dtype, its size must be a divisor of the total size in bytes "
            "of the last axis of the array."
        )
    return View((*array.shape[:-1], array.shape[-1] * old // itemsize), (*array.strides[:-1], itemsize))


def _phantom(array: Strided) -> np.ndarray[Any, Any]:
    """An array of the same shape that takes no memory, so that NumPy can check arguments and word the errors."""
    return np.empty(array.shape, np.dtype([]))
