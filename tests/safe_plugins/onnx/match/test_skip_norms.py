"""A residual add and its norm are served only where the plugin computes the same."""

# The tables have one case on each line.
# ruff: noqa: E501

import re

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from safe_plugins import reference
from safe_plugins.evaluator import load_model
from tests.support.models import checked, ints, proto
from tests.support.rewrites import (
    NORM,
    assert_same_outputs,
    normal,
    operators,
    rewritten,
    tensorrt_outputs,
)

INPUTS = "float[2, 3, 3] x, float[2, 3, 3] skip"
CONSTANTS = f"""{ints("last", -1)} {ints("middle", 1)}
    g = Constant <value_floats = [0.5, 1.0, 2.0]> () b = Constant <value_floats = [1.0, 2.0, 3.0]> ()
    column = Constant <value = float[3, 1] {{1, 2, 3}}> () one = Constant <value_floats = [2.0]> ()
    two = Constant <value_float = 2.0> () eps = Constant <value_float = 0.25> ()"""
FUSED = "s = Add (x, skip) y = LayerNormalization <epsilon = 0.25> (s, g, b)"
SPELLED = """s = Add (x, skip) m = ReduceMean (s, last) d = Sub (s, m) q = Pow (d, two)
    v = ReduceMean (q, last) e = Add (v, eps) r = Sqrt (e) n = Div (d, r) k = Mul (n, g) y = Add (k, b)"""

RMS = """s = Add (x, skip) q = Pow (s, two) v = ReduceMean (q, last) e = Add (v, eps) r = Sqrt (e)
    i = Reciprocal (r) n = Mul (s, i) y = Mul (g, n)"""
MS_NORM, MS_RMS = (
    "com.microsoft.SkipLayerNormalization",
    "com.microsoft.SkipSimplifiedLayerNormalization",
)
WITH_SUM, RMS_NORM, RMS_WITH_SUM = "SkipLayerNormWithSum", "SkipRMSNorm", "SkipRMSNormWithSum"


def through(nodes):
    return f"s = Add (x, skip) {nodes} y = LayerNormalization (t, g, b)"


def choice(nodes):
    return f"If <then_branch = yes () => (p) {{ {nodes} }}, else_branch = no () => (q) {{ q = Neg (x) }}> (c)"


@pytest.mark.parametrize(
    "body",
    [
        FUSED,
        FUSED.replace(", b)", ")"),
        FUSED.replace("s = Add (x, skip)", "t = Add (x, skip) s = Add (b, t)"),
        " h = Identity (g) " + FUSED.replace("g, b", "h, b"),
        SPELLED,
        SPELLED.replace("Pow (d, two)", "Mul (d, d)").replace("(v, eps)", "(eps, v)"),
        SPELLED.replace("n = Div (d, r)", "i = Reciprocal (r) d2 = Sub (s, m) n = Mul (i, d2)"),
        SPELLED.replace("n = Div (d, r) k = Mul (n, g) y = Add (k, b)", "y = Div (d, r)"),
        SPELLED.replace("n = Div (d, r)", "u = Constant <value_float = 1.0> () i = Div (u, r) n = Mul (d, i)"),
        SPELLED.replace("q = Pow (d, two)", "c = Cast <to = 1> (d) q = Pow (c, two)"),
        FUSED.replace("Add", "Sum"),
        RMS,
        RMS.replace("Pow (s, two)", "Mul (s, s)").replace("i = Reciprocal (r) n = Mul (s, i)", "n = Div (s, r)"),
        RMS.replace("n = Mul (s, i) y = Mul (g, n)", "y = Mul (i, s)"),
        RMS.replace("s = Add (x, skip)", "t = Add (x, skip) s = Add (t, b)"),
        FUSED.replace("s = Add (x, skip)", "t = Add (x, skip) i = Identity (t) s = Dropout (i)"),
    ],
)  # fmt: skip
def test_a_match_computes_what_the_nodes_do(body):
    model = proto(INPUTS, CONSTANTS + body)
    (node,) = checked(model).nodes
    assert (node.name, node.verdict) == ("y", "proved")

    feeds = dict(
        zip(("x", "skip"), np.random.default_rng(0).random((2, 2, 3, 3), "f4"), strict=True)
    )
    weights = {name: constant.read() for name, constant in node.args.weights.items()}
    inputs = [feeds[name] for name in node.args.inputs]
    (served,) = reference.evaluate(node.match.plugin, inputs, {**node.args.fields, **weights})
    np.testing.assert_allclose(served, ReferenceEvaluator(model).run(None, feeds)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("inputs", "body", "reason"),
    [
        ("float[2, 3, 3] x, float[1, 3, 3] skip", FUSED, "add broadcasts"),
        ("float[2, 3, 3] x, float[3, 3] skip", SPELLED, "add broadcasts"),
        ("float[2, 3, 3] x, float[1, 3, 3] skip", "y = com.microsoft.SkipLayerNormalization (x, skip, g)", "add broadcasts"),
        (INPUTS, FUSED.replace("epsilon", "axis = 1, epsilon"), "axis 1"),
        (INPUTS, SPELLED.replace("(q, last)", "(q, middle)"), "axes [1]"),
        (INPUTS, SPELLED.replace("(d, two)", "(d, eps)"), "not squared"),
        (INPUTS, through("t = Transpose <perm = [0, 2, 1]> (s)"), "through the Transpose 't'"),
        (INPUTS, through("q = QuantizeLinear (s, eps) t = DequantizeLinear (q, eps)"), "through the QuantizeLinear 'q'"),
        (INPUTS, through("on = Constant <value = bool {1}> () t = Dropout (s, eps, on)"), "training mode"),
        (INPUTS, through("h = Cast <to = 10> (s) t = Cast <to = 1> (h)"), "'h' rounds to float16"),
        (INPUTS, through("h = Cast <to = 6> (s) t = Cast <to = 1> (h)"), "gives int32"),
        (INPUTS, FUSED.replace("Add (x, skip)", "Sum (x, skip, x)"), "3 operands"),
        (INPUTS, "q = QuantizeLinear (skip, eps) r = DequantizeLinear (q, eps) " + FUSED.replace("skip", "r"), "adds it quantised"),
        (INPUTS, SPELLED.replace("n = Div (d, r)", "i = Div (two, r) n = Mul (d, i)"), "scales the inverse"),
        (INPUTS, SPELLED.replace("e = Add (v, eps) r = Sqrt (e)", "e = Sqrt (v) r = Add (e, eps)"), "unknown way"),
        (INPUTS, SPELLED.replace("r = Sqrt (e) n = Div (d, r)", "p = Constant <value_float = -0.5> () r = Pow (e, p) n = Mul (d, r)"), "unknown way"),
        (INPUTS + ", bool c", "s = Add (x, skip) y = " + choice("p = LayerNormalization (s, g)"), "'s', lies in another graph"),
        (INPUTS + ", bool c", f"s = {choice('p = Add (x, skip)')} y = LayerNormalization (s, g)", "lies inside 's'"),
        (INPUTS + ", int64 n", "y = Loop <body = step (i, go, v) => (go, s) { p = LayerNormalization (v, g) s = Add (p, skip) }> (n, , x)", "another graph or iteration"),
        (INPUTS, f"a, y = {MS_NORM} (x, skip, g)", "'y' is also used"),
        (INPUTS, "s = Add (x, skip) y, v = SimplifiedLayerNormalization (s, g) z = Relu (v)", "'v' is also used"),
        (INPUTS, "s = Add (x, skip) y = SimplifiedLayerNormalization <axis = 1> (s, g)", "axis 1"),
        (INPUTS, RMS.replace("(q, last)", "(q, middle)"), "axes [1]"),
        (INPUTS, RMS.replace("(s, two)", "(s, eps)"), "not squared"),
        (INPUTS, RMS.replace("(s, i)", "(skip, i)"), "unknown way"),
        (INPUTS, RMS.replace("n = Mul (s, i)", "t = Transpose <perm = [0, 2, 1]> (s) n = Mul (t, i)") + " z = Relu (t)", "through the Transpose 't'"),
        (INPUTS, RMS + " z = Relu (r)", "'r' is also used"),
        (INPUTS, RMS.replace("s = Add (x, skip)", "t = Add (x, skip) s = Add (t, b)") + " z = Relu (t)", "'t' is also used"),
        (INPUTS, through("h = Cast <to = 16> (s) t = Cast <to = 1> (h)"), "'h' rounds to bfloat16"),
        (INPUTS, SPELLED + " z = Relu (m)", "'m' is also used"),
        (INPUTS, SPELLED.replace("(n, g)", "(n, column)"), "not one row"),
        (INPUTS, SPELLED.replace("(n, g)", "(n, one)"), "broadcasts its gamma"),
        (INPUTS + ", float[3] given", FUSED.replace("g, b", "given, b"), "not constant"),
    ],
)  # fmt: skip
def test_a_match_that_would_change_the_meaning_is_declined(inputs, body, reason):
    result = checked(proto(inputs, CONSTANTS + body))
    assert not result.nodes
    (declined,) = result.declined
    assert reason in declined.reason


def served(original):
    """The rewritten model's operators, once it is known to be sound."""
    new = rewritten(original).proto
    onnx.checker.check_model(new)  # which holds the nodes to their order
    types = {
        info.name: onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type)
        for info in (*new.graph.input, *new.graph.output)
    }
    x = normal(2, 3, 3, dtype=types["x"])
    feeds = {"x": x, "skip": x[::-1] * types["x"].type(0.3), "c": np.array(True)}
    feeds = {info.name: feeds[info.name] for info in new.graph.input}
    assert_same_outputs(original, new, feeds, 3e-3 if np.float16 in types.values() else 1e-5)
    assert checked(new).verdict == "proved"
    if not any(node.op_type == "If" for node in new.graph.node):
        assert tensorrt_outputs(new) == [
            (types[info.name].name, (2, 3, 3)) for info in new.graph.output
        ]
    return [name for name in operators(new.graph) if name != "Constant"]


ONE, TWO = "float[2, 3, 3] y", "float[2, 3, 3] y, float[2, 3, 3] z"


@pytest.mark.verifies("TOOL-2")
@pytest.mark.parametrize(
    ("body", "outputs", "expected"),
    [
        (FUSED + " z = Relu (s)", TWO, [WITH_SUM, "Relu"]),
        (FUSED.replace("y =", "a = Relu (s) z = Neg (a) y ="), TWO, [WITH_SUM, "Relu", "Neg"]),
        (SPELLED, "float[2, 3, 3] s, float[2, 3, 3] y", [WITH_SUM]),
        (through("t = Dropout (s)") + " z = Relu (t)", TWO, [WITH_SUM, "Dropout", "Relu"]),
        (FUSED.replace("s = Add (x, skip)", "t = Add (x, skip) s = Add (t, b) z = Relu (s)"), TWO, [WITH_SUM, "Relu"]),
        (FUSED + " u = Add (s, y) z = LayerNormalization (u, b)", TWO, [WITH_SUM, NORM]),
        (FUSED.replace("y =", "u = Add (s, x) z = LayerNormalization (u, b) w = Relu (u) y ="), TWO + ", float[2, 3, 3] w", [WITH_SUM, WITH_SUM, "Relu"]),
        (FUSED + " z = LayerNormalization (s, b)", TWO, [WITH_SUM, "LayerNormalization"]),
        (FUSED.replace("y =", f"c = Constant <value = bool {{1}}> () z = {choice('p = Relu (s)')} y ="), TWO, [WITH_SUM, "If", "Relu", "Neg"]),
        (f"y, , , z = {MS_NORM} (x, skip, g, b, g)", TWO, [WITH_SUM]),
        (f"y, m, v, s = {MS_NORM} (x, skip, g)", ONE, [NORM]),
        (f"y, , , s = {MS_RMS} <epsilon = 0.25> (x, skip, g, b) z = Relu (s)", TWO, [RMS_WITH_SUM, "Relu"]),
        (f"y = {MS_RMS} (x, skip, g)", ONE, [RMS_NORM]),
        ("s = Add (x, skip) y = SimplifiedLayerNormalization <epsilon = 0.25> (s, g)", ONE, [RMS_NORM]),
        (RMS + " z = Relu (s)", TWO, [RMS_WITH_SUM, "Relu"]),
        (RMS + " z = Add (y, b)", "float[2, 3, 3] z", [RMS_NORM, "Add"]),
    ],
    ids=["pre-norm", "read-before-the-norm", "an-output", "shared-copy", "bias", "two-blocks", "interleaved", "two-norms-of-one-sum", "captured", "fused", "fused-unread", "fused-rms", "fused-rms-alone", "simplified", "spelled-rms", "rms-has-no-beta"],
)  # fmt: skip
def test_the_sum_and_the_rms_form_are_served(body, outputs, expected):
    assert served(proto(INPUTS, CONSTANTS + body, outputs=outputs)) == expected


def test_the_standard_rms_norm_is_served():
    body = "s = Add (x, skip) y = RMSNormalization (s, g)"
    assert served(proto(INPUTS, CONSTANTS + body, opset=23, outputs=ONE)) == [RMS_NORM]


@pytest.mark.parametrize(("name", "plugin"), [("pre_norm", WITH_SUM), ("cast_before_norm", NORM)])
def test_the_public_cases_are_served(shared, name, plugin):
    result = rewritten(shared / f"cases/{name}.onnxtxt")
    assert (operators(result.proto.graph)[0], result.left) == (plugin, [])


def test_a_norm_of_a_fused_nodes_sum_is_declined():
    body = f"a, , , s = {MS_NORM} (x, skip, g) y = LayerNormalization (s, g)"
    reasons = {node.name: node.reason for node in checked(proto(INPUTS, CONSTANTS + body)).declined}
    assert reasons == {"y": "its add is part of 'a'"}


def test_each_residual_norm_of_llama_is_served(shared):
    model = onnx.load(shared / "models/llama_dynamo.onnx")
    result = checked(model, ",".join(f"{info.name}:2x8" for info in model.graph.input))
    assert [node.match.plugin for node in result.nodes] == [RMS_WITH_SUM] * 3 + [RMS_NORM]
    assert not result.declined


@pytest.mark.parametrize(
    "body",
    [
        "y = LayerNormalization (x, g)",
        SPELLED.replace("Add (x, skip)", "Relu (x)"),
        "s = Add (x, skip) q = Mul (s, s) y = ReduceMean (q, last)",
    ],
)
def test_what_is_no_residual_norm_is_not_listed(body):
    assert not checked(proto(INPUTS, CONSTANTS + body)).results


def test_two_norms_that_meet_are_both_served():
    first = SPELLED.partition("k = Mul")[0]
    second = re.sub(r"\b([smdqvern])\b", r"\g<1>2", first)
    result = checked(proto(INPUTS, f"{CONSTANTS} {first} {second} y = Mul (n, n2)"))
    assert [node.name for node in result.nodes] == ["n", "n2"]


G16 = "g16 = Cast <to = 10> (g) "
HALVES = G16 + "b16 = Cast <to = 10> (b)"
WIDENED = SPELLED.replace("s = Add (x, skip)", "a = Add (x, skip) s = Cast <to = 1> (a)")


@pytest.mark.verifies("TOOL-2")
@pytest.mark.parametrize(
    ("opset", "body", "dtype", "expected"),
    [
        (18, "s = Add (x, skip) w = Cast <to = 1> (s) n = LayerNormalization (w, g, b) y = Cast <to = 10> (n)", "float16", [NORM]),
        (18, "s = Add (x, skip) w = CastLike (s, g) n = LayerNormalization (w, g, b) y = CastLike (n, x)", "float16", [NORM]),
        (18, through("t = Cast <to = 1> (s)"), "float32", ["Cast", "Cast", NORM]),
        (16, FUSED, "float32", ["Cast", "Cast", NORM]),
        (18, HALVES + "s = Add (x, skip) n = LayerNormalization (s, g16, b16) y = Cast <to = 1> (n)", "float32", [NORM, "Cast"]),
        (18, WIDENED, "float32", ["Cast", "Cast", NORM]),
        (18, HALVES + WIDENED.replace("k = Mul (n, g) y = Add (k, b)", "h = Cast <to = 10> (n) k = Mul (g16, h) y = Add (k, b16)"), "float16", [NORM]),
        (18, "b16 = Cast <to = 10> (b) a = Add (x, skip) s = Add (a, b16) w = Cast <to = 1> (s) n = LayerNormalization (w, g) y = Cast <to = 10> (n)", "float16", [NORM]),
    ],
    ids=["cast-before-norm", "cast-like", "widened", "widening-norm", "cast-after", "spelled", "narrowed-before-gamma", "weights-of-two-types"],
)  # fmt: skip
def test_a_served_norm_keeps_its_type(opset, body, dtype, expected):
    output = f"{dtype.removesuffix('32')}[2, 3, 3] y"
    original = proto(
        INPUTS.replace("float", "float16"), CONSTANTS + body, opset=opset, outputs=output
    )
    assert served(original) == expected


WIDE_RMS = RMS.replace("s = Add (x, skip)", "z = Add (x, skip) s = Cast <to = 1> (z)")
HALF_RMS = WIDE_RMS.replace("y = Mul (g, n)", "h = Cast <to = 10> (n) y = Mul (g16, h)")


@pytest.mark.verifies("TOOL-2")
@pytest.mark.parametrize(
    ("dtype", "body", "outputs", "expected"),
    [
        ("float16", G16 + HALF_RMS, "float16 y, float16 z", [RMS_WITH_SUM]),
        ("float16", G16 + HALF_RMS, "float16 y, float s", [RMS_WITH_SUM, "Cast"]),
        ("float16", WIDE_RMS, "float y, float16 z", ["Cast", "Cast", RMS_WITH_SUM, "Cast"]),
        ("float16", "s = Add (x, skip) y = SimplifiedLayerNormalization (s, g)", "float y", ["Cast", "Cast", RMS_NORM]),
        ("float16", G16 + "t = Add (x, skip) w = Cast <to = 1> (t) s = Add (w, b) h = Cast <to = 10> (s) y = LayerNormalization (h, g16)", "float16 y, float s", ["Cast", "Cast", WITH_SUM, "Cast"]),
        ("float", G16 + "s = Add (x, skip) h = Cast <to = 10> (s) y = LayerNormalization (h, g16)", "float16 y, float s", [WITH_SUM, "Cast"]),
    ],
    ids=["half-llama", "shared-cast", "wide-result", "type-of-scale", "wide-sum", "narrow-result"],
)  # fmt: skip
def test_each_output_keeps_its_own_type(dtype, body, outputs, expected):
    outputs = re.sub(r"(float\d*) ", r"\1[2, 3, 3] ", outputs)
    assert (
        served(proto(INPUTS.replace("float", dtype), CONSTANTS + body, outputs=outputs)) == expected
    )


def test_bfloat16_is_served_with_its_own_weights():
    """ONNX Runtime has no such kernels, so the judge is ONNX's evaluator."""
    body = (G16 + HALF_RMS).replace("to = 10", "to = 16")
    outputs = TWO.replace("float", "bfloat16")
    original = proto(INPUTS.replace("float", "bfloat16"), CONSTANTS + body, outputs=outputs)
    new = rewritten(original).proto
    assert [name for name in operators(new.graph) if name != "Constant"] == [RMS_WITH_SUM]
    x = normal(2, 3, 3, dtype="bfloat16")
    feeds = {"x": x, "skip": x[::-1]}
    (y, total), due = (
        load_model(new).run(None, feeds),
        ReferenceEvaluator(original).run(None, feeds),
    )
    np.testing.assert_allclose(y.astype(float), due[0].astype(float), rtol=2**-6)
    assert (y.dtype, total.tobytes()) == (x.dtype, due[1].tobytes())
    assert tensorrt_outputs(new) == [("bfloat16", (2, 3, 3))] * 2


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("given", FUSED.replace("g, b", "given, b")),
        ("given", "h = Identity (given) " + SPELLED.replace("(n, g)", "(n, h)")),
        ("given", "y = com.microsoft.SkipLayerNormalization (x, skip, g, given)"),
        ("given", "h = Identity (given) y = " + choice("s = Add (x, skip) p = LayerNormalization (s, h)")),
        ("tiny", SPELLED.replace("(v, eps)", "(v, tiny)")),
    ],
)  # fmt: skip
def test_an_input_with_a_default_cannot_become_a_field(name, body):
    defaults = "float[3] given = {1, 2, 3}, float tiny = {0.25}"
    model = proto(f"{INPUTS}, bool c, {defaults}", CONSTANTS + body)
    (declined,) = checked(model).declined
    assert f"{name!r}, an input that a caller may override" in declined.reason
    model.ir_version = 3  # which has no other way to give an initializer
    assert not checked(model).declined
