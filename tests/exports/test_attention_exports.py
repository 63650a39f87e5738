"""Every deformable attention of a real export is served, and computes what it did."""

import numpy as np
import onnx
import pytest

from safe_plugins import engine
from safe_plugins.ops.deformable_attention import MERGED
from tests.safe_plugins.tensorrt import support
from tests.support.rewrites import RNG, assert_same_outputs, normal, operators, rewritten

pytestmark = [
    pytest.mark.torch,
    pytest.mark.slow,
    pytest.mark.parametrize(
        ("name", "exporter", "attentions", "low", "high"),
        [
            ("rt_detr", "script", 2, "x:1x3x224x256", "x:4x3x224x256"),
            ("rt_detr", "dynamo", 2, "x:1x3x224x256", "x:4x3x224x256"),
            ("deformable_detr", "script", 4, "x:1x3x128x128", "x:4x3x320x320"),
            ("deformable_detr", "dynamo", 4, "x:1x3x224x256", "x:4x3x224x256"),
        ],
    ),
]


def as_if_trained(path):
    """With a new model's weights, features fade to nothing and every query samples alike."""
    model, rng = onnx.load(path), RNG(0)
    readers = {node.input[1]: node.op_type for node in model.graph.node if len(node.input) > 1}
    for tensor in model.graph.initializer:
        if (reader := readers.get(tensor.name)) in ("Conv", "MatMul"):
            fan_in = np.prod(tensor.dims[1:]) if reader == "Conv" else tensor.dims[0]
            weights = rng.normal(0, (2 / fan_in) ** 0.5, tensor.dims).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights, tensor.name))
    return model


@pytest.mark.verifies("TOOL-2")
@pytest.mark.filterwarnings("ignore::RuntimeWarning:onnx.reference.ops.op_sigmoid")
def test_the_rewrite_keeps_the_outputs(exported, exporter, name, attentions, low, high):
    model = as_if_trained(exported(name, exporter))
    new = rewritten(model, low, high).proto
    assert "GridSample" not in operators(new.graph)
    served = [node.output[0] for node in new.graph.node if node.op_type == MERGED.plugin]
    assert len(served) == attentions
    for graph in model.graph, new.graph:
        graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, served))
    assert_same_outputs(model, new, {"x": normal(2, 3, 224, 256)}, tolerance=1e-4)


def test_tensorrt_builds_it(exported, tmp_path, exporter, name, attentions, low, high):
    support.require_builder()
    engine.build(exported(name, exporter), tmp_path / "engine", min_shapes=low, max_shapes=high)
    assert (tmp_path / "engine").read_bytes().count(MERGED.plugin.encode()) >= attentions
