"""These tests need a CUDA driver: a GPU's under `make gpu-check`, and the stand-in under `make test`."""

import os

os.environ["WARPBOOK_DEVICE"] = "gpu"
