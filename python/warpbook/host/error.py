"""The exceptions of the host API. Those that Numba has keep its names and their places in its hierarchy."""

from __future__ import annotations


class CudaDriverError(Exception):
    """A device refused a request."""


class CudaAPIError(CudaDriverError):
    """A device refused a request. `code` is the driver's status code for the case, on the emulator too."""

    def __init__(self, code: int, msg: str) -> None:
        super().__init__(code, msg)
        self.code = code
        self.msg = msg

    def __str__(self) -> str:
        return self.msg


class LimitError(CudaAPIError, ValueError):
    """A launch or a module is beyond a limit of the device."""


class OutOfMemoryError(CudaAPIError, MemoryError):
    """The device has too little free memory."""


class LinkerError(CudaAPIError, RuntimeError):
    """The device could not compile or link some PTX."""


class KernelError(CudaAPIError, RuntimeError):
    """The emulator stopped a kernel. The device and its arrays are as usable as before."""


class ContextError(CudaAPIError, RuntimeError):
    """The device's context has been lost or closed, and what was made in it is gone."""


class CudaSupportError(ImportError):
    """There is no device to use."""


class NvrtcError(Exception):
    """CUDA C did not compile. The message holds the compiler's log."""
