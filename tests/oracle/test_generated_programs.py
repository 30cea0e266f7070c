"""Generated programs get numba-cuda's types and `numba.njit`'s values."""

import re
import subprocess
import sys

import compare
import numpy as np
import programs

PROGRAMS = 300


def test_no_difference_from_the_oracles(peer_python):
    command = [sys.executable, compare.__file__, "--programs", str(PROGRAMS), "--shrink", "3", "--peer", peer_python]
    result = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stdout + result.stderr
    # Programs that an oracle refuses prove nothing, so they must stay rare.
    assert int(re.search(rf"(\d+) {compare.AGREED}", result.stdout)[1]) >= 0.95 * PROGRAMS


def test_values_are_compared_exactly():
    ours, theirs = np.array([0.0, np.nan, np.nan, 1.0, np.inf]), np.array([-0.0, -np.nan, 1.0, 1 + 2e-16, np.inf])
    assert compare.unequal(ours, theirs).tolist() == [True, False, True, True, False]


def test_shrinking_keeps_programs_well_formed():
    for seed in range(50):
        program = programs.generate(seed)
        for body in programs.simpler(program.body):
            assert body != program.body
            compile(program._replace(body=body).source(), "<program>", "exec")
