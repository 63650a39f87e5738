"""Reads a node that names its plugin, as TensorRT's ONNX parser does."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import onnx
from onnx import AttributeProto

from checkers import AttributeValue, Code, DType, Finding, Registry, Spec, Weights
from safe_plugins.onnx.constants import Constant
from safe_plugins.onnx.errors import ModelError, RefusedError, UnknownShapeError
from safe_plugins.onnx.graph import Node, spell
from safe_plugins.onnx.sites import Binding, Site, Values
from safe_plugins.onnx.values import MAX_TRACKED

_IDENTITY = {"plugin_version": "1", "plugin_namespace": ""}


def plugin_site(node: Node, registry: Registry, folder: Path) -> Site:
    version, namespace = (
        node.attributes[key].s.decode(errors="replace") if key in node.attributes else default
        for key, default in _IDENTITY.items()
    )
    spec = registry.find(node.op_type, version, namespace)
    if spec is None and (spec := registry.find(node.op_type, version, node.domain)):
        namespace = node.domain
    bind = partial(_bind, node, spec, folder)
    return Site([node], node.op_type, version, bind, namespace, is_explicit=True)


def _bind(node: Node, spec: Spec | None, folder: Path, values: Values) -> Binding:
    inputs = list(node.inputs)
    while inputs and not inputs[-1]:
        inputs.pop()
    faults = [_wrong_identity(node, key) for key in _IDENTITY if _is_mistyped(node, key)]
    if not all(inputs):
        faults.append(Finding(Code.INPUT_COUNT, "A plugin's inputs cannot have a gap."))
    fields: dict[str, AttributeValue] = {}
    weights: dict[str, Constant] = {}
    array_names = {attribute.name for attribute in spec.weights} if spec else set()
    for name, attribute in node.attributes.items() if spec else ():
        if name in _IDENTITY:
            continue
        constant = Constant.from_attribute(attribute, folder)
        if name in array_names and constant and constant.dtype and constant.dtype.is_float:
            weights[name] = constant
        elif (value := _field(attribute, constant)) is not None:
            fields[name] = value
        else:
            message = f"The attribute {name!r} is a {spell(attribute.type)} that no field can hold."
            faults.append(Finding(Code.ATTRIBUTE_TYPE, message))
    if faults:
        raise RefusedError(*faults)
    return Binding(inputs, fields, weights)


def _is_mistyped(node: Node, key: str) -> bool:
    return key in node.attributes and node.attributes[key].type != AttributeProto.STRING


def _wrong_identity(node: Node, key: str) -> Finding:
    message = f"The attribute {key!r} must be a string, or TensorRT will not find the plugin."
    actual = {key: spell(node.attributes[key].type)}
    return Finding(Code.ATTRIBUTE_TYPE, message, f"{key} is a string", actual, "Put it in quotes.")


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
