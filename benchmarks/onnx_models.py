"""A workload as an ONNX model, for the peers that read one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, ValueInfoProto, helper, numpy_helper


@dataclass(frozen=True)
class OnnxModel:
    nodes: Sequence[NodeProto]
    inputs: Mapping[str, NDArray[Any]]
    outputs: Mapping[str, NDArray[Any] | np.dtype[Any]]
    """An array like each output, or its type alone if its shape depends on the data."""
    constants: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    opset: int = 17
    is_for_openvino: bool = True
    """False if it has an operator that only ONNX Runtime reads."""

    def serialized(self) -> bytes:
        inputs, outputs = (
            [_described(name, like) for name, like in tensors.items()]
            for tensors in (self.inputs, self.outputs)
        )
        constants = [numpy_helper.from_array(array, name) for name, array in self.constants.items()]
        graph = helper.make_graph(self.nodes, "workload", inputs, outputs, constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        return bytes(model.SerializeToString())

    def output_buffers(self) -> dict[str, NDArray[Any]]:
        """New arrays, for the outputs whose shapes are known."""
        outputs = self.outputs.items()
        return {name: np.empty_like(like) for name, like in outputs if isinstance(like, np.ndarray)}


def _described(name: str, like: NDArray[Any] | np.dtype[Any]) -> ValueInfoProto:
    dtype, shape = (like.dtype, like.shape) if isinstance(like, np.ndarray) else (like, None)
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
