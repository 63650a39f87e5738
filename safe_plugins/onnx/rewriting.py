"""Turns the checked sites of a model into plugin nodes, with every attribute spelled out."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import onnx
from onnx import ModelProto, NodeProto

from checkers import builtin_specs
from checkers.attributes import check_attributes
from safe_plugins._runtime.native import NAMESPACE
from safe_plugins.onnx.errors import ModelError
from safe_plugins.onnx.graph import Model, Node
from safe_plugins.onnx.profile import Profile, spell_shapes
from safe_plugins.onnx.results import ModelResult, NodeResult, Verdict
from safe_plugins.onnx.writing import write_model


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

    proto = write_model(model, replacements)
    _restrict(proto, model.proto, result.profiles[0])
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
