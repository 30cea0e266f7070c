"""`warpbook install`: a kernelspec that names this very Python."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from importlib import metadata
from pathlib import Path

from warpbook.cli import CommandError


def kernels_folder(prefix: str | None) -> Path:
    """Where Jupyter looks for the kernels of an environment or, with no prefix, of this user."""
    if prefix is not None:
        return Path(prefix, "share", "jupyter", "kernels").absolute()
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return Path(os.environ.get("JUPYTER_DATA_DIR") or Path(data, "jupyter"), "kernels")


def install(prefix: str | None, name: str) -> int:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", name):
        raise CommandError(f"a kernel's name may hold only letters, digits, '.', '_' and '-', unlike {name!r}")
    folder = kernels_folder(prefix) / name.lower()
    spec = {
        "argv": [sys.executable, "-m", "warpbook", "kernel", "-f", "{connection_file}"],
        "display_name": name,
        "language": "python",
        "interrupt_mode": "signal",
        "metadata": {"debugger": False},
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "kernel.json").write_text(json.dumps(spec, indent=2) + "\n", encoding="utf-8")
        for logo in _logos():
            if logo.resolve() != (folder / logo.name).resolve():
                shutil.copyfile(logo, folder / logo.name)
    except OSError as error:
        raise CommandError(f"cannot write to {folder}: {error.strerror}") from None
    print(f"Installed the kernel {name.lower()} in {folder}")
    return 0


def _logos() -> list[Path]:
    """Those of the kernelspec that came with the wheel."""
    try:
        files = metadata.files("warpbook") or []
    except metadata.PackageNotFoundError:
        return []
    return [path for file in files if file.name.startswith("logo-") and (path := Path(file.locate())).exists()]
