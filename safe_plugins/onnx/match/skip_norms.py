"""Matches a residual add and the layer norm or RMS norm after it to one of the norm plugins.

Every norm of a sum is a match, even one that can only be declined, so that the report lists it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from checkers import DType
from checkers.expressions import Dim, all_of, equal
from safe_plugins._registry import OpDef
from safe_plugins.onnx.ir.constant_folding import Constants
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.errors import DeclinedError, InvalidNodeError
from safe_plugins.onnx.ir.graph import Graph, Node
from safe_plugins.onnx.match.constant_inputs import PLUGIN_FLOATS, FixedValues, converted
from safe_plugins.onnx.match.layer_norms import (
    COPIES,
    LayerNorm,
    NormFinder,
    is_pass_through,
)
from safe_plugins.onnx.match.matches import Match, PluginArgs, Values, tensor_of
from safe_plugins.onnx.match.norm_types import NormTypes
from safe_plugins.onnx.match.quantisation import dequantisers_before
from safe_plugins.ops import skip_layer_norm, skip_rms_norm

_PLUGINS = {  # by whether it is an RMS norm, and whether the sum is needed
    (False, False): skip_layer_norm.OP,
    (False, True): skip_layer_norm.WITH_SUM,
    (True, False): skip_rms_norm.OP,
    (True, True): skip_rms_norm.WITH_SUM,
}
_FUSED_RMS = "com.microsoft.SkipSimplifiedLayerNormalization"
_FUSED = ("com.microsoft.SkipLayerNormalization", _FUSED_RMS)
_FUSED_SUM = 3  # the position of that output
_EMBEDDING_REASON = "it also looks up embeddings, which the plugin does not"
_OTHER_FUSED = {
    "com.microsoft.SkipGroupNorm": "it normalises groups of channels, not the last axis",
    "com.microsoft.EmbedLayerNormalization": _EMBEDDING_REASON,
    "com.microsoft.QEmbedLayerNormalization": _EMBEDDING_REASON,
}


def skip_norm_matches(graph: Graph, constants: Constants) -> Iterator[Match]:
    matcher = _SkipNormMatcher(graph, constants)
    for node in graph.nodes:
        if node.operator in _FUSED:
            yield matcher.fused(node)
        elif node.operator in _OTHER_FUSED:
            yield _declined(node, _OTHER_FUSED[node.operator])
    for norm in matcher.norms:
        adds = matcher.residual(norm.source)
        if adds and not norm.why_unknown:
            yield matcher.pattern(adds, norm)
        elif adds:
            yield _declined(norm.nodes[-1], norm.why_unknown)
        elif reason := _other_sum(graph, matcher.norms.origin(norm.source)):
            yield _declined(norm.nodes[-1], norm.why_unknown or reason, is_rms=norm.is_rms)


def _declined(node: Node, reason: str, *, is_rms: bool = False) -> Match:
    def bind(values: Values) -> PluginArgs:
        raise DeclinedError(reason)

    op = _PLUGINS[is_rms, False]
    return Match([node], op.plugin, op.version, bind)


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
    if node.operator in _FUSED or node.operator in _OTHER_FUSED:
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

    def fused(self, node: Node) -> Match:
        sums = [*filter(self._graph.is_used, filter(None, node.outputs[_FUSED_SUM:][:1]))]
        op = _PLUGINS[node.operator == _FUSED_RMS, bool(sums)]
        bind = partial(self._bind_fused, op, node, [*node.outputs[:1], *sums])
        return Match([node], op.plugin, op.version, bind)

    def pattern(self, adds: Sequence[Node], norm: LayerNorm) -> Match:
        nodes = self.norms.connect([*adds, *norm.nodes])
        total, replaced = adds[-1].outputs[0], list(nodes)
        # A cast or a copy of the sum stays if others read it, and then reads the plugin's sum.
        for node in filter(is_pass_through, reversed(nodes)):
            is_shared = any(self._graph.is_used(name, replaced) for name in node.outputs if name)
            if is_shared and self.norms.origin(node.inputs[0]) == total:
                replaced.remove(node)
        sums = [total] if self._graph.is_used(total, replaced) else []
        op, outputs = _PLUGINS[norm.is_rms, bool(sums)], [*nodes[-1].outputs[:1], *sums]

        def bind(values: Values) -> PluginArgs:
            for node in filter(is_pass_through, nodes):
                self._require_copy(node)
            self._require_unused_elsewhere(replaced, outputs)
            args = self._bind_pattern(op, adds, norm, values)
            return _with_types(op, args, NormTypes(nodes, values), outputs, values)

        return Match(replaced, op.plugin, op.version, bind)

    def _bind_fused(
        self, op: OpDef, node: Node, outputs: Sequence[str], values: Values
    ) -> PluginArgs:
        if not 3 <= len(node.inputs) <= 2 + len(op.weights) or not all(node.inputs[:3]):
            raise InvalidNodeError(
                f"needs input, skip and gamma, and takes at most {2 + len(op.weights)} inputs"
            )
        self._require_unused_elsewhere([node], outputs)
        weights = self._weights(dict(zip(op.weights, node.inputs[2:], strict=False)))
        args = _plugin_args(op, node.inputs[:2], weights, node.real("epsilon", 1e-12), values)
        return replace(args, outputs=outputs)

    def _bind_pattern(
        self, op: OpDef, adds: Sequence[Node], norm: LayerNorm, values: Values
    ) -> PluginArgs:
        inputs = adds[0].inputs
        for name in inputs:
            if source := dequantisers_before(self._graph).get(name):
                raise DeclinedError(
                    f"TensorRT adds it quantised, as {name!r} comes from {source!r}"
                )
        operands = (name for add in adds[1:] for name in add.inputs)
        bias = next((name for name in operands if self._add(name) is not adds[0]), "")
        weights = self._weights({"gamma": norm.gamma, "beta": norm.beta, "bias": bias})
        rank = max(len(tensor_of(values, name).shape) for name in inputs)
        for role, constant in weights.items():
            if len(constant.shape) > rank:
                raise DeclinedError(f"its {role} would broadcast the result to a higher rank")
        return _plugin_args(op, inputs, weights, self.norms.epsilon(norm, rank), values)

    def _add(self, name: str) -> Node | None:
        return self.norms.producer(name, "Add") or self.norms.producer(name, "Sum")

    def _require_copy(self, node: Node) -> None:
        if node.operator not in COPIES:
            raise DeclinedError(f"its values pass through the {node.op_type} {node.name!r}")
        for mode in filter(None, node.inputs[2:]):  # only a Dropout has so many
            if any(self._fixed.numbers(mode, "dropout's training_mode")):
                raise DeclinedError(f"the Dropout {node.name!r} is in training mode")

    def _require_unused_elsewhere(self, nodes: Sequence[Node], outputs: Sequence[str]) -> None:
        """Nothing that the nodes make may be needed, but the plugin's outputs."""
        if not any(nodes[-1].outputs[:1]):
            raise InvalidNodeError("needs an output")
        for name in (name for node in nodes for name in node.outputs):
            if name and name not in outputs and self._graph.is_used(name, nodes):
                raise DeclinedError(f"its value {name!r} is also used elsewhere")

    def _weights(self, names: Mapping[str, str]) -> dict[str, Constant]:
        weights = {role: self._fixed.require(name, role) for role, name in names.items() if name}
        for role, constant in weights.items():
            if not _is_row(constant):
                raise DeclinedError(f"its {role}, {list(constant.shape)}, is not one row")
        dtypes = {constant.dtype for constant in weights.values()}
        if len(dtypes) > 1 and dtypes <= set(PLUGIN_FLOATS):
            return {role: converted(constant, DType.FLOAT32) for role, constant in weights.items()}
        return weights


def _with_types(
    op: OpDef, args: PluginArgs, types: NormTypes, names: Sequence[str], values: Values
) -> PluginArgs:
    """The plugin has one type. Where its tensors have several, it runs in float32 between casts."""
    roles = zip(names, ("result", "sum"), strict=False)
    wanted = {name: types.of_output(name, role) for name, role in roles}
    first = tensor_of(values, args.inputs[0])
    dtype = first.dtype if set(wanted.values()) == {first.dtype} else DType.FLOAT32
    settings = {"epsilon": args.fields["epsilon"]}
    return replace(
        args,
        fields=op.fields.from_settings(replace(first, dtype=dtype), settings),
        cast_to=None if dtype is first.dtype else dtype,
        outputs=names,
        output_casts={name: other for name, other in wanted.items() if other is not dtype},
    )


def _is_row(constant: Constant) -> bool:
    return set(constant.shape[:-1]) <= {1}


def _plugin_args(
    op: OpDef, inputs: Sequence[str], weights: dict[str, Constant], epsilon: float, values: Values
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
        if role in op.weights:
            weights.setdefault(role, Constant.of(np.array(neutral, dtype)).repeated([length]))
    fields = op.fields.from_settings(source, {"epsilon": epsilon})
    return PluginArgs(inputs, fields, weights, only_if)


def _is_not_broadcast(left: Dim, right: Dim) -> Dim:
    """Sizes that differ otherwise are a fault of the model, which the contract reports."""
    return equal(equal(left, 1), equal(right, 1))
