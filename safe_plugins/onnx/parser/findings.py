"""What the parser refuses, or may not know."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checkers import Code, Finding, Place
from checkers.tensors import MAX_RANK
from safe_plugins.onnx.folding import Constants
from safe_plugins.onnx.graph import Graph, Model, Node
from safe_plugins.onnx.parser.importers import IMPORTERS
from safe_plugins.onnx.values import Value


def node_findings(
    node: Node,
    inputs: Sequence[Value | None],
    outputs: Sequence[Value],
    graph: Graph,
    constants: Constants,
) -> Iterator[Finding]:
    """For a node that no plugin serves. The findings have no place yet."""
    if node.op_type not in IMPORTERS:
        yield Finding(Code.NO_IMPORTER, f"TensorRT's parser has no importer for {node.op_type}.")
    elif node.op_type == "MaxPool" and len(node.outputs) > 1:
        yield Finding(Code.PARSER_REFUSAL, "TensorRT's MaxPool has no indices output.")


def model_findings(model: Model) -> Iterator[Finding]:
    """For the model's inputs, outputs and opset."""
    for declared in model.inputs:
        if declared.shape and len(declared.shape) > MAX_RANK:
            message = f"The input {declared.name!r} has more than {MAX_RANK} dimensions."
            yield Finding(Code.PARSER_REFUSAL, message, place=Place(file=str(model.path)))
