"""Compares warpbook with Numba on generated programs, and prints each difference on its smallest program."""

import argparse
import os
import pickle
import subprocess
import sys
from collections import Counter, namedtuple
from pathlib import Path

import inputs
import numpy as np
import programs

import warpbook

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
# Numba never frees a function's code, so its process is replaced after this many.
PROGRAMS_PER_PROCESS = 2500

AGREED, TYPES_AGREED, REFUSED = "types and values agree", "types agree, and njit is no oracle", "numba-cuda refuses it"
# warpbook knows more conditions to be constant than Numba does, and a path that cannot be taken adds no type.
AGREED_UNPRUNED = "types and values agree once no condition is constant"
Outcome = namedtuple("Outcome", "verdict difference", defaults=[None])

KERNEL = """
def kernel(a, b, c, v, m, {names}):
    i = cuda.grid(1)
    {targets} = f(a[i], b[i], c[i], v[i], m[i])
"""


class Oracles(subprocess.Popen):
    def __init__(self, python):
        command = [python, HERE / "oracles.py", BUILD / "oracle-answers.sqlite"]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, program):
        pickle.dump(program, self.stdin)
        self.stdin.flush()
        return pickle.load(self.stdout)


def our_types(program):
    function = inputs.function_of(program.source(), warpbook)
    _, result = warpbook.cuda.compile_ptx(function, f"({program.signature()})", device=True, cc=(9, 0))
    return [str(element).replace("boolean", "bool").replace("bool", "boolean") for element in result]


def our_values(program, types):
    """A thread takes each row, so that lanes diverge. Odd programs run with no bounds checks."""
    arguments, names = inputs.arguments(program), [f"r{index}" for index in range(len(types))]
    results = [np.zeros(inputs.ROWS, inputs.dtype_of(name)) for name in types]
    scope = {"cuda": warpbook.cuda, "f": inputs.function_of(program.source(), warpbook)}
    exec(KERNEL.format(names=", ".join(names), targets="".join(f"{name}[i], " for name in names)), scope)
    # The CPU never fuses a product with a sum.
    kernel = warpbook.cuda.jit(boundscheck=program.seed % 2 == 0, fma=False)(scope["kernel"])
    kernel[1, inputs.ROWS](*arguments, *results)
    return results + arguments[3:]


def unequal(ours, theirs):
    """Where two arrays differ. Zeros have signs, and all NaNs are alike."""
    if ours.dtype.kind == "c":
        return unequal(ours.real, theirs.real) | unequal(ours.imag, theirs.imag)
    if ours.dtype.kind == "f":
        return ((ours != theirs) | (np.signbit(ours) != np.signbit(theirs))) & ~(np.isnan(ours) & np.isnan(theirs))
    return ours != theirs


def compare(oracles, program):
    types, values = oracles.ask(program)
    if types is None:
        return Outcome(REFUSED)
    try:
        if (found := our_types(program)) != types:
            if not program.opaque and compare(oracles, program._replace(opaque=True)).verdict == AGREED:
                return Outcome(AGREED_UNPRUNED)
            return Outcome("types differ", f"warpbook: {found}\nnumba-cuda: {types}")
        if values is None:
            return Outcome(TYPES_AGREED)
        found = our_values(program, types)
    except Exception as error:
        return Outcome(f"warpbook raises {type(error).__name__}", str(error))
    for label, ours, theirs in zip([*(f"result {index}" for index in range(len(types))), "v", "m"], found, values):
        for row, *_ in np.argwhere(unequal(ours, theirs)):
            given = ", ".join(f"{name}={rows[row].tolist()}" for name, rows in zip("abcvm", inputs.arguments(program)))
            return Outcome("values differ", f"{given}\n{label}: warpbook {ours[row]!r}, njit {theirs[row]!r}")
    return Outcome(AGREED)


def shrink(oracles, program, outcome):
    """The smallest program found that differs in the same way, with its outcome."""
    for body in programs.simpler(program.body):
        smaller = program._replace(body=body)
        if (again := compare(oracles, smaller)).verdict == outcome.verdict:
            return shrink(oracles, smaller, again)
    return program, outcome


def run(python, seeds, shrink_at_most):
    """Prints the differences, and returns how many programs had each verdict."""
    verdicts = Counter()
    for start in range(0, len(seeds), PROGRAMS_PER_PROCESS):
        with Oracles(python) as oracles:
            for program in map(programs.generate, seeds[start : start + PROGRAMS_PER_PROCESS]):
                outcome = compare(oracles, program)
                verdicts[outcome.verdict] += 1
                if not outcome.difference:
                    continue
                print(f"\nseed {program.seed}: {outcome.verdict}", flush=True)
                if (shrink_at_most := shrink_at_most - 1) >= 0:
                    program, outcome = shrink(oracles, program, outcome)
                    print(f"# {program.signature()}\n{program.source()}{outcome.difference}", flush=True)
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first program; each next one adds 1")
    parser.add_argument("--shrink", type=int, default=20, help="how many differences to shrink and show")
    parser.add_argument("--peer", default=BUILD / "peer/bin/python", help="a Python that has Numba and numba-cuda")
    options = parser.parse_args()
    os.environ.setdefault("WARPBOOK_DEVICE", "emulator")

    verdicts = run(options.peer, range(options.seed, options.seed + options.programs), options.shrink)
    print()
    for verdict, count in verdicts.most_common():
        print(f"{count:6} {verdict}")
    return 0 if set(verdicts) <= {AGREED, AGREED_UNPRUNED, TYPES_AGREED, REFUSED} else 1


if __name__ == "__main__":
    sys.exit(main())
