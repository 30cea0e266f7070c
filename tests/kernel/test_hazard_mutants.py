"""The workloads give no warning, and each gives one once a barrier or an atomic is taken out."""

import re
import warnings
from pathlib import Path

import pytest

import answers
import kernels
from warpbook import HazardWarning, cuda, float32, int32

SOURCE = Path(kernels.__file__).read_text()
MUTATIONS = {r"cuda\.syncthreads\(\)": "pass", r"cuda\.atomic\.add\((\w+), ([^,]+), (.+)\)": r"\1[\2] += \3"}


def hazards(source, name):
    exec(compile(source, "<workloads>", "exec"), scope := {})
    (case,) = [case for case in scope["build"](cuda, float32, int32) if case.name == name]
    launch = case.make(2000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", HazardWarning)
        cuda.jit(case.kernel)[launch.grid, launch.block](*launch.args)
    return [str(warning.message) for warning in caught]


def mutants():
    for pattern, replacement in MUTATIONS.items():
        for found in re.finditer(pattern, SOURCE):
            before, after = SOURCE[: found.start()], SOURCE[found.end() :]
            name = re.findall(r"def (\w+)", before)[-1]
            yield pytest.param(
                before + found.expand(replacement) + after, name, id=f"{name}-{len(before.splitlines())}"
            )


@pytest.mark.parametrize("name", answers.NAMES)
def test_a_workload_gives_no_warning(name):
    assert hazards(SOURCE, name) == []


@pytest.mark.parametrize(("source", "name"), list(mutants()))
def test_each_mutant_is_reported_as_a_race(source, name):
    assert any(text.startswith("data race on `") for text in hazards(source, name))
