"""A real Jupyter client and a real terminal, for tests to drive warpbook as users do."""

import os
import re
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pexpect
import pyte
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

# Only a failing test waits this long.
TIMEOUT = 120
WARPBOOK = str(Path(sys.executable).with_name("warpbook"))


def uncoloured(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


@dataclass
class Response:
    """The reply to a request, and what was published for it."""

    reply: dict
    messages: list

    def contents(self, kind):
        return [message["content"] for message in self.messages if message["msg_type"] == kind]

    def text(self, stream):
        return "".join(content["text"] for content in self.contents("stream") if content["name"] == stream)

    @property
    def stdout(self):
        return self.text("stdout")

    @property
    def stderr(self):
        return self.text("stderr")

    @property
    def result(self):
        """The text of the cell's value."""
        assert self.reply["status"] == "ok", self.traceback
        return next((content["data"]["text/plain"] for content in self.contents("execute_result")), None)

    @property
    def bundles(self):
        shown = ("display_data", "execute_result")
        return [message["content"]["data"] for message in self.messages if message["msg_type"] in shown]

    @property
    def error(self):
        return next(iter(self.contents("error")), None)

    @property
    def traceback(self):
        return uncoloured("\n".join(self.reply.get("traceback", [])))


class KernelClient:
    """Starts the installed kernelspec, or else `argv`. `options` are KernelManager's."""

    def __init__(self, env=None, argv=None, interrupt_mode=None, **options):
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        self.manager = KernelManager(kernel_name="warpbook", connection_file=str(self.folder / "k.json"), **options)
        if argv:
            self.manager._kernel_spec = KernelSpec(argv=argv)
        if interrupt_mode:
            self.manager.kernel_spec.interrupt_mode = interrupt_mode
        self._log = open(self.folder / "log", "w")
        env = dict(env or os.environ, IPYTHONDIR=str(self.folder))
        self.manager.start_kernel(env=env, cwd=self.folder, stdout=self._log, stderr=self._log)
        self.client = self.connect()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.stop_channels()
        self.manager.shutdown_kernel()
        self._log.close()
        self._folder.cleanup()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def connect(self):
        """Another client, with an identity of its own."""
        session = self.manager.session
        client = self.manager.client(session=type(session)(key=session.key))
        client.start_channels(hb=False)
        client.wait_for_ready(TIMEOUT)
        return client

    def run(self, code, **options):
        return self.collect(self.client.execute(code, **options))

    def send(self, kind, content, **options):
        return self.client.session.send(self.client.shell_channel.socket, kind, content, **options)["msg_id"]

    def ask(self, kind, **content):
        return self.collect(self.send(kind, content)).reply

    def published(self, request, client=None):
        """Yields what is published for a request, up to its `idle` status."""
        while True:
            message = (client or self.client).get_iopub_msg(timeout=TIMEOUT)
            if message["parent_header"].get("msg_id") == request:
                yield message
                if message["content"].get("execution_state") == "idle":
                    return

    def reply(self, request):
        while (message := self.client.get_shell_msg(timeout=TIMEOUT))["parent_header"]["msg_id"] != request:
            pass
        return message["content"]

    def collect(self, request):
        messages = list(self.published(request))
        return Response(self.reply(request), messages)

    def start(self, code):
        """Sends a cell, and returns its request once the cell has printed something."""
        request = self.client.execute(code)
        next(message for message in self.published(request) if message["msg_type"] == "stream")
        return request


class Terminal:
    """The REPL on a pseudo-terminal, with a screen that shows what a user would see."""

    def __init__(self, env=None, rows=50, columns=100, home=None):
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(home or self._folder.name)
        inherited = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "PAGER", "COLUMNS")}
        own = {"TERM": "xterm-256color", "XDG_STATE_HOME": str(self.folder), "IPYTHONDIR": str(self.folder)}
        self.screen = pyte.Screen(columns, rows)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        self.process = pexpect.spawn(
            WARPBOOK, env=inherited | own | (env or {}), dimensions=(rows, columns), cwd=self.folder
        )
        self.process.delaybeforesend = None
        self.prompt(1)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.close(force=True)
        self._folder.cleanup()

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    @property
    def line(self):
        """The cursor's line, up to the cursor."""
        return self.screen.display[self.screen.cursor.y][: self.screen.cursor.x]

    def type(self, keys):
        self.process.send(keys)

    def paste(self, text):
        self.type(f"\x1b[200~{text}\x1b[201~")

    def until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert time.monotonic() < deadline, self.text
            try:
                data = self.process.read_nonblocking(1 << 16, timeout=0.1)
            except pexpect.TIMEOUT:
                continue
            except pexpect.EOF:
                raise AssertionError(f"the REPL has ended:\n{self.text}") from None
            self.raw += data
            self._stream.feed(data)

    def see(self, text):
        self.until(lambda: text in self.text)

    def prompt(self, number):
        self.until(lambda: self.line == f"In [{number}]: ")

    def run(self, code):
        """Pastes a cell at the prompt, runs it, and returns the screen."""
        number = int(re.match(r"In \[(\d+)\]", self.line)[1])
        self.paste(code)
        self.type("\x1b\r")
        self.prompt(number + 1)
        return self.text

    def exit_status(self):
        self.process.expect(pexpect.EOF, timeout=TIMEOUT)
        return self.process.wait()
