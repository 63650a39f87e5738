"""The residual norms. `shape` is the input's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from onnx import NodeProto
from onnx.helper import make_node
from typing_extensions import Self

import safe_plugins as sp
from benchmarks.onnx_models import OnnxModel
from benchmarks.timing import Call
from benchmarks.workloads import INT8_STEP, Arrays, Target, Tensor, Workload, odd_extents
from safe_plugins.ops import skip_layer_norm, skip_rms_norm


class SkipLayerNorm(Workload):
    target = Target(cpu=2, gpu_bandwidth=0.9)
    narrow_types: ClassVar[tuple[str, ...]] = "float16", "bfloat16", "int8"
    weights: ClassVar[tuple[str, ...]] = "gamma", "beta"
    fused_operator = "SkipLayerNormalization"
    torch_norm = "layer_norm"
    with_sum = skip_layer_norm.WITH_SUM

    @property
    def has_sum(self) -> bool:
        return bool(self.attributes.get("return_sum"))

    def arrays(self, seed: int = 0) -> Arrays:
        rng = np.random.default_rng(seed)
        weights = rng.standard_normal((len(self.weights), self.shape[-1]), np.float32)
        weights = weights.astype("float32" if self.dtype == "int8" else self.dtype)
        return self.features(rng, self.shape), self.features(rng, self.shape), *weights

    @property
    def keywords(self) -> dict[str, Any]:
        scales = {"scales": (INT8_STEP,) * 3} if self.dtype == "int8" else {}
        return {**self.attributes, **scales}

    def plugin(self, first: sp.Tensor) -> tuple[str, str, dict[str, Any]]:
        if not self.has_sum:
            return super().plugin(first)
        return self.with_sum.plugin, self.with_sum.version, {"epsilon": self.attributes["epsilon"]}

    def with_odd_shape(self) -> Self:
        return replace(self, shape=odd_extents(self.shape))

    def tiny(self) -> Self:
        return replace(self, shape=(1, 1, 8))

    def torch_function(self) -> Callable[..., Any]:
        import torch

        return partial(self._normalised, getattr(torch, self.torch_norm), torch.add)

    def torch_calls(self, arguments: tuple[Any, ...], results: Arrays) -> Iterator[Call]:
        import torch

        add = partial(torch.add, out=torch.empty_like(arguments[0]))
        yield partial(self._normalised, getattr(torch, self.torch_norm), add, *arguments)

    def _normalised(self, norm: Any, add: Any, x: Tensor, skip: Tensor, *weights: Tensor) -> Any:
        total = add(x, skip)
        y = norm(total, weights[0].shape, *weights, self.attributes["epsilon"])
        return (y, total) if self.has_sum else y

    def onnx_models(self, arrays: Arrays, results: Arrays) -> Iterator[OnnxModel]:
        x, skip, *weights = arrays
        epsilon, names = self.attributes["epsilon"], ["x", "skip", *self.weights]
        made = ["y", "", "", "sum"] if self.has_sum else ["y"]
        fused = make_node(self.fused_operator, names, made, domain="com.microsoft", epsilon=epsilon)
        add = make_node("Add", names[:2], ["sum"])
        outputs = dict(zip(("y", "sum"), results, strict=False))
        constants = dict(zip(self.weights, weights, strict=True))
        for nodes in [fused], [add, *self._onnx_norm(epsilon)]:
            yield OnnxModel(nodes, {"x": x, "skip": skip}, outputs, constants)

    def _onnx_norm(self, epsilon: float) -> list[NodeProto]:
        return [make_node("LayerNormalization", ["sum", *self.weights], ["y"], epsilon=epsilon)]

    def comparable(self, theirs: Arrays, ours: Arrays) -> tuple[Arrays, Arrays]:
        if self.dtype == "int8":  # the peer ran in float32
            return (np.clip(theirs[0] / INT8_STEP, -128, 127),), ours
        return theirs, ours


class SkipLayerNormWithSum(SkipLayerNorm):
    narrow_types = "float16", "bfloat16"


class SkipRmsNorm(SkipLayerNormWithSum):
    weights = ("gamma",)
    torch_norm = "rms_norm"
    fused_operator = "SkipSimplifiedLayerNormalization"
    with_sum = skip_rms_norm.WITH_SUM

    def _onnx_norm(self, epsilon: float) -> list[NodeProto]:
        """Spelled out as exporters do, which is the form that the runtimes fuse."""
        return [
            make_node("Constant", [], ["two"], value_float=2.0),
            make_node("Constant", [], ["epsilon"], value_float=epsilon),
            make_node("Pow", ["sum", "two"], ["squares"]),
            make_node("ReduceMean", ["squares"], ["mean"], axes=[-1]),
            make_node("Add", ["mean", "epsilon"], ["shifted"]),
            make_node("Sqrt", ["shifted"], ["root"]),
            make_node("Div", ["sum", "root"], ["normal"]),
            make_node("Mul", ["normal", "gamma"], ["y"]),
        ]


KINDS = {"skip_layer_norm": SkipLayerNorm, "skip_rms_norm": SkipRmsNorm}
WORKLOADS = [
    SkipLayerNormWithSum(
        "vit_base", "skip_layer_norm", (8, 197, 768), {"epsilon": 1e-6, "return_sum": True}
    ),
    SkipRmsNorm(
        "llama_prefill", "skip_rms_norm", (1, 2048, 4096), {"epsilon": 1e-5, "return_sum": True}
    ),
]
