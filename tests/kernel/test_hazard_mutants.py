"""The workloads give no warning, and each gives one once a barrier or an atomic is taken out."""

import json
import re
import warnings
from pathlib import Path

import pytest

import answers
import kernels
import varied
from warpbook import HazardWarning, cuda, float32, int32

SOURCES = {name: Path(kernels.__file__).read_text() for name in answers.EVERYDAY}
SOURCES |= {name: Path(varied.__file__).read_text() for name in answers.VARIED}
TUTORIAL = json.loads((Path(__file__).parents[2] / "notebooks/tutorial.ipynb").read_text())
(HISTOGRAM,) = [text for cell in TUTORIAL["cells"] if "def histogram" in (text := "".join(cell["source"]))]
MUTATIONS = {r"cuda\.syncthreads\(\)": "pass", r"cuda\.atomic\.add\((\w+), ([^,]+), (.+)\)": r"\1[\2] += \3"}


def hazards(source, name):
    exec(compile(source, "<workloads>", "exec"), scope := {})
    (case,) = [case for case in scope["build"](cuda, float32, int32) if case.name == name]
    launch = case.make(2000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", HazardWarning)
        cuda.jit(case.kernel)[launch.grid, launch.block](*launch.args)
    return [str(warning.message) for warning in caught]


def mutants(source):
    """Each with the name of the function that was changed."""
    for pattern, replacement in MUTATIONS.items():
        for found in re.finditer(pattern, source):
            before, after = source[: found.start()], source[found.end() :]
            name, line = re.findall(r"def (\w+)", before)[-1], len(before.splitlines())
            yield pytest.param(before + found.expand(replacement) + after, name, id=f"{name}-{line}")


@pytest.mark.parametrize("name", SOURCES)
def test_a_workload_gives_no_warning(name):
    assert hazards(SOURCES[name], name) == []


@pytest.mark.parametrize(("source", "name"), [m for source in dict.fromkeys(SOURCES.values()) for m in mutants(source)])
def test_each_mutant_of_a_workload_is_reported_as_a_race(source, name):
    assert any(text.startswith("data race on `") for text in hazards(source, name))


@pytest.mark.parametrize(("source", "name"), list(mutants(HISTOGRAM)))
def test_each_mutant_of_the_tutorial_is_reported_as_a_race(cells, source, name):
    cells("from warpbook import int32\nimage = cuda.to_device(np.arange(4096, dtype=np.int32) // 3 % 60)")
    with pytest.warns(HazardWarning, match="^data race on `"):
        cells(source.partition("\nassert")[0])
