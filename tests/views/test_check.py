"""%check, through a real Jupyter client and in a terminal."""

import re

import pytest

from clients import KernelClient, Terminal

REVERSE = """
@cuda.jit
def reverse(x, out, wait):
    tile = cuda.shared.array(64, float32)
    i = cuda.threadIdx.x
    tile[i] = x[i]
    if wait:
        cuda.syncthreads()
    out[i] = tile[63 - i]
"""

# Only threads past those that a first launch watches collide.
LATE = """
@cuda.jit
def late(a):
    i = cuda.grid(1)
    if i >= 40_000:
        a[3, i % 5] = i
"""


def test_a_clean_launch_is_a_value_and_leaves_its_arguments(session):
    code = f"{REVERSE}out[:] = 0\nd = cuda.to_device(out)\nr = %check reverse[1, 64](x, d, True)\n"
    code += "%check reverse[1, 64](x, out, True)\nassert not out.any() and not d.copy_to_host().any()\n"
    assert session.text(code + "r.ok, r.hazards, r.threads") == "(True, [], 64)"
    assert "No hazards" in session.text("r")


def test_a_race_shows_both_accesses_the_fix_and_a_picture(session):
    response = session.run(f"{REVERSE}%check reverse[1, 64](x, out, False)")
    assert response.stderr == ""
    (bundle,) = response.bundles
    text = bundle["text/plain"]
    assert re.search(r"tile\[i\] = x\[i\]\n.*\^+\n.*written by thread", text)
    assert re.search(r"out\[i\] = tile\[63 - i\]\n.*\^+\n.*read by thread", text)
    assert "fix: put cuda.syncthreads()" in text
    assert "64 of the 64 elements of tile were hit" in text
    assert 'alt="map of the elements that were hit"' in bundle["text/html"]
    assert session.text("_.ok, 'data race' in ''.join(_.hazards)") == "(False, True)"


def test_every_thread_is_watched_and_the_picture_shows_where(session):
    assert session.run(f"{LATE}a = cuda.to_device(np.zeros((8, 8)))\nlate[157, 256](a)").stderr == ""
    text = session.text("%check late[157, 256](a)")
    assert "40,192 threads watched" in text
    assert "5 of the 64 elements of a were hit (shape (8, 8))" in text
    rows = re.findall(r"[│┤]([.@]+)$", text, re.M)
    hit = [at for at, row in enumerate(rows) if "@" in row]
    assert hit
    assert all(3 / 8 <= (at + 0.5) / len(rows) <= 4.5 / 8 for at in hit)
    assert abs(rows[hit[0]].index(".") / len(rows[0]) - 5 / 8) < 0.05


def test_a_lone_hit_in_a_large_array_is_drawn(session):
    code = "@cuda.jit\ndef k(a):\n    a[1234, 567] = cuda.grid(1)\n"
    assert "@" in session.text(f"{code}%check k[1, 2](cuda.device_array((2000, 2000), np.int8))")


@pytest.mark.parametrize(
    ("body", "arguments", "says"),
    [
        ("b[i] = a[i]", "cuda.device_array(64), out", "uninitialised read of `a[0]`"),
        ("if i < 9:\n        cuda.syncthreads()", "x, out", "divergent barrier"),
        ("b[i] = cuda.shfl_sync(1, a[i], 0)", "x, out", "wrong mask"),
        ("b[i] = a[i] + 1", "(d := cuda.to_device(np.zeros(65)))[1:], d[:-1]", "data race"),
        ("b[i] = a[i] + 1", "(d := cuda.to_device(np.zeros(128)))[::2], d[1::2]", "No hazards"),
        ("b[i] = cuda.local.array(4, float32)[i % 4]", "x, out", "uninitialised read"),
    ],
)
def test_each_kind_of_hazard(session, body, arguments, says):
    code = f"@cuda.jit\ndef k(a, b):\n    i = cuda.grid(1)\n    {body}\n"
    assert says in session.text(f"{code}%check k[1, 64]({arguments})")


def test_a_fault_raises_even_with_checks_off(session):
    code = "@cuda.jit(boundscheck=False)\ndef k(a):\n    a[cuda.grid(1)] = 0\n%check k[1, 65](out)"
    assert session.run(code).error["ename"] == "IndexError"


@pytest.mark.parametrize("line", ["%check", "%check reverse", "%check reverse(x, out, 1)", "%check reverse[1, 64]"])
def test_anything_but_a_launch_gets_an_example(session, line):
    assert "For example: %check saxpy[8, 256](" in session.refusal(f"{REVERSE}{line}")


def test_markup_and_escape_codes_stay_text(session):
    code = "@cuda.jit\ndef k(a):\n    a[0] = cuda.grid(1)  # <i>\x1b[2J\n"
    (bundle,) = session.bundles(code + "%check k[1, 2]({'<b>': out}['<b>'])")
    assert "&lt;i&gt;\\x1b[2J" in bundle["text/html"]
    assert not re.search("<[bi]>|\x1b", bundle["text/html"] + bundle["image/svg+xml"])
    assert "\x1b" not in bundle["text/plain"]


def test_with_a_gpu_it_runs_on_the_emulator_with_the_real_values(stand_in_env):
    code = """
import numpy as np
from warpbook import cuda
seen = cuda.to_device(np.zeros(4, np.int32))

@cuda.jit
def scatter(places):
    i = cuda.grid(1)
    seen[places[i]] = i + 1

apart, colliding = cuda.to_device([3, 2, 1, 0]), cuda.to_device([3, 2, 1, 2])
first = %check scatter[1, 4](apart)
second = %check scatter[1, 4](colliding)
print(first.ok, second.ok, seen.copy_to_host())
seen
"""
    with KernelClient(stand_in_env) as client:
        response = client.run(code)
        assert response.stdout == "True False [0 0 0 0]\n", response.traceback
        assert "on the GPU" in response.bundles[0]["text/plain"]


def test_in_a_terminal():
    code = f"from warpbook import cuda\nimport numpy as np\n{LATE}\n%check late[157, 256](np.zeros((8, 8)))"
    with Terminal({"COLORTERM": "truecolor"}) as terminal:
        terminal.run(code)
        assert b"data race" in terminal.raw
        assert b"\x1b[38;2;232;72;60m" in terminal.raw
