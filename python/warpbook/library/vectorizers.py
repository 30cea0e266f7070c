"""`vectorize` and `guvectorize` for the device. For `target="cuda"`, the real Numba's drive the two classes here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from warpbook import types
from warpbook.kernel.decorators import jit
from warpbook.kernel.signatures import is_signature, normalise
from warpbook.library.broadcasting import Layout
from warpbook.library.ufuncs import UFunc
from warpbook.types import Signature

# Numba takes these for ufuncs, and they change no result.
_IGNORED = ("cache", "forceobj", "identity", "is_dynamic", "writable_args")


class CUDAVectorize:
    """Collects the signatures of a function of scalars."""

    _layout: Layout | None = None

    def __init__(self, func: Any, targetoptions: dict[str, Any] | None = None, **_ignored: Any) -> None:
        options = {name: value for name, value in (targetoptions or {}).items() if name not in _IGNORED}
        self._function = jit(device=True, **options)(func)
        self._signatures: list[Signature] = []

    def add(self, sig: Any) -> None:
        signature = normalise(sig)
        self._check(signature)
        self._signatures.append(signature)

    def disable_compile(self) -> None:
        """A ufunc that has signatures never takes others."""

    def build_ufunc(self, kind: type[UFunc] = UFunc) -> UFunc:
        return kind(self._function, self._signatures, self._layout)

    def _check(self, signature: Signature) -> None:
        if any(isinstance(ty, types.Array | types.NoneType) for ty in (*signature.args, signature.return_type)):
            raise TypeError(f"vectorize takes and returns scalars, not {signature}. For arrays, use guvectorize")
        if self._signatures and len(signature.args) != len(self._signatures[0].args):
            raise TypeError(f"{signature} and {self._signatures[0]} differ in their number of arguments")


class CUDAGUFuncVectorize(CUDAVectorize):
    """Collects the signatures of a function of arrays."""

    _layout: Layout

    def __init__(self, func: Any, sig: str, targetoptions: dict[str, Any] | None = None, **_ignored: Any) -> None:
        super().__init__(func, targetoptions)
        self._layout = Layout.parse(sig)

    def build_ufunc(self, kind: type[UFunc] = UFunc) -> UFunc:
        if not self._signatures:
            raise TypeError('guvectorize needs signatures before its layout, as in ["void(float32[:], float32[:])"]')
        return super().build_ufunc(kind)

    def _check(self, signature: Signature) -> None:
        if (returned := signature.return_type) not in (None, types.void):
            raise TypeError(
                f"guvectorized functions cannot return values: {signature} specifies {returned} return type"
            )
        inputs, outputs = self._layout
        if len(signature.args) != len(inputs + outputs):
            raise TypeError(
                f"the layout has {len(inputs + outputs)} operands, and {signature} has {len(signature.args)}"
            )
        for position, (ty, core) in enumerate(zip(signature.args, inputs + outputs, strict=True)):
            allowed = (len(core),) if core else (0, 1) if position < len(inputs) else (1,)
            if (ty.ndim if isinstance(ty, types.Array) else 0) not in allowed:
                raise TypeError(f"argument {position + 1} of {signature} must be an array with {allowed[-1]} axes")


def vectorize(signatures: Any = (), *, target: str = "cuda", _kind: type[UFunc] = UFunc, **options: Any) -> Any:
    """Makes a ufunc of a function of scalars. With no signatures, the arguments' types are taken as they come.

    The options are those of `cuda.jit`.
    """
    is_bare = callable(signatures) and not is_signature(signatures)
    decorate = _decorator(
        lambda function: CUDAVectorize(function, options), () if is_bare else signatures, target, _kind
    )
    return decorate(signatures) if is_bare else decorate


def guvectorize(*signatures_and_layout: Any, target: str = "cuda", _kind: type[UFunc] = UFunc, **options: Any) -> Any:
    """Makes a generalised ufunc of a function that writes to its last arguments.

    It takes a list of signatures, then a layout such as `"(m,n),(n)->(m)"`. The options are those of `cuda.jit`.
    """
    *_, signatures, layout = (), (), *signatures_and_layout
    return _decorator(lambda function: CUDAGUFuncVectorize(function, layout, options), signatures, target, _kind)


def _decorator(start: Callable[[Any], CUDAVectorize], signatures: Any, target: str, kind: type[UFunc]) -> Any:
    if target != "cuda":
        raise ValueError(f'the ufuncs of `cuda` run on the device: for target="{target}", use those of `numba`')
    is_one = isinstance(signatures, str) or type(signatures).__name__ == "Signature"

    def decorate(function: Any) -> UFunc:
        builder = start(function)
        for signature in [signatures] if is_one else signatures:
            builder.add(signature)
        return builder.build_ufunc(kind)

    return decorate
