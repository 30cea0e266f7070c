"""The kernel beside ipykernel, and under Jupyter's own test suite."""

import itertools
import os
import tempfile
from unittest import mock

import jupyter_kernel_test
import pytest

from clients import TIMEOUT, KernelClient

CELLS = [
    "1 + 1",
    "",
    "1;",
    "print('a'); 2",
    "import sys; print('a', flush=True); print('b', file=sys.stderr, flush=True); print('c')",
    "print('a'); 1 / 0",
    "1 +",
    "  if True:\n x",
    "%nonsense",
    "zip?",
    "%time x = 1",
    "%%capture\nprint(1)",
    "%%bash\necho hello",
    "!echo hello",
    "%%html\n<b>a</b>",
    "get_ipython().set_next_input('x')",
    "from IPython.display import *; print(1); display(HTML('a')); print(2); clear_output(wait=True); 3",
    "handle = display(1, display_id='d'); handle.update(2)",
    "import asyncio; await asyncio.sleep(0); 4",
    "import comm; c = comm.create_comm(target_name='t', data={'a': 1}); c.send({'b': 2}); c.close()",
    "import warnings; warnings.warn('w')",
    "raise SystemExit(1)",
    "class A:\n    def _ipython_display_(self): display(1)\nA()",
    ("print('a'); 5", {"silent": True}),
    ("6", {"store_history": False}),
    ("input()", {"allow_stdin": False}),
    "_",
    "import threading; t = threading.Thread(target=print, args=(1,)); t.start(); t.join(); 2",
    "import logging; logging.warning('w')",
    "import asyncio; await asyncio.sleep(0); 1 / 0",
    "class B:\n    def _repr_html_(self): return '<b>', {'a': 1}\nB()",
    "raise KeyboardInterrupt",
    "raise ValueError from KeyError()",
    "files = !echo a\nfiles",
    "absent?",
    "zip??",
    "%timeit -n1 -r1 pass",
    "%%writefile a.py\nprint(1)",
    "%run a.py",
    "%load a.py",
    "%less a.py",
    "%connect_info",
    "%tb",
    "%history -l 1",
    ">>> 1 + 1",
]


def outline(response):
    """What must agree: all but the wording, and how text is cut into messages."""

    def essence(message):
        content = message["content"]
        telling = ("name", "execution_state", "execution_count", "ename", "wait", "transient")
        return (
            message["msg_type"],
            sorted(content),
            list(content.get("data", ())),
            [content.get(key) for key in telling],
        )

    reply = response.reply
    payloads = [(payload["source"], sorted(payload)) for payload in reply["payload"]]
    messages = [message for message, _ in itertools.groupby(map(essence, response.messages))]
    return messages, reply["status"], reply["execution_count"], reply.get("ename"), payloads


def test_cells_give_ipykernels_messages_in_its_order(peer_python):
    argv = [peer_python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    with KernelClient() as ours, KernelClient(argv=argv) as theirs:
        for cell in CELLS:
            code, options = cell if isinstance(cell, tuple) else (cell, {})
            options = options | {"stop_on_error": False}
            assert outline(ours.run(code, **options)) == outline(theirs.run(code, **options)), code


@pytest.fixture(scope="class")
def fresh_history():
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, IPYTHONDIR=folder),
        mock.patch.object(jupyter_kernel_test, "TIMEOUT", TIMEOUT),
    ):
        yield


@pytest.mark.usefixtures("fresh_history")
class TestJupyterKernelTest(jupyter_kernel_test.KernelTests):
    kernel_name = "warpbook"
    language_name = "python"
    file_extension = ".py"
    code_hello_world = "print('hello, world')"
    code_stderr = "import sys; print('oops', file=sys.stderr)"
    completion_samples = [{"text": "zi", "matches": {"zip"}}]
    complete_code_samples = ["1", "print('hello')", "def f(x):\n  return x\n\n"]
    incomplete_code_samples = ["print('''hello", "def f(x):\n  x"]
    invalid_code_samples = ["import = 7q"]
    code_page_something = "zip?"
    code_generate_error = "raise ValueError"
    code_execute_result = [{"code": "1 + 2 + 3", "result": "6"}, {"code": "[n for n in (1, 2)]", "result": "[1, 2]"}]
    code_display_data = [{"code": "from IPython.display import HTML; display(HTML('<b>a</b>'))", "mime": "text/html"}]
    code_history_pattern = "1 + 2*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "zip"
    code_clear_output = "from IPython.display import clear_output; clear_output()"

    def flush_channels(self):
        """The suite's own takes a tenth of a second of silence for the end, which a busy machine can fake."""
        request = self.kc.kernel_info()
        while self.kc.get_shell_msg(timeout=TIMEOUT)["parent_header"]["msg_id"] != request:
            pass
        while True:
            message = self.kc.get_iopub_msg(timeout=TIMEOUT)
            if (message["parent_header"].get("msg_id"), message["content"]) == (request, {"execution_state": "idle"}):
                return


@pytest.mark.usefixtures("fresh_history")
class TestWelcome(jupyter_kernel_test.IopubWelcomeTests):
    kernel_name = "warpbook"
    support_iopub_welcome = True
