"""The types of the values inside a residual norm, and where it rounds them."""

from __future__ import annotations

from collections.abc import Sequence

from checkers import DType
from safe_plugins.onnx.ir.constants import DTYPES
from safe_plugins.onnx.ir.errors import DeclinedError
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.match.constant_inputs import PLUGIN_FLOATS
from safe_plugins.onnx.match.layer_norms import CASTS, COPIES
from safe_plugins.onnx.match.matches import Values, tensor_of

_STANDARD_SINCE = 17  # before it, LayerNormalization is ONNX Runtime's


class NormTypes:
    def __init__(self, nodes: Sequence[Node], values: Values) -> None:
        """`nodes` are in the graph's order."""
        self._values = values
        self._types: dict[str, DType] = {}
        self._roundings: dict[str, dict[DType, Node]] = {}  # the casts on the way to each value
        for node in nodes:
            dtype = self._output_type(node)
            if dtype not in PLUGIN_FLOATS:
                raise DeclinedError(f"the {node.op_type} {node.name!r} gives {dtype}")
            operands = node.inputs[:1] if node.operator in COPIES else node.inputs
            roundings: dict[DType, Node] = {}
            for name in operands:
                roundings |= self._roundings.get(name, {})
            if node.operator in CASTS and dtype not in (DType.FLOAT32, self._of(node.inputs[0])):
                roundings[dtype] = node
            for name in node.outputs[:1]:
                self._types[name], self._roundings[name] = dtype, roundings

    def of_output(self, name: str, role: str) -> DType:
        """The plugin rounds an output once, to this type, so no cast may round it otherwise."""
        dtype = self._types[name]
        for rounded, cast in self._roundings[name].items():
            if rounded is not dtype:
                raise DeclinedError(f"{cast.name!r} rounds to {rounded}, and its {role} is {dtype}")
        return dtype

    def _of(self, name: str) -> DType:
        return self._types[name] if name in self._types else tensor_of(self._values, name).dtype

    def _output_type(self, node: Node) -> DType:
        if node.operator in CASTS:
            return self._cast_type(node)
        dtype = self._of(node.inputs[1 if _gives_type_of_scale(node) else 0])
        others = [] if node.operator in ("Pow", "ReduceMean", *COPIES) else node.inputs[1:]
        for other in map(self._of, filter(None, others)):
            if other is not dtype:
                raise DeclinedError(f"the {node.op_type} {node.name!r} mixes {dtype} with {other}")
        return dtype

    def _cast_type(self, node: Node) -> DType:
        if node.operator == "CastLike" and len(node.inputs) == 2 and node.inputs[1]:
            return self._of(node.inputs[1])
        dtype = DTYPES.get(node.attributes["to"].i) if "to" in node.attributes else None
        if dtype is None:
            raise DeclinedError(
                f"the {node.op_type} {node.name!r} gives a type that the plugin lacks"
            )
        return dtype


def _gives_type_of_scale(node: Node) -> bool:
    """ONNX Runtime's own norms do."""
    is_old = node.operator == "LayerNormalization" and node.opset < _STANDARD_SINCE
    return is_old or node.operator == "SimplifiedLayerNormalization"
