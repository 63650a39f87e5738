"""Non-maximum suppression.

Its result jumps where an overlap crosses the threshold, so no tolerance could absorb a rounding.
Corners and overlaps are therefore defined in float32, as torchvision's are, and the comparison with
a kernel is exact. The exponential and the sigmoid are float64's, rounded.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from safe_plugins.reference._float64 import Doubles, as_field, doubles

_Singles: TypeAlias = NDArray[np.float32]

_LARGEST_AREA = np.finfo(np.float32).max / 2


@np.errstate(all="ignore")
def nms(
    boxes: ArrayLike,
    scores: ArrayLike,
    anchors: ArrayLike | None = None,
    *,
    iou_threshold: float,
    score_threshold: float,
    max_detections: int,
    class_agnostic: bool = False,
    background_class: int = -1,
    sigmoid: bool = False,
    box_coding: str = "corners",
    inclusive_thresholds: bool = False,
) -> tuple[Doubles, Doubles, Doubles, Doubles]:
    """Counts, boxes, scores and classes. Boxes and scores are rounded to their inputs' types."""
    boxes, scores = np.asarray(boxes), np.asarray(scores)
    given = doubles(scores).reshape(scores.shape[:3])
    corners = _corners(boxes, anchors, box_coding)
    has_box = np.broadcast_to(_area(_ordered(corners)) <= _LARGEST_AREA, given.shape)
    corners = np.broadcast_to(corners, (*given.shape, 4))
    passes = np.greater_equal if inclusive_thresholds else np.greater
    is_candidate = has_box & (np.arange(scores.shape[2]) != background_class)
    threshold = np.float64(as_field(score_threshold))
    if sigmoid and threshold < 0:
        is_candidate &= ~np.isnan(given)
    else:
        is_candidate &= passes(given, np.log(threshold / (1 - threshold)) if sigmoid else threshold)

    slots = len(given), max_detections
    counts, kept_boxes = np.zeros((len(given), 1)), np.zeros((*slots, 4))
    kept_scores, kept_classes = np.zeros(slots), np.zeros(slots)
    for image, values in enumerate(given):
        anchor, label = np.nonzero(is_candidate[image])
        order = np.lexsort((label, anchor, -values[anchor, label]))
        anchor, label = anchor[order], label[order]
        ordered = _ordered(corners[image, anchor, label])
        group = np.zeros_like(label) if class_agnostic else label
        is_left = np.ones(len(order), bool)
        for slot in range(max_detections):
            if not is_left.any():
                break
            best = is_left.argmax()
            score = values[anchor[best], label[best]]
            counts[image] += 1
            kept_boxes[image, slot] = corners[image, anchor[best], label[best]]
            kept_scores[image, slot] = 1 / (1 + np.exp(-score)) if sigmoid else score
            kept_classes[image, slot] = label[best]
            is_left[best] = False
            (rivals,) = np.nonzero(is_left & (group == group[best]))
            overlap = _overlap(ordered[best], ordered[rivals])
            is_left[rivals[(overlap > 0) & passes(overlap, np.float32(iou_threshold))]] = False
    return counts, _as_stored(kept_boxes, boxes), _as_stored(kept_scores, scores), kept_classes


def _corners(boxes: NDArray[np.generic], anchors: ArrayLike | None, coding: str) -> _Singles:
    """[B, A, 1 or C, 4]."""
    coded = (boxes if boxes.ndim == 4 else boxes[:, :, None]).astype(np.float32)
    base = None if anchors is None else np.asarray(anchors, np.float32)[:, :, None]
    if coding == "corners":
        return coded if base is None else _ordered(coded) + _ordered(base)
    centre, size = coded[..., :2], coded[..., 2:]
    if base is not None:
        centre = centre * base[..., 2:] + base[..., :2]
        size = base[..., 2:] * np.exp(doubles(size)).astype(np.float32)
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1, dtype=np.float32)


def _ordered(corners: _Singles) -> _Singles:
    first, second = corners[..., :2], corners[..., 2:]
    return np.where(np.tile(second < first, 2), np.roll(corners, 2, axis=-1), corners)


def _area(corners: _Singles) -> _Singles:
    sides = corners[..., 2:] - corners[..., :2]
    return sides[..., 0] * sides[..., 1]


def _overlap(box: _Singles, others: _Singles) -> _Singles:
    """Intersection over union. It is NaN for two boxes without area."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared: _Singles = np.maximum(sides, 0).prod(axis=1)
    return np.divide(shared, _area(box) + _area(others) - shared)


def _as_stored(values: Doubles, like: NDArray[np.generic]) -> Doubles:
    singles = values.astype(np.float32)
    return doubles(singles.astype(like.dtype) if like.dtype.itemsize == 2 else singles)
