"""The options of `cuda.jit` and `cuda.compile`, checked and with their defaults filled in."""

from __future__ import annotations

import difflib
import operator
import warnings
from typing import Any, NamedTuple

from warpbook import config
from warpbook.errors import NumbaInvalidConfigWarning
from warpbook.kernel.linking import LinkableCode, linkables


class Options(NamedTuple):
    device: bool
    fastmath: bool
    fma: bool
    debug: bool
    lineinfo: bool
    opt: bool
    weak_literals: bool
    boundscheck: bool | None
    #: `None` leaves it to the optimiser.
    inline: bool | None
    max_registers: int | None
    launch_bounds: tuple[int, ...]
    link: tuple[LinkableCode, ...]


_DEFAULTS: dict[str, Any] = {
    "boundscheck": None,
    "debug": None,
    "device": False,
    "fastmath": False,
    "fma": True,
    "forceinline": False,
    "inline": None,
    "launch_bounds": None,
    "lineinfo": False,
    "link": (),
    "literals": "strong",
    "max_registers": None,
    "opt": None,
    "shared_memory_carveout": None,
    # Numba takes these, and they change no result.
    **dict.fromkeys(["cache", "error_model", "lto", "nogil", "nopython", "parallel", "target"]),
}


def checked(**given: Any) -> Options:
    for name in given.keys() - _DEFAULTS.keys():
        guess = difflib.get_close_matches(name, _DEFAULTS, 1)
        raise TypeError(f"there is no option `{name}`" + (f". Did you mean `{guess[0]}`?" if guess else ""))
    wanted = _DEFAULTS | given
    if wanted["literals"] not in ("strong", "weak"):
        raise ValueError(f'literals must be "strong" or "weak", not {wanted["literals"]!r}')
    _check_carveout(wanted["shared_memory_carveout"])
    options = Options(
        device=bool(wanted["device"]),
        fastmath=_fastmath(wanted["fastmath"]),
        fma=bool(wanted["fma"]),
        debug=bool(config.CUDA_DEBUGINFO_DEFAULT if wanted["debug"] is None else wanted["debug"]),
        lineinfo=bool(wanted["lineinfo"]),
        opt=bool(config.OPT if wanted["opt"] is None else wanted["opt"]),
        weak_literals=wanted["literals"] == "weak",
        boundscheck=None if wanted["boundscheck"] is None else bool(wanted["boundscheck"]),
        inline=True if wanted["forceinline"] else _inline(wanted["inline"]),
        max_registers=_count("max_registers", wanted["max_registers"]) if wanted["max_registers"] else None,
        launch_bounds=_launch_bounds(wanted["launch_bounds"]),
        link=linkables(wanted["link"]),
    )
    if options.debug and options.opt:
        _warn("debug=True with opt=True is not supported by CUDA's debuggers: set opt=False or debug=False")
    if options.debug and options.lineinfo:
        _warn("debug and lineinfo are mutually exclusive: debug information has the lines too")
    return options


def _fastmath(value: Any) -> bool:
    """Numba also takes LLVM's flags one by one. Approximations are used only if the flags allow them all."""
    if isinstance(value, dict):
        value = {flag for flag, is_on in value.items() if is_on}
    return ("fast" in value or {"afn", "arcp"} <= value) if isinstance(value, set | frozenset) else bool(value)


def _inline(value: Any) -> bool | None:
    if value is None or value is False or callable(value):
        return None
    if value not in (True, "always", "never"):
        raise ValueError(f'inline must be "always", "never", True or False, not {value!r}')
    return bool(value != "never")


def _launch_bounds(value: Any) -> tuple[int, ...]:
    bounds = () if value is None else value if isinstance(value, tuple | list) else (value,)
    if len(bounds) > 3:
        raise ValueError(
            f"Got {len(bounds)} launch bounds: {bounds}. There are three: the most threads in a block, the fewest "
            "blocks on a multiprocessor, and the most blocks in a cluster"
        )
    return tuple(_count("a launch bound", bound) for bound in bounds)


def _count(what: str, value: Any) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be an integer, not {value!r}")
    if not 1 <= value <= 1024:
        raise ValueError(f"{what} must be from 1 to 1024, not {value}")
    return operator.index(value)


def _check_carveout(value: Any) -> None:
    if isinstance(value, str) and value.lower() not in ("default", "maxl1", "maxshared"):
        raise ValueError(f'Invalid carveout value {value!r}: give a percentage, "MaxL1", "MaxShared" or "default"')
    if isinstance(value, int) and not -1 <= value <= 100:
        raise ValueError(f"shared_memory_carveout must be between -1 and 100, not {value}")


def _warn(message: str) -> None:
    warnings.warn(message, NumbaInvalidConfigWarning, stacklevel=4)
