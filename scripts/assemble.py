"""Has ptxas assemble every PTX file in a folder, such as WARPBOOK_DUMP_PTX fills, and exits 1 if it refuses one."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from warpbook import toolkit


def complaint(ptxas, path):
    """What ptxas says against a file. One that it accepts is marked, and not assembled again."""
    target = re.search(r"^\.target (\w+)", path.read_text(), re.M)[1]
    # Relocatable, because a file may hold only device functions, or call those of another.
    command = [ptxas, "--compile-only", "--opt-level=0", f"--gpu-name={target}", "--output-file", os.devnull, path]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        return f"{path}: status {result.returncode}\n{result.stderr}"
    path.with_suffix(".ok").touch()
    return None


def main(folder):
    files = sorted(Path(folder).glob("*.ptx"))
    if not files:
        sys.exit(f"{folder} holds no PTX: run the tests first")
    ptxas = toolkit.ptxas()
    fresh = [path for path in files if not path.with_suffix(".ok").exists()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        complaints = [text for text in pool.map(lambda path: complaint(ptxas, path), fresh) if text]
    sys.stderr.write("".join(complaints))
    print(f"ptxas assembled {len(files) - len(complaints)} of {len(files)} files")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
