"""The constants that may become a plugin's fields, or decide what a match computes."""

from __future__ import annotations

from collections.abc import Sequence

from checkers import DType
from safe_plugins.onnx.ir.constant_folding import Constants
from safe_plugins.onnx.ir.constants import DTYPES, Constant
from safe_plugins.onnx.ir.errors import DeclinedError, ModelError, UnknownShapeError
from safe_plugins.onnx.ir.graph import Graph
from safe_plugins.onnx.shapes.values import REAL_TYPES

PLUGIN_FLOATS = (DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32)
_CASTABLE = (*REAL_TYPES, DType.BFLOAT16)


class FixedValues:
    def __init__(self, graph: Graph, constants: Constants) -> None:
        self._graph, self._constants = graph, constants

    def find(self, name: str) -> Constant | None:
        """A constant or a cast of one. It may be only the default of an input."""
        if constant := self._constants.get(name):
            return constant
        node = self._graph.owner(name).producers.get(name)
        if node and node.operator == "Cast" and node.inputs and "to" in node.attributes:
            source, dtype = self._constants.get(node.inputs[0]), DTYPES.get(node.attributes["to"].i)
            if source and source.dtype in _CASTABLE and dtype in _CASTABLE:
                return converted(source, dtype)
        return None

    def require(self, name: str, role: str) -> Constant:
        constant = self.find(name)
        if constant is None:
            raise DeclinedError(f"its {role}, {name!r}, is not constant")
        pending, seen = [(self._graph, name)], {name, ""}
        while pending:
            graph, name = pending.pop()
            graph = graph.owner(name)
            if name in graph.overridable:
                if name in graph.training_reads:
                    raise DeclinedError(
                        f"its {role} comes from {name!r}, which training may update"
                    )
                raise DeclinedError(
                    f"its {role} comes from {name!r}, an input that a caller may override; "
                    "remove it from the graph's inputs"
                )
            if node := graph.producers.get(name):
                pending += [(graph, one) for one in node.inputs if one not in seen]
                seen.update(node.inputs)
        return constant

    def numbers(self, name: str, role: str) -> Sequence[float]:
        constant = self.require(name, role)
        if constant.dtype is None or constant.size > 8:
            raise DeclinedError(f"its {role}, {name!r}, is not a small constant")
        try:
            numbers: list[float] = constant.read().ravel().tolist()
        except ModelError as error:
            raise UnknownShapeError(str(error)) from error
        return numbers

    def scalar(self, name: str, role: str, max_rank: int) -> float:
        constant = self.require(name, role)
        if constant.size != 1 or len(constant.shape) > max_rank:
            raise DeclinedError(f"its {role}, {name!r}, is not a scalar")
        return float(self.numbers(name, role)[0])


def converted(constant: Constant, dtype: DType) -> Constant:
    return Constant(dtype, constant.shape, lambda: constant.read().astype(dtype.value))
