"""The mistakes that NMS's contract names, and that its test data can show a wrong kernel."""

import numpy as np
import pytest

from checkers import Call, Code, Tensor, check
from safe_plugins import reference
from safe_plugins.verification import verify_call
from tests import native_rules

FIELDS = {"score_threshold": 0.25, "iou_threshold": 0.45, "max_output_boxes": 300}


def call(*shapes, dtype="float32", **fields):
    inputs = tuple(Tensor(dtype, shape) for shape in shapes)
    return Call("EfficientNMS_TRT", "1", inputs, FIELDS | fields)


@pytest.mark.verifies("CHK-1", "CHK-3")
@pytest.mark.parametrize(
    ("shapes", "fix"),
    [
        ([(2, 9, 5), (2, 9, 3)], "needs a transpose"),
        ([(2, 9, 4), (2, 3, 9)], "ONNX's [B, C, A]"),
        ([(2, 9, 4), (2, 9, 3, 2)], "as [B, A, C]"),
        ([(2, 9, 2, 4), (2, 9, 3)], "the scores' C"),
        ([(2, 9, 4), (2, 9, 3), (1, 8, 4)], "the boxes' A"),
        ([(2, 9, 4), (2, 9, 3), (3, 9, 4)], "[1, A, 4] or [B, A, 4]"),
        ([(1, 67_000_001, 4), (1, 67_000_001, 1)], "67,000,000"),
    ],
)
def test_a_wrong_shape_gets_one_finding_with_a_fix(shapes, fix):
    (finding,) = check(call(*shapes)).findings
    assert finding.code is Code.CONSTRAINT
    assert fix in finding.fix
    assert native_rules.outputs(call(*shapes)) is None


@pytest.mark.verifies("TOOL-4")
@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    "wrong",
    [{"iou_threshold": 0.46}, {"score_threshold": 0.2503}, {"class_agnostic": 1}],
    ids=str,
)
def test_verify_sees_a_slightly_wrong_choice_of_boxes(monkeypatch, dtype, wrong):
    yolo, evaluate = call((1, 8400, 4), (1, 8400, 80), dtype=dtype), reference.evaluate
    assert verify_call(yolo).passed
    monkeypatch.setattr(reference, "evaluate", lambda *of: evaluate(*of[:2], of[2] | wrong))
    assert not verify_call(yolo).passed


@pytest.mark.verifies("TOOL-4")
def test_verify_sees_ties_in_another_order(monkeypatch):
    yolo, evaluate = call((1, 8400, 4), (1, 8400, 80), dtype="float16"), reference.evaluate

    def with_anchors_reversed(plugin, inputs, attributes):
        return evaluate(plugin, [np.flip(array, 1) for array in inputs], attributes)

    monkeypatch.setattr(reference, "evaluate", with_anchors_reversed)
    assert not verify_call(yolo).passed
