"""The stand-in's `numba.core`."""

from warpbook import config, errors, types

__all__ = ["config", "errors", "types"]
__path__: list[str] = []
