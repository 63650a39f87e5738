"""A residual add and its layer norm are served only where the plugin computes the same."""

# The tables have one case on each line.
# ruff: noqa: E501

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from safe_plugins import reference
from tests.safe_plugins.onnx.models import checked, ints, proto

INPUTS = "float[2, 3, 3] x, float[2, 3, 3] skip"
CONSTANTS = f"""{ints("last", -1)} {ints("middle", 1)}
    g = Constant <value_floats = [0.5, 1.0, 2.0]> () b = Constant <value_floats = [1.0, 2.0, 3.0]> ()
    column = Constant <value = float[3, 1] {{1, 2, 3}}> () one = Constant <value_floats = [2.0]> ()
    two = Constant <value_float = 2.0> () eps = Constant <value_float = 0.25> ()"""
FUSED = "s = Add (x, skip) y = LayerNormalization <epsilon = 0.25> (s, g, b)"
SPELLED = """s = Add (x, skip) m = ReduceMean (s, last) d = Sub (s, m) q = Pow (d, two)
    v = ReduceMean (q, last) e = Add (v, eps) r = Sqrt (e) n = Div (d, r) k = Mul (n, g) y = Add (k, b)"""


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
    ],
)  # fmt: skip
def test_a_match_computes_what_the_nodes_do(body):
    model = proto(INPUTS, CONSTANTS + body)
    (node,) = checked(model).nodes
    assert (node.name, node.verdict) == ("y", "proved")

    feeds = dict(
        zip(("x", "skip"), np.random.default_rng(0).random((2, 2, 3, 3), "f4"), strict=True)
    )
    weights = {name: constant.read() for name, constant in node.binding.weights.items()}
    inputs = [feeds[name] for name in node.binding.inputs]
    (served,) = reference.evaluate(node.site.plugin, inputs, {**node.binding.fields, **weights})
    np.testing.assert_allclose(served, ReferenceEvaluator(model).run(None, feeds)[0], atol=1e-5)


@pytest.mark.parametrize(
    ("inputs", "body", "reason"),
    [
        ("float[2, 3, 3] x, float[1, 3, 3] skip", FUSED, "add broadcasts"),
        ("float[2, 3, 3] x, float[3, 3] skip", SPELLED, "add broadcasts"),
        ("float[2, 3, 3] x, float[1, 3, 3] skip", "y = com.microsoft.SkipLayerNormalization (x, skip, g)", "add broadcasts"),
        (INPUTS, "a, , , y = com.microsoft.SkipLayerNormalization (x, skip, g)", "used elsewhere"),
        (INPUTS, FUSED.replace("epsilon", "axis = 1, epsilon"), "axis 1"),
        (INPUTS, SPELLED.replace("(q, last)", "(q, middle)"), "axes [1]"),
        (INPUTS, SPELLED.replace("(d, two)", "(d, eps)"), "not squared"),
        (INPUTS, FUSED + " z = Relu (s)", "the sum 's' is also used"),
        (INPUTS, SPELLED + " z = Relu (m)", "'m' is also used"),
        (INPUTS, SPELLED.replace("(n, g)", "(n, column)"), "not one row"),
        (INPUTS, SPELLED.replace("(n, g)", "(n, one)"), "broadcasts its gamma"),
        (INPUTS + ", float[3] given", FUSED.replace("g, b", "given, b"), "not constant"),
    ],
)  # fmt: skip
def test_a_match_that_would_change_the_meaning_is_declined(inputs, body, reason):
    result = checked(proto(inputs, CONSTANTS + body))
    assert not result.nodes
    assert reason in result.declined[0].reason
