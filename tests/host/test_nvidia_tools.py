"""Finding NVIDIA's tools, and compiling CUDA C."""

import sys

import pytest

from warpbook import toolkit
from warpbook.host.error import NvrtcError
from warpbook.host.nvrtc import compile_to_ptx


def test_wheels_come_before_a_toolkit_and_a_miss_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setattr(toolkit, "_TOOLKIT_FOLDERS", ())
    for name in ("CUDA_PATH", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(tmp_path / "on-path/bin"))
    with pytest.raises(toolkit.ToolNotFoundError, match="pip install nvidia-cuda-nvcc-cu12"):
        toolkit.ptxas.__wrapped__()
    for worst_first in ("on-path", "home", "nvidia/cu13", "nvidia/cuda_nvcc"):
        path = tmp_path / worst_first / "bin/ptxas"
        path.parent.mkdir(parents=True)
        path.touch()
        assert toolkit.ptxas.__wrapped__() == path


def test_cuda_c_keeps_its_device_functions():
    source = (
        '\ufeff#include <cuda_fp16.h>\r\n// café\r\nextern "C" __device__ float f(float x) { return x * SCALE; }\r\n'
    )
    ptx = compile_to_ptx(source, "f.cu", (8, 8), ["-DSCALE=3"])
    assert ".target sm_87" in ptx
    assert ".visible .func" in ptx


def test_an_error_in_cuda_c_shows_the_log():
    with pytest.raises(NvrtcError, match=r'f\.cu\(2\): error: identifier "y" is undefined'):
        compile_to_ptx("\n__device__ int f() { return y; }", "f.cu", (9, 0))
    with pytest.raises(NvrtcError, match="UTF-8"):
        compile_to_ptx("int x;".encode("utf-16"), "f.cu", (9, 0))
