"""Exceptions as the user sees them: with their own frames, and none of ours."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from types import FrameType, TracebackType
from typing import NamedTuple

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Failure(NamedTuple):
    name: str
    summary: str
    traceback: list[str]


def failure(error: BaseException, report: list[str]) -> Failure:
    return Failure(type(error).__name__, next(iter(message(error).strip().splitlines()), ""), report)


def wants_color(descriptor: int) -> bool:
    return os.isatty(descriptor) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def is_ours(error: BaseException) -> bool:
    """Whether warpbook raised it. Its message then says all that matters, and is shown with little else."""
    if sys.flags.dev_mode or error.__traceback__ is None:
        return False
    if hasattr(error, "_coloured") or type(error).__module__.partition(".")[0] == "warpbook":
        return True
    *_, (innermost, _) = traceback.walk_tb(error.__traceback__)
    return isinstance(error, Exception) and _is_in_package(innermost)


def chain(error: BaseException) -> Iterator[BaseException]:
    """The error, its causes and contexts, and the members of groups among them."""
    pending, seen = [error], set()
    while pending:
        link = pending.pop()
        if id(link) not in seen:
            seen.add(id(link))
            yield link
            members = link.exceptions if is_group(link) else ()  # type: ignore[attr-defined]
            pending += [other for other in (link.__cause__, link.__context__, *members) if other is not None]


def is_group(error: BaseException) -> bool:
    return any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__)


def hide_machinery(error: BaseException) -> None:
    """Takes warpbook's frames, and those of what runs the user's code for it, out of the tracebacks.

    Python's development mode (`PYTHONDEVMODE=1`) keeps them, for those who work on warpbook.
    """
    if sys.flags.dev_mode:
        return
    for link in chain(error):
        kept = []
        entry = link.__traceback__
        while entry is not None:
            if not _is_machinery(entry.tb_frame):
                kept.append(entry)
            entry = entry.tb_next
        for outer in reversed(kept):
            entry = TracebackType(entry, outer.tb_frame, outer.tb_lasti, outer.tb_lineno)
        link.__traceback__ = entry


def message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "<exception str() failed>"


def _is_in_package(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def _is_machinery(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return _is_in_package(frame) or module == "runpy" or module.startswith(("IPython.core.", "traitlets."))
