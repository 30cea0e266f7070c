"""A stand-in for Numba, with its types and decorators. Kernels are compiled by warpbook; host code stays Python."""

from __future__ import annotations

import functools
import importlib
import sys
from types import FunctionType, MethodType
from typing import Any

from warpbook import config, errors, types  # noqa: F401
from warpbook.alias import lacks
from warpbook.alias.stand_in import core  # noqa: F401
from warpbook.errors import *  # noqa: F403

#: The release whose behaviour kernels follow.
__version__ = "0.68.0+warpbook"
__all__ = ["cuda", "guvectorize", "jit", "njit", "prange", "types", "vectorize", *types._TOP_LEVEL]  # noqa: F405

globals().update({name: getattr(types, name) for name in types._TOP_LEVEL})
prange = range


class _PlainFunction:
    """Under `njit`: Python on the host, and a device function in a kernel."""

    def __init__(self, function: FunctionType) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        _note_once()
        return self.py_func(*args, **kwargs)

    def __get__(self, instance: object, owner: object = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return _PlainFunction, (self.py_func,)


def jit(signature_or_function: Any = None, *_locals: Any, **_options: Any) -> Any:
    """Numba is not installed, so on the host the function runs as plain Python. Kernels can call it."""
    return _PlainFunction(signature_or_function) if isinstance(signature_or_function, FunctionType) else _PlainFunction


njit = jit


def vectorize(signatures: Any = (), *, target: str = "cpu", **options: Any) -> Any:
    """Makes a ufunc of a function of scalars. Unless `target="cuda"`, it runs as plain Python."""
    return _ufuncs(target).vectorize(signatures, **options)


def guvectorize(*signatures_and_layout: Any, target: str = "cpu", **options: Any) -> Any:
    """Makes a generalised ufunc of a function of arrays. Unless `target="cuda"`, it runs as plain Python."""
    return _ufuncs(target).guvectorize(*signatures_and_layout, **options)


def _ufuncs(target: str) -> Any:
    if target not in ("cpu", "parallel", "cuda"):
        raise ValueError(f'Unsupported target: {target}. There are "cpu", "parallel" and "cuda"')
    return importlib.import_module("warpbook.library.vectorizers" if target == "cuda" else f"{__name__}.ufuncs")


@functools.cache
def _note_once() -> None:
    note = "Numba is not installed, so its functions for the CPU, such as @njit, run as plain Python"
    print(f"warpbook: {note}. `pip install numba` compiles them.", file=sys.stderr)


def __getattr__(name: str) -> Any:
    if name in ("cuda", "extending", "np"):
        return importlib.import_module(f"numba.{name}")
    if name in ("carray", "farray", "literal_unroll"):
        return getattr(importlib.import_module("warpbook.cuda._layout"), name)
    raise AttributeError(lacks(name))
