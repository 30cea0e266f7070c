"""Measures warpbook beside its peers in one run, and prints the figures and their ratios. Needs no GPU."""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
from pathlib import Path

import sessions
import tables

from warpbook import toolkit

HERE = Path(__file__).resolve().parent


def figures(python, script, *arguments):
    return json.loads(subprocess.run([python, HERE / script, *arguments], stdout=subprocess.PIPE, check=True).stdout)


def medians(runs):
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def column(report, key):
    return {name: row[key] for name, row in report.items()}


def compiling(options):
    """Yields rows of the summary: what, the peer, its figure, ours, and how many times better ours is."""
    pythons = {"warpbook": sys.executable, "numba-cuda": options.peer, "cuda-c": options.peer}
    # In turns, so that a busy spell on the machine meets them all.
    runs = [
        {
            name: figures(python, "workloads/peers.py", name, "--ptxas", toolkit.ptxas())
            for name, python in pythons.items()
        }
        for _ in range(3)
    ]
    times = {name: medians([column(run[name], "warm_ms") for run in runs]) for name in pythons}
    times["warpbook, to the end of a launch"] = medians(
        [figures(sys.executable, "launches.py", "edit", "256") for _ in range(3)]
    )
    ours, numba, c, launched = tables.show_by_workload("Source to PTX, ms", times).values()
    yield "source to PTX, ms", "numba-cuda", numba, ours, numba / ours
    yield "source to PTX, ms", "NVRTC", c, ours, c / ours
    yield "source to the end of a checked launch, ms", "numba-cuda, to PTX", numba, launched, numba / launched

    ours, numba = (statistics.median(run[name]["saxpy"]["first_ms"] for run in runs) for name in list(pythons)[:2])
    yield "first kernel of a process, ms", "numba-cuda", numba, ours, numba / ours

    reports = runs[0] | {"warpbook, checked": column(runs[0]["warpbook"], "checked")}
    for key, what in [("registers", "registers"), ("sass", "SASS instructions")]:
        columns = {name: column(report, key) for name, report in reports.items()}
        ours, numba, c, checked = tables.show_by_workload(f"Code for sm_90, {what}", columns).values()
        yield f"{what}, unchecked", "CUDA C", c, ours, c / ours
        yield f"{what}, checked", "numba-cuda, unchecked", numba, checked, numba / checked


def emulating(options):
    columns = {
        "warpbook": figures(sys.executable, "launches.py", "emulator", str(1 << 16)),
        "Numba's simulator": figures(options.peer, "launches.py", "simulator", str(1 << 10)),
    }
    ours, simulator = tables.show_by_workload("Threads per second", columns).values()
    yield "emulator, threads per second", "Numba's simulator", simulator, ours, ours / simulator


def launching(options):
    times = figures(sys.executable, "overhead.py", options.driver)
    bare = times.pop("bare")
    for arrays, ours in times.items():
        yield f"host time of a launch, µs; arrays: {arrays}", "a bare ctypes call", bare, ours, bare / ours


def answering(options):
    ours = sessions.measure([sys.executable, "-m", "warpbook", "kernel"])
    theirs = sessions.measure([options.peer, "-m", "ipykernel_launcher"])
    for what, mine, other in zip(["kernel start to first answer, ms", "round trip of a cell, ms"], ours, theirs):
        yield what, "ipykernel", other, mine, other / mine


PARTS = {"compile": compiling, "emulator": emulating, "launch": launching, "jupyter": answering}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, help="a Python that has numba-cuda and ipykernel")
    parser.add_argument("--driver", required=True, help="the stand-in driver's library")
    parser.add_argument("--only", action="append", choices=PARTS)
    options = parser.parse_args()
    # A user's settings would change what is measured.
    for name in [name for name in os.environ if name.startswith(("WARPBOOK_", "NUMBA_"))]:
        del os.environ[name]

    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    cores = len(os.sched_getaffinity(0))
    print(f"{model[1] if model else platform.machine()}, {cores} cores, Python {platform.python_version()}")
    rows = [row for part in options.only or PARTS for row in PARTS[part](options)]
    rows = [[*row, tables.number(ratio) + "×"] for *row, ratio in rows]
    tables.show("Summary: above 1×, warpbook is better", ["what", "peer", "peer's", "warpbook's", "ratio"], rows)


if __name__ == "__main__":
    main()
