"""Plugin fields as bytes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import ml_dtypes  # noqa: F401  (gives NumPy bfloat16 and the narrower types)
import numpy as np
from numpy.typing import NDArray

from checkers import AttributeValue, DType, Weights
from safe_plugins._host._errors import Unsupported
from safe_plugins._host._wire import Encoded, Reader, encode

# In the order of TensorRT's PluginFieldType.
FIELD_TYPES = (
    *(DType.FLOAT16, DType.FLOAT32, DType.FLOAT64, DType.INT8, DType.INT16, DType.INT32),
    *("char", "dims", "unknown", DType.BFLOAT16, DType.INT64, DType.FP8, DType.INT4, DType.FP4),
)


class Field(NamedTuple):
    name: str
    type: int
    """The number in TensorRT's PluginFieldType."""
    length: int
    data: bytes

    @property
    def type_name(self) -> str:
        return str(FIELD_TYPES[self.type]) if 0 <= self.type < len(FIELD_TYPES) else "unknown"


def encode_fields(
    attributes: Mapping[str, AttributeValue],
    weights: Mapping[str, NDArray[np.generic]] | None = None,
    dtypes: Mapping[str, DType] | None = None,
) -> tuple[Field, ...]:
    """Numbers are int32 or float32, as from the ONNX parser, unless `dtypes` has another type of
    their kind. Weights that `weights` lacks are zeros.
    """
    weights, dtypes = weights or {}, dtypes or {}
    return tuple(
        _weights(name, value, weights.get(name))
        if isinstance(value, Weights)
        else _values(name, value if isinstance(value, tuple) else (value,), dtypes.get(name))
        for name, value in attributes.items()
    )


def _weights(name: str, weights: Weights, values: NDArray[np.generic] | None) -> Field:
    count = math.prod(weights.shape)
    if weights.dtype not in FIELD_TYPES or min(weights.shape, default=0) < 0:
        raise Unsupported("create", "a field cannot hold such weights")
    data = bytes(-(-count * weights.dtype.bits // 8))
    if values is not None and weights.dtype.bits >= 8:
        data = values.astype(weights.dtype.value).tobytes()
    return Field(name, FIELD_TYPES.index(weights.dtype), count, data)


def _values(name: str, values: tuple[int | float | str, ...], dtype: DType | None) -> Field:
    if any(isinstance(value, str) for value in values):
        text = "".join(f"{value}\0" for value in values).encode()
        return Field(name, FIELD_TYPES.index("char"), len(text), text)
    is_float = any(isinstance(value, float) for value in values)
    if dtype is None or dtype not in FIELD_TYPES or (values and dtype.is_float != is_float):
        dtype = DType.FLOAT32 if is_float else DType.INT32
    low, high = dtype.limits
    if not is_float and not all(low <= int(value) <= high for value in values):
        raise Unsupported("create", "an integer does not fit its field")
    with np.errstate(over="ignore"):
        data = np.array(values, dtype.value).tobytes()
    return Field(name, FIELD_TYPES.index(dtype), len(values), data)


def write_fields(fields: Sequence[Field]) -> Encoded:
    return encode([encode(*field) for field in fields])


def read_fields(reply: Reader) -> tuple[Field, ...]:
    return tuple(
        Field(reply.text(), reply.integer(), reply.integer(), reply.data()) for _ in reply.items()
    )
