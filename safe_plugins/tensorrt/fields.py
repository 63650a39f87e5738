"""TensorRT's plugin fields, and those that an engine stores. Importing this opens TensorRT.

Format 1, shared with native/tensorrt: the int32 `safe_plugins_format`, then the plugin's fields.
A user's plugin adds the int64 `safe_plugins_workspace`, the bytes that the engine reserves.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from checkers import AttributeValue, Code, Spec
from checkers.spec import Attribute
from safe_plugins._runtime.project import Project
from safe_plugins.errors import StateError, refusal
from safe_plugins.tensorrt.bindings import trt
from safe_plugins.tensorrt.layers import Layer

FORMAT_FIELD = "safe_plugins_format"
FORMAT_VERSION = 1
WORKSPACE_FIELD = "safe_plugins_workspace"

_Arrays = Mapping[str, NDArray[np.generic]]


class Collection:
    """A PluginFieldCollection only points at its names and values, so this keeps them."""

    def __init__(self, arrays: _Arrays) -> None:
        self._held = [(trt.FallbackString(name), array) for name, array in arrays.items()]
        self.fields = trt.PluginFieldCollection([_field(*one) for one in self._held])


def _field(name: trt.FallbackString, array: NDArray[np.generic]) -> trt.PluginField:
    if array.dtype.kind == "S":
        return trt.PluginField(name, array.view(np.int8), trt.PluginFieldType.CHAR)
    if array.dtype == "bfloat16":  # the bindings take a buffer, and NumPy has none for this type
        return trt.PluginField(name, array.view(np.int16), trt.PluginFieldType.BF16)
    return trt.PluginField(name, array, getattr(trt.PluginFieldType, array.dtype.name.upper()))


def declared(spec: Spec) -> Collection:
    return Collection(
        {of.name: np.empty(0, of.dtypes[0].value if of.dtypes else "S1") for of in spec.attributes}
    )


def stored(layer: Layer) -> Collection:
    arrays = {
        of.name: layer.weights[of.name] if of.is_weights else _array(of, layer.attributes[of.name])
        for of in layer.spec.attributes
        if of.name in layer.attributes
    }
    if layer.reserved_bytes is not None:
        arrays[WORKSPACE_FIELD] = np.array([layer.reserved_bytes], np.int64)
    return Collection({FORMAT_FIELD: np.array([FORMAT_VERSION], np.int32), **arrays})


def _array(attribute: Attribute, value: AttributeValue) -> NDArray[np.generic]:
    if isinstance(value, str):
        return np.frombuffer(value.encode() + b"\0", "S1")
    return np.array(value, attribute.dtypes[0].value, ndmin=1)


def read_layer(
    spec: Spec,
    fields: Iterable[trt.PluginField],
    project: Project | None = None,
    *,
    is_stored: bool,
) -> Layer:
    arrays = {}
    for field in fields:
        if field.name in arrays:
            raise refusal(f"the field {field.name!r} is given twice", Code.UNKNOWN_ATTRIBUTE)
        arrays[field.name] = _values(field)
    reserved = None
    if is_stored:
        _require_format(spec, arrays.pop(FORMAT_FIELD, None))
        if WORKSPACE_FIELD in arrays:
            reserved = int(arrays.pop(WORKSPACE_FIELD).item())
    values = {
        name: of.tobytes().removesuffix(b"\0").decode(errors="replace")
        if of.dtype.kind == "S"
        else of
        for name, of in arrays.items()
    }
    return replace(Layer.checked(spec, values, project), reserved_bytes=reserved)


def _require_format(spec: Spec, version: NDArray[np.generic] | None) -> None:
    if version is None:
        raise StateError(f"the engine's {spec} was stored by another library")
    if version.dtype != np.int32 or version.tolist() != [FORMAT_VERSION]:
        found = ", ".join(map(str, version))
        raise StateError(
            f"the engine's {spec} has version {found} of the stored fields, "
            f"and this release reads {FORMAT_VERSION}"
        )


def _values(field: trt.PluginField) -> NDArray[np.generic]:
    kinds, kind = trt.PluginFieldType, field.type
    if kind in (kinds.FLOAT16, kinds.BF16):
        field.type = kinds.INT16  # the bindings cannot read these
        bits = np.array(field.data)
        field.type = kind
        return bits.view("float16" if kind == kinds.FLOAT16 else "bfloat16")
    if kind == kinds.CHAR:
        return np.array(field.data).view("S1")
    if kind not in (kinds.INT8, kinds.INT32, kinds.INT64, kinds.FLOAT32):
        message = f"the field {field.name!r} is {kind.name}, which no plugin's field can be"
        raise refusal(message, Code.ATTRIBUTE_TYPE)
    return np.array(field.data)
