"""What cells do in the kernel, seen by a real client."""

import json

import pytest

from clients import TIMEOUT, KernelClient, uncoloured


@pytest.fixture(scope="module")
def kernel():
    with KernelClient() as kernel:
        yield kernel


def test_the_banner_names_the_device(kernel):
    info = kernel.ask("kernel_info_request")
    assert (info["implementation"], info["language_info"]["name"]) == ("warpbook", "python")
    assert "emulator" in info["banner"]


def test_all_writers_keep_their_order(kernel):
    response = kernel.run("""
import ctypes, os, subprocess, sys, threading, multiprocessing
print("python")
ctypes.CDLL(None).printf(b"c\\n")
print("python again")
subprocess.run(["echo", "child"])
sys.stdout.buffer.write("byt\\xe9s\\n".encode()[:4]); sys.stdout.buffer.write("byt\\xe9s\\n".encode()[4:])
for worker in threading.Thread, multiprocessing.get_context("fork").Process:
    running = worker(target=print, args=(worker.__name__,)); running.start(); running.join()
ctypes.CDLL(None).printf(b"unflushed");
""")
    assert response.stdout == "python\nc\npython again\nchild\nbytés\nThread\nForkProcess\nunflushed"


def test_c_output_is_drained_while_the_gil_is_held(kernel):
    response = kernel.run("import ctypes; ctypes.PyDLL(None).puts(b'x' * 3_000_000);")
    assert response.stdout == "x" * 3_000_000 + "\n"


def test_a_flood_of_prints_arrives_whole_in_few_messages(kernel):
    response = kernel.run("for i in range(20_000): print(i, flush=True)")
    assert response.stdout.split() == [str(i) for i in range(20_000)]
    assert len(response.messages) < 5_000


def test_printing_keeps_no_copy(kernel):
    kernel.run("import tracemalloc; tracemalloc.start()")
    kernel.run("for i in range(50): print(str(i) * 50_000)")
    assert int(kernel.run("kept = tracemalloc.get_traced_memory()[0]; tracemalloc.stop(); kept").result) < 2_000_000


def test_lone_surrogates_cost_nothing(kernel):
    assert kernel.run("print('a\\ud800b')").stdout.replace("\ufffd", "") == "ab\n"
    assert kernel.run("raise ValueError('\\ud800')").reply["ename"] == "ValueError"


def test_bundles_pass_through_as_they_are(kernel):
    code = "display({'application/x-a+json': {'z': 2**70, 'a': float('nan')}, 'image/png': b'\\x89'}, raw=True)"
    assert json.dumps(kernel.run(code).bundles) == json.dumps(
        [{"application/x-a+json": {"z": 2**70, "a": "nan"}, "image/png": "iQ=="}]
    )


def test_an_error_shows_the_users_frames_and_one_line_of_message(kernel):
    response = kernel.run("def f():\n    raise ValueError('first\\nsecond')\nf()")
    assert response.error["evalue"] == response.reply["evalue"] == "first"
    assert "Cell In[" in response.traceback and "second" in response.traceback
    assert "interactiveshell" not in response.traceback and "warpbook/" not in response.traceback


@pytest.mark.parametrize(
    "code",
    [
        "%time 1 / 0",
        "import sys; sys.stdout.write(1)",
        "try:\n    input()\nexcept Exception as error:\n    raise KeyError from error",
        "exec('1 +')",
        "import asyncio\nawait asyncio.sleep(0)\n1 / 0",
    ],
)
def test_no_traceback_shows_the_machinery(kernel, code):
    response = kernel.run(code, allow_stdin=False)
    assert response.error is not None
    assert "IPython/core" not in response.traceback and "warpbook/" not in response.traceback


def test_slips_get_a_hint(kernel):
    assert "Did you mean `%ptx`?" in kernel.run("%ptxx k").stderr
    assert kernel.run("float32(1)").traceback.endswith("Run `from numba import float32` first.")
    assert "needs a terminal" in kernel.run("%edit").stderr


def test_a_warning_names_its_cell(kernel):
    response = kernel.run("import warnings\nwarnings.warn('w')")
    assert response.stderr == f"Cell In[{response.reply['execution_count']}]:2: UserWarning: w\n  warnings.warn('w')\n"


def test_an_interrupt_before_the_code_waits_for_it(kernel):
    kernel.run("""
import signal
def hook(info):
    get_ipython().events.unregister("pre_run_cell", hook)
    signal.raise_signal(signal.SIGINT)
    print("prepared")
get_ipython().events.register("pre_run_cell", hook)
""")
    response = kernel.run("print('ran')")
    assert (response.reply["ename"], response.stdout, response.stderr) == ("KeyboardInterrupt", "prepared\n", "")
    assert kernel.run("1").result == "1"


def test_a_finaliser_does_not_swallow_an_interrupt(kernel):
    response = kernel.run("""
import signal, weakref
class A: pass
weakref.finalize(A(), signal.raise_signal, signal.SIGINT)
while True: pass
""")
    assert (response.reply["ename"], response.stderr) == ("KeyboardInterrupt", "")


def test_a_broken_repr_fails_the_cell(kernel):
    assert kernel.run("class A:\n    def __repr__(self): return 1 / 0\nA()").reply["ename"] == "ZeroDivisionError"


def test_input_and_getpass(kernel):
    request = kernel.client.execute("import getpass; print('before'); input('Name? '), getpass.getpass()")
    for expected, answer in ({"prompt": "Name? ", "password": False}, "Zoë"), (None, "secret"):
        asked = kernel.client.get_stdin_msg(timeout=TIMEOUT)["content"]
        assert asked == (expected or {"prompt": "Password: ", "password": True})
        kernel.client.input(answer)
    assert kernel.collect(request).result == "('Zoë', 'secret')"


def test_input_can_be_interrupted_or_unavailable(kernel):
    request = kernel.client.execute("input()")
    kernel.client.get_stdin_msg(timeout=TIMEOUT)
    kernel.manager.interrupt_kernel()
    assert kernel.collect(request).reply["ename"] == "KeyboardInterrupt"
    assert kernel.run("input()", allow_stdin=False).reply["ename"] == "StdinNotImplementedError"


def test_the_debugger_talks_through_input(kernel):
    kernel.run("def f(secret): 1 / 0\nf(6 * 7)")
    request = kernel.client.execute("%debug")
    for command in "p secret", "q":
        kernel.client.get_stdin_msg(timeout=TIMEOUT)
        kernel.client.input(command)
    assert "42\n" in kernel.collect(request).stdout


def test_a_task_goes_on_between_cells_and_prints_to_its_own(kernel):
    code = "import asyncio\ngo = asyncio.Event()\nasync def later():\n    await go.wait()\n"
    first = kernel.client.execute(
        code + "    await asyncio.sleep(0.05)\n    print('late')\ntask = asyncio.create_task(later())"
    )
    kernel.collect(first)
    kernel.run("go.set()")
    assert next(kernel.published(first))["content"]["text"].startswith("late")
    assert kernel.run("await task; task.done()").result == "True"


def test_context_variables_last_from_cell_to_cell(kernel):
    kernel.run("import decimal; decimal.setcontext(decimal.Context(prec=3))")
    assert kernel.run("print(decimal.Decimal(1) / 3)").stdout == "0.333\n"


def test_cells_are_in_linecache_line_for_line(kernel):
    code = "\ufeffx = '\x0c\u2028'\r\ndef f():\r\n    pass\r\nimport inspect; inspect.getsource(f)"
    assert kernel.run(code).result == repr("def f():\n    pass\n")


def test_user_expressions(kernel):
    values = kernel.run("x = 2", user_expressions={"good": "x * 3", "bad": "1 / 0"}).reply["user_expressions"]
    assert (values["good"]["data"]["text/plain"], values["bad"]["ename"]) == ("6", "ZeroDivisionError")


def test_completion_counts_code_points(kernel):
    reply = kernel.ask("complete_request", code="'😀é'; zi", cursor_pos=8)
    assert (reply["matches"], reply["cursor_start"], reply["cursor_end"]) == (["zip"], 6, 8)


def test_cuda_and_the_magics_complete_and_have_help(kernel):
    kernel.run("from numba import cuda")
    assert "threadIdx" in [match.lstrip(".") for match in kernel.ask("complete_request", code="cuda.thr")["matches"]]
    assert "%ptx" in kernel.ask("complete_request", code="%pt")["matches"]
    assert "Signature" in uncoloured(kernel.ask("inspect_request", code="cuda.to_device(")["data"]["text/plain"])
    assert "PTX" in kernel.run("%ptx?").reply["payload"][0]["data"]["text/plain"]


def test_matplotlib_draws_inline(kernel):
    for setup in "", "%matplotlib inline\n":
        (figure,) = kernel.run(setup + "import matplotlib.pyplot as plt; plt.plot([1, 2]);").bundles
        assert figure["image/png"].startswith("iVBOR")


def test_a_widget_syncs_both_ways(kernel):
    response = kernel.run(
        "import ipywidgets; s = ipywidgets.IntSlider(); s.observe(lambda c: print(c.new), 'value'); s"
    )
    model = response.bundles[0]["application/vnd.jupyter.widget-view+json"]["model_id"]
    assert model in kernel.ask("comm_info_request", target_name="jupyter.widget")["comms"]
    update = kernel.send("comm_msg", {"comm_id": model, "data": {"method": "update", "state": {"value": 7}}})
    assert "".join(message["content"].get("text", "") for message in kernel.published(update)) == "7\n"
    assert kernel.run("s.value = 9").contents("comm_msg")[0]["data"]["state"] == {"value": 9}


def test_an_output_widget_claims_the_cell(kernel):
    request = kernel.client.execute("import ipywidgets\nwith ipywidgets.Output():\n    print(1)")
    assert kernel.collect(request).contents("comm_msg")[0]["data"]["state"] == {"msg_id": request}


def test_tqdm_draws_a_widget(kernel):
    (bar,) = kernel.run("from tqdm.auto import tqdm\nfor _ in tqdm(range(3)): pass").bundles
    assert "application/vnd.jupyter.widget-view+json" in bar


def test_a_client_opens_a_comm_with_buffers_and_no_data(kernel):
    kernel.run(
        "import comm; comm.get_comm_manager().register_target('echo', lambda c, m: c.send(buffers=m['buffers']))"
    )
    opened = kernel.send("comm_open", {"comm_id": "c", "target_name": "echo"}, buffers=[b"\0\xff"])
    (echo,) = [message for message in kernel.published(opened) if message["msg_type"] == "comm_msg"]
    assert [bytes(buffer) for buffer in echo["buffers"]] == [b"\0\xff"]
