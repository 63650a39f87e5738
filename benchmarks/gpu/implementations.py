"""One workload as calls of our plugin and of its peers, on PyTorch's tensors."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import torch

import safe_plugins as sp
from benchmarks.timing import Call
from benchmarks.workloads import Array, Tensor, Workload, as_tuple
from safe_plugins._registry import OPERATORS


class Implementations:
    def __init__(self, workload: Workload, device: str) -> None:
        self._workload, self._device = workload, device
        op, arrays = OPERATORS[workload.op], workload.arrays()
        self._tensors = [_to_tensor(array, device) for array in arrays]
        self._inputs = self._tensors[: len(op.inputs)]
        self._plugin = self._load(dict(zip(op.weights, arrays[len(op.inputs) :], strict=False)))
        order = torch.channels_last if workload.channels_last else torch.contiguous_format
        self._outputs = [
            torch.empty(
                output.extents,
                dtype=getattr(torch, output.dtype.value),
                device=device,
                memory_format=order,
            )
            for output in self._plugin.outputs
        ]

    def ours(self) -> None:
        self._plugin.enqueue(self._inputs, self._outputs)

    def copy(self) -> Call:
        """It moves as many bytes as the inputs and outputs hold."""
        moved_bytes = sum(tensor.nbytes for tensor in (*self._inputs, *self._outputs))
        source = torch.randn(moved_bytes // 8, device=self._device)
        return partial(torch.empty_like(source).copy_, source)

    def peers(self) -> dict[str, Call]:
        """None of them takes int8."""
        workload = self._workload
        if workload.dtype == "int8":
            return {}
        function, arguments = workload.torch_function(), workload.torch_arguments(*self._tensors)
        peers: dict[str, Call] = {workload.torch_library: partial(function, *arguments)}
        if workload.torch_library == "PyTorch":
            torch.compiler.reset()
            peers["torch.compile"] = partial(torch.compile(function, dynamic=False), *arguments)
        return peers

    def error(self) -> float:
        """Relative to the peer in float32, since in float16 it would round the coordinates."""
        workload = self._workload
        arguments = workload.torch_arguments(*map(_widened, self._tensors))
        expected = as_tuple(workload.torch_function()(*arguments))
        self.ours()
        theirs, ours = workload.comparable(
            *(tuple(_widened(x).cpu().numpy() for x in each) for each in (expected, self._outputs))
        )
        errors = [
            np.linalg.norm(a - b) / (np.linalg.norm(a) or 1) if a.shape == b.shape else np.inf
            for a, b in zip(theirs, ours, strict=True)
        ]
        return float(np.max(errors))

    def _load(self, weights: dict[str, Array]) -> sp.Plugin:
        tensors = [
            sp.Tensor(sp.DType(str(tensor.dtype).removeprefix("torch.")), tuple(tensor.shape))
            for tensor in self._inputs
        ]
        if self._workload.channels_last:
            is_int8 = self._workload.dtype == "int8"
            tensors[0] = replace(tensors[0], format=sp.Format.HWC16 if is_int8 else sp.Format.HWC)
        name, version, fields = self._workload.plugin(tensors[0])
        return sp.load(name, version, tensors, fields | weights, device=self._device)


def _to_tensor(array: Array, device: str) -> Tensor:
    bits = torch.from_numpy(array.view(f"i{array.itemsize}"))  # from_numpy knows no bfloat16
    return bits.to(device).view(getattr(torch, array.dtype.name))


def _widened(tensor: Tensor) -> Tensor:
    return tensor if tensor.dtype in (torch.int32, torch.int64) else tensor.float()
