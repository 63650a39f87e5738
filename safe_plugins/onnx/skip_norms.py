"""Puts a residual add and the layer norm after it in the terms of the skip-layer-norm plugin."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from checkers import DType
from checkers.expressions import Dim, all_of, equal
from safe_plugins.onnx.constants import Constant
from safe_plugins.onnx.errors import DeclinedError, InvalidNodeError
from safe_plugins.onnx.folding import Constants
from safe_plugins.onnx.graph import Graph, Node
from safe_plugins.onnx.layer_norms import LayerNorm, Matcher
from safe_plugins.onnx.sites import Binding, Site, Values, tensor_of

_PLUGIN = ("CustomSkipLayerNormPluginDynamic", "6")
_FUSED = "com.microsoft.SkipLayerNormalization"


def skip_norm_sites(graph: Graph, constants: Constants) -> Iterator[Site]:
    binder = _Binder(graph, constants)
    for node in graph.nodes:
        if node.operator == _FUSED:
            yield Site([node], *_PLUGIN, partial(binder.fused, node))
    for norm in binder.matcher:
        if adds := binder.residual(norm.source):
            yield Site([*adds, *norm.nodes], *_PLUGIN, partial(binder.pattern, adds, norm))


class _Binder:
    def __init__(self, graph: Graph, constants: Constants) -> None:
        self._graph, self._constants = graph, constants
        self.matcher = Matcher(graph, constants)

    def residual(self, name: str) -> list[Node]:
        """The Add that makes `name`, after the one before it if this one only adds a bias."""
        outer = self.matcher.producer(name, "Add")
        if outer is None:
            return []
        for operand, bias in (outer.inputs, outer.inputs[::-1]):
            inner = self.matcher.producer(operand, "Add")
            if inner and (constant := self._constants.get(bias)) and _is_row(constant):
                return [inner, outer]
        return [outer]

    def fused(self, node: Node, values: Values) -> Binding:
        if not 3 <= len(node.inputs) <= 5 or not all(node.inputs[:3]) or not node.outputs:
            raise InvalidNodeError("needs input, skip and gamma, and an output")
        self._keep_private([node])
        weights = self._weights(dict(zip(("gamma", "beta", "bias"), node.inputs[2:], strict=False)))
        return _bind(node.inputs[:2], weights, node.real("epsilon", 1e-12), values)

    def pattern(self, adds: Sequence[Node], norm: LayerNorm, values: Values) -> Binding:
        self._keep_private([*adds, *norm.nodes], sums=adds)
        bias = next(
            (name for add in adds[1:] for name in add.inputs if name not in adds[0].outputs), ""
        )
        weights = self._weights({"gamma": norm.gamma, "beta": norm.beta, "bias": bias})
        rank = max(len(tensor_of(values, name).shape) for name in adds[0].inputs)
        for role, constant in weights.items():
            if len(constant.shape) > rank:
                raise DeclinedError(f"its {role} would broadcast the result to a higher rank")
        return _bind(adds[0].inputs, weights, self.matcher.epsilon(norm, rank), values)

    def _keep_private(self, nodes: Sequence[Node], sums: Sequence[Node] = ()) -> None:
        """The plugin has one output, so nothing else that the nodes make may be needed."""
        for node in nodes:
            for name in filter(None, node.outputs[node is nodes[-1] :]):
                if self._graph.is_used(name, nodes):
                    what = "the sum" if node in sums else "its value"
                    raise DeclinedError(f"{what} {name!r} is also used elsewhere")

    def _weights(self, names: Mapping[str, str]) -> dict[str, Constant]:
        weights = {}
        for role, name in names.items():
            if constant := self._constants.get(name):
                weights[role] = constant
                if not _is_row(constant):
                    raise DeclinedError(f"its {role}, {list(constant.shape)}, is not one row")
            elif name:
                raise DeclinedError(f"its {role}, {name!r}, is not constant")
        return weights


def _is_row(constant: Constant) -> bool:
    return set(constant.shape[:-1]) <= {1}


def _bind(
    inputs: Sequence[str], weights: dict[str, Constant], epsilon: float, values: Values
) -> Binding:
    source, skip = (tensor_of(values, name) for name in inputs)
    if source.dtype not in (DType.FLOAT32, DType.FLOAT16):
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
    return Binding(inputs, {"type_id": source.dtype.code, "epsilon": epsilon}, weights, only_if)


def _is_not_broadcast(left: Dim, right: Dim) -> Dim:
    """Sizes that differ otherwise are a fault of the model, which the contract reports."""
    return equal(equal(left, 1), equal(right, 1))
