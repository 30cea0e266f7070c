"""Times the workloads' kernels, and the host's share of a launch, on a GPU beside numba-cuda and CUDA C."""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import tables

sys.path.insert(0, str(Path(__file__).with_name("workloads")))
import answers  # noqa: E402
import foreign  # noqa: E402
import kernels  # noqa: E402

CONTENDERS = ("warpbook", "warpbook unchecked", "numba-cuda", "CUDA C")
ARRAYS = (0, 1, 16)
SETS = {"everyday": answers.EVERYDAY, "varied": answers.VARIED}


def microseconds(cuda, launch, repeats=10):
    """The GPU's time for one launch among several back to back: the best of five rounds."""
    start, end, rounds = cuda.event(), cuda.event(), []
    for _ in range(5):
        start.record()
        for _ in range(repeats):
            launch()
        end.record()
        end.synchronize()
        rounds.append(start.elapsed_time(end))
    return 1e3 * min(rounds) / repeats


def time_c(threads):
    from warpbook import cuda
    from warpbook.host import nvrtc

    source = Path(kernels.__file__).with_suffix(".cu").read_text()
    ptx = nvrtc.compile_to_ptx(source, "kernels.cu", cuda.get_current_device().compute_capability)
    driver, times = foreign.Driver(), {}
    for name in answers.EVERYDAY:
        launch = answers.make(name, threads)
        program = foreign.Program(driver, "cuda-c", name, ptx, launch)
        program()
        answers.assert_close(program.output(), launch.expected)
        times[name] = microseconds(cuda, program)
    return {"kernels": times}


def time_launch(cuda, jit, arrays, repeats=500):
    """The host's time to launch a kernel that does nothing with its arrays."""
    scope = {}
    exec(f"def empty({', '.join(f'a{i}' for i in range(arrays))}):\n    pass", scope)
    kernel, args, rounds = jit(scope["empty"]), [cuda.device_array(32, np.float32) for _ in range(arrays)], []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(repeats):
            kernel[1, 1](*args)
        rounds.append(time.perf_counter() - start)
        cuda.synchronize()
    return 1e6 * min(rounds) / repeats


def time_python(contender, threads):
    if contender == "numba-cuda":
        from numba import cuda, float32, int32
    else:
        from warpbook import cuda, float32, int32
    jit = partial(cuda.jit, boundscheck=False) if contender == "warpbook unchecked" else cuda.jit
    times = {}
    for case in answers.cases(cuda, float32, int32):
        launch = case.make(threads)
        args = [cuda.to_device(arg) if isinstance(arg, np.ndarray) else arg for arg in launch.args]
        run = partial(jit(case.kernel)[launch.grid, launch.block], *args)
        run()
        answers.assert_close(args[launch.output].copy_to_host(), launch.expected)
        times[case.name] = microseconds(cuda, run)
    return {"kernels": times, "launches": {arrays: time_launch(cuda, jit, arrays) for arrays in ARRAYS}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1 << 22, help="about how many threads each launch has")
    parser.add_argument("--without", action="append", default=[], choices=CONTENDERS)
    parser.add_argument("--only", choices=CONTENDERS, help="time one in this process, and print JSON")
    options = parser.parse_args()
    os.environ["WARPBOOK_DEVICE"] = "gpu"

    if options.only:
        warnings.simplefilter("ignore")
        measure = time_c if options.only == "CUDA C" else partial(time_python, options.only)
        print(json.dumps(measure(options.threads)))
        return

    figures = {}
    for contender in CONTENDERS:
        if contender not in options.without:
            command = [sys.executable, __file__, "--threads", str(options.threads), "--only", contender]
            figures[contender] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    tables.show_by_workload("Kernel time, µs", {name: found["kernels"] for name, found in figures.items()}, SETS)
    launches = {name: found["launches"] for name, found in figures.items() if "launches" in found}
    rows = [[arrays, *(column[arrays] for column in launches.values())] for arrays in map(str, ARRAYS)]
    tables.show("Host time of one launch, µs", ["arrays", *launches], rows)


if __name__ == "__main__":
    main()
