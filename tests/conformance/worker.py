"""Runs tests of one file of the suite, and tells its supervisor of each step as a line of JSON.

python worker.py EVENT_FD FILE PATTERN [FINISHED_TEST ...]
"""

import faulthandler
import fnmatch
import importlib
import json
import os
import re
import signal
import subprocess
import sys
import traceback
import unittest
import warnings


def describe(error):
    """A failure as its reason in one line, and in full."""
    kind, value, trace = error
    while trace and "__unittest" in trace.tb_frame.f_globals:
        trace = trace.tb_next
    text = str(value)
    if isinstance(value, subprocess.CalledProcessError) and value.stderr:
        text = os.fsdecode(value.stderr)
    lines = text.strip().splitlines()
    # A subprocess's traceback has its cause further down.
    if "Traceback (most recent call last):" in lines:
        lines = [line for line in lines if re.match(r"[\w.]+Error\b", line)][-1:]
    return {
        "reason": f"{kind.__name__}: {lines[0]}" if lines else kind.__name__,
        "detail": "".join(traceback.format_exception(kind, value, trace)) + (text if text != str(value) else ""),
    }


class Verdict(unittest.TestResult):
    """The first failure of a test. Only a test whose body ran to its end has none."""

    failure = None

    def note(self, failure):
        self.failure = self.failure or failure

    def addError(self, test, error):
        self.note(describe(error))

    addFailure = addError

    def addSubTest(self, test, subtest, error):
        if error:
            self.addError(test, error)

    def addSkip(self, test, reason):
        self.note({"reason": f"the suite skips it: {reason}", "detail": ""})

    def addExpectedFailure(self, test, error):
        self.note(describe(error) | {"reason": "the suite expects it to fail on Numba too"})


def cases(suite):
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from cases(item)
        else:
            yield item


def main(descriptor, file, pattern, *finished):
    events = os.fdopen(int(descriptor), "w", buffering=1)
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)

    def tell(**event):
        print(json.dumps(event), file=events)

    try:
        module = importlib.import_module("numba.cuda.tests." + file.removesuffix(".py").replace("/", "."))
        # pytest's option, which the suite's FileCheck assertion reads.
        importlib.import_module("numba.cuda.testing").CUDATestCase._dump_failed_filechecks = False
    except Exception:
        tell(event="result", test="", failure=describe(sys.exc_info()))
        tell(event="end")
        return
    for case in cases(unittest.defaultTestLoader.loadTestsFromModule(module)):
        name = case.id().removeprefix(module.__name__ + ".")
        if name in finished or not fnmatch.fnmatchcase(name, f"*{pattern}*"):
            continue
        tell(event="start", test=name)
        verdict = Verdict()
        with warnings.catch_warnings():
            warnings.simplefilter("default")
            unittest.TestSuite([case]).run(verdict)
        tell(event="result", test=name, failure=verdict.failure)
    tell(event="end")


if __name__ == "__main__":
    main(*sys.argv[1:])
