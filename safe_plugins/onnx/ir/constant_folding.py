"""Which of a graph's values are constants: initializers, and the nodes that only restate them."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import MutableMapping
from pathlib import Path
from typing import TypeAlias

import numpy as np

from checkers import DType
from checkers.tensors import MAX_RANK
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.graph import Graph, Node

Constants: TypeAlias = MutableMapping[str, Constant | None]


def find_constants(graph: Graph, outer: Constants, folder: Path) -> Constants:
    """Every name that is visible in `graph`, with its constant or None."""
    local: dict[str, Constant | None] = {**dict.fromkeys(graph.inputs), **graph.initializers}
    visible = ChainMap(local, outer) if outer else local
    for node in graph.nodes:
        local |= dict.fromkeys(node.outputs)
        if not node.domain and len(node.outputs) == 1 and node.outputs[0]:
            inputs = [visible.get(name) for name in node.inputs]
            local[node.outputs[0]] = _fold(node, inputs, folder)
    return visible


def _fold(node: Node, inputs: list[Constant | None], folder: Path) -> Constant | None:
    match node.op_type, inputs, list(node.attributes.values()):
        case "Identity", [source], _:
            return source
        case "Constant", [], [value]:
            return Constant.from_attribute(value, folder)
        case "ConstantOfShape", [Constant(DType.INT64, (rank,)) as shape], _ if rank <= MAX_RANK:
            fill, extents = filler(node, folder), shape.try_read()
            if fill and extents is not None and min(extents.tolist(), default=0) >= 0:
                return fill.repeated(extents.tolist())
    return None


def filler(node: Node, folder: Path) -> Constant | None:
    """The element that a ConstantOfShape repeats, unless its attribute is malformed."""
    if "value" not in node.attributes:
        return Constant.of(np.zeros(1, np.float32))
    fill = Constant.from_attribute(node.attributes["value"], folder)
    return fill if fill and fill.size == 1 else None
