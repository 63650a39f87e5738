"""Turns the arguments of `load` into a call that the checker can check, and its weights."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from checkers import AttributeValue, Call, Code, Format, Tensor, Weights
from safe_plugins._runtime import dlpack
from safe_plugins._runtime.arguments import extents
from safe_plugins._runtime.arrays import shareable
from safe_plugins._runtime.layouts import describe
from safe_plugins._runtime.project import Project, specs_of
from safe_plugins._runtime.serialization import WeightValues
from safe_plugins.errors import refusal


def described_call(
    plugin: str, version: str, inputs: object, attributes: object, project: Project | None = None
) -> tuple[Call, WeightValues]:
    if not isinstance(inputs, list | tuple) or not all(isinstance(x, Tensor) for x in inputs):
        raise refusal("inputs must be a list of Tensor descriptors, as in Tensor('float32', shape)")
    if not isinstance(attributes, Mapping):
        raise refusal(f"attributes must be a mapping, not {type(attributes).__name__}")
    tensors = tuple(
        replace(tensor, shape=extents(f"the shape of inputs[{index}]", tensor.shape))
        for index, tensor in enumerate(inputs)
    )
    call = Call(str(plugin), str(version), tensors)
    spec = specs_of(project).find(call.plugin, call.version)
    if spec is None:
        return call, {}  # for the checker to explain
    weight_names = {attribute.name for attribute in spec.weights}
    fields: dict[str, AttributeValue] = {}
    weights = {}
    for name, value in attributes.items():
        if name in weight_names and value is not None:
            weights[name] = array = _host_array(name, value)
            tensor = describe(name, array.dtype.name, array.shape, Format.LINEAR)
            fields[name] = Weights(tensor.dtype, array.shape)
        elif value is not None:
            fields[str(name)] = _field(name, value)
    return replace(call, attributes=fields), weights


def _host_array(name: str, value: Any) -> NDArray[np.generic]:
    if isinstance(value, np.ndarray):
        return np.asarray(shareable(name, value))
    if not hasattr(value, "__dlpack__"):
        raise refusal(f"{name} must be an array, not {type(value).__name__}", Code.ATTRIBUTE_TYPE)
    # A module's parameters are the usual weights, and only their values are wanted.
    value = shareable(name, value.detach() if hasattr(value, "detach") else value)
    return dlpack.host_view(name, value, dl_device=dlpack.CPU)


def _field(name: str, value: object) -> AttributeValue:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(_element(name, element) for element in value)
    return _element(name, value)


def _element(name: str, value: object) -> int | float | str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int | float | str):
        return value
    raise refusal(f"{name} must hold numbers, not {reprlib.repr(value)}", Code.ATTRIBUTE_TYPE)
