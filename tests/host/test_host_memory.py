"""Pinned, mapped and managed memory, and arrays of other libraries."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from warpbook import cuda


@cuda.jit
def double(x):
    i = cuda.grid(1)
    if i < x.size:
        x[i] *= 2


class Foreign:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


@pytest.mark.parametrize("make", [cuda.mapped_array, cuda.managed_array])
def test_kernels_use_mapped_and_managed_arrays_in_place(make):
    array = make(6, np.int32)
    array[:] = range(6)
    double[1, 8](array[::-2])
    cuda.synchronize()
    assert array.tolist() == [0, 2, 2, 6, 4, 10]
    assert cuda.is_cuda_array(array[1:])
    assert type(array + 1) is np.ndarray
    assert type(array.sum()) is np.int64

    duplicate = array.copy()
    assert not cuda.is_cuda_array(duplicate)
    double[1, 8](duplicate)
    assert_array_equal(duplicate, array * 2)


def test_existing_arrays_are_mapped_for_a_block():
    host = np.arange(4.0)
    for _ in range(2):
        with cuda.mapped(host) as device:
            double[1, 4](device)
    assert host.tolist() == [0, 4, 8, 12]


def test_pinned_copies_run_in_a_stream():
    source, result, stream = cuda.pinned_array(64), np.zeros(64), cuda.stream()
    source[:] = range(64)
    with cuda.pinned(result), stream.auto_synchronize():
        device = cuda.to_device(source, stream)
        del source
        double[1, 64, stream](device)
        device.copy_to_host(result)
    assert_array_equal(result, np.arange(64) * 2)


def test_another_librarys_array_passes_with_no_copy():
    device = cuda.to_device(np.arange(6))
    double[1, 8](Foreign(device[::-2]))
    assert list(device) == [0, 2, 2, 6, 4, 10]


def test_a_view_keeps_its_owner_alive():
    foreign = Foreign(cuda.to_device(np.arange(4)))
    view, owner = cuda.as_cuda_array(foreign)[1:], weakref.ref(foreign)
    del foreign
    gc.collect()
    assert owner() is not None
    assert list(view) == [1, 2, 3]
    del view
    assert owner() is None


def test_the_interface_carries_fields_streams_and_the_read_only_flag():
    stream, dtype = cuda.stream(), np.dtype([("a", "u1"), ("b", "f8")], align=True)
    device = cuda.to_device(np.ones(2, dtype), stream)
    view = cuda.as_cuda_array(Foreign(device, data=(device.device_ctypes_pointer.value, True)))
    assert (view.dtype, view.stream) == (dtype, stream)
    with pytest.raises(ValueError, match="read-only"):
        view["b"] = 0


def test_a_bad_interface_is_refused():
    device = cuda.device_array(4)
    with pytest.raises(ValueError, match="null pointer"):
        cuda.as_cuda_array(Foreign(device, data=(0, False)))
    with pytest.raises(ValueError, match="lacks typestr, data"):
        cuda.from_cuda_array_interface({"shape": (1,)})
    with pytest.raises(TypeError, match="to_device"):
        cuda.as_cuda_array(np.ones(1))


def test_a_mapped_view_ends_with_its_block():
    @cuda.jit
    def clear(x):
        x[0] = 0

    host = np.ones(4)
    with cuda.mapped(host) as array:
        view = array[1:]
        clear[1, 1](view)
    for use in (lambda: clear[1, 1](view), view.copy_to_host, lambda: array.copy_to_device(host)):
        with pytest.raises(ValueError, match="that block has ended"):
            use()
    assert host.tolist() == [1, 0, 1, 1]
