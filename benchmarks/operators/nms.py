"""Non-maximum suppression of a YOLO head's output.

The peers only select. Gathering the boxes, keeping an image's best, and transposing the scores for
ONNX are left out of their time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import helper
from typing_extensions import Self

from benchmarks.onnx_models import OnnxModel
from benchmarks.workloads import Arrays, Target, Tensor, Workload, odd_extents

_OBJECTS = 30
_IMAGE_SIDE = 640


@dataclass(frozen=True)
class Nms(Workload):
    """Its shape is that of the scores."""

    candidates: int = 0
    """Of each image."""

    target = Target(cpu=5, gpu=3)
    torch_library = "torchvision"
    torch_waits = True

    def arrays(self, seed: int = 0) -> Arrays:
        """Boxes cluster on some objects, and candidates on a few classes of each."""
        rng, (images, anchors, classes) = np.random.default_rng(seed), self.shape
        threshold = self.attributes["score_threshold"]
        boxes = np.empty((images, anchors, 4), self.dtype)
        scores = rng.random(self.shape, np.float32) * np.float32(0.9 * threshold)
        depth = min(-(-2 * self.candidates // anchors), classes)
        for image in range(images):
            owners = rng.integers(_OBJECTS, size=anchors)
            sizes = rng.uniform(20, 200, (_OBJECTS, 2))[owners]
            centres = rng.uniform(0, _IMAGE_SIDE, (_OBJECTS, 2))[owners]
            centres += sizes * rng.normal(0, 0.1, sizes.shape)
            sizes *= rng.lognormal(0, 0.15, sizes.shape)
            boxes[image] = np.hstack([centres - sizes / 2, centres + sizes / 2])
            anchor, step = np.divmod(rng.choice(anchors * depth, self.candidates, False), depth)
            label = (rng.integers(classes, size=_OBJECTS)[owners[anchor]] + step) % classes
            spread = np.geomspace(1.1 * threshold, 1, self.candidates)  # the peers leave ties open
            scores[image, anchor, label] = spread
        return boxes, scores.astype(self.dtype, copy=False)

    def with_odd_shape(self) -> Self:
        return replace(self, shape=(self.shape[0], *odd_extents(self.shape[1:])))

    def tiny(self) -> Self:
        attributes = {**self.attributes, "max_detections": 4}
        return replace(self, shape=(1, 8, 4), attributes=attributes, candidates=6)

    def ten_times(self) -> dict[str, Self]:
        images, anchors, classes = self.shape
        shape = images, 10 * anchors, classes
        return {"anchors": replace(self, shape=shape, candidates=10 * self.candidates)}

    def on_gpu(self, min_bytes: int) -> Self:
        """What counts is the delay at the real batch size, with the head's output in the cache."""
        return self

    def torch_function(self) -> Callable[..., Any]:
        import torch
        from torchvision.ops import batched_nms

        def select(boxes: Tensor, scores: Tensor) -> Tensor:
            selected = []
            for image in range(len(boxes)):
                anchor, label = torch.where(scores[image] > self.attributes["score_threshold"])
                chosen = boxes[image, anchor].float(), scores[image, anchor, label].float()
                kept = batched_nms(*chosen, label, self.attributes["iou_threshold"])
                selected.append(
                    torch.stack([torch.full_like(kept, image), label[kept], anchor[kept]], 1)
                )
            return torch.cat(selected)

        return select

    def onnx_models(self, arrays: Arrays, results: Arrays) -> Iterator[OnnxModel]:
        inputs = {"boxes": arrays[0], "scores": np.ascontiguousarray(arrays[1].swapaxes(1, 2))}
        constants = {
            name: np.array([self.attributes[name]], np.float32 if "threshold" in name else np.int64)
            for name in ("max_detections", "iou_threshold", "score_threshold")
        }
        node = helper.make_node("NonMaxSuppression", [*inputs, *constants], ["selected"])
        yield OnnxModel([node], inputs, {"selected": np.dtype(np.int64)}, constants)

    def comparable(self, theirs: Arrays, ours: Arrays) -> tuple[Arrays, Arrays]:
        """Theirs are rows of an image, a class and an anchor."""
        (selected,), (boxes, scores) = theirs, self.arrays()
        counts, *slots = map(np.zeros_like, ours)
        for image in range(len(boxes)):
            _, label, anchor = selected[selected[:, 0] == image].T
            score = scores[image, anchor, label].astype(np.float32)
            best = np.lexsort((label, anchor, -score))[: self.attributes["max_detections"]]
            counts[image] = len(best)
            for output, values in zip(slots, (boxes[image, anchor], score, label), strict=True):
                output[image, : len(best)] = values[best]
        return (counts, *slots), ours


KINDS = {"nms": Nms}
WORKLOADS = [
    Nms(
        f"yolo_b{images}_{candidates // 1000}k",
        "nms",
        (images, 8400, 80),
        {"iou_threshold": 0.45, "score_threshold": threshold, "max_detections": 300},
        candidates=candidates,
    )
    for candidates, threshold in ((1000, 0.25), (30_000, 0.001))
    for images in (1, 8)
]
