"""Switches that a program may read or set. Each starts from the environment variable of its name.

Those that Numba has take the prefix `NUMBA_`, and `BOUNDSCHECK` and `SPECIALISE` take `WARPBOOK_`.
"""

from __future__ import annotations

import os as _os
import warnings as _warnings


class _OptLevel(int):
    """An optimisation level from 0 to 3, or "max". Here every level above 0 is the same."""

    def __new__(cls, level: int | str) -> _OptLevel:
        return super().__new__(cls, 3 if level == "max" else level)


def _switch(variable: str, default: int) -> int:
    words = {"": default, "false": 0, "no": 0, "off": 0, "true": 1, "yes": 1, "on": 1, "max": 3}
    text = _os.environ.get(variable, "").strip().lower()
    if text.isdecimal():
        return int(text)
    if text not in words:
        _warnings.warn(f"{variable}={text} is ignored: set it to 0 or 1", RuntimeWarning, stacklevel=2)
    return words.get(text, default)


#: Whether kernels that do not say `boundscheck=` are compiled with checks.
BOUNDSCHECK = _switch("WARPBOOK_BOUNDSCHECK", 1)

#: Whether code may count on what its launch proves, such as disjoint arrays. Results are the same either way.
SPECIALISE = _switch("WARPBOOK_SPECIALISE", 1)

#: Always off: programs test it to avoid what Numba's simulator lacks, and the emulator lacks none of that.
ENABLE_CUDASIM = 0

OPT = _OptLevel(_switch("NUMBA_OPT", 3))
CUDA_DEBUGINFO_DEFAULT = _switch("NUMBA_CUDA_DEBUGINFO", 0)
CUDA_DEFAULT_PTX_CC = (7, 5)
CUDA_ARRAY_INTERFACE_SYNC = _switch("NUMBA_CUDA_ARRAY_INTERFACE_SYNC", 1)
CUDA_NVRTC_EXTRA_SEARCH_PATHS = _os.environ.get("NUMBA_CUDA_NVRTC_EXTRA_SEARCH_PATHS", "")

# Numba has these two on.
CUDA_LOW_OCCUPANCY_WARNINGS = _switch("NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS", 0)
CUDA_WARN_ON_IMPLICIT_COPY = _switch("NUMBA_CUDA_WARN_ON_IMPLICIT_COPY", 0)
DISABLE_PERFORMANCE_WARNINGS = _switch("NUMBA_DISABLE_PERFORMANCE_WARNINGS", 0)
