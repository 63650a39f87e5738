"""Verdicts on real models, on reported faults, and on what must never be proved."""

# The tables have one case on each line.
# ruff: noqa: E501

import re

import onnx
import pytest

from checkers import load_specs
from checkers.expressions import walk
from tests.support.models import POOL3, checked, codes, floats, ints, proto, verdicts

IMAGE = "float[1, 1, h, w] x"
NORM = "gamma = float[2] {1, 1}, beta = float[2] {0, 0}"


def test_squeezenet_holds_from_17_and_not_from_16(shared):
    model, largest = shared / "models/squeezenet1_1.onnx", "images:8x3x4096x4096"
    assert list(verdicts(checked(model, "images:1x3x17x17", largest)).values()) == ["proved"] * 3
    refused = checked(model, "images:1x3x16x16", largest)
    assert refused.nodes[2].counterexample == {"images": (1, 3, 16, 16)}
    assert "17 <= height" in refused.findings[0].fix


@pytest.mark.verifies("CHK-4")
def test_odd_heights_fails_between_its_three_shapes(shared):
    model = shared / "models/odd_heights.onnx"
    assert {checked(model, f"x:1x8x{h}x1").verdict for h in (16, 32, 64)} == {"proved"}
    assert checked(model, "x:1x8x16x1", "x:1x8x64x1").nodes[2].counterexample == {
        "x": (1, 8, 17, 1)
    }


@pytest.mark.parametrize("name", ["minilm", "minilm_fused"])
def test_minilm_holds_up_to_its_longest_sequence(shared, name):
    model = shared / f"models/{name}.onnx"
    result = checked(model, "input_ids:1x1", "input_ids:64x512")
    assert [node.verdict for node in result.nodes] == ["proved"] * 12
    assert ["broadcasts" in node.reason for node in result.declined] == [True]
    beyond = checked(model, "input_ids:1x1", "input_ids:64x513")
    assert beyond.findings[0].actual["sequence_length"] == "513"
    assert {node.verdict for node in beyond.nodes} == {"unproved"}


def test_maskrcnn_is_proved_or_explained(shared):
    model = shared / "models/maskrcnn.onnx"
    usual = checked(model, "images:3x200x200", "images:3x1333x1333")
    assert [node.verdict for node in usual.nodes] == ["proved"] * 10
    wide = checked(model, "images:3x1x1", "images:3x1333x1333", time_limit=300)
    assert [node.verdict for node in wide.nodes] == ["unproved"] * 10
    assert all("floating point" in one.message for node in wide.nodes for one in node.findings)
    assert usual.verdict == "unproved"
    # No proposal may be left, and the corners of a box may overflow.
    left = {"/roi_heads/Reshape", "ConstantOfShape_3308", "ConstantOfShape_3342", "Concat_3361"}
    assert {one.place.node for one in usual.findings} == left
    assert all(re.search("on data|values of a tensor", one.message) for one in usual.findings)
    assert checked(model, "images:3x1x1333").verdict == "violated"  # resized to no rows at all


@pytest.mark.parametrize(("opset", "mode"), [(10, 0), (16, 1)])
def test_roi_align_keeps_the_meaning_of_its_opset(opset, mode):
    inputs = "float[1, 1, 4, 4] x, float[1, 4] r, int64[1] b"
    (node,) = checked(proto(inputs, "y = RoiAlign (x, r, b)", opset=opset)).nodes
    assert node.call.attributes == {
        "coordinate_transformation_mode": mode,
        "mode": 1,
        "output_height": 1,
        "output_width": 1,
        "sampling_ratio": 0,
        "spatial_scale": 1.0,
    }


@pytest.mark.parametrize(
    ("inputs", "body", "expected", "words"),
    [
        ("float[1,1,4,4] x, float[1,4] r, int8[1] b", "y = RoiAlign (x, r, b)", ["input-type"], "int32"),
        ("float[1,1,4,4] x", "y = MaxPool <kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1> (x)", ["last-window"], "opset 18"),
        ("float[1,1,5,5] x", 'y = MaxPool <kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1, auto_pad = "VALID"> (x)', ["ambiguous-pads"], "explicit pads"),
        ("float[1,1,4,4] x", 'y = trt.plugins.MaxPoolPlugin <plugin_version = "7"> (x)', ["unknown-plugin"], "version to '1'"),
        ("float[1,1,4,4] x", 'y = trt.plugins.MaxPoolPlugin <plugin_namespace = "a"> (x)', ["unknown-plugin"], "namespace"),
        ("float[1,1,4,4] x", "y = trt.plugins.MaxPoolPlugin <plugin_version = 1> (x)", ["attribute-type"], "string"),
        ("float[1,1,4,4] x", "y = trt.plugins.MaxPoolPlugn (x)", ["no-contract"], "'MaxPoolPlugin'"),
        ("float[1,1,4,4] x, float[1,5] r", "y = trt.plugins.ROI_Pool <scale = 1, colour = 2> (x, r)", ["attribute-type", "missing-attribute", "unknown-attribute"], "1.0"),
        ("float[1,1,4,4] x", "y = MaxPool <strides = 2, colour = 2> (x)", ["attribute-type", "missing-attribute", "unknown-attribute"], "colour"),
        ("float[1,1,4,4] x", "y = MaxPool <kernel_shape = [2, 2], strides = [0, 1]> (x)", ["invalid-node"], "strides"),
        ("float[1,1,4,4] x, float[1,5] r", "y, z = trt.plugins.ROI_Pool <scale = 1.0, size = [1, 1]> (x, r)", ["output-count"], "not 2"),
        ("float16[3,2] x, float[3,2] s", f'y = trt.plugins.CustomSkipLayerNormPluginDynamic <plugin_version = "6", type_id = 1, {NORM}> (x, s)', ["input-type"], "skip"),
        ("float16[4194305,1024] x", floats("g", [1, 1, 1024]) + "y = com.microsoft.SkipLayerNormalization (x, x, g)", [], ""),
        ("float[1,1,4,4] x", "y = Relu (x)", [], ""),
        ("float[2,2] x", "y = Det (x)", ["no-importer", "no-rule"], "Det"),
    ],
)  # fmt: skip
def test_findings(inputs, body, expected, words):
    result = checked(proto(inputs, body))
    assert codes(result) == expected
    assert words in "".join(map(str, result.findings))


def test_a_profile_is_refused_at_its_smallest_failing_height():
    result = checked(proto(IMAGE, f"y = {POOL3} (x)"), "x:1x1x2x8", "x:1x1x16x8")
    assert result.nodes[0].counterexample == {"x": (1, 1, 2, 8)}
    assert "3 <= h <= 16" in result.findings[0].fix


@pytest.mark.parametrize(("side", "pads"), [("UPPER", (0, 1, 1, 1)), ("LOWER", (1, 1, 0, 1))])
def test_automatic_pads_are_spelled_out_where_they_are_constant(side, pads):
    attributes = f'kernel_shape = [3, 3], strides = [2, 1], auto_pad = "SAME_{side}"'
    model = proto(IMAGE, f"y = MaxPool <{attributes}> (x)")
    assert checked(model, "x:1x1x8x5", "x:1x1x8x9").nodes[0].call.attributes["pads"] == pads
    assert "explicit pads" in checked(model, "x:1x1x8x5", "x:1x1x9x5").declined[0].reason


@pytest.mark.parametrize(
    ("inputs", "body", "reason", "verdict"),
    [
        ("double[1,1,4,4] x", f"y = {POOL3} (x)", "float64", "proved"),
        ("double[1,1,2,4] x", f"y = {POOL3} (x)", "float64", "violated"),
        ("float[1,1,4,4,4] x", "y = MaxPool <kernel_shape = [2, 2, 2]> (x)", "3 axes", "proved"),
        ("float[1,1,4,4] x", f"m, y = {POOL3} (x)", "Indices", "violated"),
    ],
)
def test_what_no_plugin_serves_is_checked_as_a_standard_node(inputs, body, reason, verdict):
    result = checked(proto(inputs, body))
    assert reason in result.declined[0].reason
    assert result.verdict == verdict


@pytest.mark.verifies("CHK-5")
def test_declared_shapes_do_not_carry_a_proof_past_an_unknown_operator():
    model = proto("float[1, 1, 8, 8] x", f"a = local.Mystery (x) y = {POOL3} (a)")
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("a", 1, [1, 1, 8, 8]))
    result = checked(model)
    assert verdicts(result) == {"a": "unproved", "y": "unproved"}
    assert "Mystery 'a' is an unknown operator" in result.nodes[1].findings[0].message


@pytest.mark.verifies("CHK-5")
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (ints("s", 0) + ints("k", 2) + "a = Slice (x, s, n, k)", "values of a tensor"),
        (
            "a = AveragePool <kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1> (x)",
            "disagree",
        ),
        (
            "k = NonZero (keep) i = Squeeze (k, front) a = Gather <axis = 2> (x, i)"
            + ints("front", 0),
            "depends on data",
        ),
    ],
)
def test_a_size_that_shapes_do_not_settle_is_unproved(body, cause):
    result = checked(proto("float[1,1,4,4] x, int64[1] n, bool[4] keep", f"{body} y = {POOL3} (a)"))
    assert result.verdict == "unproved"
    assert cause in result.findings[0].message


def test_an_inexact_size_is_tried_at_the_corners():
    body = (
        f"s = Constant <value_floats = [1.0, 1.0, 0.3, 1.0]> () a = Resize (x, , s) y = {POOL3} (a)"
    )
    assert checked(proto(IMAGE, body), "x:1x1x11x3", "x:1x1x99x3").verdict == "proved"
    assert checked(proto(IMAGE, body), "x:1x1x9x3", "x:1x1x99x3").verdict == "violated"


@pytest.mark.parametrize("equation", ["abcd,abcd->abcd", "...cd, ...cd -> ...cd", "...,..."])
def test_einsum_broadcasts_a_dimension_of_one(equation):
    def model(kernel):
        body = (
            f'a = Einsum <equation = "{equation}"> (x, z) y = MaxPool <kernel_shape = {kernel}> (a)'
        )
        return proto("float[1,1,1,4] x, float[1,1,h,4] z", body)

    assert checked(model([3, 3]), "z:1x1x3x4", "z:1x1x6x4").verdict == "proved"
    assert checked(model([1, 1]), "z:1x1x0x4", "z:1x1x6x4").verdict == "violated"


def test_a_slope_may_not_enlarge_its_input():
    model = proto("float[1,1,h,4] x, float[4,1] slope", f"a = PRelu (x, slope) y = {POOL3} (a)")
    assert checked(model, "x:1x1x4x4").verdict == "proved"
    assert checked(model, "x:1x1x4x4", "x:1x1x5x4").findings[0].actual["h"] == "5"


@pytest.mark.parametrize(("kernel", "pad"), [(1, 0), (2, 0), (2, 1), (3, 1)])
def test_a_chain_of_ceil_mode_pools_stays_one_division(kernel, pad):
    pool = f"MaxPool <kernel_shape = {[kernel] * 2}, pads = {[pad] * 4}, strides = [2, 2], ceil_mode = 1>"
    body = " ".join(f"x{layer + 1} = {pool} (x{layer})" for layer in range(12))
    result = checked(
        proto("float[1,1,h,w] x0", body, outputs="x12"), "x0:1x1x1x1", "x0:1x1x99999x9"
    )
    assert result.verdict == "proved"
    assert len(list(walk(result.nodes[-1].call.inputs[0].shape[2]))) <= 4


@pytest.mark.parametrize(
    "body",
    [
        """s = Add (x, x) m = ReduceMean <axes = [-1]> (s) d = Sub (s, m) q = Mul (d, d)
           v = ReduceMean <axes = [-1]> (q) k = Constant <value = float {0.5}> () e = Add (v, k)
           r = Sqrt (e) y = Div (d, r)""",
        "y = trt.plugins.MaxPoolPlugin <pads = int32[2] {0, 0}, kernel_shape = [1, 1], strides = [1, 1]> (x)",
    ],
)  # fmt: skip
def test_a_setting_in_a_missing_weight_file_is_unproved(body):
    model = proto("float[1,1,4,4] x", f"{body} z = {POOL3} (x)", opset=17)
    (tensor,) = (a.t for node in model.graph.node for a in node.attribute if a.HasField("t"))
    tensor.CopyFrom(onnx.TensorProto(name="k", data_type=tensor.data_type, dims=tensor.dims))
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")
    result = checked(model)
    assert verdicts(result) == {"y": "unproved", "z": "proved"}
    assert "weights.bin" in result.findings[0].message


@pytest.mark.verifies("CHK-5")
def test_the_time_limit_leaves_nodes_unproved():
    result = checked(proto("float[1,1,4,4] x", f"a = Relu (x) y = {POOL3} (a)"), time_limit=0)
    assert result.verdict == "unproved"
    assert "time limit" in result.findings[0].message


def _branches(condition):
    return f"""{condition} y = If <then_branch = t () => (a) {{ a = {POOL3} (x) }},
        else_branch = e () => (b) {{ b = MaxPool <kernel_shape = [1, 1]> (x) }}> (c)"""


def test_a_branch_is_held_to_the_shapes_that_enter_it():
    def guarded(limit):
        test = f"d = Shape <start = 2, end = 3> (x) {ints('k', limit)} c = Greater (d, k)"
        return proto(IMAGE, _branches(test))

    span = ("x:1x1x1x3", "x:1x1x9x3")
    holds = checked(guarded(2), *span)
    assert (holds.verdict, verdicts(holds)) == ("proved", {"a": "declined", "b": "proved"})
    assert "beyond its branch" in holds.declined[0].reason
    assert verdicts(checked(guarded(5), "x:1x1x3x3", "x:1x1x9x3")) == {"a": "proved", "b": "proved"}
    assert verdicts(checked(guarded(9), *span)) == {"a": "unreached", "b": "proved"}
    assert checked(guarded(1), *span).nodes[0].counterexample == {"x": (1, 1, 2, 3)}
    narrow = checked(guarded(5), "x:1x1x1x2", "x:1x1x9x2")
    assert narrow.nodes[0].counterexample == {"x": (1, 1, 6, 2)}
    by_data = proto(f"{IMAGE}, bool c", _branches(""))
    assert verdicts(checked(by_data, *span)) == {"a": "violated", "b": "proved"}


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        (ints("k", 2) + "g = Greater (d, k) c = And (g, flag)", "proved"),
        (ints("k", 1) + "g = Greater (d, k) c = And (g, flag)", "violated"),
        ("k = Constant <value_float = 2.5> () f = Cast <to = 1> (d) c = Greater (f, k)", "proved"),
        ("k = Constant <value_float = 1.0> () f = Cast <to = 1> (d) g = Log (f) c = Greater (g, k)", "unproved"),
        (ints("k", 2) + "l = Constant <value_int = 0> () g = Clip (d, l) c = Greater (g, k)", "proved"),
        ("k = Constant <value = int8[1] {2}> () g = Cast <to = 3> (d) c = Greater (g, k)", "proved"),
        ("k = Constant <value_float = 0.5> () f = Cast <to = 1> (d) c = Greater (f, k)", "violated"),
    ],
)  # fmt: skip
def test_a_branch_that_shapes_settle_in_part_has_no_false_violation(test, verdict):
    model = proto(f"{IMAGE}, bool flag", _branches(f"d = Shape <start = 2, end = 3> (x) {test}"))
    result = checked(model, "x:1x1x1x3", "x:1x1x9x3")
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("node", "code"),
    [
        ("local.Mystery (x)", "no-contract"),
        ("trt.plugins.ROI_Pool <scale = 1.0, size = [1, 1]> (x)", "input-count"),
    ],
)
def test_a_branch_that_is_never_entered_still_has_to_be_built(node, code):
    never = "c = Constant <value = bool {0}> ()"
    model = proto("float[1,1,4,4] x", _branches(never).replace(f"{POOL3} (x)", node))
    assert codes(checked(model)) == [code]


@pytest.mark.verifies("CHK-4")
@pytest.mark.parametrize(
    ("pad", "low", "verdict"), [(1, 1, "proved"), (0, 9, "unproved"), (0, 2, "violated")]
)
def test_a_loop_is_proved_only_for_all_of_its_iterations(pad, low, verdict):
    body = f"""y = Loop <body = b (i, go, v) => (go, next) {{
        next = MaxPool <kernel_shape = [3, 3], pads = {[pad] * 4}> (v) }}> (n, , x)"""
    result = checked(proto(f"{IMAGE}, int64 n", body), f"x:1x1x{low}x9", "x:1x1x20x9")
    assert verdicts(result) == {"next": verdict}


@pytest.mark.parametrize(("height", "verdict"), [(4, "proved"), (2, "violated")])
def test_the_body_of_a_scan_is_checked(height, verdict):
    body = f"y = Scan <num_scan_inputs = 1, body = b (v) => (a) {{ a = {POOL3} (v) }}> (x)"
    assert verdicts(checked(proto(f"float[2,1,1,{height},4] x", body))) == {"a": verdict}


def test_each_call_of_a_function_has_its_own_attributes_and_opset():
    function = """<domain: "local", opset_import: ["" : 12]> Pool <gaps: ints = [3, 3]> (p) => (q)
        { [pool] q = MaxPool <kernel_shape = [2, 2], dilations: ints = @gaps> (p) }"""
    body = "[one] a = local.Pool <gaps = [1, 1]> (x) [two] y = local.Pool (a)"
    result = checked(proto("float[1,1,4,4] x", body, functions=function))
    assert verdicts(result) == {"one/pool": "proved", "two/pool": "violated"}


def test_a_users_spec_gets_the_same_proof(tmp_path):
    (tmp_path / "Halve.yaml").write_text("""
        name: Halve
        interface: IPluginV3
        extensions: 1
        versions:
          "1":
            inputs: [x]
            outputs: [y]
            input_dims: {x: 4}
            input_dim_constraints: [x_2 MULTIPLE_OF 2]
            output_dims: {y: "x_0, x_1, x_2 // 2, x_3"}
            output_types: {y: like x}
            supported_input_types: {float: {x: float32}}
            attributes: []
            attribute_types: {}
            attribute_options: {}
            attributes_required: []
    """)
    model, registry = proto(IMAGE, f"a = local.Halve (x) y = {POOL3} (a)"), load_specs(tmp_path)
    assert verdicts(checked(model, "x:1x1x6x3", registry=registry)) == {
        "a": "proved",
        "y": "proved",
    }
    result = checked(model, "x:1x1x4x3", "x:1x1x64x3", registry)
    assert [node.counterexample["x"][2] for node in result.nodes] == [5, 4]
