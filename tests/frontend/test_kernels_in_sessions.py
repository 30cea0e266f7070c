"""GPU kernels through each front end: their answers, their prints and their errors."""

import subprocess

import pytest

from clients import TIMEOUT, WARPBOOK, KernelClient, Terminal

DEFINITIONS = """\
import numpy as np
from numba import cuda
@cuda.jit
def fill(a, n):
    a[n] = 7
    print("device", n)
@cuda.jit
def mistyped(a):
    a[0] = a.lenght
d = cuda.to_device(np.zeros(2, np.int32))
"""
SPIN = "@cuda.jit\ndef spin(a):\n    while cuda.atomic.add(a, 0, 0) == 0:\n        pass"
MISTAKES = {
    "TypingError": ("mistyped[1, 1](d)", "a[0] = a.lenght"),
    "IndexError": ("fill[1, 1](d, 2)", "a[n] = 7"),
}


def check_short(report, name):
    assert name in report and MISTAKES[name][1] in report
    assert "warpbook/" not in report and "IPython" not in report
    assert len(report.splitlines()) <= 25


@pytest.fixture(scope="module", params=["emulator", "driver"])
def kernel(request):
    with KernelClient(env=request.getfixturevalue("stand_in_env") if request.param == "driver" else None) as kernel:
        assert kernel.run(DEFINITIONS).result is None
        yield kernel


def test_a_kernels_print_lands_in_its_cell(kernel):
    assert kernel.run("print('a'); fill[1, 1](d, 0); print('b')").stdout == "a\ndevice 0\nb\n"
    assert kernel.run("fill[1, 1, cuda.stream()](d, 1)").stdout == "device 1\n"


def test_an_interrupt_in_host_code_ends_the_kernels_too(stand_in_env):
    with KernelClient(env=stand_in_env) as kernel:
        kernel.run(DEFINITIONS + SPIN)
        request = kernel.start("spin[1, 1](d); print('go')\nwhile True: pass")
        kernel.manager.interrupt_kernel()
        assert kernel.reply(request)["ename"] == "KeyboardInterrupt"
        assert kernel.run("d.copy_to_host().tolist()").result == "[0, 0]"


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_fails_its_own_cell_and_no_other(kernel, name):
    kernel.run("fill[1, 1](d, 0)")
    response = kernel.run(MISTAKES[name][0])
    assert response.error["ename"] == response.reply["ename"] == name
    assert response.error["evalue"] and "\n" not in response.error["evalue"]
    check_short(response.traceback, name)
    assert kernel.run("int(d.copy_to_host()[0])").result == "7"


@pytest.mark.parametrize(
    ("lines", "array"),
    [
        (["tile = cuda.shared.array(4, np.int32)", "tile[cuda.grid(1)] = 1", "cuda.syncthreads()"], "tile"),
        (["own = cuda.local.array(4, np.int32)", "own[cuda.grid(1)] = 1"], "own"),
        (["table = cuda.const.array_like(TABLE)", "lock[0] = table[cuda.grid(1) + 3]"], "table"),
        (["while cuda.atomic.cas(lock, 0, 0, 1):", "    pass", "lock[1] = 0", "cuda.atomic.exch(lock, 0, 0)"], "lock"),
    ],
    ids=["before a barrier", "local", "constant", "holding a lock"],
)
def test_a_thread_that_faults_leaves_none_waiting(kernel, lines, array):
    kernel.run("fill[1, 1](d, 0); TABLE = np.arange(3)")
    body = "".join(f"    {line}\n" for line in lines)
    reply = kernel.run(f"@cuda.jit\ndef k(lock):\n{body}k[2, 64](np.zeros(1, np.int32))").reply
    assert reply["ename"] == "IndexError" and f"axis 0 of {array}," in reply["evalue"]
    assert kernel.run("int(d[0])").result == "7"


def test_a_flood_of_prints_is_capped():
    with KernelClient() as kernel:
        kernel.run(DEFINITIONS + "LINE = 'x' * 2000\n@cuda.jit\ndef flood():\n    print(LINE)")
        response = kernel.run("flood[8, 1024]()")
        assert 7 << 20 < len(response.stdout) < 9 << 20 and "more prints are not shown" in response.stderr
        assert kernel.run("int(d[0])").result == "0"


@pytest.mark.parametrize("name", MISTAKES)
@pytest.mark.parametrize("arguments", [[], ["run", "a.py"]], ids=["piped", "run"])
def test_a_mistake_on_the_command_line(name, arguments, stand_in_env, tmp_path):
    (tmp_path / "a.py").write_text(code := DEFINITIONS + MISTAKES[name][0])
    env = stand_in_env | {"IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(
        [WARPBOOK, *arguments], input=code, text=True, capture_output=True, cwd=tmp_path, env=env, timeout=TIMEOUT
    )
    assert done.returncode == 1
    check_short(done.stderr, name)


def test_the_repl_runs_a_kernel_shows_it_and_interrupts_it():
    with Terminal(env={"PAGER": "cat"}, rows=150) as terminal:
        terminal.run(DEFINITIONS)
        assert "device 1\nOut[2]: [0, 7]" in terminal.run("fill[1, 1](d, 1); d.copy_to_host().tolist()")
        assert ".entry" in terminal.run("%ptx fill")
        assert "int32[::1]" in terminal.run("%types fill")
        check_short(terminal.run("mistyped[1, 1](d)").split("In [5]:")[1], "TypingError")
        terminal.run(SPIN)
        terminal.type("spin[1, 1](d[1:]); print('g' + 'o'); spin[1, 1](d)\r")
        terminal.see("\ngo")
        terminal.type("\x03")
        terminal.prompt(8)
        assert "Out[8]: 7" in terminal.run("int(d[1])")
        assert "^C\nKeyboardInterrupt\n" in terminal.text


def test_the_repl_fits_errors_and_warnings_to_the_terminal():
    with Terminal(columns=60) as terminal:
        terminal.run(DEFINITIONS + "@cuda.jit\ndef race(a):\n    a[0] += 1")
        assert terminal.run("fill[1, 1]([1], 0)").endswith(
            "In [2]: fill[1, 1]([1], 0)\n"
            "TypeError: argument 1: a kernel cannot take a Python list.\n"
            "Make it an array with np.array(), or a tuple\n\nIn [3]:"
        )
        warning = terminal.run("race[1, 2](d)").split("In [3]:")[1]
        assert "Cell In[3], line 1\n    race[1, 2](d)\nHazardWarning: data race" in warning
        _, *rows = warning.split("  = help: ")[1].split("\n\n")[0].splitlines()
        assert rows and all(row.startswith(" " * len("  = help: ")) for row in rows)
