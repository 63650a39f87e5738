"""Max-pool. `shape` is the map's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from onnx.helper import make_node
from typing_extensions import Self

from benchmarks.onnx_models import OnnxModel
from benchmarks.timing import Call
from benchmarks.workloads import Arrays, Target, Workload, odd_extents


class MaxPool(Workload):
    target = Target(cpu=2, gpu_bandwidth=0.9)
    narrow_types = "float16", "int8"

    def arrays(self, seed: int = 0) -> Arrays:
        return (self.features(np.random.default_rng(seed), self.shape),)

    def with_odd_shape(self) -> Self:
        return replace(self, shape=(self.shape[0], *odd_extents(self.shape[1:])))

    def tiny(self) -> Self:
        return replace(self, shape=(1, 1, 4, 4))

    def other_variants(self) -> dict[str, Self]:
        return {"channels-last": replace(self, channels_last=True)}

    def torch_function(self) -> Callable[..., Any]:
        import torch

        window = self._window()
        return lambda x: torch.max_pool2d(x, *window)

    def torch_calls(self, arguments: tuple[Any, ...], results: Arrays) -> Iterator[Call]:
        import torch

        out, window = torch.from_numpy(np.empty_like(results[0])), self._window()
        indices = torch.empty_like(out, dtype=torch.int64)
        pool_into = torch.ops.aten.max_pool2d_with_indices.out
        yield lambda: pool_into(*arguments, *window, out=out, indices=indices)[0]
        yield from super().torch_calls(arguments, results)

    def onnx_models(self, arrays: Arrays, results: Arrays) -> Iterator[OnnxModel]:
        given = self.attributes
        fields = {"kernel_shape": given["kernel"], "strides": given["stride"]}
        node = make_node("MaxPool", ["x"], ["y"], pads=given["padding"], **fields)
        yield OnnxModel([node], {"x": arrays[0]}, {"y": results[0]})

    def _window(self) -> tuple[Any, ...]:
        return self.attributes["kernel"], self.attributes["stride"], self.attributes["padding"][:2]


KINDS = {"max_pool": MaxPool}
