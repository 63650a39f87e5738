"""Non-maximum suppression, with outputs of a fixed size."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar

from safe_plugins._registry import OpDef, register
from safe_plugins._registry.fields import Enumerated, FieldMap
from safe_plugins._registry.torch_ops import TORCH_OPS, Autocast, TorchOp
from safe_plugins._runtime.arguments import choice, flag, integer, number
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.devices import Stream
from safe_plugins._runtime.dispatch import run

if TYPE_CHECKING:
    import torch

BoxCoding: TypeAlias = Literal["corners", "center_size"]
_CODINGS = ("corners", "center_size")
_Array = TypeVar("_Array", bound=Array)


def nms(
    boxes: _Array,
    scores: Array,
    anchors: Array | None = None,
    *,
    iou_threshold: float,
    score_threshold: float,
    max_detections: int,
    class_agnostic: bool = False,
    background_class: int = -1,
    sigmoid: bool = False,
    box_coding: BoxCoding = "corners",
    inclusive_thresholds: bool = False,
    out: tuple[_Array, _Array, _Array, _Array] | None = None,
    threads: int | None = None,
    backend: str | None = None,
    stream: Stream | None = None,
) -> tuple[_Array, _Array, _Array, _Array]:
    """Keeps each image's best boxes, except those that overlap a kept one of their class.

    `boxes` is [B, A, 4] or [B, A, C, 4], and `scores` is [B, A, C]. With `anchors`, the boxes are
    offsets from them. Returns counts [B, 1], corners [B, K, 4], scores [B, K] and classes [B, K],
    where K is `max_detections`. Slots beyond an image's count hold zeros.

    As in ONNX, a score must exceed its threshold to pass, and an overlap to suppress. With
    `inclusive_thresholds`, as in TensorRT, equality is enough.
    """
    settings = (
        number("iou_threshold", iou_threshold),
        number("score_threshold", score_threshold),
        integer("max_detections", max_detections),
        flag("class_agnostic", class_agnostic),
        integer("background_class", background_class),
        flag("sigmoid", sigmoid),
        choice("box_coding", box_coding, _CODINGS),
        flag("inclusive_thresholds", inclusive_thresholds),
    )
    return run(OP, (boxes, scores, anchors, out), settings, threads, backend, stream)


def torch_nms(
    boxes: torch.Tensor,
    scores: torch.Tensor,
    anchors: torch.Tensor | None = None,
    *,
    iou_threshold: float,
    score_threshold: float,
    max_detections: int,
    class_agnostic: bool = False,
    background_class: int = -1,
    sigmoid: bool = False,
    box_coding: BoxCoding = "corners",
    inclusive_thresholds: bool = False,
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
    """See `safe_plugins.nms`."""
    return TORCH_OPS["nms"](  # type: ignore[no-any-return]
        boxes,
        scores,
        anchors,
        number("iou_threshold", iou_threshold),
        number("score_threshold", score_threshold),
        integer("max_detections", max_detections),
        flag("class_agnostic", class_agnostic),
        integer("background_class", background_class),
        flag("sigmoid", sigmoid),
        choice("box_coding", box_coding, _CODINGS),
        flag("inclusive_thresholds", inclusive_thresholds),
    )


OP = register(
    OpDef(
        function=nms,
        plugin="EfficientNMS_TRT",
        version="1",
        inputs=("boxes", "scores", "anchors"),
        optional=("anchors",),
        can_fault=True,
        fields=FieldMap(
            {
                "iou_threshold": "iou_threshold",
                "score_threshold": "score_threshold",
                "max_detections": "max_output_boxes",
                "class_agnostic": "class_agnostic",
                "background_class": "background_class",
                "sigmoid": "score_activation",
                "box_coding": Enumerated("box_coding", _CODINGS),
                "inclusive_thresholds": "inclusive_thresholds",
            }
        ),
        torch=TorchOp(
            "(Tensor boxes, Tensor scores, Tensor? anchors, float iou_threshold, "
            "float score_threshold, SymInt max_detections, bool class_agnostic, "
            "SymInt background_class, bool sigmoid, str box_coding, bool inclusive_thresholds) "
            "-> (Tensor, Tensor, Tensor, Tensor)",
            Autocast(features=("scores",)),
        ),
    )
)
