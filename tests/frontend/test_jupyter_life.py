"""Starting, interrupting, restarting and stopping the kernel, and what it does with bad messages."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from jupyter_client.session import Session

from clients import TIMEOUT, KernelClient

ENDLESS = {
    "loop": "print('go')\nwhile True: pass",
    "sleep": "import time\nprint('go')\nwhile True: time.sleep(1)",
    "await": "import asyncio\nprint('go')\nawait asyncio.Event().wait()",
    "subprocess": "import subprocess\nsubprocess.run('echo go; exec sleep 1000', shell=True, check=True)",
}


@pytest.mark.parametrize("mode", ["signal", "message"])
def test_an_interrupt_ends_the_cell_and_nothing_else(mode):
    with KernelClient(interrupt_mode=mode) as kernel:
        kernel.run("kept = 1")
        for code in ENDLESS.values():
            request = kernel.start(code)
            kernel.manager.interrupt_kernel()
            assert kernel.collect(request).reply["ename"] in ("KeyboardInterrupt", "CancelledError")
            assert kernel.run("kept").result == "1"


def test_an_interrupt_while_idle_is_ignored():
    with KernelClient() as kernel:
        # The first comes while IPython is still loading.
        for _ in range(2):
            kernel.manager.interrupt_kernel()
            assert kernel.run("1").result == "1"


def test_an_error_aborts_the_queued_cells():
    with KernelClient() as kernel:
        failing = kernel.client.execute("input(); 1 / 0")
        queued = [kernel.client.execute("ran = True"), kernel.client.is_complete("1")]
        kernel.client.get_stdin_msg(timeout=TIMEOUT)
        kernel.client.input("")
        assert [kernel.reply(request)["status"] for request in (failing, *queued)] == ["error", "aborted", "complete"]
        assert kernel.run("'ran' in dir()").result == "False"


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
@pytest.mark.parametrize("now", [False, True])
def test_restart(transport, now, tmp_path):
    address = {"ip": str(tmp_path / "k")} if transport == "ipc" else {}
    with KernelClient(transport=transport, **address) as kernel:
        kernel.run("x = 1")
        kernel.manager.restart_kernel(now=now)
        kernel.client.wait_for_ready(TIMEOUT)
        assert kernel.run("x").reply["ename"] == "NameError"


def test_clients_share_output_and_get_their_own_replies():
    with KernelClient() as kernel:
        other = kernel.connect()
        request = kernel.client.execute("print('hello')")
        assert "hello" in str([message["content"] for message in kernel.published(request, other)])
        assert kernel.collect(request).stdout == "hello\n"
        other.execute("import time; time.sleep(0.1)")
        other.stop_channels()
        assert kernel.run("2").result == "2"


@pytest.mark.parametrize("busy", [False, True])
def test_shutdown_replies_and_runs_exit_hooks(busy):
    with KernelClient() as kernel:
        kernel.run("import atexit; atexit.register(print, 'farewell')")
        if busy:
            kernel.start(ENDLESS["loop"])
        assert kernel.client.shutdown(reply=True, timeout=TIMEOUT)["content"] == {"status": "ok", "restart": False}
        assert kernel.manager.provisioner.process.wait(TIMEOUT) == 0
        assert kernel.log == "farewell\n"


def test_exit_stops_the_kernel_unless_asked_to_keep_it():
    with KernelClient() as kernel:
        assert kernel.run("exit(keep_kernel=True)").reply["payload"] == [{"source": "ask_exit", "keepkernel": True}]
        assert kernel.run("raise SystemExit").reply["ename"] == "SystemExit"
        assert kernel.run("exit").reply["payload"] == [{"source": "ask_exit", "keepkernel": False}]
        assert kernel.manager.provisioner.process.wait(TIMEOUT) == 0


def test_the_kernel_leaves_with_its_launcher(tmp_path):
    launch = """
import os, subprocess
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name="warpbook", stdout=subprocess.DEVNULL)
print(manager.provisioner.pid, flush=True)
input()
os._exit(0)
"""
    env = os.environ | {"IPYTHONDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", launch], stdin=-1, stdout=-1, env=env) as launcher:
        kernel = psutil.Process(int(launcher.stdout.readline()))
        launcher.communicate(b"\n")
    deadline = time.monotonic() + TIMEOUT
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline:
            if kernel.status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(kernel.pid)
            time.sleep(0.05)


def test_bad_messages_are_logged_and_cost_nothing():
    with KernelClient() as kernel:
        kernel.run("x = 1")
        socket = kernel.client.shell_channel.socket
        Session(key=b"another key").send(socket, "execute_request", {"code": "x = 2"})
        socket.send_multipart([b"junk"])
        assert kernel.ask("execute_request", code=3)["status"] == "error"
        response = kernel.run("x")
        assert (response.result, response.stderr) == ("1", "")
        assert [line.split(": ")[1] for line in kernel.log.splitlines()] == [
            "its signature is wrong",
            "it has no <IDS|MSG> delimiter",
            "malformed execute_request",
        ]


def test_kernel_info_does_not_wait_for_ipython(tmp_path):
    (tmp_path / "IPython.py").write_text(
        "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nos._exit(0)"
    )
    with KernelClient(env=os.environ | {"PYTHONPATH": str(tmp_path)}) as kernel:
        assert kernel.ask("kernel_info_request")["status"] == "ok"
        (kernel.folder / "go").touch()


def test_the_kernelspec_starts_its_own_python_whatever_the_path():
    with KernelClient(env=os.environ | {"PATH": "/nowhere"}) as kernel:
        assert kernel.run("import sys; sys.prefix").result == repr(sys.prefix)


def test_install_registers_this_python(warpbook_command, tmp_path):
    subprocess.run([warpbook_command, "install", "--prefix", tmp_path, "--name", "gpu"], check=True)
    subprocess.run([warpbook_command, "install"], check=True, env=os.environ | {"JUPYTER_DATA_DIR": str(tmp_path)})
    assert (tmp_path / "kernels/warpbook/kernel.json").exists()
    argv = json.loads(Path(tmp_path, "share/jupyter/kernels/gpu/kernel.json").read_text())["argv"]
    with KernelClient(argv=argv) as kernel:
        assert kernel.run("import sys; sys.prefix").result == repr(sys.prefix)
