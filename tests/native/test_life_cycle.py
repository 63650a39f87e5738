import numpy as np
import pytest

from checkers.expressions import Operation
from safe_plugins import DType, Fault, Format
from safe_plugins._runtime import kernel, threads
from tests.native.interface import NORM, Plugin, c, ffi, tensor

GRID = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)


@pytest.fixture
def pool():
    plugin = Plugin()
    assert plugin.create() == c.SP_OK
    return plugin


def pooled(plugin):
    y = np.zeros(4, np.float32)
    assert plugin.enqueue(plugin.launch([GRID], y)) == c.SP_OK
    return y.tolist()


def test_from_creation_to_a_result(pool):
    count, types, output = ffi.new("int32_t*"), ffi.new("sp_type*"), ffi.new("sp_tensor*")
    assert (c.sp_output_count(pool.handle, count), count[0]) == (c.SP_OK, 1)
    assert c.sp_output_types(pool.handle, [c.SP_INT8], 1, types, 1) == c.SP_OK
    assert types[0] == c.SP_INT8
    assert pool.configure(tensor(1, 1, 4, 4)) == c.SP_OK
    assert c.sp_output_tensor(pool.handle, 0, output) == c.SP_OK
    assert list(output.shape.extents[0 : output.shape.rank]) == [1, 1, 2, 2]
    assert pooled(pool) == pooled(pool) == [5, 7, 13, 15]
    assert pool.reports == []


def test_copying_the_bytes_clones_a_plugin(pool):
    pool.configure(tensor(1, 1, 4, 4))
    clone = Plugin()
    clone.memory[:] = pool.memory
    assert pool.configure(tensor(1, 1, 2, 8)) == c.SP_OK
    assert (pooled(clone), pooled(pool)) == ([5, 7, 13, 15], [9, 11, 13, 15])


def test_python_has_the_headers_numbers():
    for name in ("FLOAT32", "FLOAT16", "INT8", "INT32", "INT64"):
        assert DType[name].code == getattr(c, f"SP_{name}")
    for name in ("LINEAR", "HWC8", "CHW4", "CHW32", "HWC", "HWC16", "NC1HWC0"):
        assert Format[name].code == getattr(c, f"SP_{name}")
    assert all(operation == getattr(c, f"SP_{operation.name}") for operation in Operation)
    assert all(fault == getattr(c, f"SP_FAULT_{fault.name}") for fault in Fault)
    assert threads.MAX_THREADS == c.SP_MAX_THREADS
    assert kernel.WORKSPACE_ALIGNMENT == c.SP_WORKSPACE_ALIGNMENT


def test_weights_are_bound_at_each_launch():
    plugin, x, y = Plugin(), np.float32([1, 3]), np.zeros(2, np.float32)
    plugin.create(NORM, b"6", {"type_id": 0, "gamma": [9.0, 9.0], "beta": [9.0, 9.0]})
    plugin.configure(tensor(2), tensor(2))
    for value in (1, 5):
        weights = np.full((2, 2), value, np.float32)
        assert plugin.enqueue(plugin.launch([x, x], y, weights)) == c.SP_OK
        assert y.tolist() == pytest.approx([0, 2 * value], abs=1e-5)


def test_fault_bits_are_only_ever_set():
    plugin = Plugin()
    plugin.create(b"ROIAlign_TRT", b"2", {})
    plugin.configure(tensor(1, 1, 4, 4), tensor(1, 5))
    run = plugin.launch([GRID, np.float32([1, 0, 0, 1, 1])], np.zeros(1, np.float32))
    run.fault_word[0] = 0x80
    assert plugin.enqueue(run) == c.SP_OK
    assert list(run.fault_word) == [0x80 | c.SP_FAULT_BATCH_INDEX, 0]


def test_the_callers_parallel_for_may_run_tasks_in_any_order(pool):
    x = np.random.default_rng(0).standard_normal((4, 32, 128, 128), np.float32)
    y, counts = np.zeros((4, 32, 64, 64), np.float32), []

    @ffi.callback("void(void*, int32_t, void (*)(void*, int32_t), void*)")
    def backwards(context, count, task, argument):
        counts.append(count)
        for index in reversed(range(count)):
            task(argument, index)

    pool.configure(tensor(*x.shape), threads=5)
    run = pool.launch([x], y)
    run.struct.parallel_for = _held = ffi.new("sp_parallel_for*", {"run": backwards})
    assert pool.enqueue(run) == c.SP_OK
    assert 1 < max(counts) <= 5
    assert np.array_equal(y, x.reshape(4, 32, 64, 2, 64, 2).max(axis=(3, 5)))
