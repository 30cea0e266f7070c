"""Measures the host's time for one launch on a driver that does nothing, and prints JSON in µs.

python overhead.py LIBRARY
where LIBRARY is the stand-in driver.
"""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import gpu

EMPTY = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }\n"


def measure():
    from warpbook import cuda

    driver = gpu.foreign.Driver()
    module = driver.new(driver.cuModuleLoadDataEx, EMPTY.encode(), 0, None, None)
    function, launch = driver.new(driver.cuModuleGetFunction, module, b"empty"), driver.library.cuLaunchKernel
    call = "launch(function, 1, 1, 1, 1, 1, 1, 0, None, None, None)"
    bare = min(timeit.repeat(call, number=5000, globals={"launch": launch, "function": function}))
    return {"bare": 1e6 * bare / 5000} | {n: gpu.time_launch(cuda, cuda.jit, n, 5000) for n in gpu.ARRAYS}


def main(library):
    # The loader reads its search path only when a process starts.
    with tempfile.TemporaryDirectory() as folder:
        for name in ("libcuda.so", "libcuda.so.1"):
            Path(folder, name).symlink_to(Path(library).resolve())
        env = os.environ | {"LD_LIBRARY_PATH": folder, "WARPBOOK_DEVICE": "gpu", "STAND_IN_LAUNCHES": "0"}
        subprocess.run([sys.executable, __file__], env=env, check=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(*sys.argv[1:])
    else:
        print(json.dumps(measure()))
