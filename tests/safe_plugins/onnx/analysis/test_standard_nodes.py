"""What is required of the standard nodes before a plugin, and what is only assumed of them."""

# The tables have one case on each line.
# ruff: noqa: E501

import numpy as np
import pytest

from tests.support.models import checked, codes, floats, ints, proto

POOL1 = "y = MaxPool <kernel_shape = [1, 1]> (a)"
FOUR = floats("p", [4]) + floats("one", [1])
BACK = ints("t", 1, 1, 1, -1) + "a = Reshape (m, t)"
QUANTISED = "z = Cast <to = 3> (p) q = QuantizeLinear {0} (x, p, z) a = DequantizeLinear {0} (q, p, z)"  # fmt: skip

# Each is valid only where `n` is 4.
NODES = {
    "batch norm": (18, "1, n, 2, 2", "a = BatchNormalization (x, p, p, p, p)"),
    "batch norm's variance": (18, "n", floats("i", [1, 4, 2, 2]) + "a = BatchNormalization (i, p, p, p, x)"),
    "instance norm": (18, "1, n, 2, 2", "a = InstanceNormalization (x, p, p)"),
    "group norm": (21, "1, n, 2, 2", "a = GroupNormalization <num_groups = 1> (x, p, p)"),
    "layer norm": (18, "1, 2, 2, n", "a = LayerNormalization (x, p)"),
    "layer norm's bias": (18, "n", floats("i", [1, 2, 2, 4]) + "a = LayerNormalization (i, p, x)"),
    "RMS norm": (23, "1, 2, 2, n", "a = RMSNormalization (x, p)"),
    "slope": (18, "1, 2, 2, n", "a = PRelu (x, p)"),
    "Conv's bias": (18, "n", floats("i", [1, 1, 2, 2]) + floats("w", [4, 1, 1, 1]) + "a = Conv (i, w, x)"),
    "ConvTranspose's bias": (18, "n", floats("i", [1, 1, 2, 2]) + floats("w", [1, 4, 1, 1]) + "a = ConvTranspose (i, w, x)"),
    "Gemm's addend": (18, "n", floats("w", [4, 4]) + f"m = Gemm (w, w, x) {BACK}"),
    "scales for an axis": (18, "1, n, 2, 2", QUANTISED.format("")),
    "scales for the last axis": (18, "1, 2, 2, n", QUANTISED.format("<axis = -1>")),
    "grid": (18, "n, 1, 2, 2", floats("g", [4, 3, 3, 2]) + "a = GridSample (x, g)"),
}  # fmt: skip


def model_of(name):
    opset, shape, body = NODES[name]
    return proto(f"float[{shape}] x", f"{FOUR} {body} {POOL1}", opset=opset)


def shape_of(name, n):
    return [n if dim == "n" else int(dim) for dim in NODES[name][1].split(", ")]


def spelled(name, n):
    return "x:" + "x".join(map(str, shape_of(name, n)))


@pytest.mark.verifies("CHK-4")
@pytest.mark.parametrize("name", NODES)
def test_parameters_must_fit_at_every_shape(name):
    result = checked(model_of(name), spelled(name, 4))
    assert (result.verdict, codes(result)) == ("proved", [])
    first = checked(model_of(name), spelled(name, 4), spelled(name, 9)).findings[0]
    assert (first.code, first.actual["n"]) == ("invalid-node", "5")


@pytest.mark.parametrize("name", NODES)
def test_onnx_runtime_fails_at_the_same_shape(name):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = runtime.InferenceSession(model_of(name).SerializeToString(), options)
    session.run(None, {"x": np.ones(shape_of(name, 4), np.float32)})
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        session.run(None, {"x": np.ones(shape_of(name, 5), np.float32)})


@pytest.mark.parametrize(
    ("opset", "body", "verdict"),
    [
        (18, "a = GroupNormalization <num_groups = 4> (x, p, p)", "proved"),
        (21, "a = GroupNormalization <num_groups = 4> (x, p, p)", "violated"),
        (21, floats("c", [8]) + "a = GroupNormalization <num_groups = 3> (x, c, c)", "violated"),
        (18, "a = LayerNormalization <axis = 4> (x, one)", "violated"),
        (18, "q = QuantizeLinear (x, one) a = DequantizeLinear (q, one)", "proved"),
        (18, "a = Clip (x, , p)", "violated"),
        (18, floats("w", [3, 4, 1, 1]) + "a = Conv <group = 2> (x, w)", "violated"),
        (18, floats("s", [1, 2, 4]) + "m = com.microsoft.SkipLayerNormalization (s, s, v) " + BACK, "violated"),
    ],
)  # fmt: skip
def test_other_requirements(opset, body, verdict):
    model = proto("float[1, 8, 2, 2] x, float[5] v", f"{FOUR} {body} {POOL1}", opset=opset)
    assert checked(model).verdict == verdict


@pytest.mark.verifies("CHK-5")
def test_what_a_node_needs_of_a_size_from_data_is_unproved():
    body = "r = NonZero (x) c = Cast <to = 1> (r) s = ReduceSum (c, first) a = Add (x, s)"
    result = checked(proto("float[1, 1, 4, 4] x", f"{ints('first', 0)} {body} {POOL1}"))
    (finding,) = result.findings
    assert (result.verdict, finding.place.node) == ("unproved", "a")
    assert "NonZero 'r' gives a size that depends on data" in finding.message


@pytest.mark.parametrize(
    "body", ["s = Sigmoid (x) a = Softmax (s)", "a = Relu (x) aside = ScatterElements (x, i, x)"]
)
def test_the_values_of_a_users_tensors_are_not_part_of_a_proof(body):
    inputs = "float[1, 1, 4, 4] x, int64[1, 1, 4, 4] i"
    assert codes(checked(proto(inputs, f"{body} {POOL1}"))) == []
