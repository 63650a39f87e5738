"""Finds the layer norms of a graph, whether they are one node or spelled out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from safe_plugins.onnx.errors import DeclinedError, ModelError, UnknownShapeError
from safe_plugins.onnx.folding import Constants
from safe_plugins.onnx.graph import Graph, Node


@dataclass(frozen=True)
class LayerNorm:
    """Only the wiring. `Matcher.epsilon` reads the numbers, and may find them wanting."""

    nodes: tuple[Node, ...]
    source: str
    gamma: str = ""
    beta: str = ""
    epsilon: str = ""
    """The value that a spelled-out norm adds to the variance."""


class Matcher:
    def __init__(self, graph: Graph, constants: Constants) -> None:
        self._graph, self._constants = graph, constants

    def __iter__(self) -> Iterator[LayerNorm]:
        for node in self._graph.nodes:
            if node.operator == "LayerNormalization" and 2 <= len(node.inputs) <= 3:
                yield LayerNorm((node,), *node.inputs)
            elif norm := self._normalisation(node):
                yield self._with_weights(norm)

    def producer(self, name: str, operator: str, arity: int = 2) -> Node | None:
        node = self._graph.producers.get(name)
        return node if node and _is(node, operator, arity) else None

    def epsilon(self, norm: LayerNorm, rank: int) -> float:
        """The epsilon, once the norm is known to be over the last axis alone."""
        if not norm.epsilon:
            (node,) = norm.nodes
            if node.integer("axis", -1) not in (-1, rank - 1):
                raise DeclinedError(f"it normalises from axis {node.integer('axis')}, not the last")
            return node.real("epsilon", 1e-5)
        for node in norm.nodes:
            if node.op_type == "ReduceMean":
                axes = self._read(node.inputs[1]) if node.inputs[1:] else node.integers("axes", ())
                if list(axes) not in ([-1], [rank - 1]):
                    raise DeclinedError(f"it averages over axes {list(axes)}, not the last")
                if not node.integer("keepdims", 1):
                    raise DeclinedError("its mean drops the last axis")
            elif node.op_type == "Pow" and self._scalar(node.inputs[1], rank) != 2:
                raise DeclinedError("its deviations are not squared")
        return self._scalar(norm.epsilon, rank)

    def _read(self, name: str) -> Sequence[float]:
        constant = self._constants.get(name)
        if constant is None or constant.dtype is None or constant.size > 8:
            raise DeclinedError(f"{name!r} is not a small constant")
        try:
            numbers: list[float] = constant.read().ravel().tolist()
        except ModelError as error:
            raise UnknownShapeError(str(error)) from error
        return numbers

    def _scalar(self, name: str, rank: int) -> float:
        constant = self._constants.get(name)
        if constant is None or constant.size != 1 or len(constant.shape) > rank:
            raise DeclinedError(f"{name!r} is not a constant scalar")
        return float(self._read(name)[0])

    def _normalisation(self, last: Node) -> LayerNorm | None:
        """Matches (x - mean) / sqrt(mean((x - mean)^2) + epsilon) backwards from its last node."""
        for centred, deviation, inverse in self._quotients(last):
            root = self.producer(deviation, "Sqrt", 1)
            shift = root and self.producer(root.inputs[0], "Add")
            if not root or not shift:
                continue
            for variance, epsilon in (shift.inputs, shift.inputs[::-1]):
                mean = self._mean(variance)
                square = mean and self._square(mean.inputs[0])
                if not mean or not square:
                    continue
                # Some exporters subtract the mean twice.
                first, second = self._centring(centred), self._centring(square.inputs[0])
                if first and second and first[-1].inputs[0] == second[-1].inputs[0]:
                    nodes = (*second, *first, square, mean, shift, root, *inverse, last)
                    return LayerNorm(
                        tuple(dict.fromkeys(nodes)), first[-1].inputs[0], "", "", epsilon
                    )
        return None

    def _quotients(self, node: Node) -> Iterator[tuple[str, str, list[Node]]]:
        if _is(node, "Div"):
            yield node.inputs[0], node.inputs[1], []
        elif _is(node, "Mul"):
            for dividend, factor in (node.inputs, node.inputs[::-1]):
                if inverse := self.producer(factor, "Reciprocal", 1):
                    yield dividend, inverse.inputs[0], [inverse]

    def _mean(self, name: str) -> Node | None:
        return self.producer(name, "ReduceMean", 1) or self.producer(name, "ReduceMean", 2)

    def _square(self, name: str) -> Node | None:
        product = self.producer(name, "Mul")
        return product if product and len(set(product.inputs)) == 1 else self.producer(name, "Pow")

    def _centring(self, name: str) -> tuple[Node, Node] | None:
        difference = self.producer(name, "Sub")
        mean = difference and self._mean(difference.inputs[1])
        if difference and mean and mean.inputs[0] == difference.inputs[0]:
            return mean, difference
        return None

    def _with_weights(self, norm: LayerNorm) -> LayerNorm:
        if scaling := self._next(norm, "Mul"):
            norm = replace(norm, nodes=(*norm.nodes, scaling[0]), gamma=scaling[1])
        shifting = self._next(norm, "Add")
        if shifting and self._constants.get(shifting[1]):  # otherwise it is the next residual
            norm = replace(norm, nodes=(*norm.nodes, shifting[0]), beta=shifting[1])
        return norm

    def _next(self, norm: LayerNorm, operator: str) -> tuple[Node, str] | None:
        """The only reader of the norm's output, if it is of this kind, and its other operand."""
        (output,) = norm.nodes[-1].outputs
        for reader in self._graph.consumers.get(output, [])[:1]:
            if _is(reader, operator) and not self._graph.is_used(output, [reader]):
                return next(((reader, name) for name in reader.inputs if name != output), None)
        return None


def _is(node: Node, operator: str, arity: int = 2) -> bool:
    is_whole = len(node.inputs) == arity and all(node.inputs) and len(node.outputs) == 1
    return node.operator == operator and is_whole
