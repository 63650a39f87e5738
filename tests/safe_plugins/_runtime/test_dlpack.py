"""Producers of every age. Host and device capsules have one reader, so NumPy's stand for both."""

import ctypes
import gc
import sys
import weakref

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins._runtime import dlpack
from safe_plugins._runtime.arrays import NUMPY, to_numpy
from tests.safe_plugins.entries import SAME, VALUES, readers, weight_readers, writers
from tests.safe_plugins.test_functions import misaligned, read_only

# Offsets in DLManagedTensorVersioned, from dlpack.h.
MAJOR, DEVICE_TYPE, TYPE_CODE, LANES, STRIDES = 0, 40, 52, 54, 64


def require_versioned_capsules():
    pytest.importorskip("numpy", "2.1")


class Current:
    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class Unversioned(Current):
    """It takes `max_version`, and answers with the older capsule, as it may."""

    def __dlpack__(self, **options):
        return self.array.__dlpack__()


class Old(Current):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class Copying(Current):
    def __init__(self, array):
        require_versioned_capsules()
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options, copy=True)


class Edited(Current):
    """Its capsule has other bytes at one offset."""

    def __init__(self, array, offset, content, device=1):
        require_versioned_capsules()
        self.array, self.offset, self.content, self.device = array, offset, content, device

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, *, max_version, **options):
        capsule = self.array.__dlpack__(max_version=max_version)
        address = dlpack._capsule_pointer(capsule, b"dltensor_versioned")
        ctypes.memmove(address + self.offset, self.content, len(self.content))
        return capsule


each_producer = pytest.mark.parametrize("producer", [Current, Unversioned, Old])


@pytest.fixture(params=["numpy", pytest.param("torch", marks=pytest.mark.torch)])
def plain(request):
    """Makes the other arrays of a call."""
    return np.array if request.param == "numpy" else pytest.importorskip("torch").tensor


@each_producer
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "uint8", "bool"])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[1:, ::-1, ::2], np.s_[0, 0], np.s_[0, 0, 0, ...]])
def test_a_capsule_gives_its_arrays_address_and_layout(producer, dtype, view):
    array = np.zeros((3, 4, 5), dtype)[view]
    references = sys.getrefcount(array)
    found = dlpack.borrow("array", producer(array))[:3]
    assert found == (array.ctypes.data, NUMPY.layout("array", array), True)
    assert sys.getrefcount(array) == references


def test_no_strides_mean_row_major():
    assert np.array_equal(to_numpy("x", Edited(VALUES, STRIDES, bytes(8))), VALUES)


@each_producer
def test_a_view_keeps_the_memory_for_just_as_long_as_it_lives(producer):
    array = VALUES.copy()
    watched, view = weakref.ref(array), to_numpy("x", producer(array))
    del array
    gc.collect()
    assert watched() is not None
    del view
    assert watched() is None


@each_producer
def test_every_producer_is_read_and_written(producer, plain):
    for name, read in readers(plain).items():
        assert np.array_equal(read(producer(VALUES)), VALUES), name
    for name, read in weight_readers(plain).items():
        assert np.array_equal(read(producer(VALUES.ravel()[:8])), VALUES.ravel()[:8]), name
    for name, write in writers(plain).items():
        write(producer(out := np.zeros_like(VALUES)))
        assert np.array_equal(out, VALUES), name


def test_a_read_only_array_is_read(plain):
    require_versioned_capsules()
    for name, read in readers(plain).items():
        assert np.array_equal(read(Current(read_only(VALUES))), VALUES), name


@each_producer
def test_a_read_only_array_is_not_written(producer, plain):
    """An older capsule has no flag, so its producer refuses to export the array."""
    out = read_only(np.zeros_like(VALUES))
    for write in writers(plain).values():
        with pytest.raises(sp.ConsistencyError, match=r"read-?only"):
            write(producer(out))
    assert not out.any()


def test_a_device_capsule_has_its_device_and_its_read_only_flag():
    on_cuda = Edited(read_only(VALUES), DEVICE_TYPE, b"\2", device=2)
    borrowed = dlpack.borrow("x", on_cuda, dlpack.UNORDERED)
    assert (borrowed.layout.device, borrowed.is_writable) == ("cuda:0", False)
    with pytest.raises(sp.ConsistencyError, match="stays on cuda:0"):
        weight_readers(np.array)["load"](on_cuda)


def test_a_producers_copy_is_read_only_where_a_copy_is_allowed_and_never_written(plain):
    for name, read in readers(plain).items():
        if name.startswith("enqueue"):
            with pytest.raises(sp.ConsistencyError, match="exported as a copy"):
                read(Copying(VALUES))
        else:
            assert np.array_equal(read(Copying(VALUES)), VALUES), name
    for write in writers(plain).values():
        with pytest.raises(sp.ConsistencyError, match=r"read-only|exported as a copy"):
            write(Copying(np.zeros_like(VALUES)))


def test_a_misaligned_array_is_copied_by_a_function_and_refused_by_a_plugin():
    array = Current(misaligned(VALUES))
    assert np.array_equal(sp.max_pool(array, **SAME), VALUES)
    with pytest.raises(sp.ConsistencyError, match=r"inputs\[0\] is not aligned"):
        readers(np.array)["enqueue"](array)


@pytest.mark.parametrize(
    ("offset", "content", "words"),
    [
        (MAJOR, b"\2", "version 2"),
        (DEVICE_TYPE, b"\x0a", "neither the host nor CUDA"),
        (TYPE_CODE, b"\3", "not a tensor type"),
        (LANES, b"\4", "not a tensor type"),
    ],
)
def test_a_capsule_that_would_be_misread_is_refused(offset, content, words):
    for read in readers(np.array).values():
        with pytest.raises(sp.ConsistencyError, match=words):
            read(Edited(VALUES, offset, content))
