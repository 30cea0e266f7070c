"""Cells inside an asyncio loop that goes on between them, as notebooks expect."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, TypeVar

from warpbook.session import route
from warpbook.session.runner import Runner

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult

    from warpbook.session.shell import Shell

T = TypeVar("T")


class LoopRunner(Runner):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        self._asyncio_runner = shell.loop_runner
        # NumPy's print options and the like are context variables, so each cell starts from the last one's.
        self._context = contextvars.copy_context()
        self._task: asyncio.Task[Any] | None = None

    def call(self, function: Callable[[], T]) -> T:
        async def call() -> T:
            return function()

        return self._complete(call())

    def _run_cell(self, code: str, options: dict[str, Any]) -> ExecutionResult:
        transformed = self._awaiting_form(code)
        if transformed is None:
            return super()._run_cell(code, options)
        return self._complete(self._run_awaiting(code, transformed, options))

    def idle(self, descriptor: int) -> None:
        self.loop.add_reader(descriptor, self.loop.stop)
        try:
            while True:
                # A background task may end by raising either.
                with contextlib.suppress(KeyboardInterrupt, SystemExit):
                    return self.loop.run_forever()
        finally:
            self.loop.remove_reader(descriptor)

    def _awaiting_form(self, code: str) -> str | None:
        """The cell as plain Python, if it has a top-level `await` that is ours to run."""
        if ("await" not in code and "async" not in code) or self._shell.loop_runner is not self._asyncio_runner:
            return None
        try:
            transformed = self._shell.transform_cell(code)
        except Exception:
            # Running it the usual way reports the error.
            return None
        return transformed if self._shell.should_run_async(code, transformed_cell=transformed) else None

    async def _run_awaiting(self, code: str, transformed: str, options: dict[str, Any]) -> ExecutionResult:
        result = None
        try:
            result = await self._shell.run_cell_async(code, transformed_cell=transformed, **options)
            return result
        finally:
            self._shell.events.trigger("post_execute")
            if not options["silent"]:
                self._shell.events.trigger("post_run_cell", result)

    def _complete(self, work: Coroutine[Any, Any, T]) -> T:
        frontend = route.current()

        async def guarded() -> T | BaseException:
            if frontend is not None:
                route.direct_to(frontend)
            try:
                return await work
            except BaseException as error:
                # Returned, because asyncio would stop the loop for an interrupt and leave callbacks behind.
                return error
            finally:
                self._context = contextvars.copy_context()

        def run() -> T | BaseException:
            task = self._task = self._context.run(self.loop.create_task, guarded())
            task.add_done_callback(lambda _: self.loop.stop())
            while not task.done():
                try:
                    self.loop.run_forever()
                except (KeyboardInterrupt, SystemExit):
                    task.cancel()
            return KeyboardInterrupt() if task.cancelled() else task.result()

        try:
            result = super().call(run)
        finally:
            self._task = None
            work.close()
        if isinstance(result, BaseException):
            raise result
        return result

    def _interrupt(self) -> None:
        if asyncio.current_task(self.loop) is not None:
            raise KeyboardInterrupt
        if self._task is not None:
            # Raised here, in the loop's own code, it could lose the task.
            self.loop.call_soon_threadsafe(self._task.cancel)
        else:
            self.missed_interrupt = True
