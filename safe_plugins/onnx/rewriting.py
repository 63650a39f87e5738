"""Turns the checked sites of a model into plugin nodes, with every attribute spelled out."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import onnx
from google.protobuf.message import Message
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto

from checkers import builtin_specs
from checkers.attributes import check_attributes
from safe_plugins._runtime.native import NAMESPACE
from safe_plugins.onnx.errors import ModelError
from safe_plugins.onnx.graph import Graph, Model, Node
from safe_plugins.onnx.profile import Profile, spell_shapes
from safe_plugins.onnx.results import ModelResult, NodeResult, Verdict

_Named = TypeVar("_Named", TensorProto, ValueInfoProto)


@dataclass(frozen=True)
class Rewrite:
    source: Model
    result: ModelResult
    proto: ModelProto
    """Its external tensors still lie beside the source."""
    rewritten: Sequence[str]
    left: Sequence[tuple[str, str]]
    """Each site that stays as it was, with the reason."""


def rewrite_model(model: Model, result: ModelResult, *, accept_unproved: bool = False) -> Rewrite:
    if not may_proceed(result, accept_unproved):
        raise ModelError(f"{model.path} is {result.verdict}, so it is not rewritten")
    replacements: dict[Node, NodeProto | None] = {}
    rewritten, left = [], []
    for node in result.results:
        if reason := _why_left(node, replacements):
            left.append((node.name, reason))
        else:
            replacements |= dict.fromkeys(node.site.nodes) | {node.site.node: _plugin_node(node)}
            rewritten.append(node.name)

    source = model.proto
    writer = _Writer(source, replacements)
    proto = ModelProto(graph=writer.graph(model.graph, source.graph, set()))
    _copy_scalars(proto, source)
    proto.opset_import.extend(itertools.starmap(onnx.helper.make_opsetid, writer.opsets.items()))
    _restrict(proto, source, result.profile)
    return Rewrite(model, result, proto, rewritten, left)


def may_proceed(result: ModelResult, accept_unproved: bool) -> bool:
    return not result.verdict.is_worse_than(Verdict.UNPROVED if accept_unproved else Verdict.PROVED)


def _why_left(node: NodeResult, taken: Mapping[Node, object]) -> str:
    site = node.site
    if node.verdict is Verdict.DECLINED:
        return node.reason
    if builtin_specs().find(site.plugin, site.version, site.namespace) is None:
        return "it names a plugin of another library"
    if node.verdict is Verdict.UNREACHED and not site.is_explicit:
        return "no shape of the profile reaches it"
    if node.binding is None:
        return "its plugin's fields depend on types or shapes that are not known"
    if any(member in taken for member in site.nodes):
        return "another plugin takes one of its nodes"
    return ""


def _plugin_node(node: NodeResult) -> NodeProto:
    site, binding = node.site, node.binding
    spec = builtin_specs().find(site.plugin, site.version)
    assert spec is not None
    assert binding is not None
    fields, faults = check_attributes(spec, binding.attributes)
    if faults:  # only a contract of the user's, in the place of ours, lets these through
        raise ModelError(f"{spec} cannot serve {node.name!r}: {faults[0].message}")
    attributes: dict[str, object] = {"plugin_version": spec.version, "plugin_namespace": NAMESPACE}
    attributes |= fields
    for name, constant in binding.weights.items():
        attributes[name] = onnx.numpy_helper.from_array(constant.read().ravel(), name)
    return NodeProto(
        name=node.name,
        domain=NAMESPACE,
        op_type=spec.name,
        input=binding.inputs,
        output=site.node.outputs[: len(spec.outputs)],
        attribute=itertools.starmap(onnx.helper.make_attribute, attributes.items()),
    )


def _restrict(proto: ModelProto, source: ModelProto, profile: Profile) -> None:
    """The meaning is kept only inside the profile, so the model says what that was."""
    for info in proto.graph.input:
        if (shape := profile.inputs.get(info.name)) and info.type.HasField("tensor_type"):
            dims = info.type.tensor_type.shape.dim
            for axis, extent in enumerate(shape):
                dim = dims[axis] if axis < len(dims) else dims.add()
                if isinstance(extent, int):
                    dim.dim_value = extent
    ends = {f"{NAMESPACE}.minShapes": 0, f"{NAMESPACE}.maxShapes": 2}
    proto.metadata_props.extend(entry for entry in source.metadata_props if entry.key not in ends)
    for key, end in ends.items():
        proto.metadata_props.add(key=key, value=spell_shapes(profile.corners[end]))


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
        self.opsets = {NAMESPACE: 1} | {
            "" if entry.domain == "ai.onnx" else entry.domain: entry.version
            for entry in source.opset_import
        }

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
