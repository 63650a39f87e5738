"""Device capsules are read by the same code as host ones, so NumPy's can stand for them."""

import sys

import numpy as np
import pytest

from safe_plugins._runtime.arrays import NUMPY
from safe_plugins._runtime.dlpack import read_capsule


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "uint8"])
@pytest.mark.parametrize("view", [np.s_[:], np.s_[1:, ::-1, ::2], np.s_[0, 0]])
def test_a_capsule_gives_its_arrays_address_and_layout(dtype, view):
    array = np.zeros((3, 4, 5), dtype)[view]
    references = sys.getrefcount(array)
    address, layout = read_capsule(array.__dlpack__())
    assert (address, layout) == (array.ctypes.data, NUMPY.layout("array", array))
    assert sys.getrefcount(array) == references
