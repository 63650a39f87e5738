"""One workload as calls of our plugin and of its peers, on PyTorch's tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import torch
import torchvision  # noqa: F401  (registers torch.ops.torchvision)
from torch.nn import functional

import safe_plugins as sp
from benchmarks.workloads import INT8_STEP, Workload
from safe_plugins._registry import OPERATORS

Tensor: TypeAlias = Any
Call: TypeAlias = Callable[[], Tensor]


def scaled_to(workload: Workload, min_bytes: int) -> Workload:
    """The workload with its batch, and its boxes, multiplied until it moves `min_bytes`."""
    elements = math.prod(workload.shape)
    if workload.boxes:
        bins = math.prod(workload.attributes["output_size"])
        elements += workload.boxes * workload.shape[1] * bins
    factor = -(-min_bytes // (elements * getattr(torch, workload.dtype).itemsize))
    batch, *rest = workload.shape
    return replace(workload, shape=(batch * factor, *rest), boxes=workload.boxes * factor)


class Implementations:
    def __init__(self, workload: Workload, device: str) -> None:
        self._workload, self._device = workload, device
        if workload.op == "skip_layer_norm":
            self._inputs = [self._features(workload.shape), self._features(workload.shape)]
            weight_type = torch.float16 if workload.dtype == "float16" else torch.float32
            self._weights = torch.randn(2, workload.shape[-1], device=device).to(weight_type)
        elif workload.op == "max_pool":
            self._inputs = [self._features(workload.shape)]
        else:
            bins = (workload.boxes, workload.shape[1], *workload.attributes["output_size"])
            shape = bins if workload.op == "roi_align_grad" else workload.shape
            self._inputs = [self._features(shape), self._boxes()]
        self._plugin = self._load()
        self._output = self._features(self._plugin.outputs[0].extents)

    @property
    def moved_bytes(self) -> int:
        """Each input read once, and the output written once."""
        return sum(tensor.nbytes for tensor in (*self._inputs, self._output))

    def ours(self) -> Tensor:
        self._plugin.enqueue(self._inputs, [self._output])
        return self._output

    def copy(self) -> Call:
        source = torch.randn(self.moved_bytes // 8, device=self._device)
        target = torch.empty_like(source)
        return lambda: target.copy_(source)

    def peers(self) -> dict[str, Call]:
        """None of them takes int8."""
        if self._workload.dtype == "int8":
            return {}
        function, dtype = self._peer_function(), self._inputs[0].dtype
        arguments = [tensor.to(dtype) for tensor in self._inputs]
        if self._workload.boxes:
            return {"torchvision": lambda: function(*arguments)}
        torch.compiler.reset()
        compiled = torch.compile(function, dynamic=False)
        return {
            "PyTorch": lambda: function(*arguments),
            "torch.compile": lambda: compiled(*arguments),
        }

    def expected(self) -> Tensor:
        """The peer's result in float32, since in float16 it would round the boxes."""
        result = self._peer_function()(*(tensor.float() for tensor in self._inputs))
        if self._workload.dtype == "int8" and self._workload.op == "skip_layer_norm":
            return (result / INT8_STEP).clamp(-128, 127)
        return result

    def _features(self, shape: tuple[int, ...]) -> Tensor:
        values = torch.randn(shape, device=self._device)
        if self._workload.dtype == "int8":
            values = (values / INT8_STEP).clamp(-128, 127)
        order = torch.channels_last if self._workload.channels_last else torch.contiguous_format
        return values.to(getattr(torch, self._workload.dtype), memory_format=order)

    def _boxes(self) -> Tensor:
        images, _, *extent = self._workload.shape
        _, rois, indices = replace(self._workload, shape=(images, 0, *extent)).arrays()
        columns = [torch.from_numpy(indices).float()[:, None], torch.from_numpy(rois)]
        return torch.cat(columns, 1).to(self._device)

    def _load(self) -> sp.Plugin:
        tensors = [
            sp.Tensor(sp.DType(str(tensor.dtype).removeprefix("torch.")), tuple(tensor.shape))
            for tensor in self._inputs
        ]
        if self._workload.channels_last:
            is_int8 = self._workload.dtype == "int8"
            tensors[0] = replace(tensors[0], format=sp.Format.HWC16 if is_int8 else sp.Format.HWC)
        op = OPERATORS[self._workload.op]
        fields = op.fields.from_settings(tensors[0], self._workload.keywords)
        if op.weights:
            fields.update(zip(op.weights, self._weights.cpu().numpy(), strict=False))
        return sp.load(op.plugin, op.version, tensors, fields, device=self._device)

    def _peer_function(self) -> Callable[..., Tensor]:
        given, shape, ops = self._workload.attributes, self._workload.shape, torch.ops.torchvision
        if self._workload.op == "max_pool":
            window = given["kernel"], given["stride"], given["padding"][:2]
            return lambda x: functional.max_pool2d(x, *window)
        if self._workload.op == "skip_layer_norm":
            gamma, beta = self._weights
            return lambda x, skip: functional.layer_norm(
                x + skip, shape[-1:], gamma.to(x.dtype), beta.to(x.dtype), given["epsilon"]
            )
        bins = given["spatial_scale"], *given["output_size"]
        if self._workload.op == "roi_pool":
            return lambda x, rois: ops.roi_pool(x, rois, *bins)[0]
        sampling = given["sampling_ratio"], given.get("aligned", True)
        if self._workload.op == "roi_align":
            return lambda x, rois: ops.roi_align(x, rois, *bins, *sampling)
        return lambda grad, rois: ops._roi_align_backward(grad, rois, *bins, *shape, *sampling)
