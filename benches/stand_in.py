"""Measurements that need the stand-in driver as their libcuda. benches/run.py sets that up.

python stand_in.py overhead                  µs of the host's time for a launch that does nothing, as JSON
python stand_in.py launch COMPILER FOLDER    launches each workload once, unchecked, for the driver to count
"""

import json
import sys
import timeit
from pathlib import Path

import gpu
from gpu import answers, foreign

from warpbook import cuda, float32, int32

EMPTY = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }\n"
CALLS = 5000
COUNTED_THREADS = 1 << 14


def overhead():
    driver = foreign.Driver()
    module = driver.new(driver.cuModuleLoadDataEx, EMPTY.encode(), 0, None, None)
    function, launch = driver.new(driver.cuModuleGetFunction, module, b"empty"), driver.library.cuLaunchKernel
    call = "launch(function, 1, 1, 1, 1, 1, 1, 0, None, None, None)"
    bare = min(timeit.repeat(call, number=CALLS, globals={"launch": launch, "function": function}))
    print(json.dumps({"bare": 1e6 * bare / CALLS} | {n: gpu.time_launch(cuda, cuda.jit, n, CALLS) for n in gpu.ARRAYS}))


def launch(compiler, folder):
    """Each workload's name goes before the driver's line. Other compilers' PTX comes from the folder."""
    driver = foreign.Driver()
    for case in answers.cases(cuda, float32, int32):
        run, path = case.make(COUNTED_THREADS), Path(folder, f"{case.name}.ptx")
        if compiler == "warpbook":
            print(case.name, end=" ", flush=True)
            cuda.jit(boundscheck=False)(case.kernel)[run.grid, run.block](*run.args)
            answers.assert_close(run.args[run.output], run.expected)
        elif path.exists():
            print(case.name, end=" ", flush=True)
            program = foreign.Program(driver, compiler, case.name, path.read_text(), run)
            program()
            answers.assert_close(program.output(), run.expected)


if __name__ == "__main__":
    {"overhead": overhead, "launch": launch}[sys.argv[1]](*sys.argv[2:])
