"""Cases of NMS, and data for them."""

from itertools import product

import numpy as np

from checkers import Tensor
from safe_plugins import Fault, reference
from safe_plugins.ops.nms import OP
from tests.kernels.cases import GeneralCase, Output


def nms(boxes, scores, anchors=None, *, faults=Fault(0), **settings):  # noqa: B008
    """An exact case, from the arguments of `sp.nms`."""
    defaults = {"iou_threshold": 0.5, "score_threshold": 0.0, "max_detections": 100}
    settings = defaults | {"inclusive_thresholds": False} | settings
    arrays = (boxes, scores) if anchors is None else (boxes, scores, anchors)
    inputs = tuple(Tensor(array.dtype.name, array.shape) for array in arrays)
    types = "int32", boxes.dtype.name, scores.dtype.name, "int32"
    outputs = tuple(
        Output(Tensor(dtype, expected.shape), expected, None)
        for dtype, expected in zip(types, reference.nms(*arrays, **settings), strict=True)
    )
    fields = OP.fields.from_settings(inputs[0], settings)
    return GeneralCase(OP.plugin, OP.version, inputs, arrays, fields, outputs, faults)


def clustered_boxes(rng, *shape, objects=6):
    """Corners, whose overlaps within a cluster lie on both sides of one half."""
    centres = rng.uniform(0, 100, (objects, 2))[rng.integers(objects, size=shape)]
    return np.float32(
        np.concatenate([centres - 10, centres + 10], -1) + rng.normal(0, 3, (*shape, 4))
    )


def apart(count):
    """Boxes of one image that touch no other."""
    return np.float32([[[2 * at, 0, 2 * at + 1, 1] for at in range(count)]])


def codings(rng):
    """Each way to give the boxes, in each type."""
    types = ["float32", "float16", "bfloat16"]
    for turn, per_class in enumerate([(), (1,), (3,)]):
        for coding in "corners", "center_size":
            for anchor_images in None, 1, 2:
                boxes, anchors = clustered_boxes(rng, 2, 37, *per_class), None
                box_type, score_type = rng.choice(types), types[turn]
                if anchor_images:
                    anchors = clustered_boxes(rng, anchor_images, 37).astype(box_type)
                    boxes = rng.normal(0, 0.3, boxes.shape)
                scores = rng.normal(0, 2, (2, 37, 3, *[1] * (turn == 1)))
                yield nms(
                    boxes.astype(box_type),
                    scores.astype(score_type),
                    anchors,
                    score_threshold=0.3,
                    max_detections=int(rng.choice([9, 80])),
                    class_agnostic=bool(rng.integers(2)),
                    background_class=int(rng.integers(-1, 4)),
                    sigmoid=bool(rng.integers(2)),
                    box_coding=coding,
                    inclusive_thresholds=bool(rng.integers(2)),
                )


def bad_data(rng):
    for value in np.nan, np.inf, -np.inf, 3e38:
        boxes, scores = clustered_boxes(rng, 2, 20), rng.random((2, 20, 2), np.float32)
        boxes[1, 7, rng.integers(4)] = value
        yield nms(boxes, scores.copy(), faults=Fault.BOX_NOT_FINITE, max_detections=1)
        scores[1, 7] = -1  # so the box is no candidate's
        yield nms(boxes, scores.copy())
        scores[0, 3, 1] = np.nan
        yield nms(boxes, scores, faults=Fault.SCORE_NAN)
        yield nms(boxes, scores, background_class=1)
        yield nms(boxes, scores, sigmoid=True, score_threshold=2.0, faults=Fault.SCORE_NAN)
    offsets, anchors = np.zeros((1, 3, 4), np.float32), apart(3) + 1
    for growth, faults in (
        (30, Fault(0)),
        (89, Fault.BOX_NOT_FINITE),
        (np.nan, Fault.BOX_NOT_FINITE),
    ):
        offsets[0, 1, 2] = growth
        scores = np.ones((1, 3, 1), np.float32)
        yield nms(offsets.copy(), scores, anchors, box_coding="center_size", faults=faults)


def corners_at_the_limit_of_their_type(_):
    """The second box's far corner is the first that rounds to infinity, or just short of it."""
    scores = np.float32([[[2], [1]]])
    for dtype, centre, size in ("float16", 65504, 32), ("bfloat16", 255 * 2.0**120, 2.0**120):
        for axis, sign in product((0, 1), (1, -1)):
            boxes = np.zeros((1, 2, 4), dtype)
            boxes[0, 1, [axis, 2 + axis]] = sign * centre, size
            yield nms(boxes, scores, box_coding="center_size", faults=Fault.OVERFLOW)
            yield nms(boxes, scores, box_coding="center_size", max_detections=1)
            yield nms(boxes * np.array([1, 1, 0.99, 0.99], dtype), scores, box_coding="center_size")
    offsets, anchors = np.float16([[[0, 0, 8, 8]] * 2]), np.float16([[[50, 50, 64, 64]] * 2])
    yield nms(offsets, scores, anchors, box_coding="center_size", faults=Fault.OVERFLOW)


def empty_inputs(_):
    for shape in (0, 3, 2), (2, 0, 3), (2, 3, 0):
        yield nms(np.zeros((*shape[:2], 4), np.float32), np.ones(shape, np.float32))


def many_candidates(rng):
    """Several times what a GPU's block takes at once, with scores spread, close and equal."""
    boxes = clustered_boxes(rng, 1, 1100, objects=40)
    spread = rng.random((1, 1100, 3), np.float32)
    yield nms(boxes, spread, max_detections=2000)
    yield nms(boxes, 1 + spread / 2**20, max_detections=150, class_agnostic=True, iou_threshold=0.6)
    yield nms(boxes, np.ones_like(spread), iou_threshold=0.01, max_detections=2000)
    # Classes that share a chain of kept boxes must still not suppress each other.
    scores = spread.reshape(1, 2, -1) * (np.arange(1650) % 32 == 0)
    yield nms(clustered_boxes(rng, 1, 2, objects=1), scores)


def suppression_chain(_):
    """Each box suppresses only the next, so every decision waits for the one before."""
    boxes = np.float32([[[at, 0, at + 4, 1] for at in range(70)]])
    yield nms(boxes, np.ones((1, 70, 1), np.float32))


def sparse_scores(rng):
    """Large enough for threads to share an image, and for a small workspace to be used twice."""
    for images in 1, 2:
        scores = rng.random((images, 1777, 79), np.float32)
        yield nms(clustered_boxes(rng, images, 1777), scores, score_threshold=0.9995)


GROUPS = [
    codings,
    bad_data,
    corners_at_the_limit_of_their_type,
    empty_inputs,
    many_candidates,
    suppression_chain,
    sparse_scores,
]
