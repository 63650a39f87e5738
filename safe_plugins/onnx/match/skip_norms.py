"""Matches a residual add and the layer norm after it to the skip-layer-norm plugin.

Every norm of a sum is a match, even one that can only be declined, so that the report lists it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from checkers import DType
from checkers.expressions import Dim, all_of, equal
from safe_plugins.onnx.ir.constant_folding import Constants
from safe_plugins.onnx.ir.constants import DTYPES, Constant
from safe_plugins.onnx.ir.errors import DeclinedError, InvalidNodeError
from safe_plugins.onnx.ir.graph import Graph, Node
from safe_plugins.onnx.match.constant_inputs import PLUGIN_FLOATS, FixedValues, converted
from safe_plugins.onnx.match.layer_norms import (
    CASTS,
    COPIES,
    RMS_REASON,
    LayerNorm,
    NormFinder,
    is_pass_through,
)
from safe_plugins.onnx.match.matches import Match, PluginArgs, Values, tensor_of
from safe_plugins.onnx.match.quantisation import dequantisers_before
from safe_plugins.ops.skip_layer_norm import OP

_PLUGIN = (OP.plugin, OP.version)
_FUSED = "com.microsoft.SkipLayerNormalization"
_EMBEDDING_REASON = "it also looks up embeddings, which the plugin does not"
_OTHER_FUSED = {
    "com.microsoft.SkipSimplifiedLayerNormalization": RMS_REASON,
    "com.microsoft.SkipGroupNorm": "it normalises groups of channels, not the last axis",
    "com.microsoft.EmbedLayerNormalization": _EMBEDDING_REASON,
    "com.microsoft.QEmbedLayerNormalization": _EMBEDDING_REASON,
}
_STANDARD_SINCE = 17  # before it, LayerNormalization is ONNX Runtime's, and gives its scale's type


def skip_norm_matches(graph: Graph, constants: Constants) -> Iterator[Match]:
    matcher = _SkipNormMatcher(graph, constants)
    for node in graph.nodes:
        if node.operator == _FUSED:
            yield Match([node], *_PLUGIN, partial(matcher.fused, node))
        elif node.operator in _OTHER_FUSED:
            yield _declined(node, _OTHER_FUSED[node.operator])
    for norm in matcher.norms:
        adds = matcher.residual(norm.source)
        if adds and not norm.why_unknown:
            nodes = matcher.norms.connect([*adds, *norm.nodes])
            yield Match(nodes, *_PLUGIN, partial(matcher.pattern, nodes, adds, norm))
        elif adds:
            yield _declined(norm.nodes[-1], norm.why_unknown)
        elif reason := _other_sum(graph, matcher.norms.origin(norm.source)):
            yield _declined(norm.nodes[-1], norm.why_unknown or reason)


def _declined(node: Node, reason: str) -> Match:
    def bind(values: Values) -> PluginArgs:
        raise DeclinedError(reason)

    return Match([node], *_PLUGIN, bind)


def _other_sum(graph: Graph, name: str) -> str:
    """Why the plugin cannot take the add that makes a value. Empty if no add does."""
    owner = graph.owner(name)
    while (node := owner.producers.get(name)) and is_pass_through(node):
        owner = owner.owner(name := node.inputs[0])
    if node is None:
        is_argument = owner.outer and name in owner.inputs
        return "any add before it lies in another graph or iteration" if is_argument else ""
    if node.operator in ("Add", "Sum"):
        if owner is not graph:
            return f"its add, {node.name!r}, lies in another graph"
        return f"its add, {node.name!r}, has {len(node.inputs)} operands, not 2"
    if node.operator == _FUSED or node.operator in _OTHER_FUSED:
        return f"its add is part of {node.name!r}" if name in node.outputs[1:] else ""
    from_end = node.outputs.index(name) - len(node.outputs)  # a Loop's body has one output more
    for body in node.bodies.values():
        if -from_end <= len(body.outputs) and _other_sum(body, body.outputs[from_end]):
            return f"any add before it lies inside {node.name!r}"
    return ""


class _SkipNormMatcher:
    def __init__(self, graph: Graph, constants: Constants) -> None:
        self._graph, self._fixed = graph, FixedValues(graph, constants)
        self.norms = NormFinder(graph, self._fixed)

    def residual(self, name: str) -> list[Node]:
        """The add that makes `name`, after the one before it if this one only adds a bias."""
        outer = self._add(name)
        if outer is None:
            return []
        for operand, bias in (outer.inputs, outer.inputs[::-1]):
            inner = self._add(operand)
            if inner and (constant := self._fixed.find(bias)) and _is_row(constant):
                return [inner, outer]
        return [outer]

    def fused(self, node: Node, values: Values) -> PluginArgs:
        if not 3 <= len(node.inputs) <= 5 or not all(node.inputs[:3]) or not node.outputs:
            raise InvalidNodeError("needs input, skip and gamma, and an output")
        self._require_unused_elsewhere([node])
        weights = self._weights(dict(zip(("gamma", "beta", "bias"), node.inputs[2:], strict=False)))
        return _plugin_args(node.inputs[:2], weights, node.real("epsilon", 1e-12), values)

    def pattern(
        self, nodes: Sequence[Node], adds: Sequence[Node], norm: LayerNorm, values: Values
    ) -> PluginArgs:
        inputs = adds[0].inputs
        for node in filter(is_pass_through, nodes):
            self._require_copy(node)
        for name in inputs:
            if source := dequantisers_before(self._graph).get(name):
                raise DeclinedError(
                    f"TensorRT adds it quantised, as {name!r} comes from {source!r}"
                )
        self._require_unused_elsewhere(nodes, sums=adds)
        operands = (name for add in adds[1:] for name in add.inputs)
        bias = next((name for name in operands if self._add(name) is not adds[0]), "")
        weights = self._weights({"gamma": norm.gamma, "beta": norm.beta, "bias": bias})
        rank = max(len(tensor_of(values, name).shape) for name in inputs)
        for role, constant in weights.items():
            if len(constant.shape) > rank:
                raise DeclinedError(f"its {role} would broadcast the result to a higher rank")
        epsilon = self.norms.epsilon(norm, rank)
        args = _plugin_args(inputs, weights, epsilon, values)
        first, dtype = tensor_of(values, inputs[0]), _result_type(nodes, values)
        if dtype is first.dtype:
            return args
        # A cast of the output would have the right type, but only float16's digits.
        fields = OP.fields.from_settings(replace(first, dtype=dtype), {"epsilon": epsilon})
        return replace(args, fields=fields, cast_to=dtype)

    def _add(self, name: str) -> Node | None:
        return self.norms.producer(name, "Add") or self.norms.producer(name, "Sum")

    def _require_copy(self, node: Node) -> None:
        if node.operator not in COPIES:
            raise DeclinedError(f"its values pass through the {node.op_type} {node.name!r}")
        for mode in filter(None, node.inputs[2:]):  # only a Dropout has so many
            if any(self._fixed.numbers(mode, "dropout's training_mode")):
                raise DeclinedError(f"the Dropout {node.name!r} is in training mode")

    def _require_unused_elsewhere(self, nodes: Sequence[Node], sums: Sequence[Node] = ()) -> None:
        """The plugin has one output, so nothing else that the nodes make may be needed."""
        for node in nodes:
            for name in filter(None, node.outputs[node is nodes[-1] :]):
                if self._graph.is_used(name, nodes):
                    what = "the sum" if self._add(name) in sums else "its value"
                    raise DeclinedError(f"{what} {name!r} is also used elsewhere")

    def _weights(self, names: Mapping[str, str]) -> dict[str, Constant]:
        weights = {role: self._fixed.require(name, role) for role, name in names.items() if name}
        for role, constant in weights.items():
            if not _is_row(constant):
                raise DeclinedError(f"its {role}, {list(constant.shape)}, is not one row")
        if {constant.dtype for constant in weights.values()} == set(PLUGIN_FLOATS):
            return {role: converted(constant, DType.FLOAT32) for role, constant in weights.items()}
        return weights


def _result_type(nodes: Sequence[Node], values: Values) -> DType:
    """The plugin runs in this type, so no step before the result may round more coarsely."""
    types: dict[str, DType] = {}
    narrowing = None

    def type_of(name: str) -> DType:
        return types[name] if name in types else tensor_of(values, name).dtype

    for node in nodes:
        dtype = type_of(node.inputs[0])
        others = [] if node.operator in ("Pow", "ReduceMean", *COPIES) else node.inputs[1:]
        if node.operator in CASTS:
            before, dtype = dtype, _cast_type(node, type_of)
            if (before, dtype) == (DType.FLOAT32, DType.FLOAT16):
                narrowing = node
        elif node.operator == "LayerNormalization" and node.opset < _STANDARD_SINCE:
            dtype = type_of(node.inputs[1])
        for other in map(type_of, filter(None, others)):
            if other is not dtype:
                raise DeclinedError(f"the {node.op_type} {node.name!r} mixes {dtype} with {other}")
        if dtype not in PLUGIN_FLOATS:
            raise DeclinedError(f"the {node.op_type} {node.name!r} gives {dtype}")
        types |= dict.fromkeys(node.outputs[:1], dtype)
    first = type_of(nodes[0].inputs[0])
    if (first, dtype) == (DType.FLOAT32, DType.FLOAT16):
        raise DeclinedError(
            "its sum is float32 and its result float16, and the plugin has one type"
        )
    if narrowing and dtype is DType.FLOAT32:
        raise DeclinedError(f"{narrowing.name!r} rounds to float16, and its result is float32")
    return dtype


def _cast_type(node: Node, type_of: Callable[[str], DType]) -> DType:
    if node.operator == "CastLike" and len(node.inputs) == 2 and node.inputs[1]:
        return type_of(node.inputs[1])
    dtype = DTYPES.get(node.attributes["to"].i) if "to" in node.attributes else None
    if dtype is None:
        raise DeclinedError(f"the {node.op_type} {node.name!r} gives a type that the plugin lacks")
    return dtype


def _is_row(constant: Constant) -> bool:
    return set(constant.shape[:-1]) <= {1}


def _plugin_args(
    inputs: Sequence[str], weights: dict[str, Constant], epsilon: float, values: Values
) -> PluginArgs:
    source, skip = (tensor_of(values, name) for name in inputs)
    if source.dtype not in PLUGIN_FLOATS:
        raise DeclinedError(f"its input is {source.dtype}")
    if len(source.shape) != len(skip.shape) or not source.shape:
        raise DeclinedError(
            f"its add broadcasts rank {len(source.shape)} against {len(skip.shape)}"
        )
    width = source.shape[-1]
    length = max((constant.size for constant in weights.values()), default=width)
    if not isinstance(length, int):
        raise DeclinedError("it has no weights, and the length of its rows varies")

    only_if = [(all_of(map(_is_not_broadcast, source.shape, skip.shape)), "its add broadcasts")]
    only_if += [
        (_is_not_broadcast(width, constant.size), f"it broadcasts its {role} against the rows")
        for role, constant in weights.items()
    ]
    dtype = next((constant.dtype for constant in weights.values() if constant.dtype), source.dtype)
    for role, neutral in (("gamma", 1), ("beta", 0)):
        weights.setdefault(role, Constant.of(np.array(neutral, dtype)).repeated([length]))
    fields = OP.fields.from_settings(source, {"epsilon": epsilon})
    return PluginArgs(inputs, fields, weights, only_if)


def _is_not_broadcast(left: Dim, right: Dim) -> Dim:
    """Sizes that differ otherwise are a fault of the model, which the contract reports."""
    return equal(equal(left, 1), equal(right, 1))
