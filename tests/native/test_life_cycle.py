import itertools

import numpy as np
import pytest

from checkers import builtin_specs
from checkers.expressions import Operation, apply, evaluate, symbol
from safe_plugins import DType, Fault, Format
from safe_plugins._runtime import launch, library, threads
from tests.native.interface import NORM, POOL, Plugin, address, c, ffi, tensor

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


def test_the_catalogue_lists_the_specs_plugins_and_fields():
    name, version, info = ffi.new("char**"), ffi.new("char**"), ffi.new("sp_field_info*")
    listed = {}
    while c.sp_describe_plugin(len(listed), name, version) == c.SP_OK:
        fields = {}
        while c.sp_describe_field(name[0], version[0], len(fields), info) == c.SP_OK:
            fields[ffi.string(info.name).decode()] = info.type, info.is_weight, info.is_required
        listed[ffi.string(name[0]).decode(), ffi.string(version[0]).decode()] = fields
    assert listed == {
        (spec.name, spec.version): {
            field.name: (field.dtypes[0].code, field.is_weights, field.is_required)
            for field in spec.attributes
        }
        for spec in builtin_specs()
    }


def test_python_has_the_headers_numbers():
    for name in ("FLOAT32", "FLOAT16", "INT8", "INT32", "INT64"):
        assert DType[name].code == getattr(c, f"SP_{name}")
    for name in ("LINEAR", "HWC8", "CHW4", "CHW32", "HWC", "HWC16", "NC1HWC0"):
        assert Format[name].code == getattr(c, f"SP_{name}")
    assert all(operation == getattr(c, f"SP_{operation.name}") for operation in Operation)
    assert all(fault == getattr(c, f"SP_FAULT_{fault.name}") for fault in Fault)
    assert threads.MAX_THREADS == c.SP_MAX_THREADS
    assert launch.WORKSPACE_ALIGNMENT == c.SP_WORKSPACE_ALIGNMENT


def test_output_shapes_are_built_from_the_callers_handles():
    plugin, dims = Plugin(), [symbol(name) for name in "nchw"]
    plugin.create(values=POOL | {"kernel_shape": [3, 2], "ceil_mode": 1})

    def handle(dim):
        dims.append(dim)
        return len(dims) - 1

    callbacks = {
        "constant": lambda _, value: handle(value),
        "field": lambda _, name, index, value: handle(value),
        "operation": lambda _, code, a, b: handle(apply(Operation(code), dims[a], dims[b])),
    }
    builder, output = ffi.new("sp_shape_builder*"), ffi.new("sp_shape*")
    for name, function in callbacks.items():
        callbacks[name] = ffi.callback(ffi.typeof(getattr(builder, name)), function)
        setattr(builder, name, callbacks[name])
    assert c.sp_output_shapes(plugin.handle, builder, [(4, [0, 1, 2, 3])], 1, output, 1) == c.SP_OK
    sizes = {"n": 2, "c": 3, "h": 10, "w": 7}
    assert [evaluate(dims[output.extents[axis]], sizes) for axis in range(4)] == [2, 3, 5, 4]


@pytest.mark.parametrize(
    ("tensors", "expected"),
    [
        ([tensor(type=c.SP_FLOAT16, format=c.SP_HWC8)], 1),
        ([tensor(type=c.SP_FLOAT32, format=c.SP_HWC8)], 0),
        ([tensor(type=c.SP_INT32)], 0),
        ([tensor(type=-1, format=999)], 0),
        ([tensor(format=c.SP_HWC), tensor(format=c.SP_HWC)], 1),
        ([tensor(format=c.SP_HWC), tensor()], 0),
    ],
)
def test_format_combinations(pool, tensors, expected):
    supported = ffi.new("int32_t*", 7)
    assert c.sp_supports_format(pool.handle, len(tensors) - 1, tensors, 1, supported) == c.SP_OK
    assert supported[0] == expected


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


def test_the_thread_pool_runs_each_task_once():
    pools = library.open_library(library.THREADS)
    assert not pools.sp_create_thread_pool(0)
    for size, count in itertools.product((1, 3), (0, 1, 50)):
        pool, runs = pools.sp_create_thread_pool(size), []
        task = ffi.callback("void(void*, int32_t)", lambda _, index, runs=runs: runs.append(index))
        pool.run(pool.context, count, task, address(GRID))
        pools.sp_destroy_thread_pool(pool)
        assert sorted(runs) == list(range(count))
