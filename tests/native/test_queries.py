"""The functions that answer questions about a plugin, a back end or the registry."""

import numpy as np
import pytest

from checkers import builtin_specs
from checkers.expressions import evaluate, symbol
from tests.native.interface import POOL, Plugin, SymbolicBuilder, address, c, ffi, moved, tensor

NULL = ffi.NULL
INPUTS = [tensor(1, 32, 20, 20), tensor(50, 5)]
SHAPES = [of["shape"] for of in INPUTS]


@pytest.fixture
def align():
    plugin = Plugin()
    plugin.create(b"ROIAlign_TRT", b"2", {})
    assert plugin.configure(*INPUTS) == c.SP_OK
    return plugin


@pytest.fixture
def answer():
    """Room for any answer, which a refusal must leave as it is."""
    memory = np.zeros(64, np.int64)
    yield ffi.cast("void*", address(memory))
    assert not memory.any()


@pytest.mark.verifies("CHK-1")
def test_the_registry_lists_the_specs_plugins_and_fields():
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
    for spec in builtin_specs():  # a launch binds weights in this order
        weights = [field.name for field in spec.attributes if field.is_weights]
        assert [name for name in listed[spec.name, spec.version] if name in weights] == weights


@pytest.mark.parametrize(
    ("name", "version", "status"),
    [
        (NULL, b"1", c.SP_BAD_ARGUMENT),
        (b"ROI_Pool", NULL, c.SP_BAD_ARGUMENT),
        (b"ROI_Pool", b"2", c.SP_UNKNOWN_PLUGIN),
    ],
)
def test_only_a_known_plugin_has_fields(answer, name, version, status):
    assert c.sp_describe_field(name, version, 0, answer) == status


def test_a_back_end_gives_its_name_or_its_device_alone():
    backend, name, device = c.sp_cpu_backend(0), ffi.new("char**"), ffi.new("sp_device*", -1)
    assert c.sp_describe_backend(backend, name, NULL) == c.SP_OK
    assert c.sp_describe_backend(backend, NULL, device) == c.SP_OK
    assert ffi.string(name[0]) in (b"avx512", b"avx2", b"neon", b"portable")
    assert device[0] == c.SP_DEVICE_CPU


def test_a_back_end_is_not_described_at_a_misaligned_place(answer):
    for places in (moved(answer, 1), answer), (answer, moved(answer, 1)):
        assert c.sp_describe_backend(c.sp_cpu_backend(0), *places) == c.SP_BAD_ARGUMENT


def test_output_shapes_are_built_from_the_callers_handles():
    plugin, builder, output = Plugin(), SymbolicBuilder(), ffi.new("sp_shape*")
    plugin.create(values=POOL | {"kernel_shape": [3, 2], "ceil_mode": 1})
    x = builder.shape(map(symbol, "nchw"))
    assert c.sp_output_shapes(plugin.handle, builder.struct, [x], 1, output, 1) == c.SP_OK
    sizes = {"n": 2, "c": 3, "h": 10, "w": 7} | builder.fields
    assert [evaluate(dim, sizes) for dim in builder.dims_of(output)] == [2, 3, 5, 4]


@pytest.mark.verifies("API-1")
@pytest.mark.parametrize("missing", ["constant", "field", "operation"])
def test_a_shape_builder_needs_every_function(align, answer, missing):
    builder = SymbolicBuilder()
    setattr(builder.struct, missing, NULL)
    status = c.sp_output_shapes(align.handle, builder.struct, SHAPES, 2, answer, 1)
    align.assert_refused(status, c.SP_BAD_ARGUMENT, "incomplete")


@pytest.mark.parametrize(
    ("shapes", "outputs", "status", "words"),
    [
        (SHAPES[:1], 1, c.SP_BAD_TENSOR, "rois is missing"),
        (SHAPES[::-1], 1, c.SP_BAD_TENSOR, "X has rank 2"),
        (SHAPES, 2, c.SP_BAD_ARGUMENT, "list of length 1"),
    ],
)
def test_shapes_that_cannot_be_built(align, answer, shapes, outputs, status, words):
    builder = SymbolicBuilder()
    given = c.sp_output_shapes(align.handle, builder.struct, shapes, len(shapes), answer, outputs)
    align.assert_refused(given, status, words)


@pytest.mark.parametrize(
    ("types", "words"),
    [
        ([c.SP_FLOAT16], "rois is missing"),
        ([c.SP_FLOAT16, c.SP_INT32], f"rois cannot have type {c.SP_INT32}"),
    ],
)
def test_types_that_have_no_output(align, answer, types, words):
    status = c.sp_output_types(align.handle, types, len(types), answer, 1)
    align.assert_refused(status, c.SP_BAD_TENSOR, words)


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
def test_format_combinations(tensors, expected):
    pool, supported = Plugin(), ffi.new("int32_t*", 7)
    pool.create()
    assert c.sp_supports_format(pool.handle, len(tensors) - 1, tensors, 1, supported) == c.SP_OK
    assert supported[0] == expected


def test_formats_are_not_judged_among_too_many_inputs(align, answer):
    status = c.sp_supports_format(align.handle, 3, INPUTS * 2, 4, answer)
    align.assert_refused(status, c.SP_BAD_TENSOR, "4 inputs are more than 3")


@pytest.mark.verifies("API-1")
@pytest.mark.parametrize("place", [NULL, ffi.cast("void*", 0x1001)], ids=["null", "misaligned"])
def test_queries_need_a_place_for_their_answer(align, answer, place):
    builder = SymbolicBuilder()
    assert {
        c.sp_serialize(align.handle, NULL, 0, place),
        c.sp_output_count(align.handle, place),
        c.sp_output_types(align.handle, [0, 0], 2, place, 1),
        c.sp_output_shapes(align.handle, place, SHAPES, 2, answer, 1),
        c.sp_output_shapes(align.handle, builder.struct, SHAPES, 2, place, 1),
        c.sp_supports_format(align.handle, 0, INPUTS, 2, place),
        c.sp_output_tensor(align.handle, 0, place),
        c.sp_workspace_size(align.handle, place),
        c.sp_enqueue(align.handle, place),
        c.sp_describe_plugin(0, place, answer),
        c.sp_describe_plugin(0, answer, place),
        c.sp_describe_field(b"ROI_Pool", b"1", 0, place),
        c.sp_describe_backend(place, NULL, NULL),
    } == {c.SP_BAD_ARGUMENT}


@pytest.mark.parametrize("index", [-1, 99])
def test_indices_out_of_range(align, answer, index):
    assert not c.sp_cpu_backend(index)
    assert {
        c.sp_output_tensor(align.handle, index, answer),
        c.sp_supports_format(align.handle, index, INPUTS, 2, answer),
        c.sp_describe_plugin(index, answer, answer),
        c.sp_describe_field(b"ROI_Pool", b"1", index, answer),
    } == {c.SP_BAD_ARGUMENT}
