"""The magics. Those that only look display their view, so that a cell may hold several."""

from __future__ import annotations

import ast
import inspect
import shutil
import sys
from collections.abc import Callable
from typing import Any

from IPython.core.display_functions import display
from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class, needs_local_scope, no_var_expand

from warpbook import _native
from warpbook.views._arguments import Arguments, Expression, suggestion

_Namespace = dict[str, Any]
_ONE_KERNEL = "a kernel, or a call of one"


def _takes_python(method: Callable[..., object]) -> Any:
    """A line magic whose line is Python: braces and dollars are not expanded, and a caller's locals are seen."""
    return line_magic(no_var_expand(needs_local_scope(method)))


@magics_class
class ViewMagics(Magics):
    shell: Any

    @_takes_python
    def types(self, line: str, local_ns: _Namespace) -> None:
        """Shows a kernel's source with each variable's type, and marks where float64 creeps in.

        %types KERNEL           its latest specialisation
        %types KERNEL(ARGS)     compiled for these arguments, and not launched
        """
        arguments = self._parse(line, local_ns, example="%types saxpy(a, x, y, out)", wants=_ONE_KERNEL)
        self._display(_subject(arguments, arguments.expressions[0]).types())

    @_takes_python
    def trace(self, line: str, local_ns: _Namespace) -> None:
        """Explains how each type in a kernel was inferred, even in one that fails to compile.

        %trace KERNEL           every step; KERNEL may be a call, which is compiled and not launched
        %trace KERNEL NAME      only the steps that concern one variable
        """
        wants = "a kernel or a call of one, and perhaps a variable's name"
        arguments = self._parse(line, local_ns, example="%trace saxpy i", wants=wants, counts=(1, 2))
        kernel, *rest = arguments.expressions
        subject = _subject(arguments, kernel)
        name = rest[0].node.id if rest and isinstance(rest[0].node, ast.Name) else None
        if rest and name is None:
            raise arguments.error(f"{rest[0].text} is not a variable's name")
        try:
            view = subject.trace(name)
        except LookupError as error:
            known = error.args[0]
            hint = suggestion(str(name), known) or f" (it has {', '.join(known[:12]) or 'none'})"
            raise arguments.error(f"{kernel.text} has no variable {name}{hint}") from None
        self._display(view)

    @_takes_python
    def ptx(self, line: str, local_ns: _Namespace) -> None:
        """Shows a kernel's PTX beside its source lines, under a summary.

        %ptx KERNEL             the unchecked build; KERNEL may be a call, which is compiled and not launched
        %ptx --checked KERNEL   the build with bounds checks
        """
        arguments = self._parse(line, local_ns, example="%ptx saxpy", wants=_ONE_KERNEL, options=["checked"])
        self._display(_subject(arguments, arguments.expressions[0]).ptx("checked" in arguments.options))

    @_takes_python
    def llvm(self, line: str, local_ns: _Namespace) -> None:
        """Shows a kernel's optimised LLVM IR.

        %llvm KERNEL            the unchecked build; KERNEL may be a call, which is compiled and not launched
        %llvm --checked KERNEL  the build with bounds checks
        """
        arguments = self._parse(line, local_ns, example="%llvm saxpy", wants=_ONE_KERNEL, options=["checked"])
        self._display(_subject(arguments, arguments.expressions[0]).llvm("checked" in arguments.options))

    @_takes_python
    def diff(self, line: str, local_ns: _Namespace) -> None:
        """Compares source, types and PTX, ignoring how registers are numbered.

        %diff KERNEL            with its previous version
        %diff KERNEL OTHER      two kernels; either may be a call, which is compiled and not launched
        """
        arguments = self._parse(line, local_ns, example="%diff naive tiled", wants="one kernel or two", counts=(1, 2))
        first, *others = arguments.expressions
        subject = _subject(arguments, first)
        if others:
            self._display(subject.diff(_subject(arguments, others[0]), (first.text, others[0].text)))
        elif view := subject.diff_with_previous():
            self._display(view)
        else:
            raise arguments.error(f"{first.text} has no earlier version that was compiled, so name a second kernel")

    @_takes_python
    def check(self, line: str, local_ns: _Namespace) -> _native.CheckResult:
        """Watches a whole launch for races, uninitialised reads, divergent barriers and wrong warp masks.

        %check KERNEL[GRID, BLOCK](ARGS)    runs on the emulator, on copies of the arguments

        The result has `ok`, `hazards` (a list of texts) and `threads`, as in `result = %check k[8, 256](a)`.
        """
        wants = "one launch, with its grid, block and arguments"
        arguments = self._parse(line, local_ns, example="%check saxpy[8, 256](a, x, y, out)", wants=wants)
        (expression,) = arguments.expressions
        call = expression.node
        if not isinstance(call, ast.Call) or not isinstance(
            launch := arguments.evaluate(call.func), _native.ConfiguredKernel
        ):
            raise arguments.error(f"it takes {wants}")
        return _native.check_launch(expression.text, launch, _values(arguments, call))

    @_takes_python
    def kernels(self, line: str, local_ns: _Namespace) -> None:
        """Lists the session's kernels and device functions: versions, specialisations, dependencies and launches."""
        self._parse(line, local_ns, example="%kernels", wants="no arguments", counts=(0,))
        hidden = self.shell.user_ns_hidden
        named = [item for item in self.shell.user_ns.items() if isinstance(item[0], str) and item[0] not in hidden]
        self._display(_native.view_kernels(named))

    @_takes_python
    def show(self, line: str, local_ns: _Namespace) -> None:
        """Draws a device or host array.

        %show A                 a line (1-d), a heat map (2-d), an RGB image (height x width x 3 or 4), or slices
        %show A B               their difference, and its worst element
        %show --hist A          a histogram
        %show --lines A         each row of a matrix as a line, or each column if those are fewer
        %show --slices A        slices, even of what looks like an image
        """
        from warpbook.views._arrays import fetch

        wants = "one array, or two to compare"
        forms = ["hist", "lines", "slices"]
        arguments = self._parse(line, local_ns, example="%show out", wants=wants, counts=(1, 2), options=forms)
        if len(arguments.options) + len(arguments.expressions) > 2:
            raise arguments.error("it takes one array with one option, or two arrays with none")
        fetched = []
        for expression in arguments.expressions:
            value = arguments.evaluate(expression.node)
            try:
                fetched.append((expression.text, *fetch(value)))
            except TypeError as error:
                raise arguments.error(f"{expression.text} cannot be drawn: {error}") from None
        label, array, place = fetched[0]
        try:
            if len(fetched) == 2:
                view = _native.view_difference((label, array), fetched[1][:2])
            else:
                view = _native.view_array(label, place, array, next(iter(arguments.options), None))
        except ValueError as error:
            raise UsageError(f"%show: {error}") from None
        self._display(view)

    @_takes_python
    def device(self, line: str, local_ns: _Namespace) -> None:
        """Shows the device that kernels run on, or changes it. A change discards all device arrays.

        %device                 its limits, and why it was taken
        %device reset           a fresh one of the same kind
        %device gpu|emulator|auto
        """
        wants = "reset, gpu, emulator, auto or nothing"
        arguments = self._parse(line, local_ns, example="%device reset", wants=wants, counts=(0, 1))
        for word in (expression.text for expression in arguments.expressions):
            if word not in ("reset", "gpu", "emulator", "auto"):
                raise arguments.error(f"it takes {wants}")
            _native.reset_device(None if word == "reset" else word)
        facts = _native.device_facts()
        self._display(_native.view_device(facts["reason"], facts["driver"]))

    def _display(self, view: _native.View) -> None:
        # IPython's own terminal shows only text/plain, which has no colour.
        if hasattr(self.shell, "pt_app") and sys.stdout.isatty():
            print(view._repr_terminal_(*shutil.get_terminal_size(), color=True))
        else:
            display(view)

    def _parse(self, line: str, local_ns: _Namespace, **grammar: Any) -> Arguments:
        return Arguments(line, (self.shell.user_global_ns, local_ns), **grammar)


def _values(arguments: Arguments, call: ast.Call) -> tuple[object, ...]:
    if call.keywords:
        raise arguments.error("give the arguments by position")
    return tuple(arguments.evaluate(ast.Tuple(call.args, ast.Load())))


def _subject(arguments: Arguments, expression: Expression) -> _native.Subject:
    """A call's arguments are evaluated, and the call itself is not."""
    call = expression.node if isinstance(expression.node, ast.Call) else None
    callee = call.func if call else expression.node
    target, name = arguments.evaluate(callee), ast.unparse(callee)
    is_plain = inspect.isfunction(target)
    if is_plain and not call:
        raise arguments.error(f"{name} is a plain function, so give it arguments or put @cuda.jit above it")
    if not is_plain and not isinstance(target, _native.Dispatcher | _native.ConfiguredKernel):
        raise arguments.error(f"{name} is not a kernel: its type is {type(target).__name__}")
    values = _values(arguments, call) if call else None
    try:
        return _native.Subject(target, values)
    except ValueError as error:
        # Its subclasses are errors in the kernel, and not in this line.
        if type(error) is not ValueError:
            raise
        raise UsageError(str(error)) from None
