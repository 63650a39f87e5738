"""The region operators. `shape` is the map's."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from onnx.helper import make_node
from typing_extensions import Self

from benchmarks.onnx_models import OnnxModel
from benchmarks.workloads import Array, Arrays, Target, Tensor, Workload, odd_extents

_CLUSTERS = 4


@dataclass(frozen=True)
class Regions(Workload):
    boxes: int = 0
    box_side: tuple[float, ...] = ()
    clustered: bool = False

    torch_library: ClassVar[str] = "torchvision"

    def arrays(self, seed: int = 0) -> Arrays:
        rng = np.random.default_rng(seed)
        rois, batch_indices = self._boxes(rng)
        return self.features(rng, self._input_shape()), rois, batch_indices

    def with_odd_shape(self) -> Self:
        shape = self.shape[0], *odd_extents(self.shape[1:])
        return replace(self, shape=shape, boxes=self.boxes | 1)

    def tiny(self) -> Self:
        attributes = {**self.attributes, "output_size": (1, 1)}
        return replace(self, shape=(1, 1, 4, 4), boxes=1, attributes=attributes)

    def other_variants(self) -> dict[str, Self]:
        return {
            "channels-last": replace(self, channels_last=True),
            "clustered": replace(self, clustered=True),
        }

    def ten_times(self) -> dict[str, Self]:
        return {"boxes": replace(self, boxes=10 * self.boxes)}

    def batched(self, factor: int) -> Self:
        return replace(super().batched(factor), boxes=self.boxes * factor)

    def torch_arguments(self, *tensors: Tensor) -> tuple[Any, ...]:
        import torch

        x, rois, batch_indices = tensors
        return x, torch.column_stack([batch_indices, rois]).to(x.dtype)

    def _input_shape(self) -> tuple[int, ...]:
        return self.shape

    def _torchvision(self, name: str, *more: Any) -> Callable[..., Any]:
        import torch
        import torchvision  # noqa: F401  (registers the operators)

        op = getattr(torch.ops.torchvision, name)
        settings = self.attributes["spatial_scale"], *self.attributes["output_size"], *more
        return lambda x, rois: op(x, rois, *settings)

    def _boxes(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Sides and aspect ratios are log-uniform. Clustered boxes crowd around a few objects."""
        images, _, height, width = self.shape
        extent = np.array([width, height])
        shortest, longest = map(math.log, self.box_side)
        side = np.exp(rng.uniform(shortest, longest, (self.boxes, 1)))
        aspect = np.exp(rng.uniform(math.log(0.5), math.log(2), (self.boxes, 1)))
        size = np.minimum(side * aspect ** np.array([0.5, -0.5]), extent)
        corner = rng.random((self.boxes, 2)) * (extent - size)
        if self.clustered:
            objects = rng.random((_CLUSTERS, 2)) * extent
            centre = rng.choice(objects, self.boxes) + rng.normal(0, 0.1, size.shape) * size
            corner = np.clip(centre - size / 2, 0, extent - size)
        rois = np.hstack([corner, corner + size]) / self.attributes["spatial_scale"]
        return rois.astype(np.float32), rng.integers(0, images, self.boxes, np.int32)


class RoiAlign(Regions):
    target = Target(cpu=25, gpu=3)

    def torch_function(self) -> Callable[..., Any]:
        given = self.attributes
        return self._torchvision("roi_align", given["sampling_ratio"], given["aligned"])

    def onnx_models(self, arrays: Arrays, results: Arrays) -> Iterator[OnnxModel]:
        given = self.attributes
        fields = {name: given[name] for name in ("mode", "sampling_ratio", "spatial_scale")}
        fields["output_height"], fields["output_width"] = given["output_size"]
        fields["coordinate_transformation_mode"] = (
            "half_pixel" if given["aligned"] else "output_half_pixel"
        )
        inputs = {"x": arrays[0], "rois": arrays[1], "indices": arrays[2].astype(np.int64)}
        node = make_node("RoiAlign", list(inputs), ["y"], **fields)
        yield OnnxModel([node], inputs, {"y": results[0]})


class RoiPool(Regions):
    target = Target(cpu=8, gpu=3)
    narrow_types = "float16", "int8"

    def torch_function(self) -> Callable[..., Any]:
        pool = self._torchvision("roi_pool")
        return lambda x, rois: pool(x, rois)[0]

    def onnx_models(self, arrays: Arrays, results: Arrays) -> Iterator[OnnxModel]:
        given = self.attributes
        fields = {"pooled_shape": given["output_size"], "spatial_scale": given["spatial_scale"]}
        rois = np.column_stack([arrays[2].astype(np.float32), arrays[1]])
        node = make_node("MaxRoiPool", ["x", "rois"], ["y"], **fields)
        yield OnnxModel([node], {"x": arrays[0], "rois": rois}, {"y": results[0]})


class RoiAlignGrad(Regions):
    """ONNX has no backward."""

    target = Target(cpu=70)

    @property
    def keywords(self) -> dict[str, Any]:
        keywords = dict(self.attributes)
        del keywords["output_size"]  # the gradient's shape tells it
        return {"input_shape": self.shape, "roi_end_mode": 2} | keywords

    def torch_function(self) -> Callable[..., Any]:
        ratio = self.attributes["sampling_ratio"]
        return self._torchvision("_roi_align_backward", *self.shape, ratio, True)

    def _input_shape(self) -> tuple[int, ...]:
        return self.boxes, self.shape[1], *self.attributes["output_size"]


KINDS = {"roi_align": RoiAlign, "roi_pool": RoiPool, "roi_align_grad": RoiAlignGrad}
