"""Tensors whose values are fixed by the model. They are described at once, and read on demand."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import AttributeProto, TensorProto

from checkers import DType
from safe_plugins.onnx.ir.errors import ModelError

Array: TypeAlias = NDArray[np.generic]

DTYPES: dict[int, DType] = {
    code: DType(name)
    for code in onnx.helper.get_all_tensor_dtypes()
    if (name := onnx.helper.tensor_dtype_to_np_dtype(code).name) in tuple(DType)
}
ELEMENT_TYPES = {dtype: code for code, dtype in DTYPES.items()}
_READ_ERRORS = (OSError, ValueError, TypeError, KeyError, onnx.checker.ValidationError)


@dataclass(frozen=True, eq=False)
class Constant:
    dtype: DType | None
    """None for the types that have no descriptor, such as strings."""
    shape: tuple[int, ...]
    read: Callable[[], Array]
    """Raises ModelError if the values are corrupt, or lie in a file that is not there."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @classmethod
    def of(cls, array: Array) -> Constant:
        return cls(DType(array.dtype.name), array.shape, lambda: array)

    @classmethod
    def stored(cls, tensor: TensorProto, folder: Path) -> Constant:
        def read() -> Array:
            try:
                return onnx.numpy_helper.to_array(tensor, str(folder))
            except _READ_ERRORS as error:
                raise ModelError(f"cannot read the tensor {tensor.name!r}: {error}") from error

        if any(extent < 0 for extent in tensor.dims):
            raise ModelError(f"the tensor {tensor.name!r} has a negative dimension")
        return cls(DTYPES.get(tensor.data_type), tuple(tensor.dims), read)

    @classmethod
    def from_attribute(cls, attribute: AttributeProto, folder: Path) -> Constant | None:
        match attribute.type:
            case AttributeProto.TENSOR:
                return cls.stored(attribute.t, folder)
            case AttributeProto.INT | AttributeProto.INTS:
                return cls.of(np.array(onnx.helper.get_attribute_value(attribute), np.int64))
            case AttributeProto.FLOAT | AttributeProto.FLOATS:
                return cls.of(np.array(onnx.helper.get_attribute_value(attribute), np.float32))
        return None

    def try_read(self) -> Array | None:
        try:
            return self.read()
        except ModelError:
            return None

    def repeated(self, shape: Sequence[int]) -> Constant:
        """A tensor full of this one's only element."""
        return Constant(self.dtype, tuple(shape), lambda: np.full(shape, self.read().reshape(())))
