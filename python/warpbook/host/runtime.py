"""Numba's `cuda.cudadrv.runtime`, which only tells the toolkit's version."""

from __future__ import annotations

__all__ = ["get_version", "is_supported_version", "runtime"]


class _Runtime:
    def get_version(self) -> tuple[int, int]:
        """The version of the CUDA toolkit that NVRTC is from."""
        from warpbook.host import nvrtc

        return nvrtc.version()

    def is_supported_version(self) -> bool:
        return self.get_version() >= (12, 0)


runtime = _Runtime()
get_version = runtime.get_version
is_supported_version = runtime.is_supported_version
