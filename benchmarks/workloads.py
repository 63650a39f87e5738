"""The benchmark's shapes and their seeded data. This module needs NumPy alone."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

DEFAULT_PATH = Path("../shared/workloads.json")
INT8_STEP = 1 / 32  # so int8 data spans four standard deviations
_CLUSTERS = 4


@dataclass(frozen=True)
class Workload:
    """One call of the array function named `op`. `shape` is the map's, or the norm's input's."""

    name: str
    op: str
    shape: tuple[int, ...]
    attributes: Mapping[str, Any]
    boxes: int = 0
    box_side: tuple[float, ...] = ()
    dtype: str = "float32"
    channels_last: bool = False
    clustered: bool = False

    @property
    def keywords(self) -> dict[str, Any]:
        """The function's keyword arguments."""
        keywords = dict(self.attributes)
        if self.op == "roi_align_grad":
            del keywords["output_size"]  # the gradient's shape tells it
            return {"input_shape": self.shape, "roi_end_mode": 2} | keywords
        if self.op == "skip_layer_norm" and self.dtype == "int8":
            keywords["scales"] = (INT8_STEP,) * 3
        return keywords

    def arrays(self, seed: int = 0) -> tuple[Array, ...]:
        """The function's positional arguments."""
        rng = np.random.default_rng(seed)
        if self.op == "skip_layer_norm":
            gamma, beta = rng.standard_normal((2, self.shape[-1]), np.float32)
            return self._features(rng, self.shape), self._features(rng, self.shape), gamma, beta
        if self.op == "max_pool":
            return (self._features(rng, self.shape),)
        bins = (self.boxes, self.shape[1], *self.attributes["output_size"])
        rois, batch_indices = self._boxes(rng)
        shape = bins if self.op == "roi_align_grad" else self.shape
        return self._features(rng, shape), rois, batch_indices

    def with_odd_shape(self) -> Workload:
        """A nearby shape that fills no vector, cache line or block of channels."""
        first = 0 if self.op == "skip_layer_norm" else 1
        shape = tuple(
            extent if axis < first or extent == 1 else extent - 1 - extent % 2
            for axis, extent in enumerate(self.shape)
        )
        return replace(self, shape=shape, boxes=self.boxes and self.boxes | 1)

    def _features(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        values: Array = rng.standard_normal(shape, np.float32)
        if self.dtype == "int8":
            values = np.clip(np.rint(values / INT8_STEP), -128, 127)
        if not self.channels_last:
            return values.astype(self.dtype)
        return np.moveaxis(np.moveaxis(values, 1, -1).astype(self.dtype, order="C"), -1, 1)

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


def read_workloads(path: Path) -> list[Workload]:
    return [
        Workload(
            entry["name"],
            entry["op"],
            tuple(entry["x"]),
            {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in entry["attributes"].items()
            },
            entry.get("boxes", 0),
            tuple(entry.get("box_side", ())),
        )
        for entry in json.loads(path.read_bytes())["workloads"]
    ]
