"""Turns the checked matches of a model into plugin nodes, with every attribute spelled out."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import onnx
from onnx import ModelProto, NodeProto

from checkers import Verdict, builtin_specs
from checkers.attributes import check_attributes
from safe_plugins._runtime.native import NAMESPACE
from safe_plugins.onnx.analysis.recorded_ranges import metadata_keys
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult
from safe_plugins.onnx.ir.constants import ELEMENT_TYPES
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.graph import Model, Node
from safe_plugins.onnx.ir.names import FreshNames
from safe_plugins.onnx.ir.profile import Profile, format_shapes
from safe_plugins.onnx.match.derived_inputs import NodeWriter
from safe_plugins.onnx.rewrite.writing import inherit, keep_only, write_model

_RANGE_KEY = re.compile(rf"{NAMESPACE}\.(min|max)Shapes(\.[0-9]+)?")


@dataclass(frozen=True)
class Rewrite:
    source: Model
    result: ModelResult
    proto: ModelProto
    """Its external tensors still lie beside the source."""
    rewritten: Sequence[str]
    left: Sequence[tuple[str, str]]
    """Each match that stays as it was, with the reason."""


def rewrite_model(
    model: Model, result: ModelResult, *, accept_unproved: bool = False, inline: bool = False
) -> Rewrite:
    """`inline` leaves no call of a local function, so TensorRT gets the graph that was checked."""
    if not may_proceed(result, accept_unproved):
        raise ModelError(f"{model.path} is {result.verdict}, so it is not rewritten")
    replacements: dict[Node, Sequence[NodeProto]] = {}
    names = FreshNames(model.proto)
    rewritten, left = [], []
    for node in result.results:
        if reason := _why_left(node, replacements):
            left.append((node.name, reason))
        else:
            replacements |= dict.fromkeys(node.match.nodes, ())
            replacements[node.match.node] = _plugin_nodes(node, names)
            rewritten.append(node.name)

    proto = write_model(model, replacements, names, inline=inline)
    _restrict(proto, result.profiles)
    for info in proto.graph.output:  # TensorRT's parser needs their types
        if (dtype := result.output_types.get(info.name)) and not info.type.tensor_type.elem_type:
            info.type.tensor_type.elem_type = ELEMENT_TYPES[dtype]
    return Rewrite(model, result, proto, rewritten, left)


def may_proceed(result: ModelResult, accept_unproved: bool) -> bool:
    return not result.verdict.is_worse_than(Verdict.UNPROVED if accept_unproved else Verdict.PROVED)


def _why_left(node: NodeResult, taken: Mapping[Node, object]) -> str:
    match = node.match
    if node.reason:
        return node.reason
    if match.vendor:
        return f"no plugin of ours stands in for {match.vendor}'s {match.plugin} {match.version}"
    if (
        node.is_replaced
        or builtin_specs().find(match.plugin, match.version, match.namespace) is None
    ):
        return "it names a plugin of another library"
    if node.verdict is Verdict.UNREACHED and not match.is_explicit:
        return "no shape of the profile reaches it"
    if node.args is None:
        return "its plugin's fields depend on types or shapes that are not known"
    if any(member in taken for member in match.nodes):
        return "another plugin takes one of its nodes"
    return ""


def _plugin_nodes(node: NodeResult, names: FreshNames) -> list[NodeProto]:
    """The plugin's node, between any casts of its inputs and outputs."""
    match, args = node.match, node.args
    spec = builtin_specs().find(match.plugin, match.version)
    assert spec is not None
    assert args is not None
    fields, faults = check_attributes(spec, args.attributes)
    if faults:  # only a contract of the user's, in the place of ours, lets these through
        raise ModelError(f"{spec} cannot serve {node.name!r}: {faults[0].message}")
    attributes: dict[str, object] = {"plugin_version": spec.version, "plugin_namespace": NAMESPACE}
    attributes |= fields
    for name, constant in args.weights.items():
        attributes[name] = onnx.numpy_helper.from_array(constant.read().ravel(), name)

    writer = NodeWriter(lambda op_type: names.pick(f"{node.name}_{op_type}"))
    inputs = args.write_inputs(writer)
    casts = {}
    if dtype := args.cast_to:
        for name in dict.fromkeys(inputs):
            cast = names.pick(f"{name}_{dtype}")
            to = ELEMENT_TYPES[dtype]
            casts[name] = onnx.helper.make_node("Cast", [name], [cast], cast, to=to)
    after = {}
    for name, dtype in args.output_casts.items():
        source, label = names.pick(f"{name}_uncast"), names.pick(f"{name}_{dtype}")
        after[name] = onnx.helper.make_node(
            "Cast", [source], [name], label, to=ELEMENT_TYPES[dtype]
        )
    outputs = args.outputs or match.node.outputs[: len(spec.outputs)]
    plugin = NodeProto(
        domain=NAMESPACE,
        op_type=spec.name,
        input=[casts[name].output[0] if casts else name for name in inputs],
        output=[after[name].input[0] if name in after else name for name in outputs],
        attribute=itertools.starmap(onnx.helper.make_attribute, attributes.items()),
    )
    inherit(plugin, [one.proto for one in reversed(match.nodes) if one.proto])
    return [*writer.nodes, *casts.values(), plugin, *after.values()]


def _restrict(proto: ModelProto, profiles: Sequence[Profile]) -> None:
    """The meaning is kept only inside the profiles, so the model says what they were."""
    for info in proto.graph.input:
        shapes = [one.inputs[info.name] for one in profiles if info.name in one.inputs]
        if len(set(map(len, shapes))) == 1 and info.type.HasField("tensor_type"):
            dims = info.type.tensor_type.shape.dim
            for axis, (first, *others) in enumerate(zip(*shapes, strict=True)):
                dim = dims[axis] if axis < len(dims) else dims.add()
                if isinstance(first, int) and all(other == first for other in others):
                    dim.dim_value = first
    keep_only(proto.metadata_props, lambda entry: not _RANGE_KEY.fullmatch(str(entry.key)))
    for index, profile in enumerate(profiles):
        smallest, _, largest = profile.corners
        for key, corner in zip(metadata_keys(index), (smallest, largest), strict=True):
            proto.metadata_props.add(key=key, value=format_shapes(corner))
