"""Runs numba-cuda's own tests against warpbook, and exits 1 on a failure that known/ does not list.

A target is a group (language, host, library), a file (test_math, cudadrv/test_events.py), or FILE::TEXT for the tests
of a file whose names hold TEXT. With targets, every failure is shown. Without, only new ones are.
"""

import argparse
import os
import re
import sys
from collections import Counter, namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from supervisor import HERE, run_file

ROOT = HERE.parents[1]
GROUPS = ("language", "host", "library")

Entry = namedtuple("Entry", "group file count pattern")


def rows(path):
    lines = path.read_text().splitlines() if path.exists() else []
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def choose(targets):
    listed = [Entry(group, file, int(count), "") for group, file, count, _ in rows(HERE / "files.tsv")]
    chosen = []
    for target in targets:
        name, _, pattern = target.partition("::")
        name = name.removesuffix(".py")
        found = [entry for entry in listed if name == entry.group or f"/{entry.file}".endswith(f"/{name}.py")]
        if not found:
            sys.exit(f"{name} is neither a group nor a file of {HERE / 'files.tsv'}")
        chosen += [entry._replace(pattern=pattern) for entry in found]
    return chosen or listed


def find_suite():
    for folder in ROOT.glob("build/peer/lib/python*/site-packages/numba_cuda/numba/cuda"):
        return folder
    sys.exit("numba-cuda is not installed: run `make peer`")


def label(file, test):
    return f"{file}::{test}" if test else file


def one_line(reason):
    """A reason as the lists keep it: short, and the same on every machine."""
    return re.sub(r"0x[0-9a-f]{6,}", "0x…", re.sub(r"(?<![\w/])/[^\s:'\"]*/", "", " ".join(reason.split())))[:200]


def update(known, entry, results):
    """Forgets the entry's tests that pass, and adds those that fail. A reason that is there already stays."""
    failing = {label(entry.file, test): failure for test, failure in results.items() if failure}
    ran = {label(entry.file, test) for test in results}
    for name in list(known):
        if name not in failing and (name in ran or not entry.pattern and name.partition("::")[0] == entry.file):
            del known[name]
    for name, failure in failing.items():
        known.setdefault(name, one_line(failure.reason))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each failure's whole message and traceback")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count(), help="files to run at once")
    parser.add_argument("--timeout", type=int, default=180, help="seconds that one test may take")
    parser.add_argument("--update", action="store_true", help="make known/ list exactly the failures of this run")
    return parser.parse_args()


def main():
    options = parse_options()
    suite, entries = find_suite(), choose(options.targets)
    known = {group: dict(rows(HERE / f"known/{group}.tsv")) for group in GROUPS}
    reports = ROOT / "build/conformance"
    reports.mkdir(parents=True, exist_ok=True)
    passed, total, new = Counter(), Counter(), 0

    pool = ThreadPoolExecutor(options.jobs)
    try:
        outcomes = pool.map(lambda entry: run_file(suite, entry.file, entry.pattern, options.timeout), entries)
        for entry, results in zip(entries, outcomes):
            listed, report = known[entry.group], []
            total[entry.group] += len(results) if entry.pattern else entry.count
            if not entry.pattern and "" not in results and len(results) != entry.count:
                print(f"{entry.file} has {len(results)} tests, and files.tsv says {entry.count}", file=sys.stderr)
                new += 1
            for test, failure in results.items():
                name = label(entry.file, test)
                if not failure:
                    passed[entry.group] += 1
                    if name in listed and not options.update:
                        print(f"PASSES {name}: take it off the list with --update", file=sys.stderr)
                    continue
                is_new = name not in listed and not options.update
                new += is_new
                line = f"{'NEW' if is_new else 'FAILS'} {name}: {one_line(failure.reason)}"
                report.append(f"{line}\n{failure.detail}\n")
                if is_new or options.targets:
                    print(report[-1] if options.verbose else line, file=sys.stderr)
            if not entry.pattern:
                (reports / Path(entry.file.replace("/", "-")).with_suffix(".txt")).write_text("".join(report))
            if options.update:
                update(listed, entry, results)
    finally:
        pool.shutdown(cancel_futures=True)

    for group, count in total.items():
        print(f"{group} {passed[group]}/{count}")
        if options.update:
            lines = (f"{name}\t{reason}\n" for name, reason in sorted(known[group].items()))
            (HERE / f"known/{group}.tsv").write_text("# Known failures. Columns: test, reason.\n" + "".join(lines))
    return 1 if new else 0


if __name__ == "__main__":
    sys.exit(main())
