"""Reads a node that names its plugin, as TensorRT's ONNX parser does."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import AttributeProto

from checkers import AttributeValue, Call, Code, DType, Finding, Registry, Spec, Weights
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.errors import ModelError, RefusedError, UnknownShapeError
from safe_plugins.onnx.ir.graph import Node, type_name
from safe_plugins.onnx.match.matches import Match, PluginArgs, Values
from safe_plugins.onnx.parser.importers import IMPORTERS, INT32_PLUGINS, REFUSED_BY_NAME
from safe_plugins.onnx.shapes.values import MAX_TRACKED

VERSION_KEY, NAMESPACE_KEY = "plugin_version", "plugin_namespace"
SHAPE_INPUTS_KEY = "tensorrt_plugin_shape_input_indices"
PARSER_KEYS = (VERSION_KEY, NAMESPACE_KEY, SHAPE_INPUTS_KEY)
"""The attributes that the parser keeps for itself."""

# The parser tells a plugin that a tensor of these types is float16.
_MISLABELLED = (DType.INT64, DType.UINT8, DType.BOOL)


class _Int32Match(Match):
    def call(self, args: PluginArgs, values: Values) -> Call:
        call = super().call(args, values)
        inputs = (
            replace(one, dtype=DType.INT32) if one.dtype is DType.INT64 else one
            for one in call.inputs
        )
        return replace(call, inputs=tuple(inputs))


def plugin_match(node: Node, registry: Registry, folder: Path, has_function: bool = False) -> Match:
    """`has_function` says whether the model has a local function of the plugin's name."""
    version, namespace = node.text(VERSION_KEY, "1"), node.text(NAMESPACE_KEY)
    spec = registry.find(node.op_type, version, namespace, node.domain)
    if spec is None and (spec := registry.find(node.op_type, version, node.domain)):
        namespace = node.domain
    bind = partial(_bind, node, spec, folder, list(_bypass(node, namespace, has_function)))
    match = explicit_match(node, node.op_type, version, bind, namespace)
    return replace(match, vendor=spec.vendor) if spec else match


def explicit_match(
    node: Node, plugin: str, version: str, bind: Callable[[Values], PluginArgs], namespace: str
) -> Match:
    kind = _Int32Match if plugin in INT32_PLUGINS else Match
    return kind([node], plugin, version, bind, namespace, is_explicit=True)


def namespaces_searched(node: Node) -> list[str]:
    """Where the parser looks for a node's plugin, in order."""
    return [node.text(NAMESPACE_KEY), node.domain]


def _bypass(node: Node, namespace: str, has_function: bool) -> Iterator[Finding]:
    """All else that has the node's name comes first, unless the node names the namespace."""
    if NAMESPACE_KEY in node.attributes and node.text(NAMESPACE_KEY) == namespace:
        return
    name = node.op_type
    if name in IMPORTERS:
        action = f"imports this node as its own {name}, whatever the domain"
    elif name in REFUSED_BY_NAME:
        action = f"refuses every node named {name}, whatever the domain"
    elif has_function:
        action = f"takes the model's function {name} for this node"
    else:
        return
    yield Finding(
        Code.PLUGIN_BYPASSED,
        f"TensorRT's parser {action}, and never asks the plugin.",
        f"a plugin's node that is named like an operator or a function has {NAMESPACE_KEY}",
        fix=f'Rename the plugin, or set {NAMESPACE_KEY} = "{namespace}" and use TensorRT 10.15 '
        "or later.",
    )


def _bind(
    node: Node, spec: Spec | None, folder: Path, bypass: Sequence[Finding], values: Values
) -> PluginArgs:
    if faults := list(_parser_key_faults(node)) or list(bypass):
        raise RefusedError(*faults)
    shape_inputs = shape_inputs_of(node)
    if spec and any(described.is_shape for described in spec.inputs):
        faults += _misplaced_shape_inputs(node, spec)
        shape_inputs = set()
    inputs = [name for index, name in enumerate(node.inputs) if index not in shape_inputs]
    while inputs and not inputs[-1]:
        inputs.pop()
    if not all(inputs):
        faults.append(Finding(Code.INPUT_COUNT, "A plugin's inputs cannot have a gap."))
    fields: dict[str, AttributeValue] = {}
    weights: dict[str, Constant] = {}
    declared = {one.name: one.dtypes for one in spec.attributes} if spec else {}
    array_names = {attribute.name for attribute in spec.weights} if spec else set()
    for name, attribute in node.attributes.items() if spec else ():
        if name in PARSER_KEYS or (spec and name in spec.ignored_attributes):
            continue
        constant = _constant(attribute, folder)
        if DType.INT64 in declared.get(name, ()):
            faults += _truncated(name, attribute)
        if attribute.type == AttributeProto.TENSOR and constant:
            faults += _mislabelled(name, constant.dtype, declared.get(name, ()))
        if name in array_names and constant and constant.dtype and constant.dtype.is_float:
            weights[name] = constant
        elif (value := _field(attribute, constant)) is not None:
            fields[name] = value
        else:
            message = (
                f"The attribute {name!r} is a {type_name(attribute.type)} that no field can hold."
            )
            faults.append(Finding(Code.ATTRIBUTE_TYPE, message))
    if faults:
        raise RefusedError(*faults)
    warnings = [(0, _undescribed(node.inputs[index])) for index in sorted(shape_inputs)]
    return PluginArgs(inputs, fields, weights, warnings=warnings)


def _parser_key_faults(node: Node) -> Iterator[Finding]:
    for key in (VERSION_KEY, NAMESPACE_KEY):
        if key in node.attributes and (kind := node.attributes[key].type) != AttributeProto.STRING:
            message = f"The attribute {key!r} must be a string, or TensorRT reads it as empty."
            rule, fix = f"{key} is a string", "Put it in quotes."
            yield Finding(Code.ATTRIBUTE_TYPE, message, rule, {key: type_name(kind)}, fix)
    if indices := node.attributes.get(SHAPE_INPUTS_KEY):
        valid = range(-len(node.inputs), len(node.inputs))
        if indices.type != AttributeProto.INTS or not all(one in valid for one in indices.ints):
            message = f"The attribute {SHAPE_INPUTS_KEY!r} is not a list of the node's inputs."
            yield Finding(Code.PARSER_REFUSAL, message, fix="List their positions, such as [1].")


def shape_inputs_of(node: Node) -> set[int]:
    """The plugin gets these apart from its inputs, as values from which to work out shapes."""
    indices = node.attributes.get(SHAPE_INPUTS_KEY)
    return {at % len(node.inputs) for at in indices.ints} if indices and node.inputs else set()


def _misplaced_shape_inputs(node: Node, spec: Spec) -> Iterator[Finding]:
    pairs = enumerate(zip(spec.inputs, node.inputs, strict=False))
    wanted = [position for position, (described, name) in pairs if described.is_shape and name]
    if (given := sorted(shape_inputs_of(node))) != wanted:
        message = f"The node does not mark the shape inputs that {spec} has."
        rule, actual = f"{SHAPE_INPUTS_KEY} == {wanted}", {SHAPE_INPUTS_KEY: str(given)}
        fix = f"Set {SHAPE_INPUTS_KEY} = {wanted}."
        yield Finding(Code.ATTRIBUTE_VALUE, message, rule, actual, fix, spec=spec.place)


def _undescribed(shape_input: str) -> Finding:
    message = f"No contract says which values the shape input {shape_input!r} may have."
    return Finding(Code.INCOMPLETE_CONTRACT, message, fix="List it under shape_inputs in the spec.")


def _truncated(name: str, attribute: AttributeProto) -> Iterator[Finding]:
    low, high = DType.INT32.limits
    if wide := [one for one in (attribute.i, *attribute.ints) if not low <= one <= high]:
        yield Finding(
            Code.ATTRIBUTE_VALUE,
            f"TensorRT's parser passes only the low 32 bits of the attribute {name!r}.",
            f"{low} <= {name} <= {high}",
            {name: str(wide[0])},
            "Split the value between two attributes.",
        )


def _mislabelled(name: str, dtype: DType | None, accepted: Sequence[DType]) -> Iterator[Finding]:
    """A type that the contract does not accept is left for the contract to refuse."""
    if dtype in _MISLABELLED and dtype in accepted:
        message = (
            f"TensorRT's parser cannot pass a tensor of {dtype}, as the attribute {name!r} is."
        )
        yield Finding(Code.ATTRIBUTE_TYPE, message, fix="Give it as a list of integers.")


def _constant(attribute: AttributeProto, folder: Path) -> Constant | None:
    """The parser turns float64 into float32."""
    given = Constant.from_attribute(attribute, folder)
    if given is None or given.dtype is not DType.FLOAT64:
        return given
    return Constant(DType.FLOAT32, given.shape, lambda: given.read().astype(np.float32))


def _field(attribute: AttributeProto, constant: Constant | None) -> AttributeValue | None:
    """The field's type is the attribute's, whatever the plugin declares. Tensors are flattened."""
    match attribute.type:
        case AttributeProto.INT | AttributeProto.FLOAT:
            number: float = onnx.helper.get_attribute_value(attribute)
            return number
        case AttributeProto.INTS | AttributeProto.FLOATS:
            return tuple(onnx.helper.get_attribute_value(attribute))
        case AttributeProto.STRING:
            return attribute.s.decode(errors="replace")
        case AttributeProto.STRINGS:
            return tuple(text.decode(errors="replace") for text in attribute.strings)
    if constant is None or constant.dtype is None:
        return None
    if constant.dtype in (DType.INT32, DType.FLOAT32) and constant.size <= MAX_TRACKED:
        try:
            return tuple(constant.read().ravel().tolist())
        except ModelError as error:
            raise UnknownShapeError(str(error)) from error
    return Weights(constant.dtype, constant.shape)
