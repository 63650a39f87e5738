"""Replaces some nodes in a copy of a model. What is not touched here stays as it was."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableSequence, Sequence
from copy import deepcopy
from typing import TypeAlias, TypeVar

import onnx
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto

from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.graph import Graph, Model, Node, Source
from safe_plugins.onnx.ir.names import FreshNames, walk
from safe_plugins.onnx.ir.reading import in_order, opsets_of
from safe_plugins.onnx.parser import IMPORTERS

T = TypeVar("T")
Replacements: TypeAlias = Mapping[Node, Sequence[NodeProto]]
"""The nodes to write in each one's place, which may be none. The plugin takes its name."""


def write_model(
    model: Model, replacements: Replacements, names: FreshNames, *, inline: bool = False
) -> ModelProto:
    proto = deepcopy(model.proto)
    writer = _Writer(proto, replacements, names, inline)
    writer.edit(model.graph, proto.graph, is_inlined=False)
    writer.drop_functions()
    return proto


def keep_only(entries: MutableSequence[T], is_kept: Callable[[T], object]) -> None:
    for index in reversed(range(len(entries))):
        if not is_kept(entries[index]):
            del entries[index]


def inherit(node: NodeProto, originals: Iterable[NodeProto]) -> None:
    """Gives a node the descriptions of those that it stands for. An earlier one comes first."""
    ends = {*node.input, *node.output}
    keys = {entry.key for entry in node.metadata_props}
    for original in originals:
        extra = deepcopy(original)
        for field in ("name", "domain", "op_type", "overload", "input", "output", "attribute"):
            extra.ClearField(field)
        if node.doc_string:
            extra.ClearField("doc_string")
        if node.device_configurations:
            extra.ClearField("device_configurations")
        for configuration in extra.device_configurations:
            keep_only(configuration.sharding_spec, lambda spec: spec.tensor_name in ends)
        keep_only(extra.metadata_props, lambda entry: entry.key not in keys)
        keys.update(entry.key for entry in extra.metadata_props)
        node.MergeFrom(extra)


class _Writer:
    def __init__(
        self, proto: ModelProto, replacements: Replacements, names: FreshNames, inline: bool
    ) -> None:
        self._proto, self._replacements, self._names = proto, replacements, names
        self._inline = inline
        self._opsets = opsets_of(proto.opset_import)
        self._function_names = Counter(function.name for function in proto.functions)
        self._replaced_functions: set[tuple[str, str, str]] = set()

    def edit(self, graph: Graph, proto: GraphProto, is_inlined: bool) -> set[str]:
        """Returns the names that the graph now reads. What only replaced nodes read is dropped."""
        if is_inlined:
            _rename_values(proto, graph.source.rename)
        callers = dict(self._expand(graph.source, proto, ()))
        needed = {*graph.outputs, *graph.overridable, *graph.training_reads}
        for annotation in proto.quantization_annotation:
            needed.update(entry.value for entry in annotation.quant_parameter_tensor_names)

        def is_kept(names: Sequence[str], inside: Sequence[Node] = ()) -> bool:
            was_used = any(graph.is_used(name, inside) for name in names)
            return not was_used or not needed.isdisjoint(names)

        written: list[NodeProto] = []
        for node in reversed(self._ordered(list(callers))):
            inside = list(node.callee.inlined()) if node.callee else []
            if node in self._replacements or is_kept(node.outputs, inside):
                nodes = self._write(node, callers[node], is_inlined or bool(callers[node]), needed)
                needed.update(name for one in nodes for name in one.input if name)
                written += reversed(nodes)
        del proto.node[:]
        proto.node.extend(reversed(written))

        made = {name for node in written for name in node.output}
        dropped = {name for node in callers for name in node.outputs if name not in made}
        dropped.update(name for name in graph.initializers if not is_kept([name]))
        _forget(proto, dropped)
        return needed

    def drop_functions(self) -> None:
        """Unless all are inlined, only those that held a replaced node and are no longer called."""
        proto = self._proto
        training = [one for t in proto.training_info for one in (t.initialization, t.algorithm)]
        functions = {_key(function): function for function in proto.functions}
        kept = set() if self._inline else functions.keys() - self._replaced_functions
        pending = [proto.graph.node, *(graph.node for graph in training)]
        pending += (functions[key].node for key in kept)
        while functions and pending:
            for node in walk(pending.pop()):
                key = (node.domain, node.op_type, node.overload)
                if key in functions and key not in kept:
                    kept.add(key)
                    pending.append(functions[key].node)
        # TensorRT's parser finds a function by its name alone, and might take it for the plugin.
        plugins = {_plugin_of(nodes).op_type for nodes in self._replacements.values() if nodes}
        keep_only(proto.functions, lambda one: _key(one) in kept and one.name not in plugins)

    def _ordered(self, nodes: list[Node]) -> list[Node]:
        """A plugin that also makes an earlier node's value is written in that node's place."""
        order = list(in_order(nodes))
        positions = {name: at for at, node in enumerate(order) for name in node.outputs if name}
        for at, node in enumerate(tuple(order)):
            made = (name for one in self._replacements.get(node, ()) for name in one.output)
            first = min((positions.get(name, at) for name in made), default=at)
            order[first], order[at] = order[at], order[first]
        return order

    def _expand(
        self, source: Source, proto: GraphProto, callers: tuple[Node, ...]
    ) -> Iterator[tuple[Node, tuple[Node, ...]]]:
        """The nodes to write, each with the inlined calls around it, the innermost first."""
        for node in source.nodes:
            callee = node.callee
            if callee is None or callee.function is None:
                yield node, callers
                continue
            inside = list(_calls_and_nodes(callee))
            if not self._replacements.keys().isdisjoint(inside):
                self._replaced_functions.add(_key(callee.function))
            elif not self._inline and not any(map(self._is_misread, (node, *inside))):
                yield node, callers
                continue
            ends = {"", *node.inputs, *node.outputs}
            for info in callee.function.value_info:
                if (name := callee.rename(info.name)) not in ends:
                    proto.value_info.append(info)
                    proto.value_info[-1].name = name
            yield from self._expand(callee, proto, (node, *callers))

    def _is_misread(self, node: Node) -> bool:
        """Whether TensorRT's parser would get this wrong, as a call or inside a function.

        It finds a function by its name alone, after its own operators, wants every input given, and
        reads each node at the model's opset.
        """
        if node.callee is None or node.callee.function is None:
            return self._differs(node)
        return (
            self._function_names[node.op_type] > 1
            or node.op_type in IMPORTERS
            or sum(map(bool, node.inputs)) != len(node.callee.function.input)
        )

    def _write(
        self, node: Node, callers: Sequence[Node], is_inlined: bool, reads: set[str]
    ) -> Sequence[NodeProto]:
        """Adds what the node's bodies read to `reads`."""
        if node in self._replacements:
            if not (nodes := self._replacements[node]):
                return nodes
            proto = _plugin_of(nodes)
            self._import(proto.domain, 1)
        else:
            proto = deepcopy(node.proto) if node.proto else NodeProto(op_type=node.op_type)
            nodes = [proto]
            for attribute in proto.attribute if node.bodies else ():
                if body := node.bodies.get(attribute.name):
                    reads |= self.edit(body, attribute.g, is_inlined)
            if not is_inlined:
                return nodes
            self._adapt(proto, node)
        has_own_name = node.proto and node.proto.name and not is_inlined
        proto.name = node.name if has_own_name else self._names.pick_for_node(node.name)
        inherit(proto, [call.proto for call in callers if call.proto])
        return nodes

    def _adapt(self, proto: NodeProto, node: Node) -> None:
        """Moves a node out of its function."""
        self._import(node.domain, node.opset)
        if self._differs(node):
            raise ModelError(
                f"the node {node.name!r} lies in a function of opset {node.opset}, and "
                f"{node.operator} differs at the model's opset, {self._opsets[node.domain]}; "
                "give them one opset"
            )
        proto.input[:], proto.output[:] = node.inputs, node.outputs
        keep_only(proto.attribute, lambda attribute: attribute.name in node.attributes)
        for attribute in proto.attribute:
            if attribute.ref_attr_name:
                name = attribute.name
                attribute.CopyFrom(node.attributes[name])
                attribute.name = name
        if node.proto:
            old = (*node.proto.input, *node.proto.output)
            renamed = dict(zip(old, (*node.inputs, *node.outputs), strict=True))
            for configuration in proto.device_configurations:
                for spec in configuration.sharding_spec:
                    spec.tensor_name = renamed.get(spec.tensor_name, spec.tensor_name)

    def _import(self, domain: str, opset: int) -> None:
        if domain not in self._opsets:
            self._opsets[domain] = opset
            self._proto.opset_import.add(domain=domain, version=opset)

    def _differs(self, node: Node) -> bool:
        """Whether a function's node would mean something else at the model's opset."""
        opset = self._opsets.get(node.domain, node.opset)
        if opset == node.opset or not node.is_standard or node.operator == "Identity":
            return False
        return _definition(node, opset) != _definition(node, node.opset)


def _plugin_of(nodes: Sequence[NodeProto]) -> NodeProto:
    """The others are standard nodes."""
    return next(node for node in nodes if node.domain)


def _definition(node: Node, opset: int) -> int | None:
    if not onnx.defs.has(node.op_type, opset, node.domain):
        return None
    return onnx.defs.get_schema(node.op_type, opset, node.domain).since_version


def _key(function: FunctionProto) -> tuple[str, str, str]:
    return function.domain, function.name, function.overload


def _calls_and_nodes(source: Source) -> Iterator[Node]:
    for node in source.nodes:
        yield node
        if node.callee:
            yield from _calls_and_nodes(node.callee)
        for body in node.bodies.values():
            yield from _calls_and_nodes(body.source)


def _rename_values(proto: GraphProto, rename: Callable[[str], str]) -> None:
    """Everywhere but in the nodes."""
    sparse = [tensor.values for tensor in proto.sparse_initializer]
    for entries in (proto.input, proto.output, proto.value_info, proto.initializer, sparse):
        for entry in entries:
            entry.name = rename(entry.name)
    for annotation in proto.quantization_annotation:
        annotation.tensor_name = rename(annotation.tensor_name)
        for parameter in annotation.quant_parameter_tensor_names:
            parameter.value = rename(parameter.value)


def _forget(proto: GraphProto, dropped: set[str]) -> None:
    """Removes all that the graph says of values that it no longer has."""
    keep_only(proto.initializer, lambda tensor: tensor.name not in dropped)
    keep_only(proto.sparse_initializer, lambda tensor: tensor.values.name not in dropped)
    keep_only(proto.input, lambda info: info.name not in dropped)
    keep_only(proto.value_info, lambda info: info.name not in dropped)
    keep_only(proto.quantization_annotation, lambda one: one.tensor_name not in dropped)
