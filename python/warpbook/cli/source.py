"""Reads scripts and notebooks."""

from __future__ import annotations

import json
from importlib.util import decode_source
from typing import Any, NamedTuple

from warpbook.cli import CommandError

NOT_TEXT = "cannot read {name} as text ({reason}). Save it as UTF-8, or name its encoding in a `# coding:` line"
_NEWEST_FORMAT = 4


class Cell(NamedTuple):
    code: str
    may_fail: bool


def read_script(path: str) -> str:
    try:
        text = decode_source(_read(path))
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise CommandError(NOT_TEXT.format(name=path, reason=error)) from None
    if "\0" in text:
        raise CommandError(NOT_TEXT.format(name=path, reason="it holds NUL bytes, as UTF-16 does"))
    return text


def read_notebook(path: str) -> list[Cell]:
    """The code cells of a notebook in any of the formats 1 to 4."""
    try:
        notebook = json.loads(_read(path))
    except UnicodeError as error:
        raise CommandError(f"cannot read {path} as text ({error}). Save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise CommandError(f"{path} is not a notebook: its JSON is broken ({error})") from None
    try:
        return _code_cells(path, notebook)
    except KeyError as error:
        raise CommandError(f"{path} is not a notebook: it lacks the field {error}") from None
    except (AttributeError, TypeError):
        raise CommandError(f"{path} is not a notebook: its JSON has another shape") from None


def _code_cells(path: str, notebook: Any) -> list[Cell]:
    if notebook.get("nbformat", 1) > _NEWEST_FORMAT:
        raise CommandError(
            f"{path} has notebook format {notebook['nbformat']}, and {_NEWEST_FORMAT} is the newest known"
        )
    metadata = notebook.get("metadata") or {}
    language = metadata.get("kernelspec", {}).get("language") or metadata.get("language_info", {}).get("name")
    if language and "python" not in language.lower():
        raise CommandError(f"{path} is a notebook in {language!r}, and warpbook runs Python")
    found = []
    for sheet in notebook.get("worksheets", [notebook]):
        for cell in sheet["cells"]:
            tags = (cell.get("metadata") or {}).get("tags") or []
            if cell["cell_type"] == "code" and "skip-execution" not in tags:
                found.append(Cell(_code(cell, notebook.get("nbformat", 1)), "raises-exception" in tags))
    return found


def _code(cell: Any, version: int) -> str:
    lines = cell["source"] if version == _NEWEST_FORMAT else cell.get("input", cell.get("code", ""))
    if isinstance(lines, str):
        return lines
    # Format 2, and early format 3, keep lines without their endings.
    ended = version == _NEWEST_FORMAT or any(line.endswith(("\n", "\r")) for line in lines)
    return ("" if ended else "\n").join(lines)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise CommandError(f"cannot open {path}: {error.strerror}") from None
