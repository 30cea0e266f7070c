"""Runs random cells, faults and interrupts in one Jupyter kernel, and prints its memory and how soon it answers Ctrl-C.

It exits 1 if a cell ends the wrong way, a device array changes, or memory keeps growing.
"""

import argparse
import collections
import os
import random
import statistics
import sys
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

from clients import KernelClient

# IPython keeps the text of every cell, for `In` and for tracebacks. That much grows in any kernel.
MOST_BYTES_PER_CELL = 4096

SET_UP = """
import numpy as np
from numba import cuda, float32

kept = cuda.to_device(np.arange(64))
scratch = cuda.to_device(np.zeros(64))

def helper(x):
    return x

def down(n):
    return 0 if n == 0 else down(n - 2) ^ down(n - 4)

@cuda.jit
def copy(source, target, shift):
    i = cuda.grid(1)
    assert shift >= 0, "negative shift"
    target[i + shift] = source[i]

@cuda.jit
def apply(source, target):
    target[cuda.grid(1)] = helper(source[cuda.grid(1)])

@cuda.jit
def speak(source):
    print(source[cuda.grid(1)])

@cuda.jit
def recurse(source, target):
    target[0] = down(source[1])

@cuda.jit(boundscheck=False)
def wild(target):
    target[1 << 26] = 1

@cuda.jit
def deadlock():
    if cuda.laneid < 16:
        cuda.syncwarp()
    else:
        cuda.syncthreads()

@cuda.jit
def spin(source):
    while cuda.atomic.add(source, 0, 0) == 0:
        pass
"""
CHECK = "assert kept.copy_to_host().tolist() == list(range(64))"
# A weight, a cell in which {n} is a new number each time, and the exception that it raises.
CELLS = [
    (12, CHECK, None),
    (12, "copy[2, 32](kept, scratch, 0); assert scratch[63] == 63", None),
    (6, "big = cuda.to_device(np.full(1 << 17, {n})); copy[64, 32](big, big, 0)", None),
    (3, "def helper(x):\n    return x + {n}\napply[2, 32](kept, scratch); assert scratch[1] == 1 + {n}", None),
    (1, "@cuda.jit\ndef race(a):\n    a[0] += {n}\nrace[1, 32](scratch)", None),
    (5, "speak[1, 32](kept)", None),
    (1, "display(kept)", None),
    (1, "%types copy", None),
    (1, "%ptx copy", None),
    (10, "copy[2, 32](kept, scratch, {n})", "IndexError"),
    (5, "copy[2, 32](kept, scratch, -{n})", "AssertionError"),
    (4, "@cuda.jit\ndef typo(a):\n    a[0] = a.lenght + {n}\ntypo[1, 1](scratch)", "TypingError"),
    (4, "copy[1, 1024 + {n}](kept, scratch, 0)", "LimitError"),
    (4, "cuda.device_array((1 << 45) + {n})", "OutOfMemoryError"),
    (4, "recurse[1, 32](kept, scratch)", "RecursionError"),
    (4, "wild[1, 32](scratch)", "KernelError"),
    (4, "deadlock[1, 32]()", "KernelError"),
    (2, "copy[1, 1]([{n}], scratch, 0)", "TypeError"),
    (2, "big = cuda.device_array(1 << 17); {n} / 0", "ZeroDivisionError"),
    (1, "{n} +", "SyntaxError"),
    (3, "print(); spin[4, 64](kept)", "KeyboardInterrupt"),
    (1, "print()\nwhile True: pass", "KeyboardInterrupt"),
]
# The share of the other cells that get an interrupt at a random moment, which may come too late for them.
STRAY_INTERRUPTS = 0.03


def soak(kernel, count, rng):
    process = psutil.Process(kernel.manager.provisioner.pid)
    endings, waits, sizes = collections.Counter(), [], []
    assert kernel.run(SET_UP).result is None
    for n in range(1, count + 1):
        ((_, template, expected),) = rng.choices(CELLS, [weight for weight, *_ in CELLS])
        code, allowed = template.format(n=n), {expected}
        if expected == "KeyboardInterrupt":
            request = kernel.start(code)
            start = time.perf_counter()
            kernel.manager.interrupt_kernel()
            response = kernel.collect(request)
            waits.append(time.perf_counter() - start)
        else:
            request = kernel.client.execute(code, stop_on_error=False)
            if rng.random() < STRAY_INTERRUPTS:
                time.sleep(rng.expovariate(1 / 0.003))
                kernel.manager.interrupt_kernel()
                allowed.add("KeyboardInterrupt")
            response = kernel.collect(request)
        ending = response.reply.get("ename")
        if ending not in allowed or "warpbook/" in response.traceback + response.stderr:
            print(f"Cell {n} ended in {ending}:\n{code}\n{response.stderr}{response.traceback}", flush=True)
            ending = "wrong"
        endings[ending or "ok"] += 1
        if n % (count // 10) == 0:
            assert kernel.run(f"{CHECK}; import gc; gc.collect();").result is None
            sizes.append(process.memory_info().rss)
            resources = f"{process.num_threads()} threads, {process.num_fds()} descriptors"
            print(f"{n:6} cells: {sizes[-1] / 2**20:.1f} MiB, {resources}", flush=True)
    return endings, waits, sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with KernelClient(env=os.environ | {"WARPBOOK_DEVICE": "emulator"}) as kernel:
        endings, waits, sizes = soak(kernel, options.cells, random.Random(options.seed))
    growth = (sizes[9] - sizes[4]) / (options.cells / 2)
    print(", ".join(f"{count} {name}" for name, count in endings.most_common()))
    print(f"From interrupt to reply: median {1e3 * statistics.median(waits):.0f} ms, most {1e3 * max(waits):.0f} ms")
    print(f"Growth in the second half: {growth:.0f} bytes a cell")
    return int(growth > MOST_BYTES_PER_CELL or "wrong" in endings)


if __name__ == "__main__":
    sys.exit(main())
