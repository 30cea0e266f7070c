"""Measures launches of the workloads with no GPU, and prints JSON by workload.

python launches.py simulator|emulator THREADS    threads per second of a kernel that has run before
python launches.py edit THREADS                  ms from a kernel's source to the end of its first launch
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).with_name("workloads")))
import answers  # noqa: E402
import kernels  # noqa: E402


def seconds(cuda, kernel, launch):
    """One launch on fresh device arrays, whose output must be right."""
    args = [cuda.to_device(arg) if isinstance(arg, np.ndarray) else arg for arg in launch.args]
    start = time.perf_counter()
    kernel()[launch.grid, launch.block](*args)
    cuda.synchronize()
    elapsed = time.perf_counter() - start
    answers.assert_close(args[launch.output].copy_to_host(), launch.expected)
    return elapsed


def throughput(cuda, cases, threads, rounds):
    for case in cases:
        # Numba's simulator has no warp shuffles.
        if "shfl_xor_sync" in case.kernel.__code__.co_names and not hasattr(cuda, "shfl_xor_sync"):
            continue
        kernel, launch = cuda.jit(case.kernel), case.make(threads)
        best = min(seconds(cuda, lambda: kernel, launch) for _ in range(rounds))
        yield case.name, float(np.prod(launch.grid) * np.prod(launch.block) / best)


def edits(cuda, cases, threads):
    @cuda.jit
    def warm_up(out):
        out[0] = 1

    warm_up[1, 1](np.zeros(1))
    for case in cases:
        yield case.name, 1e3 * seconds(cuda, lambda: cuda.jit(case.kernel), case.make(threads))


def main(what, threads):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    os.environ["WARPBOOK_DEVICE"] = "emulator"
    if what == "simulator":
        from numba import cuda, float32, int32
    else:
        from warpbook import cuda, float32, int32
    cases, threads = kernels.build(cuda, float32, int32), int(threads)
    rounds = 2 if what == "simulator" else 7
    figures = edits(cuda, cases, threads) if what == "edit" else throughput(cuda, cases, threads, rounds)
    print(json.dumps(dict(figures)))


if __name__ == "__main__":
    main(*sys.argv[1:])
