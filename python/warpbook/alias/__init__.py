"""Makes `import numba.cuda` give `warpbook.cuda`, and `import numba` a stand-in where Numba is not installed."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

# Below `numba.cuda` every path is the same as ours. These are the others that the stand-in has.
_STAND_IN = {
    "numba": "warpbook.alias.stand_in",
    "numba.config": "warpbook.config",
    "numba.core": "warpbook.alias.stand_in.core",
    "numba.core.config": "warpbook.config",
    "numba.core.errors": "warpbook.errors",
    "numba.core.extending": "warpbook.cuda.extending",
    "numba.core.types": "warpbook.types",
    "numba.core.typing": "warpbook.cuda.typing",
    "numba.errors": "warpbook.errors",
    "numba.extending": "warpbook.cuda.extending",
    "numba.np": "warpbook.cuda.np",
    "numba.np.numpy_support": "warpbook.cuda.np.numpy_support",
    "numba.types": "warpbook.types",
}


def install() -> None:
    if any(isinstance(finder, _Finder) for finder in sys.meta_path):
        return
    has_numba = sys.modules.get("numba") is not None or importlib.util.find_spec("numba") is not None
    sys.meta_path.insert(0, _Finder({} if has_numba else _STAND_IN))
    imported = [name for name in sys.modules if _is_cuda(name)]
    for name in imported:
        del sys.modules[name]
    if imported:
        importlib.import_module("numba.cuda")


def _is_cuda(name: str) -> bool:
    return name == "numba.cuda" or name.startswith("numba.cuda.")


def _refuse_unless_ours(name: str) -> None:
    """`from numba import x` looks for a submodule last, so this explains any missing name."""
    if name.removeprefix(_STAND_IN["numba"]) not in (".core", ".ufuncs"):
        raise ModuleNotFoundError(lacks(name.removeprefix(_STAND_IN["numba"]).removeprefix("numba")[1:]))


def lacks(name: str) -> str:
    return f"Numba is not installed, and warpbook's stand-in has no numba.{name}. Run `pip install numba`"


class _Finder:
    """Also the loader. It puts our module in the place of the empty one that the import system makes."""

    def __init__(self, others: dict[str, str]) -> None:
        self._others = others

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        ours = name.replace("numba", "warpbook", 1) if _is_cuda(name) else self._others.get(name)
        if ours is None and self._others and name.startswith(("numba.", f"{_STAND_IN['numba']}.")):
            _refuse_unless_ours(name)
        # The parent has been imported, and with it each submodule that it has.
        if ours is None or (name.startswith("numba.cuda.") and ours not in sys.modules):
            return None
        return ModuleSpec(name, self, loader_state=ours, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)
