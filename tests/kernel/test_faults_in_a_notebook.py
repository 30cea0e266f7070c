"""Each fault fails its own cell with a short message, and the next cell reads an earlier device array."""

import re

import pytest

from clients import KernelClient

SET_UP = "import numpy as np\nfrom numba import cuda, float32\nkept = cuda.to_device(np.arange(4))"
RECURSE = "def down(n):\n    return 0 if n == 0 else down(n - 2) ^ down(n - 4)\n"


def launch(*lines, configuration="1, 32", options=""):
    return f"@cuda.jit({options})\ndef k(x):\n    " + "\n    ".join(lines) + f"\nk[{configuration}](kept)"


# A cell, its exception, and words of the message.
ON_BOTH = {
    "index": (launch("print(x[cuda.grid(1) + 4])"), "IndexError", "x[cuda.grid(1) + 4]"),
    "assert": (launch("assert x[1] == 0, 'not empty'"), "AssertionError", "not empty"),
    "raise": (launch("raise OverflowError('too far')"), "OverflowError", "too far"),
    "division": (launch("print(1 // x[0])", options="debug=True, opt=False"), "ZeroDivisionError", "1 // x[0]"),
    "recursion": (RECURSE + launch("print(down(x[1]))"), "RecursionError", "200"),
    "local": (launch("a = cuda.local.array(1 << 20, float32)", "a[x[0]] = 1", "print(a[x[1]])"), "Error", "524288"),
    "shared": (launch("pass", configuration="1, 1, 0, 1 << 20"), "LimitError", "shared memory"),
    "block": (launch("pass", configuration="1, (40, 40)"), "LimitError", "1024"),
    "grid": (launch("pass", configuration="(1, 1 << 16), 1"), "LimitError", "65535"),
    "memory": ("cuda.device_array(1 << 45)", "OutOfMemoryError", "are free"),
    "syntax": (launch("y = [1, 2]"), "TypingError", "[1, 2]"),
    "argument": (launch("pass").replace("(kept)", "([1])"), "TypeError", "np.array"),
}
DEADLOCK = ["if cuda.laneid < 16:", "    cuda.syncwarp()", "else:", "    cuda.syncthreads()"]
ON_THE_EMULATOR = {
    "wild": (launch("x[1 << 26] = 1", options="boundscheck=False"), "KernelError", "x[1 << 26]"),
    "deadlock": (launch(*DEADLOCK), "KernelError", "cuda.syncwarp()"),
}


@pytest.fixture(scope="module")
def notebooks(stand_in_env):
    with KernelClient() as emulator, KernelClient(env=stand_in_env) as driver:
        assert emulator.run(SET_UP).result is driver.run(SET_UP).result is None
        yield {"emulator": emulator, "driver": driver}


@pytest.mark.parametrize(
    ("device", "fault"),
    [*(("emulator", fault) for fault in ON_BOTH | ON_THE_EMULATOR), *(("driver", fault) for fault in ON_BOTH)],
)
def test_a_fault_costs_one_cell(notebooks, device, fault):
    cell, name, says = (ON_BOTH | ON_THE_EMULATOR)[fault]
    response = notebooks[device].run(cell)
    assert response.reply["ename"].endswith(name) and "\n" not in response.reply["evalue"]
    assert says in response.traceback and "warpbook/" not in response.traceback
    assert len(response.traceback.splitlines()) <= 25
    assert notebooks[device].run("kept.copy_to_host().tolist()").result == "[0, 1, 2, 3]"


@pytest.mark.parametrize("device", ["emulator", "driver"])
def test_an_interrupt_costs_one_cell(notebooks, device):
    notebook = notebooks[device]
    spin = launch("cuda.atomic.exch(started, 0, 1)", "while cuda.atomic.add(x, 0, 0) == 0:", "    pass")
    announce = "def announce():\n    while not started[0]:\n        time.sleep(0.001)\n    print('running')\n"
    start = "import threading, time\nstarted = cuda.mapped_array(1, np.int32)\nstarted[0] = 0\n"
    request = notebook.start(f"{start}{announce}threading.Thread(target=announce).start()\n{spin}")
    notebook.manager.interrupt_kernel()
    assert notebook.reply(request)["ename"] == "KeyboardInterrupt"
    assert notebook.run("kept.copy_to_host().tolist()").result == "[0, 1, 2, 3]"


@pytest.mark.parametrize("magic", ["time", "timeit -n1 -r1", "prun -q"])
def test_a_kernel_under_a_cell_magic_shows_its_line(notebooks, magic):
    response = notebooks["emulator"].run(f"%%{magic}\n" + launch("print(x[9])  # Too far."))
    assert "print(x[9])" in response.traceback
    assert "# Too far." in response.traceback or magic.startswith("timeit")


def test_a_helper_is_shown_as_kernels_called_it(notebooks):
    def text(cell):
        return notebooks["emulator"].run(cell).bundles[-1]["text/plain"]

    helper = "@cuda.jit(device=True)\ndef scaled(v):\n    return v * FACTOR\n"
    table = text(f"FACTOR = 2\n{helper}{launch('print(scaled(x[0]), scaled(float32(1)))')}\n%kernels")
    row = table[table.index("\nscaled") :]
    assert all(part in row for part in ["(int64)", "(float32)", "FACTOR = 2"])
    assert "scaled(float32)" in text("%types scaled")
    difference = text(helper.replace("*", "+") + "%diff scaled")
    assert re.search(r"- .*return v \* FACTOR\n\+ .*return v \+ FACTOR", difference)


def test_a_hazard_is_shown_again_when_its_cell_runs_again(notebooks):
    cell = launch("total = cuda.shared.array(1, float32)", "total[0] += 1", "print(total[0])", configuration="1, 1")
    for _ in range(2):
        response = notebooks["emulator"].run(cell)
        assert response.stdout.startswith("1.0") and response.stderr.count("HazardWarning") == 1
        assert "Cell In[" in response.stderr and "total[0] += 1" in response.stderr


def test_a_lost_context_keeps_kernels_and_host_state(stand_in_env):
    with KernelClient(env=stand_in_env) as notebook:
        notebook.run(SET_UP + "\nhost = np.zeros(1)\n@cuda.jit\ndef fine(x):\n    x[0] += 1\nfine[1, 1](host)")
        assert "context is lost" in notebook.run(ON_THE_EMULATOR["wild"][0]).traceback
        assert notebook.run("float(host[0])").result == "1.0"
        assert "%device reset" in notebook.run("fine[1, 1](kept)").traceback
        assert notebook.run("%device reset").error is None
        assert notebook.run("fine[1, 1](host); float(host[0])").result == "2.0"
        assert "Make it again" in notebook.run("fine[1, 1](kept)").traceback
