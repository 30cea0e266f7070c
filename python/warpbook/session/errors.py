"""Exceptions as the user sees them: with their own frames, and none of ours."""

from __future__ import annotations

import linecache
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from types import FrameType, TracebackType
from typing import NamedTuple

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
# How many of the user's frames lead up to a short report.
_SHORT_FRAMES = 3


class Failure(NamedTuple):
    name: str
    summary: str
    traceback: list[str]


def failure(error: BaseException, report: list[str]) -> Failure:
    return Failure(type(error).__name__, next(iter(_message(error).strip().splitlines()), ""), report)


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


def short_report(
    error: BaseException, color: bool, cell_name: Callable[[str], object] = lambda file: None
) -> list[str]:
    """The user's last few calls, then the message."""

    def paint(style: str, text: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if color else text

    report = []
    for frame, number in list(traceback.walk_tb(error.__traceback__))[-_SHORT_FRAMES:]:
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        line = linecache.getline(file, number).strip()
        # This is a magic as IPython rewrote it, which the user never typed.
        if line.startswith("get_ipython().run_"):
            continue
        cell = cell_name(file)
        place = " ".join(cell) if isinstance(cell, tuple) else f'File "{file}"'
        inside = "" if function == "<module>" else f", in {function}"
        report.append(_printable(f"{place}, line {number}{inside}"))
        report[-1] = paint("32", report[-1]) + (f"\n    {_printable(line)}" if line else "")
    message = getattr(error, "_coloured", None) if color else None
    return [*report, f"{paint('1;31', type(error).__name__)}: {message or _message(error)}".rstrip()]


def print_uncaught(error: BaseException) -> None:
    """Reports the error that ended a script, as Python would, through the script's own hook if it set one."""
    short = is_ours(error) and sys.excepthook is sys.__excepthook__
    hide_machinery(error)
    sys.stdout.flush()
    if short:
        print(*short_report(error, wants_color(2)), sep="\n", file=sys.stderr)
    else:
        sys.excepthook(type(error), error, error.__traceback__)


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "<exception str() failed>"


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _is_in_package(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_PACKAGE)


def _is_machinery(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return _is_in_package(frame) or module == "runpy" or module.startswith("IPython.core.")
