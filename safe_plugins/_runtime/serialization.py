"""The serialised form of a plugin. Python reads it, so it is checked before native code runs.

Version 1, little-endian:

    "SAFEPLUG" | uint32 version | uint32 header size | JSON header | weights | SHA-256 of all that

The header holds the call. The weights follow in its order, row-major and without padding.
"""

from __future__ import annotations

import hashlib
import json
import math
import struct
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from checkers import AttributeValue, Call, Tensor, Weights
from safe_plugins.errors import StateError

WeightValues: TypeAlias = Mapping[str, NDArray[np.generic]]

VERSION = 1
_MAGIC = b"SAFEPLUG"
_PREFIX = struct.Struct("<8sII")
_DIGEST_BYTES = hashlib.sha256().digest_size


def encode(call: Call, weights: WeightValues) -> bytes:
    attributes = dict(sorted(call.attributes.items()))
    described = {name: value for name, value in attributes.items() if isinstance(value, Weights)}
    header = {
        "plugin": call.plugin,
        "version": call.version,
        "inputs": [[tensor.dtype, tensor.extents, tensor.format] for tensor in call.inputs],
        "fields": {name: value for name, value in attributes.items() if name not in described},
        "weights": [[name, value.dtype, value.shape] for name, value in described.items()],
    }
    text = json.dumps(header, separators=(",", ":")).encode()
    values = (weights[name].astype(_stored(value)).tobytes() for name, value in described.items())
    body = b"".join([_PREFIX.pack(_MAGIC, VERSION, len(text)), text, *values])
    return body + hashlib.sha256(body).digest()


def decode(state: object) -> tuple[Call, WeightValues]:
    if not isinstance(state, bytes | bytearray | memoryview):
        raise StateError(f"state must be bytes, not {type(state).__name__}")
    data = bytes(state)
    if not _MAGIC.startswith(data[: len(_MAGIC)]):
        raise StateError(f"this is not a serialised plugin: it does not start with {_MAGIC!r}")
    if len(data) < _PREFIX.size + _DIGEST_BYTES:
        raise StateError(f"the state is truncated: it has only {len(data)} bytes")
    _, version, header_size = _PREFIX.unpack_from(data)
    if version != VERSION:
        raise StateError(f"the state has version {version}, and this release reads {VERSION}")
    body, digest = data[:-_DIGEST_BYTES], data[-_DIGEST_BYTES:]
    if hashlib.sha256(body).digest() != digest:
        raise StateError("the state is truncated or corrupt: its checksum does not match")
    end = _PREFIX.size + header_size
    try:
        return _read(json.loads(body[_PREFIX.size : end]), memoryview(body)[end:])
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise StateError(f"the state's header is malformed: {error}") from error


def _read(header: Any, payload: memoryview) -> tuple[Call, WeightValues]:
    inputs = tuple(
        Tensor(dtype, _shape(shape), format) for dtype, shape, format in header["inputs"]
    )
    attributes: dict[str, AttributeValue] = {
        name: tuple(map(_number, value)) if isinstance(value, list) else _scalar(value)
        for name, value in header["fields"].items()
    }
    weights = {}
    for name, dtype, shape in header["weights"]:
        attributes[str(name)] = described = Weights(dtype, _shape(shape))
        size = math.prod(shape) * _stored(described).itemsize
        weights[str(name)] = np.frombuffer(payload[:size], _stored(described)).reshape(shape)
        payload = payload[size:]
    if payload:
        raise ValueError(f"{len(payload)} bytes belong to no weight")
    return Call(str(header["plugin"]), str(header["version"]), inputs, attributes), weights


def _stored(weights: Weights) -> np.dtype[np.generic]:
    stored: np.dtype[np.generic] = np.dtype(weights.dtype.value).newbyteorder("<")
    return stored


def _shape(extents: Any) -> tuple[int, ...]:
    if any(type(extent) is not int or extent < 0 for extent in extents):
        raise ValueError("a shape holds something other than extents")
    return tuple(extents)


def _scalar(value: object) -> int | float | str:
    return value if isinstance(value, str) else _number(value)


def _number(value: object) -> int | float:
    if not isinstance(value, int | float):
        raise ValueError("a field holds something other than numbers")
    return value
