"""Device arrays against NumPy, which is the oracle for every view and copy."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from warpbook import cuda, float32
from warpbook.host.error import OutOfMemoryError

PARTICLE = np.dtype([("id", "i2"), ("mass", "f8"), ("path", "f4", (2, 3))], align=True)
DTYPES = ["u1", "i2", "f4", "f8", "c16", "S3", ">i4", "M8[s]", np.dtype([("a", "u1"), ("b", "i4")])]


def sample(rng, shape, dtype):
    return rng.integers(1, 100, shape).astype(dtype)


def random_array(rng):
    shape = tuple(rng.integers(1, 6, rng.integers(0, 5)))
    return np.asarray(sample(rng, shape, DTYPES[rng.integers(len(DTYPES))]), order=rng.choice(["C", "F"]))


def random_index(rng, shape):
    def bound(length):
        return None if rng.random() < 0.5 else int(rng.integers(-length - 1, length + 2))

    parts = []
    for length in shape[: rng.integers(len(shape) + 1)]:
        if length and rng.random() < 0.25:
            parts.append(rng.integers(-length, length))
        else:
            parts.append(slice(bound(length), bound(length), int(rng.choice([1, 1, 2, 3, -1, -2]))))
        if rng.random() < 0.1:
            parts.append(None)
    return (*parts, ...)


def test_views_of_views_read_as_numpys_do():
    rng = np.random.default_rng(1)
    for _ in range(300):
        host = random_array(rng)
        device = cuda.to_device(host)
        for _ in range(2):
            key = random_index(rng, host.shape)
            host, device = host[key], device[key]
            assert_array_equal(device.copy_to_host(), host, strict=True)
            assert device.flags == {name: host.flags[name] for name in device.flags}


def test_assignment_through_any_strides_writes_what_numpys_does():
    rng = np.random.default_rng(2)
    for _ in range(300):
        host = random_array(rng)
        device = cuda.to_device(host)
        key = random_index(rng, host.shape)
        shape = [1 if rng.random() < 0.2 else length for length in host[key].shape][rng.integers(2) :]
        value = np.asarray(sample(rng, shape, host.dtype), order=rng.choice(["C", "F"]))
        host[key] = value
        device[key] = cuda.to_device(value) if rng.random() < 0.5 else value
        assert_array_equal(device.copy_to_host(), host)


def test_host_arrays_of_any_strides_go_both_ways():
    rng = np.random.default_rng(3)
    for _ in range(200):
        whole = random_array(rng)
        key, expected = random_index(rng, whole.shape), whole.copy()
        device = cuda.to_device(whole[key])
        whole[key] = np.zeros((), whole.dtype)
        device.copy_to_host(whole[key])
        assert_array_equal(whole, expected)


def test_reshape_gives_a_view_exactly_where_numpy_does():
    rng = np.random.default_rng(4)
    whole = np.arange(4 * 6 * 4).reshape(4, 6, 4)
    on_device, refused = cuda.to_device(whole), 0
    for _ in range(400):
        key = tuple(slice(None, None, int(rng.choice([1, 1, 1, 2, -1]))) for _ in whole.shape)
        host, order, shape = whole[key], rng.choice(["C", "C", "F"]), []
        for _ in range(rng.integers(4)):
            shape.append(rng.choice([n for n in range(1, 13) if host.size // np.prod(shape) % n == 0]))
        shape.insert(rng.integers(len(shape) + 1), -1)
        expected = host.reshape(shape, order=order)
        if np.shares_memory(expected, whole):
            assert_array_equal(on_device[key].reshape(shape, order=order).copy_to_host(), expected)
        else:
            refused += 1
            with pytest.raises(NotImplementedError, match="only by copying"):
                on_device[key].reshape(shape, order=order)
    assert 0 < refused < 400


def test_overlapping_assignment_reads_before_it_writes():
    device = cuda.to_device(np.arange(6))
    device[1:] = device[:-1]
    device[:] = device[::-1]
    assert list(device) == [4, 3, 2, 1, 0, 0]


def test_assignment_converts_as_numpy_does():
    device = cuda.device_array(3, np.int16)
    device[:] = cuda.to_device(np.array([1.9, -2.9, 3.0]))
    device[2] = True
    assert list(device) == [1, -2, 1]
    assert type(device[0]) is np.int16
    with pytest.raises(ValueError, match="NaN"):
        device[0] = float("nan")


def test_a_broadcast_array_stays_small():
    host = np.broadcast_to(np.arange(3.0), (1000, 3))
    device = cuda.to_device(host)
    assert (device.strides, device.alloc_size) == ((0, 8), 24)
    assert_array_equal(device.copy_to_host(), host)
    with pytest.raises(ValueError, match="broadcast"):
        device.copy_to_device(np.ones((1000, 3)))


def test_transposes_are_new_contiguous_arrays():
    host = np.arange(24.0).reshape(2, 3, 4)
    device = cuda.to_device(host)
    for result, expected in [(device[1].T, host[1].T), (device.transpose((2, 0, -2)), host.transpose(2, 0, 1))]:
        assert result.is_c_contiguous()
        assert_array_equal(result.copy_to_host(), expected)


def test_views_share_memory_and_keep_it_alive():
    device = cuda.to_device(np.zeros((1, 4), np.uint16))
    first, second = device.squeeze().view("u1").split(5)
    alias = copy.copy(device).ravel()
    del device
    first[0], second[1] = 1, 2
    assert list(alias) == [1, 0, 0, 2]


def test_records_and_their_fields_are_views():
    host = np.zeros(3, PARTICLE)
    device = cuda.to_device(host)
    for array in (host, device):
        array[1]["path"][:, 2] = [1, 2]
        array["mass"] = [0.5, 1.5, 2.5]
        array[0] = (7, 8.0, np.ones((2, 3)))
        array[2] = array[1]
    assert_array_equal(device.copy_to_host(), host)
    assert device[0]["id"] == 7
    assert_array_equal(device["path"].copy_to_host(), host["path"])
    cuda.to_device(host[0]).copy_to_host(host[2])
    assert host[2] == host[0]


def test_new_arrays_follow_their_arguments():
    assert cuda.device_array((2, 3), float32, order="F").strides == (4, 8)
    assert cuda.device_array(np.int64(2), "(3,)u1").shape == (2, 3)
    model = np.empty((2, 3, 4)).transpose(1, 2, 0)[::2]
    assert cuda.device_array_like(model).strides == np.empty_like(model).strides
    device = cuda.to_device([1, 2])
    assert cuda.to_device(device) is device
    assert list(cuda.to_device([3, 4], to=device)) == [3, 4]


def test_arrays_pickle_by_value():
    host = np.arange(6).reshape(2, 3)
    device = cuda.to_device(host)
    restored = pickle.loads(pickle.dumps(device[:, ::-1]))
    device[...] = 0
    assert_array_equal(restored.copy_to_host(), host[:, ::-1])


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda a: a[2], IndexError, "index 2 is out of bounds for axis 0 with size 2"),
        (lambda a: a[0, 0, 0], IndexError, "too many indices"),
        (lambda a: a[[0, 1]], IndexError, "copy_to_host"),
        (lambda a: a[True], IndexError, "not bool"),
        (lambda a: a["x"], KeyError, "no field 'x'"),
        (lambda a: a.setitem(0, [1, 2]), ValueError, "size 2 .* dimension 3"),
        (lambda a: a.reshape(4), ValueError, "cannot reshape"),
        (lambda a: a.copy_to_host(np.empty((2, 3), "f4")), TypeError, "float64 vs. float32"),
        (lambda a: a.copy_to_host(np.empty((3, 2))), ValueError, "incompatible shape"),
        (lambda a: a.copy_to_host(np.broadcast_to(0.0, (2, 3))), ValueError, "read-only"),
        (lambda a: a.copy_to_host([]), TypeError, "not list"),
        (lambda a: a.copy_to_host(stream=5), TypeError, "a stream must be"),
        (lambda a: a.copy_to_device(np.empty(0)), ValueError, "incompatible shape"),
        (lambda a: a[:, 0].copy_to_device(np.ones(2)), ValueError, r"destination\[\.\.\.\] = source"),
        (lambda a: cuda.to_device([a, None]), (TypeError, ValueError), "Python objects|inhomogeneous"),
        (lambda a: cuda.to_device({}), TypeError, "Python objects"),
        (lambda a: cuda.device_array(2.0), TypeError, "shape must be an integer"),
        (lambda a: cuda.device_array(-1), ValueError, "negative"),
        (lambda a: cuda.device_array((2**40, 2**40)), ValueError, "larger than any memory"),
        (lambda a: cuda.device_array(2**70), ValueError, "larger than any memory"),
        (lambda a: cuda.device_array(2**45), OutOfMemoryError, "256.0 TiB were asked for"),
    ],
)
def test_a_mistake_is_named_and_costs_nothing(attempt, error, message):
    array = cuda.to_device(np.ones((2, 3)))
    with pytest.raises(error, match=message):
        attempt(array)
    assert array.copy_to_host().sum() == 6
