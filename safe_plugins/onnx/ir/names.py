"""The names that a model uses, and new ones that clash with none of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from onnx import GraphProto, ModelProto, NodeProto


class FreshNames:
    """For nodes and values alike."""

    def __init__(self, model: ModelProto) -> None:
        self._nodes = {node.name for node in walk(model.graph.node)}
        self._all = set(names_in(model))
        self._repeats: Counter[str] = Counter()

    def pick(self, wanted: str) -> str:
        """A name for a value, and for the node that makes it."""
        return self._pick(wanted, self._all)

    def pick_for_node(self, wanted: str) -> str:
        """A node may share its name with a value."""
        return self._pick(wanted, self._nodes)

    def _pick(self, wanted: str, taken: set[str]) -> str:
        name = wanted
        while name in taken:
            self._repeats[wanted] += 1
            name = f"{wanted}_{self._repeats[wanted]}"
        self._nodes.add(name)
        self._all.add(name)
        return name


def walk(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """These nodes, and those in their bodies."""
    for node in nodes:
        yield node
        for body in _bodies(node):
            yield from walk(body.node)


def names_in(model: ModelProto) -> Iterator[str]:
    """Of every node and value, wherever it is defined or mentioned."""
    yield from _graph_names(model.graph)
    yield from training_names(model)
    for function in model.functions:
        yield from (*function.input, *function.output)
        yield from (info.name for info in function.value_info)
        yield from _node_names(function.node)


def training_names(model: ModelProto) -> frozenset[str]:
    names: set[str] = set()
    for training in model.training_info:
        names.update(_graph_names(training.initialization), _graph_names(training.algorithm))
        for binding in (*training.initialization_binding, *training.update_binding):
            names.update((binding.key, binding.value))
    return frozenset(names)


def _graph_names(graph: GraphProto) -> Iterator[str]:
    for entries in (graph.input, graph.output, graph.value_info, graph.initializer):
        yield from (entry.name for entry in entries)
    yield from (sparse.values.name for sparse in graph.sparse_initializer)
    for annotation in graph.quantization_annotation:
        yield annotation.tensor_name
        yield from (entry.value for entry in annotation.quant_parameter_tensor_names)
    yield from _node_names(graph.node)


def _node_names(nodes: Iterable[NodeProto]) -> Iterator[str]:
    for node in nodes:
        yield from (node.name, *node.input, *node.output)
        for body in _bodies(node):
            yield from _graph_names(body)


def _bodies(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs
