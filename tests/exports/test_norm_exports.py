"""Every residual norm of a real export is served, with ONNX Runtime as the judge."""

from collections import Counter

import numpy as np
import onnx
import pytest

from safe_plugins import engine
from tests.safe_plugins.tensorrt import support
from tests.support.rewrites import NORM, RNG, assert_same_outputs, normal, operators, rewritten

pytestmark = pytest.mark.torch

IMAGE = {"x": normal(2, 3, 224, 256)}
TEXT = {"input_ids": np.arange(22).reshape(2, 11), "attention_mask": np.ones((2, 11), np.int64)}
PRE_NORM = {"SkipLayerNormWithSum": 3, NORM: 1}

# The inputs, the plugins, and the norms after no residual, but position embeddings or a bias.
MODELS = {
    "vit": (IMAGE, PRE_NORM, 1),
    "gpt2": (TEXT, PRE_NORM, 1),
    "llama": (TEXT, {"SkipRMSNormWithSum": 3, "SkipRMSNorm": 1}, 0),
    "rt_detr": (IMAGE, {NORM: 8}, 1),
    "deformable_detr": (IMAGE, {NORM: 10}, 0),
}

each_model = pytest.mark.parametrize("name", MODELS)
each_exporter = pytest.mark.parametrize(
    "exporter", ["script", pytest.param("dynamo", marks=pytest.mark.slow)]
)


def with_trained_norms(path):
    """A new norm's gamma is ones and its beta zeros, which would hide the loss of either."""
    model, rng = onnx.load(path), RNG(0)
    for tensor in model.graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.shape == (32,) and values.dtype == np.float32 and not np.ptp(values):
            values = values + np.float32(rng.uniform(-0.3, 0.3, 32))
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    return without_ties(model)


def without_ties(model):
    """An untrained RT-DETR scores its anchors alike, so the last bit would decide their order."""
    nodes, make = model.graph.node, onnx.helper.make_node
    for index in reversed([at for at, node in enumerate(nodes) if node.op_type == "TopK"]):
        scores, nodes[index].input[0] = nodes[index].input[0], f"rising{index}"
        nodes.insert(index, make("CumSum", [f"steps{index}", f"axis{index}"], [f"rising{index}"]))
        nodes.insert(index, make("Sigmoid", [scores], [f"steps{index}"]))
        nodes.insert(index, make("Constant", [], [f"axis{index}"], value_int=1))
    return model


@each_model
@each_exporter
def test_the_norms_are_served_and_keep_the_outputs(exported, name, exporter):
    (inputs, plugins, others), model = MODELS[name], with_trained_norms(exported(name, exporter))
    shapes = ",".join(f"{x}:{'x'.join(map(str, array.shape))}" for x, array in inputs.items())
    result = rewritten(model, shapes)
    assert Counter(one for one in operators(result.proto.graph) if "Skip" in one) == plugins
    assert ["broadcasts" in reason for _, reason in result.left] == [True] * others
    assert_same_outputs(model, result.proto, inputs, 1e-4)


@each_model
@each_exporter
def test_tensorrt_builds_it(exported, tmp_path, name, exporter):
    support.require_builder()
    shapes = {x: array.shape for x, array in MODELS[name][0].items()}
    engine.build(exported(name, exporter), tmp_path / "model.engine", shapes=shapes)
    stored = (tmp_path / "model.engine").read_bytes()
    assert all(plugin.encode() in stored for plugin in MODELS[name][1])
