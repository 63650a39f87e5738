"""One workload as calls of our plugin and of its peers, on PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

import safe_plugins as sp
from benchmarks.gpu import cudnn
from benchmarks.timing import Call
from benchmarks.workloads import Array, Tensor, Workload, as_tuple
from safe_plugins._registry import OPERATORS

# Of the norm of the result.
MAX_ERROR = {"float32": 1e-4, "float16": 1e-3, "bfloat16": 8e-3, "int8": 2e-2}


class Implementations:
    """`tensors` are the array function's arguments, by default the workload's own."""

    def __init__(
        self, workload: Workload, device: str, tensors: Sequence[Tensor] | None = None
    ) -> None:
        self._workload, self._device = workload, device
        self.tensors = tensors or [to_tensor(array, device) for array in workload.arrays()]
        self._inputs = self.tensors[: len(OPERATORS[workload.op].inputs)]
        described = [
            sp.Tensor(sp.DType(_type_name(tensor)), tuple(tensor.shape)) for tensor in self._inputs
        ]
        weights = [_to_array(tensor) for tensor in self.tensors[len(described) :]]
        load = partial(sp.load, *plugin_call(workload, described, weights), device=device)
        default = load()
        plugins = [default, *(load(tactic=tactic) for tactic in default.tactics[1:])]
        order = torch.channels_last if workload.channels_last else torch.contiguous_format
        self.outputs = [
            torch.empty(
                output.extents,
                dtype=getattr(torch, output.dtype.value),
                device=device,
                memory_format=order,
            )
            for output in default.outputs
        ]
        self.tactics: list[Call] = [
            partial(plugin.enqueue, self._inputs, self.outputs) for plugin in plugins
        ]

    def run(self, tactic: Call, fill: int) -> list[Tensor]:
        """The bytes of each output, which were all `fill` before. The next run overwrites them."""
        stored = [y.as_strided((y.numel(),), (1,)).view(torch.uint8) for y in self.outputs]
        for each in stored:
            each.fill_(fill)
        tactic()
        return stored

    def tactics_agree(self) -> bool:
        expected = [each.clone() for each in self.run(self.tactics[0], 0xFF)]
        return all(all(map(torch.equal, self.run(call, 0x7B), expected)) for call in self.tactics)

    def copy(self) -> Call:
        """It moves as many bytes as the inputs and outputs hold."""
        moved_bytes = sum(tensor.nbytes for tensor in (*self._inputs, *self.outputs))
        source = torch.arange(moved_bytes // 8, dtype=torch.int32, device=self._device)
        return partial(torch.empty_like(source).copy_, source)

    def peers(self, compiles: bool) -> dict[str, Callable[[], Call]]:
        """A function that sets up each one, and that may fail."""
        workload, peers = self._workload, dict[str, Callable[[], Call]]()
        if workload.dtype != "int8":
            peers[workload.torch_library] = self._eager
            if compiles:
                peers["torch.compile"] = self._compiled
        if workload.op == "max_pool" and self._device != "cpu":
            peers["cuDNN"] = self._cudnn
        return peers

    def error(self) -> float:
        """Relative to the peer in float32, since in float16 it would round the coordinates."""
        workload = self._workload
        arguments = workload.torch_arguments(*map(_widened, self.tensors))
        expected = as_tuple(workload.torch_function()(*arguments))
        self.run(self.tactics[0], 0x7B)
        theirs, ours = workload.comparable(
            *(tuple(_widened(x).cpu().numpy() for x in each) for each in (expected, self.outputs))
        )
        return relative_error(theirs, ours)

    def _eager(self) -> Call:
        workload = self._workload
        return partial(workload.torch_function(), *workload.torch_arguments(*self.tensors))

    def _compiled(self) -> Call:
        torch.compiler.reset()
        function = torch.compile(self._workload.torch_function(), dynamic=False)
        return partial(function, *self._workload.torch_arguments(*self.tensors))

    def _cudnn(self) -> Call:
        (x,), (ours,) = self._inputs, self.outputs
        pool = cudnn.max_pool(x, torch.empty_like(ours), self._workload.attributes)
        self.tactics[0]()
        if not torch.equal(pool(), ours):
            raise RuntimeError("its result is not ours")
        return pool


def plugin_call(
    workload: Workload, inputs: Sequence[sp.Tensor], weights: Sequence[Array]
) -> tuple[str, str, list[sp.Tensor], dict[str, Any]]:
    """The arguments of `sp.load`."""
    first, *others = inputs
    if workload.channels_last:
        is_int8 = workload.dtype == "int8"
        first = replace(first, format=sp.Format.HWC16 if is_int8 else sp.Format.HWC)
    name, version, fields = workload.plugin(first)
    named = dict(zip(OPERATORS[workload.op].weights, weights, strict=False))
    return name, version, [first, *others], fields | named


def relative_error(expected: Iterable[Array], given: Iterable[Array]) -> float:
    errors = [
        np.linalg.norm(a - b) / (np.linalg.norm(a) or 1) if a.shape == b.shape else np.inf
        for a, b in zip(expected, given, strict=True)
    ]
    return float(np.max(errors))


def to_tensor(array: Array, device: str) -> Tensor:
    bits = torch.from_numpy(array.view(f"i{array.itemsize}"))  # from_numpy knows no bfloat16
    return bits.to(device).view(getattr(torch, array.dtype.name))


def _to_array(tensor: Tensor) -> Array:
    array: Array = tensor.cpu().view(torch.uint8).numpy().view(_type_name(tensor))
    return array


def _type_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _widened(tensor: Tensor) -> Tensor:
    return tensor if tensor.dtype in (torch.int32, torch.int64) else tensor.float()
