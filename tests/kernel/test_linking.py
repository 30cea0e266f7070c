"""Device functions that PTX or CUDA C defines."""

import cffi
import numpy as np
import pytest

from warpbook import cuda, float32, int32, types

SCALE = 'extern "C" __device__ int scale(int *result, int x) { *result = FACTOR * x; return 0; }'


def answer(function, **options):
    @cuda.jit(**options)
    def call(out):
        out[0] = function(out[0])

    out = np.array([7], np.int32)
    call[1, 1](out)
    return out[0]


def test_cuda_c_links_from_the_declaration_or_the_kernel():
    code = cuda.CUSource(SCALE.replace("FACTOR", "3"))
    assert answer(cuda.declare_device("scale", "int32(int32)", link=code)) == 21
    assert answer(cuda.declare_device("scale", int32(int32)), link=[code]) == 21
    assert answer(cuda.declare_device("scale", int32(int32), link=[code]), link=[code]) == 21


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_and_its_header_are_read_again_for_each_definition(tmp_path, encoding):
    (tmp_path / "scale.cu").write_text(f'// é\n#include "factor.h"\n{SCALE}\n', encoding, newline="\r\n")
    for factor in (2, 5):
        (tmp_path / "factor.h").write_text(f"#define FACTOR {factor}")
        assert answer(cuda.declare_device("scale", "int32(int32)", link=tmp_path / "scale.cu")) == 7 * factor


@pytest.mark.parametrize("abi", ["c", "numba"])
def test_our_own_device_functions_link_under_either_abi(abi):
    ptx, _ = cuda.compile(lambda x: x * x, int32(int32), abi=abi, abi_info={"abi_name": "square"})
    assert answer(cuda.declare_device("square", int32(int32), link=cuda.PTXSource(ptx), abi=abi)) == 49


def test_an_array_passes_as_a_pointer():
    ffi = cffi.FFI()
    code = cuda.CUSource('extern "C" __device__ float last(float *x, int n) { return x[n - 1]; }')
    last = cuda.declare_device("last", float32(types.CPointer(float32), int32), link=code, abi="c")

    @cuda.jit
    def call(x):
        x[0] = last(ffi.from_buffer(x), len(x))

    x = np.arange(4, dtype=np.float32)
    call[1, 1](x)
    assert x[0] == 3


@pytest.mark.parametrize(
    ("link", "says"),
    [
        (None, r"(?s)`scale` is declared.*link="),
        (cuda.CUSource(SCALE, name="scale.cu"), r"(?s)scale.cu.*FACTOR"),
        (cuda.PTXSource("not PTX"), "PTX"),
        ("missing.ptx", "missing.ptx"),
    ],
)
def test_a_failed_link_is_explained(link, says):
    with pytest.raises(Exception, match=says):
        answer(cuda.declare_device("scale", "int32(int32)", link=link))


def test_the_linked_listing_holds_the_foreign_function():
    scale = cuda.declare_device("scale", "int32(int32)", link=cuda.CUSource(SCALE.replace("FACTOR", "12345")))

    @cuda.jit("void(int32[::1])")
    def call(out):
        out[0] = scale(out[0])

    (own,), (linked,) = call.inspect_asm().values(), call.inspect_lto_ptx().values()
    assert linked.startswith(own) and "12345" in linked and "12345" not in own
