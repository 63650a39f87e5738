"""What the parser refuses or misreads in a model's inputs, outputs, constants and functions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto

from checkers import Code, Finding, Place
from checkers.tensors import MAX_RANK
from safe_plugins.onnx.ir.graph import Model, Node
from safe_plugins.onnx.ir.names import walk
from safe_plugins.onnx.parser.branches import skipped_nodes
from safe_plugins.onnx.parser.importers import IMPORTERS, REFUSED_BY_NAME
from safe_plugins.onnx.parser.tensors import KNOWN_TYPES, too_many_dimensions, unknown_type


def model_findings(model: Model) -> Iterator[Finding]:
    """The parser refuses no opset: it reads a newer one as the newest that it knows."""
    file, skipped = str(model.path), skipped_nodes(model)
    yield from (finding.at(Place(file=file)) for finding in _findings(model))
    for node in model.graph.walk():
        if node.op_type in ("Constant", "ConstantOfShape") and node not in skipped:
            yield from (finding.at(Place(node.name, file)) for finding in _constant(node))


def _findings(model: Model) -> Iterator[Finding]:
    graph = model.proto.graph
    for info in graph.input:
        if info.name not in model.graph.initializers:
            yield from _declared_type(info, f"the input {info.name!r}")
    for info in graph.output:
        yield from _declared_type(info, f"the output {info.name!r}")
    for declared in model.inputs:
        if (rank := len(declared.shape or ())) > MAX_RANK:
            yield too_many_dimensions(f"The input {declared.name!r}", rank)
    for tensor in graph.initializer:
        if tensor.data_type not in KNOWN_TYPES:
            yield unknown_type(tensor.data_type, f"the initializer {tensor.name!r}")
    for sparse in graph.sparse_initializer:
        if model.graph.is_used(name := sparse.values.name):
            message = f"TensorRT does not read sparse initializers, such as {name!r}."
            yield Finding(Code.PARSER_REFUSAL, message, fix="Store it as a dense one.")
    yield from _misread_functions(model.proto)


def _constant(node: Node) -> Iterator[Finding]:
    element_type = node.attributes["value"].t.data_type if "value" in node.attributes else 0
    if element_type and element_type not in KNOWN_TYPES:
        yield unknown_type(element_type, "this constant")
    elif element_type == TensorProto.UINT8 and node.op_type == "ConstantOfShape":
        message = "TensorRT has no ConstantOfShape of uint8."
        yield Finding(Code.PARSER_REFUSAL, message, fix="Use int32, and cast to uint8 last.")
    elif node.attributes.keys() & {"sparse_value", "value_string", "value_strings"}:
        message = "TensorRT has no sparse constants or strings."
        yield Finding(Code.PARSER_REFUSAL, message, fix="Store dense numbers.")


def _declared_type(info: ValueInfoProto, subject: str) -> Iterator[Finding]:
    kind, element_type = info.type.WhichOneof("value"), info.type.tensor_type.elem_type
    if kind not in (None, "tensor_type"):
        message = f"TensorRT takes and gives only tensors, which {subject} is not."
        yield Finding(Code.PARSER_REFUSAL, message, fix="Use one tensor for each of its members.")
    elif element_type and element_type not in KNOWN_TYPES:
        yield unknown_type(element_type, subject)


def _misread_functions(proto: ModelProto) -> Iterator[Finding]:
    """The parser looks a call up by name alone, so it may never see the plugins in a function."""
    counts = Counter(function.name for function in proto.functions)
    names = (one.name for one in proto.functions if any(map(_may_be_a_plugin, walk(one.node))))
    for name in dict.fromkeys(names):
        if name in IMPORTERS or name in REFUSED_BY_NAME:
            message = f"TensorRT takes a call of the function {name!r} for its operator {name}."
        elif counts[name] > 1:
            message = f"TensorRT cannot tell the {counts[name]} functions named {name!r} apart."
        else:
            continue
        rule, fix = "the parser reads each function that may hold a plugin", "Rename the function."
        yield Finding(Code.UNPROVED, message, rule, fix=fix)


def _may_be_a_plugin(node: NodeProto) -> bool:
    return node.op_type not in IMPORTERS or any(
        attribute.name == "plugin_namespace" for attribute in node.attribute
    )
