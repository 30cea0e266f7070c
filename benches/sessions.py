"""Measures a Jupyter kernel from a client's side."""

import os
import statistics
import subprocess
import tempfile
import time

import psutil
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

IMPORT = "import numpy; from numba import cuda"


def measure(command):
    """One session of the kernel that this command starts."""
    manager = KernelManager()
    manager._kernel_spec = KernelSpec(argv=[*command, "-f", "{connection_file}"], language="python")
    with tempfile.TemporaryDirectory() as home:
        start = time.perf_counter()
        manager.start_kernel(stderr=subprocess.DEVNULL, env=os.environ | {"IPYTHONDIR": home})
        client = manager.client()
        try:
            client.start_channels()
            # An answer to a cell, since a kernel may answer kernel_info before it can run one.
            client.execute("1 + 1", reply=True, timeout=60)
            started = time.perf_counter() - start
            client.wait_for_ready(timeout=60)
            assert client.execute(IMPORT, reply=True, timeout=60)["content"]["status"] == "ok"
            trips = []
            for _ in range(100):
                start = time.perf_counter()
                client.execute_interactive("1 + 1", output_hook=lambda message: None, timeout=60)
                trips.append(time.perf_counter() - start)
            resident = psutil.Process(manager.provisioner.pid).memory_info().rss
            return {"start": 1e3 * started, "trip": 1e3 * statistics.median(trips), "memory": resident / 2**20}
        finally:
            client.stop_channels()
            manager.shutdown_kernel()
