"""Runs cells, and decides what an interrupt does to them."""

from __future__ import annotations

import signal
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult

    from warpbook.session.shell import Shell

T = TypeVar("T")


class Runner:
    """Runs cells as a terminal does, with no event loop around them."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._running = False
        self._guards_idle = False
        #: Whether an interrupt has come while nothing ran.
        self.missed_interrupt = False

    def ignore_interrupts_while_idle(self) -> None:
        # With a handler, and not SIG_IGN, which subprocesses would inherit.
        self._guards_idle = True
        signal.signal(signal.SIGINT, self._interrupt)

    def call(self, function: Callable[[], T]) -> T:
        """Calls code that may be the user's, and that an interrupt may end."""
        try:
            self._running = True
            return function()
        finally:
            self._running = False
            if self._guards_idle:
                # A debugger leaves its own handler behind.
                self.ignore_interrupts_while_idle()

    def run_cell(self, code: str, **options: Any) -> ExecutionResult:
        return self.call(lambda: self._shell.run_cell(code, **options))

    def idle(self, descriptor: int) -> None:
        """Nothing here runs between cells, but for the user's threads."""

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._running:
            raise KeyboardInterrupt
        self.missed_interrupt = True
