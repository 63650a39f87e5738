"""What we say that TensorRT's parser refuses, beside what the real one does."""

import numpy as np
import onnx
import pytest

from safe_plugins.onnx.ir.constant_folding import find_constants
from safe_plugins.onnx.ir.constants import DTYPES
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.parser import IMPORTERS, model_findings, node_findings, skipped_nodes
from safe_plugins.onnx.parser.importers import REFUSED_BY_NAME
from safe_plugins.onnx.shapes.values import Value
from tests.support.models import ints, load, proto
from tests.support.real_parser import RealParser

NOT_IN_RTX = {"DeformConv", "DFT", "TRT_PluginV2"}


@pytest.fixture(scope="module")
def parser():
    return RealParser()


def findings(message):
    """Of the main graph, with the types and shapes that ONNX infers."""
    model, graph = load(message), onnx.shape_inference.infer_shapes(message).graph
    values = {}
    for info in (*graph.output, *graph.value_info, *graph.input):
        tensor = info.type.tensor_type
        shape = tuple(dim.dim_param or dim.dim_value for dim in tensor.shape.dim)
        values[info.name] = Value(DTYPES.get(tensor.elem_type), shape)
    constants = find_constants(model.graph, {}, model.path.parent)
    found = list(model_findings(model))
    for node in model.graph.nodes:
        inputs = [values.get(name) for name in node.inputs]
        outputs = [values.get(name, Value(None, None)) for name in node.outputs]
        found += node_findings(node, inputs, outputs, model.graph, constants)
    return found


def test_the_importers_are_the_real_parsers(parser):
    standard = {schema.name for schema in onnx.defs.get_all_schemas()}
    assert set(filter(parser.imports, standard | IMPORTERS)) == IMPORTERS - NOT_IN_RTX


def test_what_is_refused_by_name_is_the_real_parsers():
    parser, refused = RealParser(), set()
    for name in {schema.name for schema in onnx.defs.get_all_schemas()} - IMPORTERS:
        parser.register(name)
        if not parser.parse(proto("float[2] x", f"y = local.{name} (x)", outputs="float y")):
            refused.add(name)
    assert refused == REFUSED_BY_NAME


def scalar(name, dtype, value):
    return f"{name} = Constant <value = {dtype} {{{value}}}> () "


X = "float[1, 2, 4, 4] x"
POOL = "kernel_shape = [2, 2]"
NORM = f"{X}, float[2] c, float[4] g"
RNN = "float[3, 1, 2] x, float[2, {0}, 2] w, float[2, {0}, 1] r"
BOTH = 'hidden_size = 1, direction = "bidirectional"'
HALF = scalar("s", "float", 0.5)
TWICE = scalar("s", "float[4]", "1, 1, 2, 2")
AXIS = ints("p", 1)
LOOP = "y = Loop <body = b (int64 i, bool k, float[1, 2, 4, 4] v) => (bool o, float w) "
LOOP += "{{ {} w = Neg (v) }}> ({}, x)"

# The inputs, a body with a gap, what the parser takes in the gap, and what it refuses.
PAIRS = [
    (X, f"y, § = MaxPool <{POOL}> (x)", '""', "i"),
    (X, f"y, § = local.MaxPool <{POOL}> (x)", '""', "i"),
    (NORM, "y, § = LayerNormalization (x, g)", '""', "mean"),
    (NORM, "y, § = BatchNormalization (x, c, c, c, c)", '"", ""', "mean, variance"),
    (NORM, "y = BatchNormalization <training_mode = §> (x, c, c, c, c)", "0", "1"),
    *(
        (X, f"y = {pool} <{POOL}, dilations = [1, §]> (x)", "1", "2")
        for pool in ("MaxPool", "AveragePool", "LpPool")
    ),
    (X, f"y = LpPool <{POOL}, p = §> (x)", "1", "3"),
    (X, "y = LpNormalization <p = §> (x)", "2", "3"),
    *(
        ("float[1, 1, 1, 1, §] x", f"y = {node}", "1", "1, 1")
        for node in (
            *(f"{pool}Pool <kernel_shape = [1, 1, §]> (x)" for pool in ("Max", "Average", "Lp")),
            *("Conv (x, x)", "ConvTranspose (x, x)"),
        )
    ),
    (X, HALF + scalar("t", "bool", "§") + "y = Dropout (x, s, t)", "0", "1"),
    (f"{X}, bool t", HALF + "y = Dropout (x, s§)", "", ", t"),
    *(
        (X, "c = Cast <to = §> (x) y = Cast <to = 1> (c)", "11", f"{to}")
        for to in (2, 5, 8, 19, 24)
    ),
    *(("§[2] x", "y = Cast <to = 1> (x)", "uint8", no) for no in ("uint16", "uint64", "string")),
    (f"{X}, § unused", "y = Relu (x)", "double[2]", "seq(float[2])"),
    (f"{X}, §[1] unused = {{1}}", "y = Relu (x)", "uint8", "int16"),
    (X, scalar("c", "§", 1) + "y = Relu (x)", "double", "uint32"),
    (X, "c = Constant <§> () y = Relu (x)", "value_int = 1", 'value_string = "a"'),
    (X, AXIS + "c = ConstantOfShape <value = §[1] {1}> (p) y = Relu (x)", "int32", "uint8"),
    ("§[2] x", "i = Identity (x) y = Cast <to = 1> (i)", "int32", "uint8"),
    ("int64[2] x, uint8[2] c§", "g = Gather (c, x) y = Cast <to = 1> (g)", " = {1, 2}", ""),
    ("float[1, 1, 1, 1, 1, 1, 1, §] x", "y = Relu (x)", "2", "1, 2"),
    (
        X,
        "a = Constant <value_ints = [0, 1, 2, §]> () u = Unsqueeze (x, a) y = Neg (u)",
        "3",
        "3, 4",
    ),
    (f"{X}, int64[1] a", AXIS + "y = Unsqueeze (x, §)", "p", "a"),
    ("float[2, 1] x, int64[1] a", AXIS + "y = Squeeze (x, §)", "p", "a"),
    ("float[§] x, float[2, 2] w", "y = Gemm (x, w)", "2, 2", "2, 2, 2"),
    ("float[2] x", "y = Mod <fmod = §> (x, x)", "1", "0"),
    ("int8[2] x", "y = Mod <fmod = §> (x, x)", "1", "0"),
    ("§ x = {1}", "y = Range (x, x, x)", "float", "float16"),
    ("§[2] x, §[1] z = {0}", HALF + "y = DequantizeLinear (x, s, z)", "int8", "uint8"),
    (X, HALF + scalar("w", "§", 0) + "y = DequantizeLinear (w, s, w)", "int8", "uint8"),
    ("float[1] x, int64[1] i", 'y = ScatterElements <reduction = "§"> (x, i, x)', "none", "mean"),
    (f"{X}, int64[1] i", 'y = TensorScatter <mode = "§"> (x, x, i)', "linear", "circular"),
    ("float[1, §] x, int64[1] i", "y = TensorScatter (x, x, i)", "2, 4, 4", "4, 4"),
    (X, AXIS + "y = Slice (x, p, p§)", ", p", ""),
    (f"{X}, int64 n, bool c", LOOP.format("o = Identity (k)", "n, §"), "c", '""'),
    (f"{X}, int64 n, bool c", LOOP.format("o = Less (i, n)", "§, c"), "n", '""'),
    ("float[2, 2] x", 'y = Einsum <equation = "i§->§i"> (x)', "j", "J"),
    ("float[§, 2] x", "y = EyeLike (x)", "2", "n"),
    (X, "y = RandomUniformLike <dtype = §> (x)", "1", "11"),
    (X, TWICE + 'y = Resize <mode = "linear", antialias = §> (x, "", s)', "0", "1"),
    (X, TWICE + 'y = Resize <keep_aspect_ratio_policy = "§"> (x, "", s)', "stretch", "not_larger"),
    *(
        (X, TWICE + 'y = Resize <coordinate_transformation_mode = "§"> (x, "", s)', *modes)
        for modes in (("asymmetric", "half_pixel_symmetric"), ("half_pixel", "tf_crop_and_resize"))
    ),
    *(
        (X, scalar("s", "float[4]", scales) + 'y = Resize <mode = "§"> (x, "", s)', *modes)
        for scales, *modes in (("2,1,2,2", "nearest", "linear"), ("1,2,2,2", "linear", "cubic"))
    ),
    (RNN.format(4), f"y = LSTM <{BOTH}, input_forget = §> (x, w, r)", "0", "1"),
    (RNN.format(1), f'y = RNN <{BOTH}, activations = ["Tanh", "§"]> (x, w, r)', "Tanh", "Relu"),
    ("float[1] x, int64[1, 1] i", 'y = ScatterND <reduction = "§"> (x, i, x)', "none", "add"),
    (f"{X}, int64[1] a", AXIS + "y = ReduceSum (x, §)", "p", "a"),
    (X, AXIS + "a = § y = ReduceMean (x, a)", "Cast <to = 7> (p)", "Reshape (p, p)"),
    (X, AXIS + "a = § y = ReduceMax (x, a)", "Identity (p)", "Neg (p)"),
    ("int8[2] x", HALF + scalar("z", "int8", "§") + "y = DequantizeLinear (x, s, z)", "0", "3"),
    (X, "y = Attention <softcap = §> (x, x, x)", "0.0", "1.0"),
    (X, "y = Attention § (x, x, x)", "", "<softmax_precision = 1>"),
    (X, "y = Attention (x, x, x§)", "", ', "", x, x'),
    (X, "y§ = Attention (x, x, x)", "", ", k, v"),
    *(
        ("§[2, 2] x", f"y = {name} (x, x)", "float", "int64")
        for name in ("MatMul", "Gemm", "PRelu")
    ),
    ("§[1, 4, 2, 2] x", "y = SpaceToDepth <blocksize = 2> (x)", "float", "bool"),
    ("§[1, 4, 2, 2] x", "y = DepthToSpace <blocksize = 2> (x)", "float", "bool"),
    ("§[1, 4, 2, 2] x", TWICE + 'y = Resize (x, "", s)', "float", "bool"),
]


@pytest.mark.parametrize(("inputs", "body", "taken", "refused"), PAIRS)
def test_a_refusal_and_its_nearest_valid_model(parser, inputs, body, taken, refused):
    for filling, expected in ((taken, []), (refused, ["parser-refusal"])):
        texts = inputs.replace("§", filling), body.replace("§", filling)
        model = proto(*texts, outputs="float y", opset=23)
        assert [one.code for one in findings(model)] == expected, filling
        assert (parser.parse(model) is None) == bool(expected), filling


ON_UINT8 = [
    *(
        f"{name} (x)"
        for name in ["Abs", "Sign", "ArgMax", "ArgMin", "Clip", "EyeLike", "Transpose", "Trilu"]
    ),
    *(f"{name} (x, x)" for name in ["Add", "Sub", "Mul", "Div", "Mod", "Less", "Greater"]),
    *(f"{name} (x, x)" for name in ["GreaterOrEqual", "LessOrEqual", "Max", "Min"]),
    *(f"{name} (x, p)" for name in ["Expand", "Gather", "GatherND", "ReduceMax", "ReduceMin"]),
    *(
        "Concat <axis = 0> (x, x)",
        "Slice (x, two, two)",
        "Split <num_outputs = 1> (x)",
        "TopK (x, p)",
    ),
    *("Tile (x, two)", "GatherElements (x, i)", "Pad (x, four)", "Where (c, x, x)"),
    *(f"{name} <blocksize = 1> (map)" for name in ("DepthToSpace", "SpaceToDepth")),
    *("MaxPool <kernel_shape = [1, 1]> (map)", 'Resize (map, "", "", four)'),
]


@pytest.mark.parametrize("node", ON_UINT8)
def test_uint8_is_refused_even_on_the_way_to_an_output(parser, node):
    body = AXIS + ints("two", 1, 1) + ints("four", 1, 1, 1, 1)
    body += f"y{', at' * node.startswith('TopK')} = {node}"
    for dtype, expected in (("int32", []), ("uint8", ["parser-refusal"])):
        other = "float" if dtype == "int32" else dtype
        inputs = f"{dtype}[2, 2] x, {other}[1, 1, 1, 1] map, int64[2, 2] i, bool[2, 2] c"
        model = proto(inputs, body, outputs=f"{dtype} y")
        assert [one.code for one in findings(model)] == expected
        assert (parser.parse(model) is None) == bool(expected)


def test_an_output_of_an_unknown_type_and_a_sparse_initializer(parser):
    wide = proto(X, "y = Relu (x)", outputs="uint16 y")
    sparse = proto(X, "y = Add (x, w)", outputs="float y")
    values, at = map(onnx.numpy_helper.from_array, (np.float32([1]), np.int64([0])), "wi")
    sparse.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, at, [4]))
    for model, name in ((wide, "'y'"), (sparse, "'w'")):
        (finding,) = findings(model)
        assert (finding.code, name in finding.message) == ("parser-refusal", True)
        assert parser.parse(model) is None


def test_the_indices_of_a_pool_are_named():
    (finding,) = findings(proto(X, f"y, where = MaxPool <{POOL}> (x)"))
    assert "TensorRT has no indices output" in finding.message


@pytest.mark.parametrize("node", ["Det (x)", "SequenceConstruct (x)", "com.microsoft.FastGelu (x)"])
def test_an_operator_without_an_importer_is_unproved(node):
    (finding,) = findings(proto(X, f"y = {node}"))
    assert (finding.code, finding.severity) == ("no-importer", "unproved")


def test_nothing_is_refused_or_raised_for_what_is_unknown_or_malformed():
    odd = "<dilations = 2, to = 1.0, equation = 1, value = 1, activations = 2, dtype = [11]>"
    for name in IMPORTERS:
        model = load(proto(X, f"y = local.{name} {odd} ()"))
        assert list(node_findings(model.graph.nodes[0], [], [], model.graph, {})) == []


@pytest.mark.parametrize(
    ("condition", "skipped"),
    [
        (scalar("c", "bool", 1), {"q"}),
        (scalar("c", "bool", 0), {"p"}),
        (scalar("d", "bool", 1) + "c = Identity (d)", set()),
    ],
)
def test_the_branch_that_a_constant_rules_out_is_not_read(parser, condition, skipped):
    for bad, then, otherwise in (("p", "Det", "Relu"), ("q", "Relu", "Det")):
        text = f"then_branch = t () => (float p) {{ p = {then} (x) }}, "
        text += f"else_branch = e () => (float q) {{ q = {otherwise} (x) }}"
        model = proto(X, f"{condition} y = If <{text}> (c)", outputs="float y")
        assert {node.name for node in skipped_nodes(load(model))} == skipped
        assert (parser.parse(model) is not None) == (bad in skipped)


@pytest.mark.parametrize(
    ("names", "is_read"),
    [(["local.Mine"], True), (["local.Tanh"], False), (["com.microsoft.F", "local.F"], False)],
)
def test_a_plugin_in_a_function_that_the_parser_would_not_read_is_unproved(names, is_read):
    functions = ""
    for domain, _, name in (one.rpartition(".") for one in names):
        body = "local.Plugin" if domain == "local" else "Relu"
        functions += f'<domain: "{domain}", opset_import: ["" : 18]> {name} (a) => (b) '
        functions += f"{{ b = {body} (a) }}"
    model = proto(X, f"y = {names[-1]} (x)", outputs="float y", functions=functions)
    assert [one.code for one in model_findings(load(model))] == ["unproved"] * (not is_read)
    parser = RealParser()
    parser.register("Plugin")
    assert parser.makes_a_plugin(model) == is_read


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_node_test_of_onnx_is_refused_that_the_real_parser_takes():
    from onnx.backend.test.case.node import collect_testcases

    refused = []
    for case in collect_testcases(None):
        try:
            if any(one.code == "parser-refusal" for one in findings(case.model)):
                refused.append(case)
        except ModelError:
            continue
    assert len(refused) > 100
    assert [case.name for case in refused if RealParser().parse(case.model)] == []
