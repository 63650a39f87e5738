"""A call: a plugin's identity, with its tensor descriptors and attributes."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from checkers.expressions import Dim, substitute
from checkers.tensors import DType, Tensor


@dataclass(frozen=True, slots=True)
class Weights:
    """An array attribute, described but not held."""

    dtype: DType
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", DType(self.dtype))
        object.__setattr__(self, "shape", tuple(map(operator.index, self.shape)))

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


AttributeValue: TypeAlias = int | float | str | tuple[int | float | str, ...] | Weights


@dataclass(frozen=True, slots=True)
class Call:
    plugin: str
    version: str
    inputs: tuple[Tensor, ...]
    attributes: Mapping[str, AttributeValue] = field(default_factory=dict)
    namespace: str = ""
    values: Mapping[int, tuple[Dim, ...]] = field(default_factory=dict)
    """By position, the elements in row-major order of the integer inputs that are not data."""

    def at(self, values: Mapping[str, Dim]) -> Call:
        """This call with the named symbols in its shapes and values replaced."""
        memo: dict[Dim, Dim] = {}
        inputs = tuple(
            replace(tensor, shape=tuple(substitute(dim, values, memo) for dim in tensor.shape))
            for tensor in self.inputs
        )
        contents = {
            position: tuple(substitute(element, values, memo) for element in elements)
            for position, elements in self.values.items()
        }
        return replace(self, inputs=inputs, values=contents)
