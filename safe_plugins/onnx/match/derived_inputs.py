"""Inputs of a plugin that the model lacks, and that a rewrite computes with standard nodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

from safe_plugins.onnx.shapes.values import Shape, Value


class NodeWriter:
    def __init__(self, pick_name: Callable[[str], str]) -> None:
        """`pick_name` gives a new name, from an operator's."""
        self._pick_name = pick_name
        self._outputs: dict[str, str] = {}
        self.nodes: list[NodeProto] = []

    def add(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        """Returns the node's output. A node that is asked for again is written once."""
        key = repr((op_type, inputs, attributes))
        if key not in self._outputs:
            name = self._outputs[key] = self._pick_name(op_type)
            self.nodes.append(helper.make_node(op_type, inputs, [name], name, **attributes))
        return self._outputs[key]

    def constant(self, array: NDArray[Any]) -> str:
        return self.add("Constant", value=numpy_helper.from_array(array))

    def integers(self, *numbers: object) -> str:
        return self.constant(np.array(numbers, np.int64))


class Derived(NamedTuple):
    value: Value
    write: Callable[[NodeWriter], str]
    """Adds the nodes that compute it, and returns its name."""


def reshaped(name: str, value: Value, shape: Shape) -> Derived:
    """The first two extents stay as they are, and the others are fixed."""
    return Derived(
        Value(value.dtype, shape, is_data=value.is_data),
        lambda writer: writer.add("Reshape", name, writer.integers(0, 0, *shape[2:])),
    )
