"""What TensorRT would run quantised is never handed to a plugin as floats."""

import pytest

from tests.support.models import POOL3, checked, proto
from tests.support.rewrites import (
    assert_same_outputs,
    normal,
    operators,
    rewritten,
    tensorrt_outputs,
)

X = "float[1, 32, 8, 8] x, bool c"
SCALES = "step = Constant <value_float = 0.25> () zero = Constant <value = int8 {0}> ()"
BRANCH = "If <then_branch = a () => (t) {{ {} }}, else_branch = b () => (e) {{ e = Neg (x) }}> (c)"
POOL1 = "MaxPool <kernel_shape = [1, 1]>"


def pair(source, result):
    quantised = f"{result}_int8"
    return f"""{quantised} = QuantizeLinear ({source}, step, zero)
        {result} = DequantizeLinear ({quantised}, step, zero)"""


@pytest.mark.verifies("TOOL-2")
@pytest.mark.parametrize(
    "body",
    [
        f"{pair('x', 'd')} p = {POOL3} (d) {pair('p', 'y')}",
        f"{pair('x', 'd')} y = {POOL3} (d)",
        f"p = {POOL3} (x) {pair('p', 'y')}",
        f"{pair('x', 'd')} t = Transpose (d) r = Relu (t) y = {POOL1} (r)",
        f"{pair('x', 'd')} p = {POOL3} (d) y = {POOL3} (p)",
        f"p = {POOL1} (x) j = Concat <axis = 1> (x, p) {pair('j', 'y')}",
        f"{pair('x', 'd')} y = " + BRANCH.format(f"t = {POOL1} (d)"),
        f"p = {POOL1} (x) y = " + BRANCH.format(pair("p", "t")),
        f"q = trt.TRT_FP8QuantizeLinear (x, step) d = trt.TRT_FP8DequantizeLinear (q, step)"
        f" y = {POOL3} (d)",
    ],
    ids=["both", "input", "output", "moved", "chain", "concat", "in-body", "around-body", "fp8"],
)
def test_a_quantised_pool_stays_a_standard_node(body):
    result = checked(proto(X, SCALES + body))
    assert not [node for node in result.nodes if node.match.plugin == "MaxPoolPlugin"]
    assert ["quantised" in node.reason for node in result.declined] == [True] * body.count(
        "MaxPool"
    )


@pytest.mark.parametrize(
    "body",
    [
        f"q = QuantizeLinear (x, step, zero) p = {POOL3} (q) y = DequantizeLinear (p, step, zero)",
        f"{pair('x', 'd')} s = Sin (d) p = {POOL3} (s) t = Sin (p) {pair('t', 'y')}",
    ],
    ids=["int8", "float"],
)
def test_a_pool_that_has_the_models_own_type_is_served(body):
    original = proto("float[1, 32, 8, 8] x", SCALES + body, outputs="float[1, 32, 6, 6] y")
    new = rewritten(original).proto
    assert operators(new.graph) == [
        name.replace("MaxPool", "MaxPoolPlugin") for name in operators(original.graph)
    ]
    assert_same_outputs(original, new, {"x": normal(1, 32, 8, 8)})
    assert tensorrt_outputs(new) == [("float32", (1, 32, 6, 6))]


@pytest.mark.parametrize("opset", [13, 18, 21])
def test_a_model_with_a_quantised_pool_is_rewritten_around_it(opset):
    scales = """steps = Constant <value_floats = [0.1, 0.3]> ()
        zeros = Constant <value = int8[2] {0, 0}> ()"""
    body = f"""{scales} q = QuantizeLinear (x, steps, zeros) d = DequantizeLinear (q, steps, zeros)
        [kept] p = {POOL3} (d) s = Sin (p) [served] y = {POOL3} (s)"""
    original = proto("float[1, 2, 8, 8] x", body, opset=opset)
    done = rewritten(original)
    assert (done.rewritten, list(dict(done.left))) == (["served"], ["kept"])
    assert_same_outputs(original, done.proto, {"x": normal(1, 2, 8, 8)})
