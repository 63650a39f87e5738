"""What creation and configuration refuse."""

import numpy as np
import pytest

from tests.native.interface import NORM, POOL, Plugin, address, c, ffi, moved, tensor

NULL = ffi.NULL


@pytest.fixture
def plugin():
    return Plugin()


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
    yield c.sp_tactic_count(handle, c.sp_cpu_backend(0), out)
    yield c.sp_set_tactic(handle, 0)
    yield c.sp_enqueue(handle, out)
    yield c.sp_enqueue_with_runtime_errors(handle, out)
    assert not held.any()


@pytest.mark.verifies("API-1")
def test_a_null_or_misaligned_plugin(plugin):
    plugin.create()
    for handle in (NULL, moved(plugin.handle, 1)):
        assert set(entry_points(handle)) == {c.SP_BAD_ARGUMENT}


def test_memory_that_is_not_a_plugin(plugin):
    assert set(entry_points(plugin.handle)) == {c.SP_CORRUPT_STATE}


def test_a_refused_creation_leaves_no_plugin(plugin):
    plugin.create()
    assert plugin.create(values={}) == c.SP_BAD_FIELD
    assert set(entry_points(plugin.handle)) == {c.SP_CORRUPT_STATE}


@pytest.mark.verifies("API-1", "API-2")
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


def test_a_misaligned_recorder_is_refused_and_not_called(plugin):
    arguments = plugin.handle, c.SP_PLUGIN_BYTES, b"ROIAlign_TRT", b"2", NULL, 0
    held = ffi.new("char[]", b"\0" + bytes(ffi.buffer(plugin.recorder)))
    assert c.sp_create(*arguments, moved(held, 1)) == c.SP_BAD_ARGUMENT
    assert plugin.reports == []
    assert set(entry_points(plugin.handle)) == {c.SP_CORRUPT_STATE}


def test_fields_with_null_members(plugin):
    name, one = ffi.new("char[]", b"mode"), ffi.new("int32_t*", 1)
    for field in ((NULL, one, c.SP_INT32, 1), (name, NULL, c.SP_INT32, 1)):
        status = c.sp_create(
            plugin.handle, 1024, b"ROIAlign_TRT", b"2", [field], 1, plugin.recorder
        )
        plugin.assert_refused(status, c.SP_BAD_ARGUMENT, "null")


@pytest.mark.verifies("API-2")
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


@pytest.mark.verifies("API-2")
@pytest.mark.parametrize("scale", [0.0, -1.0, np.nan, np.inf, 1])
def test_bad_float_fields(plugin, scale):
    status = plugin.create(b"ROIAlign_TRT", b"2", {"spatial_scale": scale})
    plugin.assert_refused(status, c.SP_BAD_FIELD, "spatial_scale")


@pytest.mark.verifies("API-3")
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
        [tensor(1, 1, 4, 4, type=99)],
        [tensor(1, 1, 4, 4, format=c.SP_CHW4)],
    ],
)
def test_a_bad_tensor_leaves_the_plugin_unconfigured(plugin, inputs):
    plugin.create()
    assert plugin.configure(tensor(1, 1, 4, 4)) == c.SP_OK
    plugin.assert_refused(plugin.configure(*inputs), c.SP_BAD_TENSOR, "MaxPoolPlugin")
    assert c.sp_workspace_size(plugin.handle, ffi.new("size_t*")) == c.SP_NOT_CONFIGURED


@pytest.mark.verifies("API-4")
@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ((2**31, 1, 4, 4), "extents must be 0 to 2147483647"),
        ((1, 1, 2**63 - 1, 4), "extents must be 0 to 2147483647"),
        ((2**31 - 1, 2**31 - 1, 2**30, 2**30), "over 2^48 elements"),
        ((0, 2**31 - 1, 2**30, 2**30), "over 2^48 elements"),
    ],
)
def test_an_input_too_large_to_count(plugin, shape, words):
    plugin.create()
    plugin.assert_refused(plugin.configure(tensor(*shape)), c.SP_BAD_TENSOR, words)


@pytest.mark.verifies("API-4")
def test_an_output_too_large_to_count(plugin):
    plugin.create(b"ROIAlign_TRT", b"2", {"output_height": 1024, "output_width": 1024})
    status = plugin.configure(tensor(1, 2**31 - 1, 1, 1), tensor(2**31 - 1, 5))
    plugin.assert_refused(status, c.SP_BAD_TENSOR, "Y is")


def test_a_refusal_quotes_any_extent(plugin):
    plugin.create()
    shape = [-(2**63), 2**63 - 1, 0, -10]
    plugin.assert_refused(plugin.configure(tensor(*shape)), c.SP_BAD_TENSOR, f"X is {shape}")


def test_a_stride_that_was_wiped_in_memory_is_not_divided_by(plugin):
    plugin.create(values=POOL | {"strides": [2, 654_321]})
    words = plugin.memory.view(np.int32)
    words[words == 654_321] = 0
    plugin.assert_refused(plugin.configure(tensor(1, 1, 4, 4)), c.SP_BAD_TENSOR, "shape of Y")


@pytest.mark.parametrize("shape", [(4,), (1, 4)])
def test_a_vectorised_format_needs_an_axis_of_channels(plugin, shape):
    scales = dict.fromkeys(["input_scale", "skip_scale", "output_scale"], 1.0)
    plugin.create(NORM, b"6", {"type_id": 2, "gamma": [0.0] * 4, "beta": [0.0] * 4} | scales)
    assert plugin.configure(*[tensor(*shape, type=c.SP_INT8)] * 2) == c.SP_OK
    status = plugin.configure(*[tensor(*shape, type=c.SP_INT8, format=c.SP_CHW4)] * 2)
    plugin.assert_refused(status, c.SP_BAD_TENSOR, "does not end in rows")


@pytest.mark.verifies("API-1")
def test_bad_arguments_of_configure(plugin):
    plugin.create()
    x, backend, zeros = [tensor(1, 1, 4, 4)], c.sp_cpu_backend(0), np.zeros(64, np.int64)
    for arguments, words in (
        ((NULL, 1, backend, 1), "null"),
        ((moved(address(zeros), 1), 1, backend, 1), "misaligned"),
        ((x, -1, backend, 1), "negative"),
        ((x, 1, NULL, 1), "back end"),
        ((x, 1, ffi.cast("sp_backend*", address(zeros)), 1), "back end"),
        ((x, 1, backend, 0), "threads is 0"),
        ((x, 1, backend, c.SP_MAX_THREADS + 1), "threads is 1025"),
    ):
        plugin.assert_refused(c.sp_configure(plugin.handle, *arguments), c.SP_BAD_ARGUMENT, words)
