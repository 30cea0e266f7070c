"""Generated programs get numba-cuda's types and `numba.njit`'s values."""

import re
import subprocess
import sys

import compare
import numpy as np
import programs
import pytest

PROGRAMS = 200


def test_no_difference_from_the_oracles(peer_python):
    command = [sys.executable, compare.__file__, "--programs", str(PROGRAMS), "--shrink", "3", "--peer", peer_python]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    # Programs that an oracle refuses prove nothing, so they must stay rare.
    assert int(re.search(rf"(\d+) {compare.AGREED}\n", result.stdout)[1]) >= 0.95 * PROGRAMS


@pytest.mark.parametrize(
    "right, wrong, verdict", [(" // ", " % ", "values differ"), ("float32(", "float64(", "types differ")]
)
def test_a_planted_fault_is_found_and_shrunk(peer_python, monkeypatch, capsys, right, wrong, verdict):
    function_of = compare.inputs.function_of
    monkeypatch.setattr(compare.inputs, "function_of", lambda text, api: function_of(text.replace(right, wrong), api))
    seeds = [seed for seed in range(60) if right in programs.generate(seed).source()]
    assert compare.run(peer_python, seeds, shrink_at_most=1)[verdict] > 0
    (smallest,) = re.findall(r"def f.*?return .*?\n", capsys.readouterr().out, re.S)
    assert right in smallest and len(smallest) < 150


def test_values_are_compared_exactly():
    ours, theirs = np.array([0.0, np.nan, np.nan, 1.0, np.inf]), np.array([-0.0, -np.nan, 1.0, 1 + 2e-16, np.inf])
    assert compare.unequal(ours, theirs).tolist() == [True, False, True, True, False]


def test_shrinking_keeps_programs_well_formed():
    for seed in range(50):
        program = programs.generate(seed)
        for body in programs.simpler(program.body):
            assert body != program.body
            compile(program._replace(body=body).source(), "<program>", "exec")
