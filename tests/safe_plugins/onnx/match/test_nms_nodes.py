"""EfficientNMS_TRT nodes, as YOLO exporters write them."""

import numpy as np
import onnx
import pytest

from safe_plugins import engine
from safe_plugins.evaluator import load_model
from tests.support.models import proto

INPUTS = "float[batch, 2, 4] boxes, float[batch, 2, 1] scores"
NODE = """[nms] count, kept, best, classes = EfficientNMS_TRT <plugin_version = "1",
    background_class = -1, box_coding = 1, score_activation = 0, score_threshold = 0.25,
    iou_threshold = 0.5, max_output_boxes = 2> (boxes, scores)"""


@pytest.mark.verifies("TOOL-2")
def test_a_node_moves_to_our_plugin_and_keeps_tensorrts_inclusive_thresholds(tmp_path):
    model, path = proto(INPUTS, NODE, outputs="float[batch, 2] best"), tmp_path / "out.onnx"
    shapes = {"min_shapes": "boxes:1x2x4,scores:1x2x1", "max_shapes": "boxes:8x2x4,scores:8x2x1"}
    report = engine.rewrite(model, path, **shapes)
    assert (report.exit_status, report.rewritten) == (0, ["nms"])

    rewritten = onnx.load(path)
    attributes = {one.name: one.s for one in rewritten.graph.node[0].attribute}
    assert attributes["plugin_namespace"] == b"safe_plugins"
    half_of_the_first = np.float32([[[0, 0, 4, 4], [0, 0, 4, 2]]])
    feed = {"boxes": half_of_the_first, "scores": np.full((1, 2, 1), 0.25, np.float32)}
    assert load_model(rewritten).run(None, feed)[0].tolist() == [[0.25, 0]]
