"""The magics that work another way in a notebook, where there is no terminal."""

from __future__ import annotations

import shlex
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class


@magics_class
class NotebookMagics(Magics):
    shell: Any

    def __init__(self, shell: Any, connection_file: str) -> None:
        super().__init__(shell)
        self._connection_file = connection_file
        shell.magics_manager.register_alias("more", "less")

    @line_magic
    def connect_info(self, line: str) -> None:
        """Says how to attach another client to this kernel."""
        print(f"jupyter console --existing {shlex.quote(self._connection_file)}")

    @line_magic
    def less(self, line: str) -> None:
        """Shows a file in the pager."""
        self.shell.run_line_magic("pycat", line)

    @line_magic
    def clear(self, line: str) -> None:
        """Clears the cell's output."""
        self.shell.display_pub.clear_output()

    @line_magic
    def edit(self, line: str) -> None:
        """Not available: an editor would wait for a terminal that the kernel does not have."""
        raise UsageError("%edit needs a terminal. Here, `%load FILE` fills a cell and `%%writefile FILE` saves one")
