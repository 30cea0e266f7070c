"""Numba's CUDA dialect: `cuda.jit`, what kernels call, and the host API."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from warpbook import config, host, types  # noqa: F401
from warpbook.cuda import _layout
from warpbook.host import *  # noqa: F403
from warpbook.kernel.compiler import (
    compile,
    compile_all,
    compile_for_current_device,
    compile_ptx,
    compile_ptx_for_current_device,
)
from warpbook.kernel.decorators import jit
from warpbook.kernel.linking import CUSource, LinkableCode, PTXSource, declare_device
from warpbook.kernel.transfers import In, InOut, Out
from warpbook.library.reduction import Reduce
from warpbook.library.vectorizers import guvectorize, vectorize

reduce = Reduce

__all__ = [
    "CUSource",
    "In",
    "InOut",
    "LinkableCode",
    "Out",
    "PTXSource",
    "Reduce",
    "compile_all",
    "compile_for_current_device",
    "compile_ptx",
    "compile_ptx_for_current_device",
    "declare_device",
    "guvectorize",
    "jit",
    "reduce",
    "vectorize",
]
__all__ += host.__all__
__all__ += _layout.populate()
del host, annotations

if TYPE_CHECKING:
    __all__ += ["compile"]

    def __getattr__(name: str) -> Any: ...
else:
    del TYPE_CHECKING, Any
