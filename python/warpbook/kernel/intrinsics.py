"""The objects that stand for `cuda.grid`, `cuda.atomic.add` and the rest, made from the compiler's table."""

from __future__ import annotations

from functools import cache
from typing import Any, NoReturn

from warpbook import _native


class Intrinsic:
    def __init__(self, name: str) -> None:
        self._name = name
        self.__name__ = name.rpartition(".")[2]

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return _native.builtin_doc(self._name)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(self._misuse())

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(self._misuse() if name in "xyz" else f"{self!r} has no attribute {name!r}")

    def __repr__(self) -> str:
        return f"<{self._name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return intrinsic, (self._name,)

    def _misuse(self) -> str:
        return (
            f"{self._name} exists only inside a kernel. Decorate with @cuda.jit, and launch as f[blocks, threads](...)"
        )


@cache
def intrinsic(name: str) -> Intrinsic:
    return Intrinsic(name)


def cuda_intrinsics() -> dict[str, Intrinsic]:
    """By their paths below `cuda`."""
    return {name[len("cuda.") :]: intrinsic(name) for name in _native.builtin_names() if name.startswith("cuda.")}
