"""Measures launches of the workloads with no GPU, and prints JSON.

python launches.py emulator|simulator|loops THREADS   threads per second of code that has run before, by workload
python launches.py edit THREADS                       ms from a kernel's text to its PTX, and to the end of its launch
python launches.py memory THREADS                     MiB that a process needs at most, for a launch with no data
"""

import inspect
import json
import os
import resource
import sys
import textwrap
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).with_name("workloads")))
import answers  # noqa: E402


def rate(launch, attempt, rounds):
    """Threads per second in the best round. `attempt` gives its seconds and its output, which must be right."""
    best = float("inf")
    for _ in range(rounds):
        seconds, output = attempt()
        answers.assert_close(output, launch.expected)
        best = min(best, seconds)
    return float(np.prod(launch.grid) * np.prod(launch.block) / best)


def on_device(cuda, launch):
    return [cuda.to_device(arg) if isinstance(arg, np.ndarray) else arg for arg in launch.args]


def kernel_rate(cuda, case, threads, rounds):
    kernel, launch = cuda.jit(case.kernel), case.make(threads)

    def attempt():
        args = on_device(cuda, launch)
        start = time.perf_counter()
        kernel[launch.grid, launch.block](*args)
        cuda.synchronize()
        return time.perf_counter() - start, args[launch.output].copy_to_host()

    return rate(launch, attempt, rounds)


def emulator(threads):
    from warpbook import cuda, float32, int32

    return {case.name: kernel_rate(cuda, case, threads, 5) for case in answers.cases(cuda, float32, int32)}


def simulator(threads):
    from numba import cuda, float32, int32

    cases = answers.cases(cuda, float32, int32)
    # It has no warp shuffles.
    cases = [case for case in cases if not any(name.startswith("shfl") for name in case.kernel.__code__.co_names)]
    return {case.name: kernel_rate(cuda, case, threads, 2) for case in cases}


def loop_rate(function, launch):
    def attempt():
        args = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in launch.args]
        start = time.perf_counter()
        function(*args)
        return time.perf_counter() - start, args[launch.output]

    return rate(launch, attempt, 5)


def loops(threads):
    import loops

    return {name: loop_rate(getattr(loops, name), answers.make(name, threads)) for name in answers.EVERYDAY}


def edit(threads):
    from warpbook import cuda, float32, int32

    @cuda.jit
    def warm_up(out):
        out[0] = 1

    warm_up[1, 1](np.zeros(1))
    figures = {}
    for case in answers.cases(cuda, float32, int32):
        text, launch = textwrap.dedent(inspect.getsource(case.kernel)), case.make(threads)
        scope = case.kernel.__globals__ | inspect.getclosurevars(case.kernel).nonlocals
        args = on_device(cuda, launch)
        start = time.perf_counter()
        exec(text, scope)
        kernel = cuda.jit(scope[case.name])
        kernel._compile_for(tuple(args)).ptx()
        compiled = time.perf_counter()
        kernel[launch.grid, launch.block](*args)
        cuda.synchronize()
        figures[case.name] = {"ptx": 1e3 * (compiled - start), "launch": 1e3 * (time.perf_counter() - start)}
        answers.assert_close(args[launch.output].copy_to_host(), launch.expected)
    return figures


def memory(threads):
    from warpbook import cuda

    @cuda.jit
    def count_blocks(count):
        if cuda.threadIdx.x == 0:
            cuda.atomic.add(count, 0, 1)

    count = np.zeros(1, np.int64)
    count_blocks[threads // 250, 250](count)
    assert count[0] == threads // 250
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    os.environ |= {"NUMBA_ENABLE_CUDASIM": "1", "WARPBOOK_DEVICE": "emulator"}
    measures = {measure.__name__: measure for measure in (emulator, simulator, loops, edit, memory)}
    print(json.dumps(measures[sys.argv[1]](int(sys.argv[2]))))
