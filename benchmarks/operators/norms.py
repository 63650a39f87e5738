"""The residual norm. `shape` is the input's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from onnx.helper import make_node
from typing_extensions import Self

from benchmarks.onnx_models import OnnxModel
from benchmarks.timing import Call
from benchmarks.workloads import INT8_STEP, Arrays, Target, Workload, odd_extents


class SkipLayerNorm(Workload):
    target = Target(cpu=1.5, gpu_bandwidth=0.85)
    narrow_types = "float16", "int8"

    def arrays(self, seed: int = 0) -> Arrays:
        rng = np.random.default_rng(seed)
        weight_type = "float32" if self.dtype == "int8" else self.dtype
        gamma, beta = rng.standard_normal((2, self.shape[-1]), np.float32).astype(weight_type)
        return self.features(rng, self.shape), self.features(rng, self.shape), gamma, beta

    @property
    def keywords(self) -> dict[str, Any]:
        scales = {"scales": (INT8_STEP,) * 3} if self.dtype == "int8" else {}
        return {**self.attributes, **scales}

    def with_odd_shape(self) -> Self:
        return replace(self, shape=odd_extents(self.shape))

    def tiny(self) -> Self:
        return replace(self, shape=(1, 1, 8))

    def torch_function(self) -> Callable[..., Any]:
        import torch

        epsilon = self.attributes["epsilon"]
        return lambda x, skip, gamma, beta: torch.layer_norm(
            x + skip, gamma.shape, gamma, beta, epsilon
        )

    def torch_calls(self, arguments: tuple[Any, ...], results: Arrays) -> Iterator[Call]:
        import torch

        x, skip, gamma, beta = arguments
        total, epsilon = torch.empty_like(x), self.attributes["epsilon"]
        yield lambda: torch.layer_norm(
            torch.add(x, skip, out=total), gamma.shape, gamma, beta, epsilon
        )

    def onnx_models(self, arrays: Arrays, results: Arrays) -> Iterator[OnnxModel]:
        x, skip, gamma, beta = arrays
        epsilon, names = self.attributes["epsilon"], ["x", "skip", "gamma", "beta"]
        fused = make_node(
            "SkipLayerNormalization", names, ["y"], domain="com.microsoft", epsilon=epsilon
        )
        add = make_node("Add", names[:2], ["sum"])
        norm = make_node("LayerNormalization", ["sum", *names[2:]], ["y"], epsilon=epsilon)
        for nodes in [fused], [add, norm]:
            yield OnnxModel(
                nodes, {"x": x, "skip": skip}, {"y": results[0]}, {"gamma": gamma, "beta": beta}
            )

    def comparable(self, theirs: Arrays, ours: Arrays) -> tuple[Arrays, Arrays]:
        if self.dtype == "int8":  # the peer ran in float32
            return (np.clip(theirs[0] / INT8_STEP, -128, 127),), ours
        return theirs, ours


KINDS = {"skip_layer_norm": SkipLayerNorm}
