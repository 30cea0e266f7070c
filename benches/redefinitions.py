"""Measures what edits cost in a session of 200 functions, and prints JSON.

python redefinitions.py [REDEFINITIONS]

Each of 20 kernels calls a chain of 9 device functions, and one more kernel calls all 180. The cells run under IPython.
"""

import gc
import json
import os
import statistics
import sys
import time

import psutil
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

CHAINS, LINKS = 20, 9


def link(chain, depth, constant=1):
    inner = f"f{chain}_{depth + 1}(x)" if depth + 1 < LINKS else "x"
    return f"@cuda.jit(device=True)\ndef f{chain}_{depth}(x):\n    return {inner} * 3 + {constant}\n"


def kernel(name, chains):
    return f"@cuda.jit\ndef {name}(out):\n    out[0] = {' + '.join(f'f{chain}_0(out[1])' for chain in chains)}\n"


def main(redefinitions=5000):
    os.environ["WARPBOOK_DEVICE"] = "emulator"
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    names = [f"k{chain}" for chain in range(CHAINS)]

    def run(cell):
        shell.run_cell(cell).raise_error()

    def launch(names):
        """The milliseconds that launching these takes, and how many kernels and functions that typed."""
        kernels = [shell.user_ns[name] for name in names]
        start = time.perf_counter()
        for each in kernels:
            each[1, 1](shell.user_ns["out"])
        elapsed = time.perf_counter() - start
        now = {name: each._compiled()[-1] for name, each in zip(names, kernels)}
        compiled = [now[name] for name in names if name not in code or not now[name].shares_code_with(code[name])]
        code.update(now)
        return 1e3 * elapsed, len(compiled), sum(len(each.typed()) for each in compiled)

    def after(cells, names):
        times, kernels, functions = zip(*(run(cell) or launch(names) for cell in cells))
        return {"ms": statistics.median(times), "kernels compiled": kernels[-1], "functions typed": functions[-1]}

    def resident():
        gc.collect()
        return psutil.Process().memory_info().rss / 2**20

    code = {}
    run("%load_ext warpbook\nimport numpy as np\nfrom warpbook import cuda\nout = cuda.to_device(np.ones(2, int))")
    program = "".join(link(chain, depth) for chain in range(CHAINS) for depth in range(LINKS))
    program += "".join(kernel(name, [chain]) for chain, name in enumerate(names)) + kernel("whole", range(CHAINS))
    edits = (link(0, LINKS - 1, constant) for constant in range(2, 10**9))
    report = {
        "first run, 20 kernels": after([program], names),
        "same cell again, 20 kernels": after([f"# {n}\n{program}" for n in range(5)], names),
        "one leaf edited, 20 kernels": after([next(edits) for _ in range(15)], names),
        "one leaf edited, the kernel that calls all": after([next(edits) for _ in range(15)], ["whole"]),
    }
    sizes = []
    for _ in range(5):
        after([next(edits) for _ in range(int(redefinitions) // 5)], names[:1])
        sizes.append(resident())
    print(json.dumps(report | {"resident MiB after each fifth of the redefinitions": sizes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
