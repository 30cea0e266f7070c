"""Packs the wheel, the GPU tests and the packages that a GPU machine lacks into one folder that needs no network."""

import argparse
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIMIT_MIB = 50
# The machine has NumPy, pytest and numba-cuda, and NVIDIA's tools in wheels or in a toolkit.
LACKING = ["cloudpickle", "comm", "ipython", "jupyter_client", "pexpect", "pyte"]
COPIED = ["benches", "tests/gpu", "tests/support", "pyproject.toml"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default="3.12", help="the GPU machine's version of Python, or `here`")
    options = parser.parse_args()
    version = platform.python_version() if options.python == "here" else options.python
    folder = options.folder

    shutil.rmtree(folder, ignore_errors=True)
    download = ["download", "--quiet", "--only-binary=:all:", "--python-version", version, "--dest", folder / "wheels"]
    subprocess.run([sys.executable, "-m", "pip", *download, *LACKING], check=True)
    shutil.copy(options.wheel, folder / "wheels")
    shutil.copy(ROOT / "scripts/run_gpu_check.sh", folder / "run")
    for name in COPIED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder / name)

    size = sum(path.stat().st_size for path in folder.rglob("*")) / 2**20
    if size > LIMIT_MIB:
        sys.exit(f"{folder} takes {size:.1f} MiB, and may take {LIMIT_MIB}")
    print(f"{folder}: {size:.1f} MiB, for Python {version}")


if __name__ == "__main__":
    main()
