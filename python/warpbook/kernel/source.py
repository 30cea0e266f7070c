"""Finds the source of a function: in a file, in a cell, or among what was given to `exec`.

Text that might not be what the function was compiled from is compiled again, and used only if the code is the same.
"""

from __future__ import annotations
import __future__

import ast
import dis
import importlib.util
import itertools
import linecache
import os
import pickle
import sys
import warnings
import weakref
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from warpbook import errors
from warpbook._native import FunctionSource, Source
from warpbook.kernel import generated

# By the id of each code object: its source, and its twin there if that is another.
_found: dict[int, tuple[weakref.ref[CodeType], FunctionSource, CodeType | None]] = {}


def require(function: FunctionType) -> FunctionSource:
    found = find(function.__code__, function.__globals__)
    if found is None:
        filename = function.__code__.co_filename
        if os.path.isfile(filename):
            reason = f"{filename} has changed since it was imported. Reload the module, or start again"
        else:
            reason = "define it in a file, a notebook or the `warpbook` REPL, or import warpbook before it is made"
        message = f"the source of `{function.__name__}` cannot be found: {reason}"
        raise errors._typing_error(None, (message, message))
    return found


def find(code: CodeType, scope: dict[str, Any] | None = None) -> FunctionSource | None:
    """What is found is kept for as long as the code lives, whatever becomes of its file."""
    # An interrupt can stop a dead function's entry from being removed, and its id may be used again.
    if (known := _found.get(id(code))) and known[0]() is code:
        return known[1]
    for file, twin in _candidates(code, scope or {}):
        if found := attach(code, file, twin):
            return found
    return None


def attach(code: CodeType, file: Source, twin: CodeType) -> FunctionSource | None:
    """Takes the function that `twin` stands for in `file` as the source of `code`."""
    functions = file.functions(twin.co_name, twin.co_firstlineno)
    if len(functions) > 1:
        functions = [function for function in functions if _is_lambda_of(function.text, twin)]
    if not functions:
        return None
    key, table = id(code), _found
    table[key] = (weakref.ref(code, lambda _: table.pop(key, None)), functions[0], None if twin is code else twin)
    return functions[0]


def twin_of(code: CodeType) -> CodeType:
    """What `attach` was given for a code object whose source has been found."""
    return _found[id(code)][2] or code


@lru_cache(maxsize=32)
def source_file(name: str, text: str) -> Source:
    """One object for the functions of one file, so that it is parsed once."""
    return Source(name, text)


def _candidates(code: CodeType, scope: dict[str, Any]) -> Iterator[tuple[Source, CodeType]]:
    filename = code.co_filename
    marker = b"ambda" if code.co_name == "<lambda>" else code.co_name.encode()
    saved, is_trusted = _saved_text(filename, scope)

    def texts() -> Iterator[str]:
        """One at a time: a program may have generated thousands, and the latest is nearly always the one."""
        yield from (_decode(text) for text in generated.texts(filename) if marker in text or not text.isascii())
        yield from _command_text() if filename == "<string>" else ()

    trees = [tree for tree in generated.trees() if marker in tree]
    if is_trusted and not trees and all(text.rstrip() == saved.rstrip() for text in texts()):
        yield source_file(_shown_name(filename), saved), code
        return
    for text in filter(None, itertools.chain([saved], texts())):
        if code in _compiled(text, _flags(code)):
            yield source_file(_shown_name(filename), text), code
    for tree in trees:
        yield from _rewritten(tree, code)
    if is_trusted:
        yield source_file(_shown_name(filename), saved), code
    else:
        linecache.checkcache(filename)
        text = "".join(linecache.getlines(filename, scope))
        if text != saved and code in _compiled(text, _flags(code)):
            yield source_file(filename, text), code


def _saved_text(filename: str, scope: dict[str, Any]) -> tuple[str, bool]:
    """The text of a file or a cell, and whether it is known not to have changed."""
    try:
        is_old = os.stat(filename).st_mtime < generated.STARTED
    except (OSError, ValueError):
        is_old = filename != "<string>"
    # Only a cell has no time. pytest rewrites `assert`, so its modules never compile to the same code again.
    is_cell = linecache.cache.get(filename, ())[1:2] == (None,) and filename != "<string>"
    is_trusted = is_old or is_cell or "@pytest_ar" in scope
    if is_trusted and os.path.exists(filename):
        linecache.checkcache(filename)
    text = "".join(linecache.getlines(filename, scope))
    return text, is_trusted and bool(text)


def _command_text() -> list[str]:
    """The program of `python -c`, which was compiled before anything could listen."""
    is_command = sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv)
    return [sys.orig_argv[-len(sys.argv)]] if is_command else []


def _decode(text: bytes) -> str:
    try:
        return text.decode("utf-8-sig")
    except UnicodeDecodeError:
        try:
            return importlib.util.decode_source(text)
        except (SyntaxError, UnicodeDecodeError):
            return ""


def _shown_name(filename: str) -> str:
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    parts = shell.compile.format_code_name(filename) if shell else None
    return " ".join(parts) if parts else filename


def _rewritten(tree: bytes, code: CodeType) -> Iterator[tuple[Source, CodeType]]:
    """A tree has no text, so it is printed, and the function is the one at the same place in what that compiles to."""
    originals = [other for other in _compiled(tree, _flags(code)) if other.co_name == code.co_name]
    if code in originals:
        text = ast.unparse(pickle.loads(tree)) + "\n"
        twins = [other for other in _compiled(text, _flags(code)) if other.co_name == code.co_name]
        if len(twins) == len(originals):
            yield source_file(f"{code.co_filename} (from its syntax tree)", text), twins[originals.index(code)]


def _flags(code: CodeType) -> int:
    return code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


@lru_cache(maxsize=16)
def _compiled(source: str | bytes, flags: int) -> list[CodeType]:
    """Every code object in a text, or in a pickled tree."""
    program = source if isinstance(source, str) else pickle.loads(source)
    mode = {ast.Expression: "eval", ast.Interactive: "single"}.get(type(program), "exec")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return list(_nested(compile(program, "<source>", mode, flags, dont_inherit=True)))
    except (SyntaxError, ValueError, TypeError):
        return []


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _is_lambda_of(text: str, code: CodeType) -> bool:
    """Tells apart the lambdas of one line, by what each compiles to."""
    made = _compiled(f"def outer({', '.join(code.co_freevars)}): return ({text})", _flags(code))
    outer = [constant for constant in made[1].co_consts if isinstance(constant, CodeType)] if made else []
    return bool(outer) and _steps(outer[-1]) == _steps(code)


def _steps(code: CodeType) -> list[object]:
    """The instructions, less those that vary with the surroundings: a call on an imported name is compiled apart."""
    steps: list[object] = [code.co_varnames, code.co_argcount]
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            steps.append(_steps(step.argval))
        elif step.opname not in ("EXTENDED_ARG", "NOP", "PUSH_NULL"):
            operand = None if step.opcode in dis.hasjrel + dis.hasjabs else repr(step.argval)
            steps.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), operand))
    return steps
