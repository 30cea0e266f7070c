"""Where %types and %trace say that float64 creeps in, and whether their advice works."""

import re

import pytest

HELPERS = """
GAIN = 0.3

@cuda.jit(device=True)
def times(value, factor):
    return value * factor

@cuda.jit(device=True)
def third(value):
    return value / 3
"""


def kernel(*lines, options=""):
    return (
        f"{HELPERS}\n@cuda.jit({options})\ndef k(x, out, n):\n    i = cuda.grid(1)\n    " + "\n    ".join(lines) + "\n"
    )


def marks(text):
    rows = re.findall(r"^(.*)\n( *│[ ^]*\^)$", text, re.M)
    return [code[slice(*run.span())] for code, carets in rows for run in re.finditer(r"\^+", carets)]


def advised(source, text):
    """The source, with each line that has a fix replaced by it."""
    lines = source.lstrip("\n").split("\n")
    for number, fix in re.findall(r"^ *(\d+) │.*\n(?: *│.*\n)*? *│ +fix: (.*)$", text, re.M):
        old = lines[int(number) - 1]
        lines[int(number) - 1] = old[: len(old) - len(old.lstrip())] + fix
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("lines", "marked"),
    [
        (["out[i] = x[i] * 2.3 + x[0]"], ["2.3"]),
        (["out[i] = 0.3 * x[i] + 0.7 * x[0] - 1"], ["0.3", "0.7", "1"]),
        (["tenth = 0.1", "same = tenth", "out[i] = x[i] * same"], ["0.1"]),
        (["y = x[i] * 2.3", "out[i] = y + x[0]"], ["2.3"]),
        (["a, b = 0.1, x[0]", "out[i] = a * b"], ["0.1"]),
        (["out[i] += 0.1"], ["0.1"]),
        (["out[i] = x[i] * (i / 3)"], ["i / 3"]),
        (["out[i] = i / x.size"], ["i / x.size"]),
        (["out[i] = x[i] / i"], ["i"]),
        (["out[i] = math.sqrt(i * 0.1)"], ["i", "0.1"]),
        (["out[i] = x[i] * math.sqrt(i)"], ["i"]),
        (["out[i] = x[i] * (2 * math.pi) + GAIN"], ["2 * math.pi", "GAIN"]),
        (["out[i] = (x[i] * 0.1) ** 2"], ["0.1"]),
        (["out[i] = max(x[i], 0.1) * x[0]"], ["0.1"]),
        (["out[i] = (x[i] if i else 0.1) * x[0]"], ["0.1"]),
        (["if x[i] > 0.1:", "    out[i] = x[0]"], ["0.1"]),
        (["if i:", "    s = 0.1", "else:", "    s = 0.2", "out[i] = x[i] * s"], ["0.1", "0.2"]),
        (["s = 0.1", "out[0] = s", "s = 0.2", "out[i] = x[i] * s"], ["0.2"]),
        (["total = 0", "for v in x:", "    total += v", "out[i] = total"], ["0"]),
        (["total = 0.0", "for v in x:", "    total += v", "out[i] = total"], ["0.0"]),
        (["t = 0.0", "for j in range(x.size):", "    out[j] = x[j] * t", "    t += 0.1"], ["0.0", "0.1"]),
        (["out[i] = times(x[i], 0.1) + x[0]"], ["0.1"]),
        (["out[i] = third(x[i]) + x[0]"], ["3"]),
    ],
)
def test_the_cause_is_marked_and_its_fix_leaves_no_float64(session, lines, marked):
    source = kernel(*lines)
    text = session.text(f"{source}%types k(x, out, 2.0)")
    assert marks(text) == marked == marks(session.text("%trace k"))
    types, ptx = session.bundles(f"{advised(source, text)}%types k(x, out, 2.0)\n%ptx k")
    assert marks(types["text/plain"]) == []
    assert re.search("float64 +none", ptx["text/plain"])


@pytest.mark.parametrize(
    ("line", "argument", "fix"),
    [
        ("out[i] = x[i] * n", "2.0", "pass np.float32(…) for n."),
        ("out[i] = times(x[i], n)", "2.0", "pass np.float32(…) for n."),
        ("out[i] = x[i] * (n[i] + 0.1) + n[0]", "np.zeros(64)", "make n hold float32"),
    ],
)
def test_a_float64_argument_is_marked_in_the_signature(session, line, argument, fix):
    text = session.text(f"{kernel(line)}%types k(x, out, {argument})")
    assert marks(text) == ["n"]
    assert fix in text


@pytest.mark.parametrize(
    "source",
    [
        kernel("out[i] = x[i] * 2.3 + 1", options="literals='weak'"),
        kernel("out[i] = float64(x[i]) * 0.1 * x[0]"),
        kernel("zero = 0.0", "out[i] = zero", "out[0] = 1 / 3"),
        kernel("if x[i] > 0 and x[i] < 0.5:", "    out[i] = x[i] ** 2"),
        kernel("out[i] = n[i] * 0.1"),
        kernel("n[i] = i / 3"),
    ],
)
def test_nothing_is_marked_where_float64_is_meant_or_free(session, source):
    text = session.text(f"{source}%types k(x, out, np.zeros(64))")
    assert marks(text) == []
    assert "float64 enters" not in text


def test_the_verdict_says_what_it_costs(session):
    text = session.text(f"{kernel('out[i] = x[i] * 2.3')}%types k(x, out, 0)")
    assert re.search(r"in 1 place. It takes 3 of \d+ instructions", text)
    assert 'literals="weak"' in text
    assert "optimiser could remove it" in session.text(f"{kernel('out[i] = x[i] * 2.0')}%types k(x, out, 0)")


def test_nested_functions_lambdas_and_long_sums(session):
    nested = "def make():\n    @cuda.jit\n    def k(x):\n        s = 0.1\n        x[0] *= s\n    return k\n"
    assert marks(session.text(f"{nested}%types make()(x)")) == ["0.1"]
    lambda_ = "half = lambda v: v * 0.1\n"
    assert marks(session.text(f"{lambda_}{kernel('out[i] = half(x[i]) + x[0]')}%types k(x, out, 0)")) == ["0.1"]
    assert marks(session.text(f"{kernel('out[i] = 0.1' + ' + x[0]' * 150)}%types k(x, out, 0)")) == ["0.1"]
