"""The lines that greet the user."""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from warpbook import _native

# The device files of NVIDIA's driver, on Linux and under WSL.
_DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg")
_PROBE = "import json, warpbook._native as native; print(json.dumps(native.device_facts()))"
_PROBE_SECONDS = 20


def python_version() -> str:
    return sys.version.split()[0]


def describe_device(facts: dict[str, Any]) -> str:
    if facts["kind"] is None:
        return f"none. {facts['reason']}"
    major, minor = facts["compute_capability"]
    name = "emulator, on the CPU" if facts["kind"] == "emulator" else f"GPU, {facts['name']}"
    return f"{name} (compute capability {major}.{minor})"


def banner() -> str:
    return f"warpbook {_native.__version__}, Python {python_version()}\nDevice: {describe_device(_device_facts())}"


def _device_facts() -> dict[str, Any]:
    if os.environ.get("WARPBOOK_DEVICE") == "emulator" or not any(map(os.path.exists, _DRIVER_FILES)):
        return _native.device_facts()
    import subprocess

    # Starting the driver here would fix CUDA_VISIBLE_DEVICES before the first cell, and rule out `fork`.
    try:
        return json.loads(subprocess.check_output([sys.executable, "-c", _PROBE], timeout=_PROBE_SECONDS, cwd="/"))
    except (OSError, ValueError, subprocess.SubprocessError):
        return {"kind": None, "reason": "The driver does not answer: run `warpbook doctor`."}
