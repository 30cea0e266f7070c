"""`warpbook kernel`."""

from __future__ import annotations

import gc
import json
import signal
import sys

from warpbook import _native
from warpbook.cli import CommandError
from warpbook.cli.banner import banner, python_version


def serve(connection_file: str) -> int:
    # There is no cell to interrupt yet.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        kernel = _native.JupyterKernel(connection_file, json.dumps(_about()))
    except OSError as error:
        raise CommandError(error) from None

    # Clients are already being answered while IPython loads. It makes much that lasts and little garbage.
    gc.disable()
    from warpbook.session.jupyter import JupyterSession

    with JupyterSession(connection_file) as session:
        gc.freeze()
        gc.enable()
        sys.path.insert(0, "")
        kernel.serve(session)
    return 0


def _about() -> dict[str, object]:
    return {
        "implementation": "warpbook",
        "implementation_version": _native.__version__,
        "language_info": {
            "name": "python",
            "version": python_version(),
            "mimetype": "text/x-python",
            "file_extension": ".py",
            "codemirror_mode": {"name": "ipython", "version": 3},
            "pygments_lexer": "ipython3",
            "nbconvert_exporter": "python",
        },
        "banner": banner(),
        "help_links": [
            {"text": "Python", "url": "https://docs.python.org/{}.{}/".format(*sys.version_info)},
            {"text": "NumPy", "url": "https://numpy.org/doc/stable/"},
            {"text": "PTX", "url": "https://docs.nvidia.com/cuda/parallel-thread-execution/"},
        ],
        "debugger": False,
        "supported_features": [],
    }
