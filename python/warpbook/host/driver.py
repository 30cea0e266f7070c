"""The parts of Numba's `cuda.cudadrv.driver` that programs use: classes, and copies of bare bytes."""

from __future__ import annotations

from typing import Any

import numpy as np

from warpbook import _native
from warpbook.host._array import DeviceNDArray
from warpbook.host._memory import MemoryPointer
from warpbook.host._streams import Event, Stream, event_elapsed_time
from warpbook.host.devices import Context, Device, MemoryInfo, get_context, gpus
from warpbook.host.error import CudaAPIError, CudaDriverError, CudaSupportError, LinkerError

__all__ = [
    "Context",
    "CudaAPIError",
    "CudaDriverError",
    "CudaSupportError",
    "Device",
    "Event",
    "LinkerError",
    "MemoryPointer",
    "Stream",
    "device_memory_size",
    "device_memset",
    "device_pointer",
    "device_to_device",
    "device_to_host",
    "driver",
    "event_elapsed_time",
    "get_version",
    "host_to_device",
    "is_device_memory",
]


class _Driver:
    @property
    def is_available(self) -> bool:
        return _native.device_facts()["kind"] is not None

    def get_version(self) -> tuple[int, int]:
        """The newest CUDA that the driver supports. The emulator answers for the CUDA whose tools are required."""
        facts = _native.device_facts()
        version: tuple[int, int] = facts["driver_version"] if facts["kind"] == "gpu" else (12, 9)
        return version

    def get_device_count(self) -> int:
        return len(gpus)

    def get_device(self, devnum: int = 0) -> Device:
        device: Device = gpus[devnum]
        return device

    def cuMemGetInfo(self) -> MemoryInfo:
        return get_context().get_memory_info()


driver = _Driver()
get_version = driver.get_version


def is_device_memory(obj: object) -> bool:
    return isinstance(getattr(obj, "gpu_data", obj), MemoryPointer)


def device_pointer(obj: object) -> int:
    return _memory(obj).device_pointer_value


def device_memory_size(devmem: object) -> int:
    return _memory(devmem).size


def device_memset(dst: object, val: int, size: int, stream: object = 0) -> None:
    """Sets `size` bytes. With no stream, it is done on return."""
    memory = _memory(dst)
    memory.memset(val, size, stream)
    if not stream:
        memory._context.synchronize()


def host_to_device(dst: object, src: Any, size: int, stream: object = 0) -> None:
    _device_bytes(dst, size).copy_to_device(_host_bytes(src, size), stream)


def device_to_host(dst: Any, src: object, size: int, stream: object = 0) -> None:
    _device_bytes(src, size).copy_to_host(_host_bytes(dst, size), stream)


def device_to_device(dst: object, src: object, size: int, stream: object = 0) -> None:
    _device_bytes(dst, size).copy_to_device(_device_bytes(src, size), stream)


def _memory(obj: object) -> MemoryPointer:
    memory = getattr(obj, "gpu_data", obj)
    if not isinstance(memory, MemoryPointer):
        raise TypeError(f"{type(obj).__name__} is not device memory")
    return memory


def _device_bytes(obj: object, size: int) -> DeviceNDArray:
    return DeviceNDArray(size, 1, np.uint8, gpu_data=_memory(obj))


def _host_bytes(obj: Any, size: int) -> np.ndarray[Any, Any]:
    return np.frombuffer(obj.T if isinstance(obj, np.ndarray) and obj.flags.fnc else obj, np.uint8, size)
