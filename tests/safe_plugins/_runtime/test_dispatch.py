"""Alignment and overlap are decided before a call, for each call, whatever plan is cached."""

import subprocess
import sys

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins._runtime import dispatch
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


def test_a_repeated_call_on_numpy_arrays_is_not_looked_at_again(monkeypatch):
    x, weights = np.float32([[1, 2, 4, 9]]), np.float32([[1, 2, 3, 4], [5, 6, 7, 8], [9, 7, 4, 2]])

    def norm(x, **more):
        return sp.skip_layer_norm(
            x, x, *weights[:2], bias=weights[2], epsilon=1e-5, return_sum=True, **more
        )

    expected = norm(x)
    norm(-x, out=(x.copy(), x.copy()))
    monkeypatch.delattr(dispatch, "_run_any")
    out = x.copy(), x.copy()
    assert norm(x, out=out) is out
    assert np.array_equal(out, expected)
    assert np.array_equal(norm(x), expected)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("out", "words"),
    [
        (read_only(VALUES.copy()), "read-only"),
        (VALUES.view(np.int32).copy(), "out is int32"),
        (VALUES.ravel().copy(), "but the result is"),
        (np.ma.masked_all_like(VALUES), "masked"),
    ],
)
def test_a_call_that_passed_lets_no_other_through(out, words):
    for _ in range(2):
        sp.max_pool(VALUES, **SAME, out=VALUES.copy())
    with pytest.raises(sp.ConsistencyError, match=words):
        sp.max_pool(VALUES, **SAME, out=out)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_out_that_numpy_only_warns_of_writing_lets_no_read_only_one_through():
    x = np.ones((1, 1, 2, 3), np.float32)
    out, _ = np.broadcast_arrays(np.zeros((2, 3), np.float32), x)
    assert memoryview(out).readonly
    assert sp.max_pool(x, **SAME, out=out).all()
    with pytest.raises(sp.ConsistencyError, match="read-only"):
        sp.max_pool(x, **SAME, out=read_only(np.zeros_like(x)))


def test_a_call_that_passed_does_not_hide_another_layout():
    x = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    for other in (x, x, x.swapaxes(2, 3), x.astype(">f4"), x[..., ::-1], x.view(np.float16)):
        assert np.array_equal(sp.max_pool(other, **SAME), other)


def test_the_functions_work_without_the_python_module():
    program = (
        "import sys; sys.modules['safe_plugins._runtime._ndarrays'] = None\n"
        "import numpy as np, safe_plugins as sp\n"
        "x = np.float32([[[[1, 5], [3, 2]]]])\n"
        "print(*(sp.max_pool(x + more, kernel=2, stride=1).item() for more in (0, 1)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "5.0 6.0\n"
