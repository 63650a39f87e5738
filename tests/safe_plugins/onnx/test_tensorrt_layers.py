"""The rules for TensorRT's own operators, which ONNX Runtime lacks, against its parser."""

import onnx
import pytest

from checkers import Code, Severity
from checkers.tensors import TENSORRT_TYPES
from safe_plugins.onnx import shapes
from safe_plugins.onnx.ir.constants import ELEMENT_TYPES
from tests.safe_plugins.tensorrt.support import logger, tensorrt
from tests.support.models import checked, floats, ints, proto

IMAGE = "float[2, 4, 6, 8] x"
ROWS = "float[2, 64] x"
HEADS = "float16[2, 4, 3, 8] q, float16[2, 2, 5, 8] k, float16[2, 2, 5, 8] v"
ONE = "s = Constant <value = float {1}> ()"
SHUFFLE = "TRT_Shuffle <first_perm = [1, 0, 2, 3], second_perm = [1, 0], zero_is_placeholder = 1"
RESIZE = """TRT_Resize <mode = "nearest", coordTransform = "asymmetric", round_mode = "floor",
    resizeSelector = "formula\""""
PACKED = 'query_form = "packed_nhd", kv_form = "packed_nhd"'
COLLECTIVE = "nb_rank = 2, group_size = 2, groups = [0, 1], root = -1, collective_operation"

# The inputs, a body that is valid, and one edit that makes the model invalid.
CASES = [
    (IMAGE, f"{floats('w', [3, 4, 3, 3])} y = TRT_Conv (x, w)", ("2, 4, 6", "2, 5, 6")),
    (IMAGE, f"{floats('w', [4, 3, 3, 3])} y = TRT_Deconv (x, w)", ("2, 4, 6", "2, 5, 6")),
    (IMAGE, "y = TRT_MaxPool <kernel_shape = [3, 3]> (x)", ("6, 8]", "1, 8]")),
    (IMAGE, "y = TRT_AveragePool <kernel_shape = [3, 2], strides = [2, 2]> (x)", ("6, 8", "0, 8")),
    (IMAGE, "y = TRT_MaxAverageBlendPool <kernel_shape = [3, 3], blend = 0.5> (x)", ("6,", "1,")),
    (f"{IMAGE}, float[6, 1] z", "y = TRT_FloorDiv (x, z)", ("6, 1", "5, 1")),
    (f"{IMAGE}, int32[3, 5] i", "y = TRT_Gather <axis = 2> (x, i)", ("axis = 2", "axis = 4")),
    (
        f"{IMAGE}, int32[2, 5] i",
        "y = TRT_Gather <axis = 2, nbElementWiseDims = 1> (x, i)",
        ("2, 5", "3, 5"),
    ),
    (
        f"{IMAGE}, float[1, 4, 3, 8] z",
        'y = TRT_MatMul <op_0 = "none", op_1 = "transpose"> (x, z)',
        ("3, 8", "3, 7"),
    ),
    (
        f"{IMAGE}, float[2, 4, 8] z",
        'y = TRT_MatMul <op_0 = "none", op_1 = "vector"> (x, z)',
        ("4, 8]", "4, 7]"),
    ),
    ("float[2, 3, 5] x, int32[2, 3, 1] n", "y = TRT_RaggedSoftmax (x, n)", ("3, 1", "4, 1")),
    (IMAGE, f"y = {RESIZE}, scales = [1.0, 1.0, 2.0, 0.5]> (x)", ("2.0, 0.5", "2.0")),
    (IMAGE, f"y = {RESIZE}, output_dims = [2, 4, 9, 5]> (x)", ("9, 5", "9")),
    (
        IMAGE,
        """s = Constant <value = float[4] {1, 2, 3, 4}> ()
        y = TRT_Scale <mode = "channel", scale = 1, shift = 0, power = 0> (x, s)""",
        ("2, 4, 6", "2, 5, 6"),
    ),
    (IMAGE, f"y = {SHUFFLE}, reshape_dims = [0, -1]> (x)", ("0, -1", "0, 7")),
    (
        IMAGE,
        "y = TRT_Slice <start = [0, 1, 0, 7], size = [2, 2, 3, 4], stride = [1, 2, 2, -2]> (x)",
        ("3, 4]", "4, 4]"),
    ),
    (IMAGE, f"{ints('k', 3)} y, z = TRT_TopK_Min <axis = 2> (x, k)", ("{3}", "{7}")),
    *(
        (
            ROWS,
            f"""{floats("s", [2])} y = TRT_{kind}QuantizeLinear <axis = 0> (x, s)
            z = TRT_{kind}DequantizeLinear <axis = 0> (y, s)""",
            ("2, 64", "3, 64"),
        )
        for kind in ("FP8", "INT4")
    ),
    (
        ROWS,
        """q, s = TRT_MXFP8DynamicQuantize (x) y = TRT_MXFP8QuantizeLinear <block_size = 32> (x, s)
        z = TRT_MXFP8DequantizeLinear <block_size = 32> (q, s)""",
        ("2, 64", "2, 40"),
    ),
    (ROWS, f"{ONE} y, z = TRT_FP4DynamicQuantize (x, s)", ("2, 64", "2, 24")),
    (
        ROWS,
        "y, z = TRT_DynamicQuantize <block_shape = [1, 32], output_type = 17> (x)",
        ("1, 32", "32"),
    ),
    (
        f"{ROWS}, float[2, 4] s",
        """y = TRT_BlockQuantize <block_shape = [1, 16]> (x, s)
        z = TRT_BlockDequantize <block_shape = [1, 16]> (y, s)""",
        ("2, 4]", "2, 3]"),
    ),
    (HEADS, "y = TRT_Attention (q, k, v)", ("5, 8] v", "6, 8] v")),
    (
        "float16[7, 4, 8] q, float16[9, 2, 8] k, float16[9, 2, 8] v, int32[3] m, int32[3] n",
        f'y = TRT_Attention <{PACKED}> (q, k, v, "", m, n)',
        ("4, 8] q", "4, 16] q"),
    ),
    (HEADS, f'{ONE} y = TRT_QuantizedAttention (q, k, v, "", s)', ("5, 8] v", "6, 8] v")),
    (
        f"{IMAGE}, float[2, 4, 2, 8] u, int32[2] i",
        "y = TRT_KVCacheUpdate (x, u, i)",
        ("4, 2, 8", "3, 2, 8"),
    ),
    (
        f"{IMAGE}, float[5, 4, 8] u, int32[2] i, int32[3] n",
        'y = TRT_KVCacheUpdate <update_form = "packed_nhd"> (x, u, i, n)',
        ("5, 4, 8", "5, 3, 8"),
    ),
    (
        """float16[2, 3, 8] x, int32[2, 3, 2] e, float16[2, 3, 2] s, float16[4, 8, 16] gate,
        float16[4, 8, 16] up, float16[4, 16, 8] down""",
        "y = TRT_MoE (x, e, s, gate, up, down)",
        ("16, 8] down", "16, 4] down"),
    ),
    *(
        (IMAGE, f'y = DistCollective <{COLLECTIVE} = "{kind}", reduce_op = "{how}"> (x)', edit)
        for kind, how, edit in (
            ("all_reduce", "sum", ("(x)", "(x, x)")),
            ("all_gather", "none", ("(x)", "(x, x)")),
            ("reduce_scatter", "sum", ("2, 4, 6", "3, 4, 6")),
        )
    ),
]


def _model(inputs, body):
    return proto(inputs, body, outputs="y, z" if "z =" in body else "y")


def _id(case):
    return _model(*case[:2]).graph.node[-1].op_type


def _faults(model):
    findings = checked(model).findings
    return [one for one in findings if one.code not in (Code.PARSER_REFUSAL, Code.NO_IMPORTER)]


def _parse(trt, model):
    """The type and shape of each output, by name."""
    builder = trt.Builder(logger())
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger())
    for output in model.graph.output:  # it derives each type, but minds int32 stated as any other
        output.type.tensor_type.elem_type = onnx.TensorProto.INT32
    assert parser.parse(model.SerializeToString()), parser.get_error(0).desc()
    outputs = map(network.get_output, range(network.num_outputs))
    return {one.name: (TENSORRT_TYPES[int(one.dtype)], tuple(one.shape)) for one in outputs}


def test_each_of_tensorrts_operators_has_a_case():
    used = {node.op_type for case in CASES for node in _model(*case[:2]).graph.node}
    assert {name for name in shapes.OPERATORS if name.startswith(("TRT_", "Dist"))} <= used


@pytest.mark.parametrize("case", CASES, ids=_id)
def test_the_outputs_are_those_that_the_parser_gives(case):
    model = _model(*case[:2])
    parsed = _parse(tensorrt(), model)
    for output in model.graph.output:
        dtype, shape = parsed[output.name]
        output.type.CopyFrom(onnx.helper.make_tensor_type_proto(ELEMENT_TYPES[dtype], shape))
    assert _faults(model) == []


@pytest.mark.parametrize("case", CASES, ids=_id)
def test_inputs_that_do_not_fit_are_violated(case):
    inputs, body, edit = case
    faults = _faults(_model(inputs.replace(*edit), body.replace(*edit)))
    assert {one.severity for one in faults} == {Severity.ERROR}
