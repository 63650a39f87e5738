"""Finds the inputs that are shape tensors to TensorRT: those whose values set a shape."""

from __future__ import annotations

import math
import re

from checkers import DType
from safe_plugins.onnx.ir.graph import Graph, Input, Model
from safe_plugins.onnx.match.plugin_nodes import shape_inputs_of
from safe_plugins.onnx.shapes.values import MAX_TRACKED

# By operator, the inputs that TensorRT needs as shape tensors.
_SHAPE_INPUTS = {
    "BlackmanWindow": (0,),
    "ConstantOfShape": (0,),
    "Expand": (1,),
    "HammingWindow": (0,),
    "HannWindow": (0,),
    "OneHot": (1,),
    "Pad": (1,),
    "Range": (0, 1, 2),
    "Reshape": (1,),
    "Resize": (2, 3),
    "Slice": (1, 2, 4),
    "Split": (1,),
    "Tile": (1,),
    "TopK": (1,),
}
# Where the output of one of these is a shape tensor, so are its inputs. Not so for CumSum, say.
_COMPUTE_SHAPES = re.compile(
    "Abs|Add|Ceil|Clip|Div|Exp|Floor|Log|Max|Mean|Min|Mod|Mul|Neg|Pow|Reciprocal|Relu|Round|"
    "Sigmoid|Sign|Sqrt|Sub|Sum|Tanh|Reduce(Max|Mean|Min|Prod|Sum)|"
    "And|Equal|(Greater|Less)(OrEqual)?|Not|Or|Where|"
    "Cast|Concat|Expand|Flatten|Gather(Elements)?|Identity|Reshape|Slice|Split|Squeeze|Tile|"
    "Transpose|Unsqueeze"
)


def find_shape_tensors(model: Model) -> set[str]:
    candidates = {declared.name for declared in model.inputs if _may_be_one(declared)}
    return candidates and candidates & _needed(model.graph)


def _may_be_one(declared: Input) -> bool:
    extents = [dim for dim in declared.shape or () if isinstance(dim, int)]
    return (
        declared.dtype in (DType.INT32, DType.INT64)
        and tuple(extents) == declared.shape
        and 0 < math.prod(extents) <= MAX_TRACKED
    )


def _needed(graph: Graph) -> set[str]:
    """The values that shapes are computed from."""
    needed: set[str] = set()
    for node in reversed(graph.nodes):
        for body in node.bodies.values():
            needed |= _needed(body).intersection(body.captures)
        positions = _SHAPE_INPUTS.get(node.operator) or tuple(shape_inputs_of(node))
        if node.operator == "Loop" and len(node.outputs) > len(node.inputs) - 2:
            positions = (0,)  # the trip count is the length of what it scans
        needed.update(name for at, name in enumerate(node.inputs) if name and at in positions)
        if _COMPUTE_SHAPES.fullmatch(node.operator) and not needed.isdisjoint(node.outputs):
            needed.update(filter(None, node.inputs))
    return needed
