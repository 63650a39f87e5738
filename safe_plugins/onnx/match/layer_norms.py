"""Finds the layer norms and RMS norms of a graph, whether they are one node or spelled out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from onnx import TensorProto

from safe_plugins.onnx.ir.errors import DeclinedError
from safe_plugins.onnx.ir.graph import Graph, Node
from safe_plugins.onnx.match.constant_inputs import FixedValues
from safe_plugins.onnx.match.quantisation import is_dequantiser, is_quantiser

CASTS = ("Cast", "CastLike")
COPIES = (*CASTS, "Dropout", "Identity")
"""They leave each element where it is, so the plugin can stand for them."""
_RESHAPES = ("Expand", "Flatten", "Reshape", "Squeeze", "Transpose", "Unsqueeze")
_RMS_NORMS = ("RMSNormalization", "SimplifiedLayerNormalization")
_MAX_STEPS_TO_ROOT = 6  # from a variance, past casts, a correction, a clamp and the epsilon
_HALVES = (TensorProto.FLOAT16, TensorProto.BFLOAT16)


@dataclass(frozen=True)
class LayerNorm:
    """Only its nodes and names. `NormFinder.epsilon` reads the constants, and may decline it."""

    nodes: tuple[Node, ...]
    """The last one makes the output. `NormFinder.connect` adds those that only pass a value on."""
    source: str
    gamma: str = ""
    beta: str = ""
    epsilon: str = ""
    """The value that a spelled-out norm adds to the variance."""
    numerator: str = ""
    """The 1 of a norm that multiplies by 1 / deviation."""
    why_unknown: str = ""
    """Why the plugin does not compute it, whatever its numbers are."""
    is_rms: bool = field(default=False, kw_only=True)


def is_pass_through(node: Node) -> bool:
    """Whether a node's first output holds its first input's values, perhaps rounded or moved."""
    is_kind = node.operator in COPIES or node.operator in _RESHAPES
    is_kind = is_kind or is_quantiser(node) or is_dequantiser(node)
    return is_kind and any(node.inputs[:1]) and any(node.outputs[:1])


class NormFinder:
    """Looks through every node that passes a value on."""

    def __init__(self, graph: Graph, fixed: FixedValues) -> None:
        self._graph, self._fixed = graph, fixed
        self._origins: dict[str, str] = {}
        for node in filter(is_pass_through, graph.nodes):
            self._origins[node.outputs[0]] = self.origin(node.inputs[0])

    def __iter__(self) -> Iterator[LayerNorm]:
        matched: set[Node] = set()
        for node in self._graph.nodes:
            if node.operator == "LayerNormalization" and 2 <= len(node.inputs) <= 3:
                yield LayerNorm((node,), *node.inputs)
            elif node.operator in _RMS_NORMS and len(node.inputs) == 2:
                yield LayerNorm((node,), node.inputs[0], node.inputs[1], is_rms=True)
            elif norm := self._normalisation(node):
                matched.update(norm.nodes)
                yield self._with_weights(norm)
        for node in self._graph.nodes:
            if node not in matched and (source := self._variance_of(node)):
                why_unknown = (
                    "it takes the variance for a norm that is spelled out in an unknown way"
                )
                yield LayerNorm((node,), source, why_unknown=why_unknown)

    def origin(self, name: str) -> str:
        return self._origins.get(name, name)

    def producer(self, name: str, operator: str, arity: int = 2) -> Node | None:
        node = self._graph.producers.get(self.origin(name))
        return node if node and _is(node, operator, arity) else None

    def connect(self, members: Iterable[Node]) -> list[Node]:
        """With the nodes between them, and a last cast back to 16 bits, in the graph's order."""
        nodes = set(members)
        made = {name for node in nodes for name in node.outputs}
        for name in [name for node in nodes for name in node.inputs if self.origin(name) in made]:
            while name not in made:
                nodes.add(between := self._graph.producers[name])
                name = between.inputs[0]
        ordered = sorted(nodes, key=self._positions.__getitem__)
        casts = [node for node in ordered if node.operator in CASTS]
        after = self._only_reader(ordered[-1])
        is_widened = casts and not _is_cast_to_half(casts[-1])
        narrows = after and (after.operator == "CastLike" or _is_cast_to_half(after))
        if is_widened and narrows and after and _passes_through(after, ordered[-1]):
            ordered.append(after)
        return ordered

    def epsilon(self, norm: LayerNorm, rank: int) -> float:
        """The epsilon, once the norm is known to be over the last axis alone."""
        fixed = self._fixed
        if not norm.epsilon:
            (node,) = norm.nodes
            if node.integer("axis", -1) not in (-1, rank - 1):
                raise DeclinedError(f"it normalises from axis {node.integer('axis')}, not the last")
            if node.integer("stash_type", TensorProto.FLOAT) == TensorProto.DOUBLE:
                raise DeclinedError("it computes in float64")
            return node.real("epsilon", 1e-5)
        for node in norm.nodes:
            if node.op_type == "ReduceMean":
                given = node.inputs[1:] and fixed.numbers(node.inputs[1], "list of axes")
                axes = list(given or node.integers("axes", ()))
                if axes not in ([-1], [rank - 1]):
                    raise DeclinedError(f"it averages over axes {axes}, not the last")
                if not node.integer("keepdims", 1):
                    raise DeclinedError("its mean drops the last axis")
            elif node.op_type == "Pow" and fixed.scalar(node.inputs[1], "exponent", rank) != 2:
                raise DeclinedError("its deviations are not squared")
        if norm.numerator and fixed.scalar(norm.numerator, "numerator", rank) != 1:
            raise DeclinedError("it scales the inverse of its deviation")
        return fixed.scalar(norm.epsilon, "epsilon", rank)

    @cached_property
    def _positions(self) -> dict[Node, int]:
        return {node: index for index, node in enumerate(self._graph.nodes)}

    def _normalisation(self, last: Node) -> LayerNorm | None:
        """Matches d / sqrt(mean(d^2) + epsilon) backwards. In a layer norm, d is x - mean(x)."""
        for dividend, deviation, inverse in self._quotients(last):
            root = self.producer(deviation, "Sqrt", 1)
            shift = root and self.producer(root.inputs[0], "Add")
            if not root or not shift:
                continue
            for variance, epsilon in (shift.inputs, shift.inputs[::-1]):
                mean = self._mean(variance)
                square = mean and self._square(mean.inputs[0])
                if not mean or not square:
                    continue
                nodes = (square, mean, shift, root, *inverse, last)
                numerator = next((one.inputs[0] for one in inverse if one.op_type == "Div"), "")
                # Some exporters subtract the mean twice.
                first, second = self._centring(dividend), self._centring(square.inputs[0])
                if first and second and self._are_same(first[-1].inputs[0], second[-1].inputs[0]):
                    nodes = tuple(dict.fromkeys((*second, *first, *nodes)))
                    source = first[-1].inputs[0]
                    return LayerNorm(nodes, source, epsilon=epsilon, numerator=numerator)
                is_rms = self._are_same(dividend, square.inputs[0])
                if is_rms and not self.producer(dividend, "Sub"):
                    return LayerNorm(
                        nodes, dividend, epsilon=epsilon, numerator=numerator, is_rms=True
                    )
        return None

    def _variance_of(self, node: Node) -> str:
        """What a node takes the variance or the mean square of, if a root of that follows."""
        is_mean = node.operator in ("ReduceMean", "GlobalAveragePool") and node.inputs
        square = self._square(node.inputs[0]) if is_mean else None
        if square is None:
            return ""
        readers, consumers = {node}, self._graph.consumers
        for _ in range(_MAX_STEPS_TO_ROOT):
            names = [name for reader in readers for name in reader.outputs]
            readers = {reader for name in names for reader in consumers.get(name, ())}
            if any(reader.operator in ("Sqrt", "Pow") for reader in readers):
                return (self.producer(square.inputs[0], "Sub") or square).inputs[0]
        return ""

    def _are_same(self, left: str, right: str) -> bool:
        return self.origin(left) == self.origin(right)

    def _quotients(self, node: Node) -> Iterator[tuple[str, str, list[Node]]]:
        if _is(node, "Div"):
            yield node.inputs[0], node.inputs[1], []
        elif _is(node, "Mul"):
            for dividend, factor in (node.inputs, node.inputs[::-1]):
                inverse = self.producer(factor, "Reciprocal", 1) or self.producer(factor, "Div")
                if inverse:
                    yield dividend, inverse.inputs[-1], [inverse]

    def _mean(self, name: str) -> Node | None:
        return self.producer(name, "ReduceMean", 1) or self.producer(name, "ReduceMean", 2)

    def _square(self, name: str) -> Node | None:
        product = self.producer(name, "Mul")
        return (
            product if product and self._are_same(*product.inputs) else self.producer(name, "Pow")
        )

    def _centring(self, name: str) -> tuple[Node, Node] | None:
        difference = self.producer(name, "Sub")
        mean = difference and self._mean(difference.inputs[1])
        if difference and mean and self._are_same(mean.inputs[0], difference.inputs[0]):
            return mean, difference
        return None

    def _with_weights(self, norm: LayerNorm) -> LayerNorm:
        if scaling := self._next(norm, "Mul"):
            norm = replace(norm, nodes=(*norm.nodes, scaling[0]), gamma=scaling[1])
        if not norm.is_rms and (shifting := self._next(norm, "Add")):
            norm = replace(norm, nodes=(*norm.nodes, shifting[0]), beta=shifting[1])
        return norm

    def _next(self, norm: LayerNorm, operator: str) -> tuple[Node, str] | None:
        """The only reader of the norm's output, if it is of this kind, and its constant operand."""
        last = norm.nodes[-1]
        reader = self._only_reader(last)
        while reader and reader.operator in COPIES and _passes_through(reader, last):
            last, reader = reader, self._only_reader(reader)
        if reader and _is(reader, operator):
            others = (name for name in reader.inputs if name != last.outputs[0])
            return next(((reader, name) for name in others if self._fixed.find(name)), None)
        return None

    def _only_reader(self, node: Node) -> Node | None:
        """Of a node's first output."""
        for name in filter(None, node.outputs[:1]):
            readers = self._graph.consumers.get(name, [])[:1]
            if readers and not self._graph.is_used(name, readers):
                return readers[0]
        return None


def _is(node: Node, operator: str, arity: int = 2) -> bool:
    if node.operator != operator:
        return False
    return len(node.inputs) == arity and all(node.inputs) and len(node.outputs) == 1


def _passes_through(reader: Node, node: Node) -> bool:
    """Whether `reader` passes the node's output on, rather than only taking its type."""
    return is_pass_through(reader) and reader.inputs[0] == node.outputs[0]


def _is_cast_to_half(node: Node) -> bool:
    to = node.attributes.get("to")
    return node.operator == "Cast" and to is not None and to.i in _HALVES
