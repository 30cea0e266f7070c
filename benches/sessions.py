"""Measures a Jupyter kernel from a client's side."""

import statistics
import subprocess
import time
from collections import namedtuple

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

Figures = namedtuple("Figures", "start_ms round_trip_ms")


def session(command):
    manager = KernelManager()
    manager._kernel_spec = KernelSpec(argv=[*command, "-f", "{connection_file}"], language="python")
    start = time.perf_counter()
    manager.start_kernel(stderr=subprocess.DEVNULL)
    client = manager.client()
    try:
        client.start_channels()
        # An answer to a cell, since a kernel may answer kernel_info before it can run one.
        client.execute("1 + 1", reply=True, timeout=60)
        started = time.perf_counter() - start
        client.wait_for_ready(timeout=60)
        trips = []
        for _ in range(100):
            start = time.perf_counter()
            client.execute_interactive("1 + 1", output_hook=lambda message: None, timeout=60)
            trips.append(time.perf_counter() - start)
        return 1e3 * started, 1e3 * statistics.median(trips)
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def measure(command):
    """Medians over five sessions of the kernel that this command starts."""
    return Figures(*map(statistics.median, zip(*(session(command) for _ in range(5)))))
