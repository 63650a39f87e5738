"""A node against its operator's signature: counts, attributes and element types."""

import pytest

from checkers import Code
from tests.support.models import checked, floats, proto

X = "float[2, 4] x"


def _faults(inputs, body, opset=18):
    findings = checked(proto(inputs, body, opset=opset)).findings
    return [one for one in findings if one.code not in (Code.PARSER_REFUSAL, Code.NO_IMPORTER)]


def test_mixed_types_are_named_with_their_inputs_and_a_fix():
    (finding,) = _faults(f"{X}, float16[2, 4] offset", "[shift] y = Add (x, offset)")
    assert (finding.code, finding.place.node) == (Code.INPUT_TYPE, "shift")
    assert finding.message == "This Add has float32 beside float16."
    assert finding.actual == {"type(x)": "float32", "type(offset)": "float16"}
    assert finding.fix.startswith("Cast 'offset' to float32")


@pytest.mark.parametrize(
    ("inputs", "body", "code"),
    [
        (X, "y = Add (x)", Code.INPUT_COUNT),
        (X, "y = Sigmoid (x, x)", Code.INPUT_COUNT),
        (X, 'y = Gemm (x, "", x)', Code.INPUT_COUNT),
        (X, "y, z = Sigmoid (x)", Code.OUTPUT_COUNT),
        (X, "y = Softmax <axes = 1> (x)", Code.UNKNOWN_ATTRIBUTE),
        (X, "y = Softmax <axis = 1.0> (x)", Code.ATTRIBUTE_TYPE),
        (X, "y = Concat (x, x)", Code.MISSING_ATTRIBUTE),
        (X, "y = Gather (x, x)", Code.INPUT_TYPE),
        (X, "y = Where (x, x, x)", Code.INPUT_TYPE),
        ("int64[2] x", "y = Sigmoid (x)", Code.INPUT_TYPE),
        (f"{X}, int32[2, 4] n", "y = Concat <axis = 0> (x, x, n)", Code.INPUT_TYPE),
        ("int32[2, 4] x", "y = com.microsoft.Gelu (x)", Code.INPUT_TYPE),
        ("float[2, 2] x", "y = Det (x)", Code.NO_RULE),
    ],
)
def test_each_kind_of_fault_has_its_code(inputs, body, code):
    assert [one.code for one in _faults(inputs, body)] == [code]


@pytest.mark.parametrize(
    ("inputs", "body", "opset"),
    [
        ("bfloat16[1, 1, 4] x, bfloat16[1, 1, 2] w", "y = Conv (x, w)", 17),
        ("int64[2] x", "y = Min (x, x)", 11),
        (X, "y = Gelu (x)", 17),
        (X, "y = com.microsoft.Gelu <theirs = 1> (x)", 17),
        (X, "y = Softmax <__origin = 1, trt_layer_precision = 0> (x)", 17),
        (
            "int8[2, 4] x",
            f"{floats('s', [2, 2])} y = DequantizeLinear <block_size = 2> (x, s)",
            17,
        ),
    ],
)
def test_what_tensorrt_takes_from_real_exporters_is_accepted(inputs, body, opset):
    assert _faults(inputs, body, opset) == []


def test_a_layer_norm_of_an_older_opset_has_its_scales_type():
    inputs, body = "float16[2, 4] x, float[4] scale", "y = LayerNormalization (x, scale)"
    model = proto(inputs, body, outputs="float[2, 4] y", opset=16)
    assert {one.code for one in checked(model).findings} <= {Code.PARSER_REFUSAL}
    assert [one.code for one in _faults(inputs, body, 17)] == [Code.INPUT_TYPE]
