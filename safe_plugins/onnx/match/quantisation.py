"""Which values TensorRT may hold in a quantised type, although the model gives them as floats.

TensorRT moves a DequantizeLinear forwards, and a QuantizeLinear backwards, across every layer that
commutes with it. It moves neither across a plugin.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from safe_plugins.onnx.ir.graph import Graph, Node

# One too many here only leaves a node standard, while one too few would take it out of int8.
_COMMUTING = frozenset(
    (
        *("Cast", "CastLike", "Dropout", "Identity"),
        *("Expand", "Flatten", "Reshape", "Squeeze", "Tile", "Transpose", "Unsqueeze"),
        *("Concat", "DepthToSpace", "Pad", "Resize", "SpaceToDepth", "Split", "Upsample"),
        *("Gather", "GatherElements", "GatherND", "Slice"),
        *("Clip", "GlobalMaxPool", "Max", "MaxPool", "Min", "ReduceMax", "ReduceMin", "Relu"),
    )
)

_forwards: WeakKeyDictionary[Graph, ChainMap[str, str]] = WeakKeyDictionary()
_backwards: WeakKeyDictionary[Graph, dict[str, str]] = WeakKeyDictionary()


def is_quantiser(node: Node) -> bool:
    """In any domain. TensorRT's own have names such as TRT_FP8QuantizeLinear."""
    return node.op_type.endswith(("QuantizeLinear", "DynamicQuantize"))


def is_dequantiser(node: Node) -> bool:
    return node.op_type.endswith("DequantizeLinear")


def dequantisers_before(graph: Graph) -> ChainMap[str, str]:
    """By value, the name of a DequantizeLinear that can move forwards to it."""
    if graph not in _forwards:
        found = dequantisers_before(graph.outer).new_child() if graph.outer else ChainMap()
        for node in graph.nodes:
            reaching = (found[name] for name in _commuting_inputs(node) if name in found)
            source = node.name if is_dequantiser(node) else next(reaching, None)
            if source is not None:
                found.update(dict.fromkeys(node.outputs, source))
        _forwards[graph] = found
    return _forwards[graph]


def quantisers_after(graph: Graph) -> dict[str, str]:
    """By value, the name of a QuantizeLinear that can move backwards to it."""
    if graph not in _backwards:
        found: dict[str, str] = {}
        for node in reversed(graph.nodes):
            for body in node.bodies.values():
                inner = quantisers_after(body)
                found |= {name: inner[name] for name in body.captures if name in inner}
            if is_quantiser(node):
                found |= dict.fromkeys(node.inputs[:1], node.name)
            elif reaching := [found[name] for name in node.outputs if name in found]:
                found |= dict.fromkeys(_commuting_inputs(node), reaching[0])
        _backwards[graph] = found
    return _backwards[graph]


def _commuting_inputs(node: Node) -> Sequence[str]:
    if node.operator not in _COMMUTING:
        return ()
    return node.inputs if node.op_type in ("Concat", "Max", "Min") else node.inputs[:1]
