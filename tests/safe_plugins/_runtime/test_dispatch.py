"""Alignment and overlap are decided before a call, for each call, whatever plan is cached."""

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins._runtime.library import ffi
from safe_plugins._runtime.native import NativePlugin
from tests.safe_plugins.entries import SAME, SHAPE, VALUES
from tests.safe_plugins.test_functions import misaligned


@pytest.fixture(params=["numpy", pytest.param("torch", marks=pytest.mark.torch)])
def view(request):
    return np.asarray if request.param == "numpy" else pytest.importorskip("torch").from_numpy


@pytest.fixture
def launches(monkeypatch):
    """The addresses of each launch's first input and output."""
    seen, enqueue = [], NativePlugin.enqueue

    def watched(plugin, launch):
        seen.append(
            tuple(int(ffi().cast("uintptr_t", of[0])) for of in (launch.inputs, launch.outputs))
        )
        enqueue(plugin, launch)

    monkeypatch.setattr(NativePlugin, "enqueue", watched)
    return seen


def test_a_misaligned_array_never_reaches_the_plugin(view, launches):
    for place in (np.copy, misaligned, np.copy):
        x, out = place(VALUES), place(np.zeros_like(VALUES))
        sp.max_pool(view(x), **SAME, out=view(out))
        assert np.array_equal(out, VALUES)
        assert (launches[-1] == (x.ctypes.data, out.ctypes.data)) == (place is np.copy)
    assert len(launches) == 3


@pytest.mark.parametrize("shift", [0, 1, -1, VALUES.size - 1, 1 - VALUES.size])
def test_only_an_input_that_overlaps_out_is_copied(view, launches, shift):
    size = VALUES.size
    for distance in (size, shift, -size):
        memory = np.zeros(3 * size, np.float32)
        x, out = (memory[start:][:size].reshape(SHAPE) for start in (size, size + distance))
        x[...] = VALUES
        sp.max_pool(view(x), **SAME, out=view(out))
        assert np.array_equal(out, VALUES)
        assert (launches[-1][0] != x.ctypes.data) == (distance == shift)
    assert len(launches) == 3


def test_one_output_is_not_a_tuple():
    sp.max_pool(VALUES, **SAME, out=VALUES.copy())
    with pytest.raises(sp.ConsistencyError, match="out must be an array"):
        sp.max_pool(VALUES, **SAME, out=(VALUES.copy(),))


def test_a_fault_bit_of_a_new_operator_has_a_message():
    message = str(sp.DataFault(sp.Fault(2 | 1 << 20), None))
    assert "batch index" in message
    assert "fault bit 1048576" in message
