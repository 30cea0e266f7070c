"""Runs one file of the suite in worker processes, so that a crash or a hang costs one test and no more."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Failure:
    reason: str
    detail: str


def events(pipe, timeout):
    """The worker's events, until it closes the pipe. Raises TimeoutError if it falls silent."""
    pending = b""
    while True:
        if not select.select([pipe], [], [], timeout)[0]:
            raise TimeoutError
        if not (data := pipe.read(1 << 16)):
            return
        *lines, pending = (pending + data).split(b"\n")
        yield from map(json.loads, lines)


def run_worker(arguments, env, timeout, results):
    """Adds to `results`, and tells whether another worker must go on from there."""
    reader, writer = os.pipe()
    with open(reader, "rb", 0) as pipe, tempfile.TemporaryFile() as log, tempfile.TemporaryDirectory() as folder:
        worker = subprocess.Popen(
            [sys.executable, HERE / "worker.py", str(writer), *arguments, *results],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[writer],
            cwd=folder,
            env=env,
            start_new_session=True,
        )
        os.close(writer)
        running = ""
        try:
            for event in events(pipe, timeout):
                if event["event"] == "end":
                    return False
                if event["event"] == "start":
                    running = event["test"]
                else:
                    results[event["test"]] = event["failure"] and Failure(**event["failure"])
                    running = ""
            reason = f"the process died with status {worker.wait()}"
        except TimeoutError:
            reason = f"no answer in {timeout} s"
            worker.send_signal(signal.SIGUSR1)  # It logs where it is stuck.
            time.sleep(0.5)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()
        log.seek(0)
        results[running] = Failure(reason, log.read()[-4000:].decode(errors="replace"))
        return bool(running)


def run_file(suite, file, pattern, timeout):
    """Maps each test's name to its Failure or None. The name "" is the file itself, if it cannot be imported."""
    env = os.environ | {"CONFORMANCE_SUITE": str(suite), "PYTHONPATH": str(HERE / "adapter")}
    env.setdefault("WARPBOOK_DEVICE", "emulator")
    env.pop("NUMBA_ENABLE_CUDASIM", None)
    results = {}
    while run_worker([file, pattern], env, timeout, results):
        pass
    return results
