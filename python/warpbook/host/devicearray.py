"""The names of Numba's `cuda.cudadrv.devicearray`."""

from __future__ import annotations

from typing import Any

import numpy as np

from warpbook.host._allocate import auto_device, from_array_like, from_record_like
from warpbook.host._array import DeviceNDArray, DeviceNDArrayBase, DeviceRecord
from warpbook.host._copies import errmsg_contiguous_buffer
from warpbook.host._pinned import ManagedNDArray, MappedNDArray

__all__ = [
    "DeviceNDArray",
    "DeviceNDArrayBase",
    "DeviceRecord",
    "ManagedNDArray",
    "MappedNDArray",
    "array_core",
    "auto_device",
    "errmsg_contiguous_buffer",
    "from_array_like",
    "from_record_like",
    "is_contiguous",
    "is_cuda_ndarray",
    "require_cuda_ndarray",
    "verify_cuda_ndarray_interface",
]


def is_cuda_ndarray(obj: object) -> bool:
    return bool(getattr(obj, "__cuda_ndarray__", False))


def require_cuda_ndarray(obj: object) -> None:
    if not is_cuda_ndarray(obj):
        raise ValueError(f"a device array is needed, not {type(obj).__name__}")


def verify_cuda_ndarray_interface(obj: object) -> None:
    """Raises unless `obj` has the attributes of a device array."""
    require_cuda_ndarray(obj)
    for name, kind in {"shape": tuple, "strides": tuple, "dtype": np.dtype, "size": int}.items():
        if not isinstance(getattr(obj, name), kind):
            raise AttributeError(f"{name} must be of type {kind.__name__}")


def array_core(ary: Any) -> Any:
    """A host or device array without its broadcast axes."""
    return ary[tuple(slice(None) if stride else 0 for stride in ary.strides)] if ary.ndim and ary.size else ary


def is_contiguous(ary: Any) -> bool:
    """Whether a host or device array is C-contiguous, its broadcast axes aside."""
    return bool(array_core(ary).flags["C_CONTIGUOUS"])
