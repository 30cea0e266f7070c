"""The magics that look at kernels, through a real Jupyter client."""

import os
import re
import subprocess
import sys

import pytest

from clients import WARPBOOK, Terminal
from warpbook import toolkit

SCALE = """
@cuda.jit(device=True)
def twice(value):
    return value + value

@cuda.jit
def scale(x, out):
    tile = cuda.shared.array(64, float32)
    i = cuda.grid(1)
    tile[i] = x[i]
    cuda.syncthreads()
    out[i] = twice(tile[63 - i])
"""


def kernel(*lines, options=""):
    return f"@cuda.jit({options})\ndef k(x, out, n):\n    i = cuda.grid(1)\n    " + "\n    ".join(lines) + "\n"


@pytest.mark.parametrize("magic", ["types", "trace", "ptx", "llvm"])
def test_a_call_is_compiled_and_not_launched(session, magic):
    called = session.bundles(f"{SCALE}out[:] = 0\n%{magic} scale(x, out)\nassert not out.any()")
    assert called[0]["text/plain"].startswith("scale(float32[::1], float32[::1])")
    assert "text/html" in called[0]
    assert session.bundles(f"%{magic} scale") == called
    assert session.bundles(f"%{magic} scale[1, 64](*[cuda.to_device(x), out])") == called


def test_types_are_beside_their_lines(session):
    text = session.text(f"{SCALE}%types scale(x, out)")
    assert re.search(r"i = cuda.grid\(1\) +# i: int64\n", text)
    assert "twice(float32) -> float32" in text
    assert "float64" not in text


def test_ptx_has_its_source_lines_and_a_summary_and_still_assembles(session, tmp_path):
    text = session.text(f"{SCALE}%ptx scale(x, out)")
    assert "unchecked build" in text
    assert "256 B shared, 0 B local" in text
    assert re.search(r"// \d+: cuda.syncthreads\(\)\n +bar", text)
    assert re.search(r"// \d+: return value \+ value\n +add\S*f32", text)
    checked = session.text("%ptx --checked scale")
    assert "The checked build" in checked
    fewer, more = (int(re.search(r"instructions +(\d+)", listing)[1]) for listing in (text, checked))
    assert fewer == len(re.findall(r"^ +[@a-z].*;$", text, re.M)) < more
    (tmp_path / "k.ptx").write_text(checked[checked.index(".version") :])
    subprocess.run([toolkit.ptxas(), "-arch=sm_90", "k.ptx"], cwd=tmp_path, check=True)


def test_llvm_and_device_functions(session):
    assert "fadd" in session.text(f"{SCALE}%llvm scale(x, out)")
    assert "A device function on its own" in session.text("%ptx twice(1.0)")


def test_trace_explains_joins_widening_and_pruning(session):
    lines = ["a = 1", "if i > 2:", "    a = n", "b = 0", "while b < 9:", "    b += n", "if n is None:", "    b = 1j"]
    text = session.text(kernel(*lines, "out[i] = a + b") + "%trace k(x, out, 2.0)")
    assert re.search(r"a +float64 +paths meet: (int64 and float64|float64 and int64) unify to float64", text)
    assert re.search(r"b +float64 +enters the loop as int64", text)
    assert re.search(r"b = 1j +pruned", text)
    assert re.search(r"a \+ b +float64 +float64 \+ float64", text)
    assert "cast implicitly from float64" in text
    one = session.text("%trace k a")
    assert "a = n" in one
    assert "b = 0" not in one


def test_a_kernel_that_fails_is_traced_up_to_the_failure(session):
    assert session.run(kernel("y = x[i]", "out[i] = y[0]") + "k[1, 1](x, out, 1)").error["ename"] == "TypingError"
    for magic in ("types", "trace"):
        text = session.text(f"%{magic} k")
        assert "y: float32" in text
        assert re.search(r"out\[i\] = y\[0\]\n +│ +\^+\n +│ +error: ", text)
    assert session.run("%ptx k").error["ename"] == "TypingError"


def test_kernels_and_diff_follow_an_edit(session):
    source = "GAIN = 3\n@cuda.jit\ndef amplify(x):\n    x[0] = x[0] * float32(GAIN)\n"
    assert "1 launch" in session.text(f"{source}amplify[1, 1](out)\n%kernels")
    assert "no earlier version" in session.refusal("%diff amplify")
    table = session.text("GAIN = 5\n%kernels")
    assert re.search(r"^amplify .*GAIN = 3\n.*\n.*stale: .*GAIN", table, re.M)
    text = session.text("%diff amplify")
    assert text.startswith("- amplify, version 1  + amplify, version 2")
    assert "source  no change" in text
    assert re.findall(r"^([-+]) │ +mul.*0f(\w+)", text, re.M) == [("-", "40400000"), ("+", "40A00000")]

    twin = source.replace("amplify", "twin").replace("3\n", "5\n", 1)
    assert "PTX  no change" in session.text(f"{twin}%diff amplify twin(out)")
    assert "+ │ x: float64[::1]" in session.text("%diff twin(out), twin(np.zeros(1))")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("%ptx", "it takes a kernel, or a call of one. For example: %ptx saxpy"),
        ("%ptx scal", "scal is not defined (did you mean scale?)"),
        ("%ptx x", "x is not a kernel: its type is ndarray"),
        ("%ptx --check scale", "no option --check (it takes --checked)"),
        ("%types lambda: 0", "is a plain function"),
        ("%types scale(x, out=out)", "by position"),
        ("%trace scale(x, out) tiles", "has no variable tiles (did you mean tile?)"),
        ("%trace scale(x, out) x.size", "x.size is not a variable's name"),
        ("%kernels scale", "it takes no arguments"),
        ("fresh = cuda.jit(lambda never: None)\n%types fresh", "has not been compiled yet"),
    ],
)
def test_a_bad_line_gets_a_short_reason(session, line, says):
    assert says in session.refusal(f"{SCALE}{line}")


def test_markup_and_escape_codes_stay_text(session):
    source = kernel("print('</pre><b>\x1b[2J')  # <i>\x1b[2J")
    for magic in ("types", "trace", "ptx", "llvm", "diff k(x, out, 1.0)"):
        (bundle,) = session.bundles(f"{source}%{magic} k(x, out, 1)")
        assert not re.search("<[bi]>|\x1b", bundle["text/html"])
        assert "\x1b" not in bundle["text/plain"]
    assert "# <i>\\x1b[2J" in session.text("%types k")


def test_names_and_captured_strings_stay_text(session):
    source = "TAG = '<b>\\x1b[2J'\n" + kernel("tag = TAG", "print(tag)") + "globals()['<i>\\x1b[2J'] = k\n"
    magics = "%types k(x, out, 1)\n%trace k\n%llvm k\nTAG += '<i>'\n%kernels\n%diff k\ndel globals()['<i>\\x1b[2J']"
    bundles = session.bundles(source + magics)
    assert "&lt;i&gt;\\x1b[2J" in bundles[3]["text/html"]
    for bundle in bundles:
        assert not re.search("<[bi]>|\x1b", bundle["text/html"])
        assert "\x1b" not in bundle["text/plain"]


def test_the_repl_colours_views_and_a_pipe_does_not():
    code = (
        f"from warpbook import cuda, float32\nimport numpy as np\nx = np.ones(64, 'f4')\n{SCALE}\n%types scale(x, x)\n"
    )
    with Terminal() as terminal:
        assert "# i: int64" in terminal.run(code)
        assert b"\x1b[36mint64" in terminal.raw
    piped = subprocess.run([WARPBOOK], input=code, text=True, capture_output=True, check=True).stdout
    assert "# i: int64" in piped
    assert "\x1b" not in piped


def test_the_extension_loads_into_plain_ipython(tmp_path):
    code = f"%load_ext warpbook\nfrom numba import cuda, float32\n{SCALE}"
    code += "x = cuda.to_device(np.ones(64, 'f4'))\n%types scale(x, x)\nx"
    command = [sys.executable, "-m", "IPython", "--quick", "--no-banner", "-c", f"import numpy as np\n{code}"]
    output = subprocess.run(
        command, env=os.environ | {"IPYTHONDIR": str(tmp_path)}, text=True, capture_output=True, check=True
    ).stdout
    assert "# i: int64" in output
    assert "device array float32" in output
