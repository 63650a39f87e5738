import numpy as np
import pytest

from tests.native.interface import NORM, POOL, Plugin, address, c, ffi, shifted, tensor

NULL = ffi.NULL
MAP, BOXES = (1, 32, 20, 20), np.float32([[0, 1, 1, 18, 18]] * 50)


@pytest.fixture
def plugin():
    return Plugin()


@pytest.fixture
def align(plugin):
    """A configured plugin that needs a workspace."""
    plugin.create(b"ROIAlign_TRT", b"2", {"output_height": 7, "output_width": 7})
    assert plugin.configure(tensor(*MAP), tensor(*BOXES.shape)) == c.SP_OK
    return plugin


def align_launch(align):
    return align.launch([np.ones(MAP, np.float32), BOXES], np.zeros(50 * 32 * 49, np.float32))


def entry_points(handle):
    """Each function that takes a plugin, with other arguments that suit a max-pool."""
    out = ffi.cast("void*", address(held := np.zeros(64, np.int64)))
    x = [tensor(1, 1, 4, 4)]
    yield c.sp_serialize(handle, NULL, 0, out)
    yield c.sp_output_count(handle, out)
    yield c.sp_output_types(handle, [c.SP_FLOAT32], 1, out, 1)
    yield c.sp_output_shapes(handle, out, [(4, [1] * 4)], 1, out, 1)
    yield c.sp_supports_format(handle, 0, x, 1, out)
    yield c.sp_configure(handle, x, 1, c.sp_cpu_backend(0), 1)
    yield c.sp_output_tensor(handle, 0, out)
    yield c.sp_workspace_size(handle, out)
    yield c.sp_enqueue(handle, out)
    assert not held.any()


def test_a_null_or_misaligned_plugin(plugin):
    plugin.create()
    for handle in (NULL, shifted(plugin.handle, "sp_plugin*")):
        assert set(entry_points(handle)) == {c.SP_BAD_ARGUMENT}


def test_memory_that_is_not_a_plugin(plugin):
    assert set(entry_points(plugin.handle)) == {c.SP_CORRUPT_STATE}


def test_a_refused_creation_leaves_no_plugin(plugin):
    plugin.create()
    assert plugin.create(values={}) == c.SP_BAD_FIELD
    assert set(entry_points(plugin.handle)) == {c.SP_CORRUPT_STATE}


@pytest.mark.parametrize(
    ("position", "value", "status", "words"),
    [
        (0, NULL, c.SP_BAD_ARGUMENT, "1024 bytes"),
        (0, ffi.cast("sp_plugin*", 4), c.SP_BAD_ARGUMENT, "aligned"),
        (1, c.SP_PLUGIN_BYTES - 1, c.SP_BAD_ARGUMENT, "1024 bytes"),
        (2, NULL, c.SP_BAD_ARGUMENT, "null"),
        (3, NULL, c.SP_BAD_ARGUMENT, "null"),
        (2, b"ROIAlign", c.SP_UNKNOWN_PLUGIN, "ROIAlign"),
        (2, b"x" * 100_000, c.SP_UNKNOWN_PLUGIN, "xxx"),
        (3, b"1", c.SP_UNKNOWN_PLUGIN, "version 1"),
        (5, -1, c.SP_BAD_ARGUMENT, "negative"),
        (5, 1, c.SP_BAD_ARGUMENT, "null"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_arguments_of_create(plugin, position, value, status, words):
    arguments = [plugin.handle, c.SP_PLUGIN_BYTES, b"ROIAlign_TRT", b"2", NULL, 0]
    assert c.sp_create(*arguments, NULL) == c.SP_OK
    arguments[position] = value
    assert c.sp_create(*arguments, NULL) == status
    plugin.assert_refused(c.sp_create(*arguments, plugin.recorder), status, words)


def test_fields_with_null_members(plugin):
    name, one = ffi.new("char[]", b"mode"), ffi.new("int32_t*", 1)
    for field in ((NULL, one, c.SP_INT32, 1), (name, NULL, c.SP_INT32, 1)):
        status = c.sp_create(
            plugin.handle, 1024, b"ROIAlign_TRT", b"2", [field], 1, plugin.recorder
        )
        plugin.assert_refused(status, c.SP_BAD_ARGUMENT, "null")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (POOL | {"colour": 1}, "colour"),
        ([*POOL.items(), ("pads", [0, 0])], "pads is given twice"),
        ({"kernel_shape": [2, 2], "pads": [0, 0]}, "strides is required"),
        (POOL | {"pads": [0, 0, 0]}, "pads has 3 elements"),
        (POOL | {"pads": [0] * 5000}, "pads has 5000 elements"),
        (POOL | {"pads": np.int32([])}, "pads has no elements"),
        (POOL | {"pads": [0.0, 0.0]}, "pads must be int32"),
        (POOL | {"strides": [1, 0]}, "strides holds 0"),
        (POOL | {"pType": 1}, "pType"),
    ],
)
def test_bad_fields(plugin, values, words):
    plugin.assert_refused(plugin.create(values=values), c.SP_BAD_FIELD, words)


@pytest.mark.parametrize("scale", [0.0, -1.0, np.nan, np.inf, 1])
def test_bad_float_fields(plugin, scale):
    status = plugin.create(b"ROIAlign_TRT", b"2", {"spatial_scale": scale})
    plugin.assert_refused(status, c.SP_BAD_FIELD, "spatial_scale")


@pytest.mark.parametrize(
    "inputs",
    [
        [],
        [tensor(1, 1, 4, 4)] * 2,
        [tensor(1, 4, 4)],
        [tensor() | {"shape": {"rank": 9}}],
        [tensor() | {"shape": {"rank": -1}}],
        [tensor(1, -1, 4, 4)],
        [tensor(1, 1, 1, 4)],
        [tensor(2**31, 1, 4, 4)],
        [tensor(2**31 - 1, 2**31 - 1, 2**30, 2**30)],
        [tensor(1, 1, 2**63 - 1, 4)],
        [tensor(1, 1, 4, 4, type=99)],
        [tensor(1, 1, 4, 4, format=c.SP_CHW4)],
    ],
)
def test_a_bad_tensor_leaves_the_plugin_unconfigured(plugin, inputs):
    plugin.create()
    assert plugin.configure(tensor(1, 1, 4, 4)) == c.SP_OK
    plugin.assert_refused(plugin.configure(*inputs), c.SP_BAD_TENSOR, "MaxPoolPlugin")
    assert c.sp_workspace_size(plugin.handle, ffi.new("size_t*")) == c.SP_NOT_CONFIGURED


def test_bad_arguments_of_configure(plugin):
    plugin.create()
    x, backend, zeros = [tensor(1, 1, 4, 4)], c.sp_cpu_backend(0), np.zeros(64, np.int64)
    for arguments, words in (
        ((NULL, 1, backend, 1), "null"),
        ((shifted(address(zeros), "sp_tensor*"), 1, backend, 1), "misaligned"),
        ((x, -1, backend, 1), "negative"),
        ((x, 1, NULL, 1), "back end"),
        ((x, 1, ffi.cast("sp_backend*", address(zeros)), 1), "back end"),
        ((x, 1, backend, 0), "threads is 0"),
        ((x, 1, backend, c.SP_MAX_THREADS + 1), "threads is 1025"),
    ):
        plugin.assert_refused(c.sp_configure(plugin.handle, *arguments), c.SP_BAD_ARGUMENT, words)


def test_running_comes_after_configuring(plugin):
    plugin.create()
    launch = plugin.launch([np.zeros(16, np.float32)], np.zeros(4, np.float32))
    for ask in (
        lambda: plugin.enqueue(launch),
        lambda: c.sp_output_tensor(plugin.handle, 0, ffi.new("sp_tensor*")),
        lambda: c.sp_workspace_size(plugin.handle, ffi.new("size_t*")),
    ):
        plugin.reports.clear()
        plugin.assert_refused(ask(), c.SP_NOT_CONFIGURED, "sp_configure")


@pytest.mark.parametrize("place", [NULL, ffi.cast("void*", 0x1001)], ids=["null", "misaligned"])
def test_queries_need_a_place_for_their_answer(align, place):
    inputs = [tensor(*MAP), tensor(*BOXES.shape)]
    assert {
        c.sp_serialize(align.handle, NULL, 0, place),
        c.sp_output_count(align.handle, place),
        c.sp_output_types(align.handle, [0, 0], 2, place, 1),
        c.sp_output_shapes(align.handle, place, place, 2, place, 1),
        c.sp_supports_format(align.handle, 0, inputs, 2, place),
        c.sp_output_tensor(align.handle, 0, place),
        c.sp_workspace_size(align.handle, place),
        c.sp_enqueue(align.handle, place),
        c.sp_describe_plugin(0, place, place),
        c.sp_describe_field(b"ROI_Pool", b"1", 0, place),
        c.sp_describe_backend(place, NULL, NULL),
    } == {c.SP_BAD_ARGUMENT}


@pytest.mark.parametrize("index", [-1, 99])
def test_indices_out_of_range(align, index):
    inputs, text = [tensor(*MAP), tensor(*BOXES.shape)], ffi.new("char**")
    assert not c.sp_cpu_backend(index)
    assert {
        c.sp_output_tensor(align.handle, index, ffi.new("sp_tensor*")),
        c.sp_supports_format(align.handle, index, inputs, 2, ffi.new("int32_t*")),
        c.sp_describe_plugin(index, text, text),
        c.sp_describe_field(b"ROI_Pool", b"1", index, ffi.new("sp_field_info*")),
    } == {c.SP_BAD_ARGUMENT}


def moved(pointer, offset):
    return ffi.cast("void*", ffi.cast("char*", pointer) + offset)


@pytest.mark.parametrize(
    ("target", "value", "words"),
    [
        ("inputs", lambda _: NULL, "list of pointers"),
        ("outputs", lambda run: moved(run.pointers, 1), "list of pointers"),
        ("input_count", lambda _: 1, "needs 2 inputs"),
        ("weight_count", lambda _: 1, "0 weights"),
        ("output_count", lambda _: 0, "1 output"),
        ("workspace", lambda _: NULL, "workspace is null"),
        ("workspace", lambda run: moved(run.struct.workspace, 32), "workspace is not aligned"),
        ("workspace_bytes", lambda run: run.struct.workspace_bytes - 1, "workspace needs"),
        ("fault_word", lambda _: NULL, "fault word is null"),
        ("fault_word", lambda run: moved(run.fault_word, 2), "fault word is not aligned"),
        ("fault_word", lambda run: moved(run.pointers[2], 8), "overlaps the output"),
        ("fault_word", lambda run: run.struct.workspace, "overlaps the workspace"),
        ("parallel_for", lambda run: run.struct.workspace, "parallel_for"),
        (0, lambda _: NULL, "X is null"),
        (1, lambda run: moved(run.pointers[1], 2), "rois is not aligned"),
        (1, lambda run: run.struct.workspace, "rois overlaps the workspace"),
        (1, lambda run: moved(run.pointers[2], 4 - BOXES.nbytes), "rois overlaps the output"),
        (1, lambda run: moved(run.pointers[2], run.arrays[2].nbytes - 4), "overlaps the output"),
        (2, lambda _: NULL, "output is null"),
        (2, lambda run: moved(run.pointers[2], 1), "output is not aligned"),
    ],
)
def test_a_bad_launch_writes_nothing(align, target, value, words):
    run = align_launch(align)
    if isinstance(target, int):
        run.pointers[target] = value(run)
    else:
        setattr(run.struct, target, value(run))
    align.assert_refused(align.enqueue(run), c.SP_BAD_ARGUMENT, words)
    assert not run.arrays[2].any()
    assert not run.workspace.any()
    assert align.enqueue(align_launch(align)) == c.SP_OK


def test_buffers_may_touch_and_inputs_may_overlap(plugin):
    plugin.create(NORM, b"6", {"type_id": 0, "gamma": [0.0] * 2, "beta": [0.0] * 2})
    plugin.configure(tensor(2), tensor(2))
    x, y, weights = np.float32([[1, 3], [0, 0], [1, 1]])
    run = plugin.launch([x, x], y, [weights, weights])
    assert plugin.enqueue(run) == c.SP_OK
    assert y.tolist() == pytest.approx([0, 2], abs=1e-6)
    run.pointers[2] = NULL
    plugin.assert_refused(plugin.enqueue(run), c.SP_BAD_ARGUMENT, "is null")
