"""Turns a graph back into ONNX's messages, with some of its nodes replaced."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import TypeVar

import onnx
from google.protobuf.message import Message
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from safe_plugins._runtime.native import NAMESPACE
from safe_plugins.onnx.errors import ModelError
from safe_plugins.onnx.graph import Graph, Model, Node
from safe_plugins.onnx.reading import opsets_of

_Named = TypeVar("_Named", TensorProto, ValueInfoProto)


def write_model(model: Model, replacements: Mapping[Node, NodeProto | None]) -> ModelProto:
    """A node that is replaced by None is left out."""
    writer = _Writer(model.proto, replacements)
    proto = ModelProto(graph=writer.graph(model.graph, model.proto.graph, set()))
    _copy_scalars(proto, model.proto)
    proto.opset_import.extend(itertools.starmap(onnx.helper.make_opsetid, writer.opsets.items()))
    return proto


def _copy_scalars(copy: Message, original: Message) -> None:
    """Text that is not UTF-8 cannot be assigned, so it is kept with replacement characters."""
    for field, value in original.ListFields():
        if isinstance(value, bytes):
            setattr(copy, field.name, value.decode(errors="replace"))
        elif isinstance(value, int | str):
            setattr(copy, field.name, value)


class _Writer:
    """Writes the graph that was checked, so local functions stay inlined."""

    def __init__(self, source: ModelProto, replacements: Mapping[Node, NodeProto | None]) -> None:
        self._replacements = replacements
        self._names: set[str] = set()
        self.opsets = {NAMESPACE: 1} | opsets_of(source.opset_import)

    def graph(self, graph: Graph, source: GraphProto, reads: set[str]) -> GraphProto:
        """Adds the names that it reads to `reads`. What only replaced nodes read is dropped."""
        needed = set(graph.outputs)

        def is_kept(names: Iterable[str]) -> bool:
            return any(name in needed for name in names) or not any(map(graph.is_used, names))

        nodes = []
        for node in reversed(graph.nodes):
            if node not in self._replacements:
                if is_kept(node.outputs):
                    nodes.append(self._node(node, needed))
            elif plugin := self._replacements[node]:
                needed.update(plugin.input)
                nodes.append(plugin)
        reads |= needed

        proto = GraphProto(node=nodes[::-1])
        _copy_scalars(proto, source)
        for written in proto.node:  # inlining can repeat a name
            while written.name in self._names:
                written.name += f"_{len(self._names)}"
            self._names.add(written.name)
        # In a function's bodies names have changed, but their order has not.
        stored = [*source.initializer, *(sparse.values for sparse in source.sparse_initializer)]
        constants = {old.name: new for old, new in zip(stored, graph.initializers, strict=True)}
        for tensor in source.initializer:
            if is_kept([name := constants[tensor.name]]):
                _rename(proto.initializer.add(), tensor, name)
        for sparse in source.sparse_initializer:
            proto.sparse_initializer.append(sparse)
            proto.sparse_initializer[-1].values.name = constants[sparse.values.name]
        variables = iter(graph.inputs)
        for info in source.input:
            if info.name not in constants:
                _rename(proto.input.add(), info, next(variables))
            elif is_kept([name := constants[info.name]]):
                _rename(proto.input.add(), info, name)
        for info, name in zip(source.output, graph.outputs, strict=True):
            _rename(proto.output.add(), info, name)
        return proto

    def _node(self, node: Node, reads: set[str]) -> NodeProto:
        self._import(node)
        reads.update(filter(None, node.inputs))
        proto = NodeProto(
            name=node.name,
            domain=node.domain,
            op_type=node.op_type,
            input=node.inputs,
            output=node.outputs,
        )
        for name, attribute in node.attributes.items():
            if name in node.bodies:
                body = self.graph(node.bodies[name], attribute.g, reads)
                attribute = onnx.helper.make_attribute(name, body)
            proto.attribute.append(attribute)
            proto.attribute[-1].name = name  # a function's attribute has its caller's name
        return proto

    def _import(self, node: Node) -> None:
        opset = self.opsets.setdefault(node.domain, node.opset)
        if opset == node.opset or not node.is_standard or node.operator == "Identity":
            return
        if _definition(node, opset) != _definition(node, node.opset):
            raise ModelError(
                f"the node {node.name!r} lies in a function of opset {node.opset}, and "
                f"{node.operator} differs at the model's opset, {opset}; give them one opset"
            )


def _definition(node: Node, opset: int) -> int | None:
    if not onnx.defs.has(node.op_type, opset, node.domain):
        return None
    return onnx.defs.get_schema(node.op_type, opset, node.domain).since_version


def _rename(copy: _Named, original: _Named, name: str) -> None:
    copy.CopyFrom(original)
    copy.name = name
