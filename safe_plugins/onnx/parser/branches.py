"""The nodes that the parser never reads: it takes only one branch of an If on a constant."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.graph import Graph, Model, Node


def skipped_nodes(model: Model) -> set[Node]:
    return set(_skipped(model.graph, model.path.parent))


def _skipped(graph: Graph, folder: Path) -> Iterator[Node]:
    for node in graph.nodes:
        condition = None
        if node.op_type == "If" and node.bodies and (name := "".join(node.inputs[:1])):
            condition = _literal_truth(name, graph.owner(name), folder)
        for key, body in node.bodies.items():
            if condition is not None and key == ("else_branch" if condition else "then_branch"):
                yield from body.walk()
            else:
                yield from _skipped(body, folder)


def _literal_truth(name: str, graph: Graph, folder: Path) -> bool | None:
    """The parser folds nothing here, not even an Identity."""
    constant, producer = graph.initializers.get(name), graph.producers.get(name)
    if producer and producer.op_type == "Constant" and "value" in producer.attributes:
        constant = Constant.from_attribute(producer.attributes["value"], folder)
    array = constant.try_read() if constant and constant.size == 1 else None
    return None if array is None else bool(array.item())
