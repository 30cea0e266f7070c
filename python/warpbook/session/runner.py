"""Runs cells, and decides what an interrupt does to them."""

from __future__ import annotations

import _thread
import signal
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult

    from warpbook.session.shell import Shell

T = TypeVar("T")

# How long a finaliser that swallowed an interrupt gets to be out of the way.
_RETRY_SECONDS = 0.01


class Runner:
    """Runs cells as a terminal does, with no event loop around them."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        #: Stands for the call in progress.
        self._running: object = None
        self._guards_idle = False
        self._preparing = False
        #: Whether an interrupt has come before the cell's own code began.
        self.missed_interrupt = False
        shell.before_code = self._begin_code
        self._usual_unraisable, sys.unraisablehook = sys.unraisablehook, self._unraisable

    def ignore_interrupts_while_idle(self) -> None:
        # With a handler, and not SIG_IGN, which subprocesses would inherit.
        self._guards_idle = True
        signal.signal(signal.SIGINT, self._handle_signal)

    def call(self, function: Callable[[], T]) -> T:
        """Calls code that may be the user's, and that an interrupt may end."""
        try:
            self._running = object()
            return function()
        finally:
            self._running = None
            if self._guards_idle:
                # A debugger leaves its own handler behind.
                self.ignore_interrupts_while_idle()

    def run_cell(self, code: str, **options: Any) -> ExecutionResult:
        try:
            self._preparing = True
            return self._run_cell(code, options)
        finally:
            self._preparing = False

    def idle(self, descriptor: int) -> None:
        """Nothing here runs between cells, but for the user's threads."""

    def _run_cell(self, code: str, options: dict[str, Any]) -> ExecutionResult:
        return self.call(lambda: self._shell.run_cell(code, **options))

    def _begin_code(self) -> None:
        held, self._preparing = self._preparing, False
        if held and self.missed_interrupt:
            raise KeyboardInterrupt

    def _handle_signal(self, number: int, frame: FrameType | None) -> None:
        # IPython must not be left halfway into a cell. A second interrupt gets through, in case a hook hangs.
        if self._preparing and not self.missed_interrupt:
            self.missed_interrupt = True
        else:
            self._interrupt()

    def _unraisable(self, event: Any) -> None:
        """Python drops an interrupt that lands in a finaliser, as it may in any loop that frees arrays."""
        if event.exc_type is not KeyboardInterrupt:
            return self._usual_unraisable(event)
        meant_for, thread = self._running, _thread.get_ident()

        def retry() -> None:
            time.sleep(_RETRY_SECONDS)
            if meant_for is not None and self._running is meant_for:
                signal.pthread_kill(thread, signal.SIGINT)

        # `threading` would wait here for the thread to start, and the interrupt could land in this hook.
        _thread.start_new_thread(retry, ())

    def _interrupt(self) -> None:
        if self._running:
            raise KeyboardInterrupt
        self.missed_interrupt = True
