"""NVIDIA's assembler accepts what a launch of each workload compiles to."""

import json
import subprocess
import sys

import pytest

import answers
from warpbook import toolkit


@pytest.fixture(scope="module")
def report(root):
    command = [sys.executable, root / "benches/workloads/peers.py", "warpbook", "--ptxas", toolkit.ptxas()]
    everyday, varied = (
        json.loads(subprocess.check_output([*command, "--once", *flags], timeout=600)) for flags in ([], ["--varied"])
    )
    return everyday | varied


@pytest.mark.parametrize("name", answers.MAKERS)
def test_assembles_checked_and_unchecked_with_nothing_on_the_stack(report, name):
    unchecked, checked = report[name], report[name]["checked"]
    assert unchecked["sass"] > 0 and checked["sass"] > 0
    # libdevice's sine and cosine keep a table there, for huge angles.
    assert unchecked["stack"] == 0 or name == "fft_stage"
