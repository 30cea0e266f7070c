"""The line after a magic's name: `--options` at either end, and Python expressions between them."""

from __future__ import annotations

import ast
import difflib
import io
import re
import tokenize
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from IPython.core.error import UsageError

#: Far above any real line, and it bounds the search for where one expression ends.
MAX_LINE = 2000

_LEADING_OPTION = re.compile(r"--([A-Za-z][\w-]*)(?:\s+|$)")
_TRAILING_OPTION = re.compile(r"\s--([A-Za-z][\w-]*)$")


@dataclass(frozen=True)
class Expression:
    text: str
    node: ast.expr


class Arguments:
    """A parsed line. `example` is a right one, which every complaint shows."""

    def __init__(
        self,
        line: str,
        namespaces: tuple[dict[str, Any], dict[str, Any]],
        *,
        example: str,
        wants: str,
        counts: Sequence[int] = (1,),
        options: Sequence[str] = (),
    ) -> None:
        self._namespaces = namespaces
        self._example = example
        if len(line) > MAX_LINE:
            raise self.error(f"the line has {len(line):,} characters, and the limit is {MAX_LINE:,}")
        self.options: list[str] = []
        text = _without_comment(line).strip()
        while found := _LEADING_OPTION.match(text) or _TRAILING_OPTION.search(text):
            if found[1] not in options:
                known = ", ".join(f"--{option}" for option in options)
                raise self.error(f"there is no option --{found[1]}" + (f" (it takes {known})" if known else ""))
            self.options.append(found[1])
            text = (text[: found.start()] + text[found.end() :]).strip()
        expressions = _split(text)
        if expressions is None:
            raise self.error(f"{text!r} is not a Python expression")
        if len(expressions) not in counts:
            raise self.error(f"it takes {wants}")
        self.expressions = expressions

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{self._example.split()[0]}: {problem}. For example: {self._example}")

    def evaluate(self, node: ast.expr) -> Any:
        globals_, locals_ = self._namespaces
        try:
            code = compile(ast.fix_missing_locations(ast.Expression(node)), "<magic>", "eval")
        except SyntaxError as error:
            raise self.error(error.msg) from None
        # One namespace, so that a comprehension sees the locals too.
        namespace = globals_ if locals_ is globals_ else {**globals_, **locals_}
        try:
            return eval(code, namespace)
        except NameError as error:
            if not any(isinstance(part, ast.Name) and part.id == error.name for part in ast.walk(node)):
                raise
            raise self.error(f"{error.name} is not defined{suggestion(str(error.name), namespace)}") from None


def suggestion(name: str, known: Iterable[object]) -> str:
    nearest = difflib.get_close_matches(name, [each for each in known if isinstance(each, str)], n=1)
    return f" (did you mean {nearest[0]}?)" if nearest else ""


def _without_comment(line: str) -> str:
    try:
        tokens = tokenize.generate_tokens(io.StringIO(line).readline)
        return next((line[: token.start[1]] for token in tokens if token.type == tokenize.COMMENT), line)
    except (tokenize.TokenError, SyntaxError, ValueError):
        return line


def _parse(text: str) -> ast.expr | None:
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _split(text: str) -> list[Expression] | None:
    """Expressions are set apart by commas or spaces, and each is as long as it can be: `a - b` is one."""
    expressions = []
    while text:
        ends = [len(text), *reversed([gap.start() for gap in re.finditer(r"\s+", text)])]
        end, node = next(((end, node) for end in ends if (node := _parse(text[:end]))), (0, None))
        if node is None:
            return None
        # Inside brackets, `a, b` is two items and `(a, b)` is still one.
        listed = _parse(f"[{text[:end]}]")
        is_series = isinstance(node, ast.Tuple) and isinstance(listed, ast.List) and len(listed.elts) == len(node.elts)
        parts = node.elts if isinstance(node, ast.Tuple) and is_series else [node]
        expressions += [Expression(ast.get_source_segment(text, part) or text, part) for part in parts]
        text = text[end:].strip()
    return expressions
