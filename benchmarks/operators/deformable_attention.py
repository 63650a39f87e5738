"""Deformable attention. `shape` is the output's: the batch, queries, heads and channels."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from onnx import parser
from typing_extensions import Self

from benchmarks.onnx_models import OnnxModel
from benchmarks.workloads import Array, Arrays, Target, Tensor, Workload, odd_extents

_REACH = 0.1  # of a query's points, from its reference point


@dataclass(frozen=True)
class Attention(Workload):
    levels: tuple[tuple[int, ...], ...] = ()
    points: int = 4
    is_encoder: bool = False
    """Whether each query's reference point is its own position, rather than a random one."""

    target: ClassVar[Target] = Target(cpu=5)
    narrow_types: ClassVar[tuple[str, ...]] = "float16", "bfloat16"

    def arrays(self, seed: int = 0) -> Arrays:
        rng, (images, queries, heads, channels) = np.random.default_rng(seed), self.shape
        shapes = np.array(self.levels, np.int32)
        areas = shapes.prod(1, np.int32)
        samples = images, queries, heads, len(shapes), self.points
        offsets = (2 * rng.random((*samples, 2), np.float32) - 1) * np.float32(_REACH)
        weights = np.exp(rng.standard_normal(samples, np.float32))
        return (
            self.features(rng, (images, int(areas.sum()), heads, channels)),
            shapes,
            areas.cumsum(dtype=np.int32) - areas,
            self._reference_points(rng)[..., None, None, None, :] + offsets,
            weights / weights.sum((3, 4), keepdims=True),
        )

    def with_odd_shape(self) -> Self:
        shape = self.shape[0], *odd_extents(self.shape[1:])
        return replace(self, shape=shape, levels=tuple(map(odd_extents, self.levels)))

    def tiny(self) -> Self:
        return replace(self, shape=(1, 2, 2, 4), levels=((3, 4),) * len(self.levels))

    def ten_times(self) -> dict[str, Self]:
        images, queries, *rest = self.shape
        return {"queries": replace(self, shape=(images, 10 * queries, *rest))}

    def on_gpu(self, min_bytes: int) -> Self:
        """It gathers, and a larger batch would hide the latency that a network meets."""
        return self

    def torch_arguments(self, *tensors: Tensor) -> tuple[Any, ...]:
        value, _, _, locations, weights = tensors
        return value, locations.to(value.dtype), weights.to(value.dtype)

    def torch_function(self) -> Callable[..., Any]:
        import torch

        images, queries, heads, channels = self.shape
        levels, areas = self.levels, [height * width for height, width in self.levels]

        def attend(value: Tensor, locations: Tensor, weights: Tensor) -> Tensor:
            grids = (2 * locations - 1).permute(3, 0, 2, 1, 4, 5).flatten(1, 2)
            sampled = [
                torch.nn.functional.grid_sample(
                    maps.permute(0, 2, 3, 1).reshape(-1, channels, *size), grid, align_corners=False
                )
                for maps, size, grid in zip(value.split(areas, 1), levels, grids, strict=True)
            ]
            factors = weights.transpose(1, 2).reshape(images * heads, 1, queries, -1)
            sums = (torch.cat(sampled, -1) * factors).sum(-1)
            return sums.view(images, heads, channels, queries).permute(0, 3, 1, 2).contiguous()

        return attend

    def onnx_models(self, arrays: Arrays, results: Arrays) -> Iterator[OnnxModel]:
        """The spelled-out form, with no more nodes than it needs."""
        (images, queries, heads, channels), count = self.shape, len(self.levels)
        integers: dict[str, Any] = {
            "areas": [height * width for height, width in self.levels],
            "grid_shape": [images * heads, queries, self.points, 2],
            "factor_shape": [images * heads, 1, queries, -1],
            "sum_shape": [images, heads, channels, queries],
            "last": [-1],
        }
        parts, sampled = (", ".join(f"{name}{at}" for at in range(count)) for name in "vs")
        lines = [f"{parts} = Split <axis = 1> (value, areas)"]
        lines += ["doubled = Mul (locations, two)", "grids = Sub (doubled, one)"]
        for at, size in enumerate(self.levels):
            integers |= {f"level{at}": at, f"size{at}": [-1, channels, *size]}
            lines += [
                f"t{at} = Transpose <perm = [0, 2, 3, 1]> (v{at})",
                f"maps{at} = Reshape (t{at}, size{at})",
                f"g{at} = Gather <axis = 3> (grids, level{at})",
                f"h{at} = Transpose <perm = [0, 2, 1, 3, 4]> (g{at})",
                f"grid{at} = Reshape (h{at}, grid_shape)",
                f"s{at} = GridSample (maps{at}, grid{at})",
            ]
        lines += [
            f"samples = Concat <axis = -1> ({sampled})",
            "w = Transpose <perm = [0, 2, 1, 3, 4]> (weights)",
            "factors = Reshape (w, factor_shape)",
            "terms = Mul (samples, factors)",
            "sums = ReduceSum <keepdims = 0> (terms, last)",
            "r = Reshape (sums, sum_shape)",
            "y = Transpose <perm = [0, 3, 1, 2]> (r)",
        ]
        constants = {name: np.array(numbers, np.int64) for name, numbers in integers.items()}
        scalars = {"one": np.array(1, np.float32), "two": np.array(2, np.float32)}
        inputs = {"value": arrays[0], "locations": arrays[3], "weights": arrays[4]}
        nodes = list(map(parser.parse_node, lines))
        yield OnnxModel(nodes, inputs, {"y": results[0]}, {**constants, **scalars})

    def _reference_points(self, rng: np.random.Generator) -> Array:
        """Queries beyond an encoder's positions start on them again."""
        if not self.is_encoder:
            return rng.random((*self.shape[:2], 2), np.float32)
        centres = [(np.indices(size).reshape(2, -1).T + 0.5) / size for size in self.levels]
        return np.resize(np.concatenate(centres)[:, ::-1], (self.shape[1], 2)).astype(np.float32)


_OP = "deformable_attention"
_DETR = (100, 167), (50, 84), (25, 42), (13, 21)

KINDS = {_OP: Attention}
WORKLOADS = [
    Attention("detr_decoder", _OP, (4, 300, 8, 32), {}, levels=_DETR),
    Attention("detr_encoder", _OP, (1, 22_223, 8, 32), {}, levels=_DETR, is_encoder=True),
    Attention("rt_detr", _OP, (1, 300, 8, 32), {}, levels=((80, 80), (40, 40), (20, 20))),
    Attention("bevformer_temporal", _OP, (2, 40_000, 8, 32), {}, levels=((200, 200),)),
]
