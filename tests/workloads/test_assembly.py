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
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600).stdout)


@pytest.mark.parametrize("name", answers.NAMES)
def test_assembles_checked_and_unchecked_with_nothing_on_the_stack(report, name):
    unchecked, checked = report[name], report[name]["checked"]
    assert 0 < unchecked["sass"] <= checked["sass"]
    assert unchecked["stack"] == 0
