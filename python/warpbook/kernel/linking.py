"""Foreign device functions: their declarations, and the PTX or CUDA C that defines them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NoReturn

from warpbook import _native, config
from warpbook.kernel.signatures import normalise


class LinkableCode:
    """Code to link with a kernel, held in memory. `name` is what messages call it."""

    kind = ""

    def __init__(self, data: Any, name: str | None = None) -> None:
        self._data = data
        self._path: str | None = None
        self.name = name or f"<unnamed {self.kind}>"

    @property
    def data(self) -> Any:
        """A file, or a stream such as `io.StringIO`, is read when a kernel is linked."""
        if self._path is not None:
            with open(self._path, "rb") as file:
                return file.read()
        return self._data.getvalue() if hasattr(self._data, "getvalue") else self._data

    @staticmethod
    def from_path(path: str | os.PathLike[str]) -> LinkableCode:
        path = os.fspath(path)
        kind = {".ptx": PTXSource, ".cu": CUSource}.get(os.path.splitext(path)[1].lower())
        if kind is None:
            raise NotImplementedError(f"{path} cannot be linked: only PTX (.ptx) and CUDA C (.cu) can")
        code = kind(None, path)
        code._path = os.path.abspath(path)
        return code

    def _ptx(self, capability: tuple[int, int]) -> str:
        raise NotImplementedError(f"{self.name} cannot be linked: use cuda.PTXSource or cuda.CUSource")


class PTXSource(LinkableCode):
    """PTX to link with a kernel."""

    kind = "ptx"

    def _ptx(self, capability: tuple[int, int]) -> str:
        data = self.data
        text: str = data if isinstance(data, str) else bytes(data).decode(errors="replace")
        return text.removeprefix("\ufeff").rstrip("\0")


class CUSource(LinkableCode):
    """CUDA C to compile with NVRTC and link with a kernel."""

    kind = "cu"

    def _ptx(self, capability: tuple[int, int]) -> str:
        data = self.data
        flags = (f"--include-path={os.path.dirname(self._path)}",) if self._path else ()
        source = data if isinstance(data, str) else bytes(data)
        # A header of the user's may have been edited since.
        compile_it = _compile.__wrapped__ if re.search(r'#\s*include\s*"', str(source)) else _compile
        return compile_it(source, self.name, capability, flags, config.CUDA_NVRTC_EXTRA_SEARCH_PATHS)


@lru_cache(maxsize=64)
def _compile(source: str | bytes, name: str, capability: tuple[int, int], flags: tuple[str, ...], _paths: str) -> str:
    from warpbook.host import nvrtc

    return nvrtc.compile_to_ptx(source, name, capability, flags)


def linkables(link: Any) -> tuple[LinkableCode, ...]:
    items = () if link is None else link if isinstance(link, list | tuple | set | frozenset) else (link,)
    for item in items:
        if not isinstance(item, LinkableCode | str | os.PathLike):
            raise TypeError(f"link takes paths, cuda.PTXSource and cuda.CUSource, not {type(item).__name__}")
    return tuple(item if isinstance(item, LinkableCode) else LinkableCode.from_path(item) for item in items)


def linked_ptx(objects: Iterable[Any], capability: tuple[int, int]) -> list[str]:
    """What the kernels, device functions and declarations among `objects` ask to have linked, each text once."""
    owners = [owner for owner in objects if isinstance(owner, ExternFunction | _native.Dispatcher)]
    return sorted({code._ptx(capability) for owner in owners for code in owner._link})


def check_symbol(name: object) -> None:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z][\w$]*|[_$][\w$]+", name, re.ASCII)):
        raise ValueError(f"{name!r} cannot be the name of a function in PTX: use letters, digits and underscores")


def check_abi(abi: object) -> None:
    if abi not in ("numba", "c"):
        raise NotImplementedError(f'Unsupported ABI: {abi}. There are "numba" and "c"')


class ExternFunction:
    """A device function that linked code defines."""

    def __init__(self, name: str, sig: Any, link: Any, use_cooperative: bool, abi: str) -> None:
        check_symbol(name)
        check_abi(abi)
        self.name, self.sig, self.use_cooperative, self.abi = name, normalise(sig), bool(use_cooperative), abi
        self._link = linkables(link)
        if self.sig.return_type is None:
            raise TypeError(f'Return type of {name} must be declared, as in "void{self.sig}"')

    def __call__(self, *args: Any) -> NoReturn:
        raise NotImplementedError(f"{self.name} is a device function, which only a kernel can call")

    def __repr__(self) -> str:
        return f"<declared device function {self.name}: {self.sig}>"


def declare_device(
    name: str, sig: Any, link: Any = None, use_cooperative: bool = False, abi: str = "numba"
) -> ExternFunction:
    """Declares a device function that PTX or CUDA C defines. Give that code to `link`, here or in `cuda.jit`.

    Under the "numba" ABI the function writes its result through a pointer, its first parameter, and returns 0.
    Under "c" it returns its result. `use_cooperative` says that it synchronises the grid.
    """
    return ExternFunction(name, sig, link, use_cooperative, abi)
