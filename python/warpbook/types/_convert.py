"""Type objects to and from NumPy's dtypes, Numba's type objects, and the compiler's keys."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from warpbook import _native
from warpbook.types import _classes as c

_SCALARS: dict[str, Callable[[str], c.Type]] = {
    "b": c.Boolean,
    "i": c.Integer,
    "u": c.Integer,
    "f": c.Float,
    "c": c.Complex,
}
_KINDS: dict[str, Callable[..., c.Type]] = {
    "none": c.NoneType,
    "number": lambda name: _SCALARS[name[0]](name),
    "datetime": c.NPDatetime,
    "timedelta": c.NPTimedelta,
    "bytes": c.CharSeq,
    "str": c.UnicodeCharSeq,
    "array": c.Array,
    "pointer": c.CPointer,
    "optional": c.Optional,
    "tuple": c.Tuple,
    "record": c.Record,
    "enum": lambda cls, dtype: (c.IntEnumMember if issubclass(cls, int) else c.EnumMember)(cls, dtype),
    "vector": c.VectorType,
    "opaque": c.Opaque,
}
_WIDEST = {"b": 1, "i": 8, "u": 8, "f": 8, "c": 16}


def from_key(key: c.Key) -> c.Type:
    kind, parts = key
    return _number(*parts) if kind == "number" else _KINDS[kind](*parts)


@lru_cache
def _number(name: str) -> c.Type:
    return _KINDS["number"](name)


def from_dtype(dtype: Any) -> c.Type:
    """The type of an element of a NumPy array with this dtype."""
    import numpy as np

    dtype = np.dtype(dtype)
    # Two structured dtypes that differ only in alignment are equal.
    return _from_dtype(dtype, _alignment(dtype))


def _alignment(dtype: Any) -> int:
    """The dtype of a `recarray` says 1 even where its fields are aligned."""
    if dtype.names and dtype.isalignedstruct:
        return max(_alignment(dtype[name].base) for name in dtype.names)
    return int(dtype.alignment)


@lru_cache(maxsize=256)
def _from_dtype(dtype: Any, alignment: int) -> c.Type:
    import numpy as np

    if not dtype.isnative:
        raise TypeError(f"kernels cannot use the byte-swapped dtype {dtype}. Convert it with .astype()")
    if dtype.names is not None:
        fields = [(name, *dtype.fields[name][:2]) for name in dtype.names]
        described = tuple((name, offset, from_dtype(field.base), field.shape) for name, field, offset in fields)
        return c.Record(described, dtype.itemsize, alignment)
    if dtype.itemsize <= _WIDEST.get(dtype.kind, -1):
        return _number(dtype.name)
    if dtype.kind in "SU":
        return c.CharSeq(dtype.itemsize) if dtype.kind == "S" else c.UnicodeCharSeq(dtype.itemsize // 4)
    if dtype.kind in "Mm" and np.datetime_data(dtype)[1] == 1:
        unit = np.datetime_data(dtype)[0].replace("generic", "")
        return c.NPDatetime(unit) if dtype.kind == "M" else c.NPTimedelta(unit)
    raise TypeError(f"kernels cannot use the dtype {dtype}. Convert it with .astype()")


def as_dtype(ty: Any) -> Any:
    """The NumPy dtype of an element of this type."""
    import numpy as np

    ty = c.as_type(ty)
    kind, parts = ty._key
    if kind == "record":
        fields, size, alignment = parts
        layout: Any = {
            "names": [name for name, *_ in fields],
            "offsets": [offset for _, offset, *_ in fields],
            "formats": [(as_dtype(element), shape) for *_, element, shape in fields],
            "itemsize": size,
        }
        return np.dtype(layout, align=alignment > 1)
    if kind in ("datetime", "timedelta"):
        return np.dtype(f"{kind}64[{parts[0] or 'generic'}]")
    if kind == "enum":
        return as_dtype(parts[1])
    if kind not in ("number", "bytes", "str"):
        raise TypeError(f"NumPy has no dtype for {ty}")
    return np.dtype({"number": "", "bytes": "S", "str": "U"}[kind] + str(parts[0]))


def typeof(value: Any) -> c.Type:
    """The type that a kernel gives this value."""
    import numpy as np

    if isinstance(value, np.ndarray):
        layout = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
        return c.Array(from_dtype(value.dtype), value.ndim, layout, readonly=not value.flags.writeable)
    found: c.Type = _native.type_of(value)
    return found


def from_foreign(value: Any) -> c.Type:
    """Ours for one of Numba's type objects. Anything else raises, with what to write instead."""
    if not c.is_numba_type(value):
        name = getattr(value, "__name__", None) or getattr(value, "name", None)
        name = {"int": "int64", "float": "float64", "complex": "complex128", "bool": "boolean"}.get(name or "", name)
        known = isinstance(name, str) and name.startswith(("int", "uint", "float", "complex", "boolean"))
        example = f"`from numba import {name}`" if known else "float32 or float32[::1], from numba or warpbook"
        raise TypeError(f"{value!r} is not a type of the kernel language. Use one such as {example}")
    for cls in type(value).__mro__:
        if convert := _FROM_NUMBA.get(cls.__name__):
            return convert(value)
    raise TypeError(f"kernels cannot use Numba's type {value}")


def same_as_numba(ours: c.Type, theirs: Any) -> bool:
    try:
        return ours == from_foreign(theirs)
    except TypeError:
        return False


_FROM_NUMBA: dict[str, Callable[[Any], c.Type]] = {
    "Literal": lambda ty: from_foreign(ty.literal_type),
    "NoneType": lambda ty: c.NoneType(),
    "Boolean": lambda ty: _number("bool"),
    "Number": lambda ty: from_dtype(ty.name),
    "NPDatetime": lambda ty: c.NPDatetime(ty.unit),
    "NPTimedelta": lambda ty: c.NPTimedelta(ty.unit),
    "CharSeq": lambda ty: c.CharSeq(ty.count),
    "UnicodeCharSeq": lambda ty: c.UnicodeCharSeq(ty.count),
    "Array": lambda ty: c.Array(ty.dtype, ty.ndim, ty.layout, not ty.mutable, ty.aligned),
    "CPointer": lambda ty: c.CPointer(ty.dtype),
    "RawPointer": lambda ty: c.CPointer(c.NoneType()),
    "Optional": lambda ty: c.Optional(ty.type),
    "BaseTuple": lambda ty: c.Tuple(ty.types, getattr(ty, "instance_class", None)),
    "Record": lambda ty: from_dtype(ty.dtype),
    "EnumMember": lambda ty: _KINDS["enum"](ty.instance_class, ty.dtype),
}
