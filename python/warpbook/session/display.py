"""IPython's two ways to show a value, sent to the front end."""

from __future__ import annotations

from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher

from warpbook.session import route
from warpbook.session.route import to_json


class Publisher(DisplayPublisher):
    """What `display` calls."""

    def publish(
        self,
        data: dict[str, Any],
        metadata: dict[str, Any] | None = None,
        source: object = None,
        *,
        transient: dict[str, Any] | None = None,
        update: bool = False,
        **options: object,
    ) -> None:
        self._validate_data(data, metadata)
        if frontend := route.current():
            frontend.display(to_json(data), to_json(metadata or {}), to_json(transient or {}), bool(update))
        elif "text/plain" in data:
            print(data["text/plain"])

    def clear_output(self, wait: bool = False) -> None:
        if frontend := route.current():
            frontend.clear(bool(wait))


class ResultHook(DisplayHook):
    """Shows the value of a cell."""

    shell: Any
    #: Whether a value's `repr` has raised, which IPython reports and then forgets.
    failed = False

    def write_output_prompt(self) -> None:
        """The front end draws its own."""

    def compute_format_data(self, result: object) -> Any:
        before = self.shell.last_failure
        formatted = super().compute_format_data(result)
        self.failed |= self.shell.last_failure is not before and "text/plain" not in formatted[0]
        return formatted

    def write_format_data(self, format_dict: dict[str, Any], md_dict: dict[str, Any] | None = None) -> None:
        if frontend := route.current():
            frontend.result(max(self.prompt_count, 0), to_json(format_dict), to_json(md_dict or {}))

    def log_output(self, format_dict: dict[str, Any]) -> None:
        # IPython would keep every picture for as long as the session lasts.
        super().log_output({kind: data for kind, data in format_dict.items() if kind == "text/plain"})

    def finish_displayhook(self) -> None:
        self._is_active = False
