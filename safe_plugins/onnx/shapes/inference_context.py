"""One node, as a shape rule sees it."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from checkers import DType
from checkers.expressions import Dim, all_of, any_of, equal, floor_div, less, modulo, product
from safe_plugins.onnx.ir.constants import DTYPES
from safe_plugins.onnx.ir.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.ir.profile import MAX_EXTENT
from safe_plugins.onnx.shapes.sizes import Sizes
from safe_plugins.onnx.shapes.values import (
    INTEGER_RANGES,
    Bounds,
    Elements,
    Origin,
    Real,
    Shape,
    Value,
    arrange,
    is_concrete,
    is_small,
)

_VALUES_READ = {"CastLike": slice(1), "EyeLike": slice(0)}  # the inputs whose values matter
_RANDOM = {"RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli"}


@dataclass
class InferenceContext:
    """A rule's outputs need only be right where its requirements hold."""

    node: Node
    inputs: Sequence[Value | None]
    sizes: Sizes
    folder: Path
    requirements: dict[Dim, str] = field(default_factory=dict)
    """What the node needs of its inputs, or else the model fails there; each with its wording."""

    def require(self, condition: Dim, rule: str) -> None:
        condition = self.sizes.simplify(condition)
        if condition != 1:
            self.requirements.setdefault(condition, rule)

    def require_shape(self, index: int, shape: Shape, rule: str) -> None:
        given = self.shape(index)
        self.require(all_of([int(len(given) == len(shape)), *map(equal, given, shape)]), rule)

    def require_optional(self, index: int, shape: Shape, rule: str) -> None:
        if self.has(index):
            self.require_shape(index, shape, rule)

    def require_single(self, index: int, role: str) -> None:
        if self.has(index):
            self.require(equal(self.size(index), 1), f"{role} is a single value")

    def require_broadcast(self, index: int, shape: Shape, rule: str) -> None:
        """The input must broadcast to `shape`, and may not enlarge it."""
        given = self.shape(index)
        self.require(int(len(given) <= len(shape)), rule)
        for dim, full in zip(given[::-1], shape[::-1], strict=False):
            self.require(any_of([equal(dim, full), equal(dim, 1)]), rule)

    def require_unfollowed(self, index: int, rule: str) -> None:
        """Leaves a rule on an input's values unproved, unless they are the user's data."""
        if not (value := self.value(index)).is_data:
            reason = value.why_unknown or self.describe(
                f"has values in input {index} that are not followed"
            )
            self.require(self.sizes.unknown(reason, 0, 1), rule)

    def split_evenly(self, total: Dim, parts: Dim, rule: str) -> Dim:
        """The size of each part."""
        self.require(equal(modulo(total, parts), 0), rule)
        return self.sizes.simplify(floor_div(total, parts))

    def leave_unproved_if_given(self, indices: Iterable[int]) -> None:
        """For optional inputs that TensorRT does not import, and that the rule does not follow."""
        for index in filter(self.has, indices):
            raise UnknownShapeError(self.describe(f"has input {index}, for which there is no rule"))

    def unknown(
        self, why: str, low: int = 0, high: int = MAX_EXTENT, source: Hashable = None
    ) -> Dim:
        """A size that the input shapes do not settle. `why` completes "The node ..."."""
        return self.sizes.unknown(self.describe(why), low, high, source)

    def describe(self, why: str) -> str:
        return f"{self.node.operator} {self.node.name!r} {why}"

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def value(self, index: int = 0) -> Value:
        value = self.inputs[index] if index < len(self.inputs) else None
        if value is None:
            raise InvalidNodeError(f"lacks input {index}")
        return value

    def values(self) -> list[Value]:
        """All inputs, of which there must be one at least."""
        return [self.value(index) for index in range(max(len(self.inputs), 1))]

    def shape(self, index: int = 0, *, min_rank: int = 0) -> Shape:
        value = self.value(index)
        if value.shape is None:
            raise UnknownShapeError(value.why_unknown)
        if len(value.shape) < min_rank:
            raise InvalidNodeError(f"needs rank {min_rank} or more in input {index}")
        return value.shape

    def ranked(self, index: int, *ranks: int) -> Shape:
        """An input's shape, which must have one of `ranks`."""
        shape = self.shape(index)
        if len(shape) not in ranks:
            wanted = " or ".join(map(str, ranks))
            raise InvalidNodeError(f"needs rank {wanted} in input {index}, not {len(shape)}")
        return shape

    def size(self, index: int) -> Dim:
        return product(self.shape(index))

    def elements(self, index: int) -> Elements | None:
        """An input's elements. Those of a small integer tensor are unknowns if need be."""
        value = self.value(index)
        if value.elements is None and value.dtype in INTEGER_RANGES and is_small(value.shape):
            reason = value.why_unknown or self.describe("takes a size from the values of a tensor")
            low, high = INTEGER_RANGES[value.dtype]
            unknowns = (
                self.sizes.unknown(reason, low, high, source=(value, position))
                for position in range(math.prod(value.shape))
            )
            marked = map(self.sizes.from_data, unknowns) if value.is_data else unknowns
            return arrange(marked, value.shape)
        return value.elements

    def dims(self, index: int) -> list[Dim]:
        """The elements of a small integer input, of any rank."""
        self.shape(index)
        dtype = self.value(index).dtype
        if dtype is not None and dtype not in INTEGER_RANGES:
            raise InvalidNodeError(f"needs integers in input {index}, not {dtype}")
        elements = self.elements(index)
        if elements is None:
            raise UnknownShapeError(
                self.describe("takes a list of sizes whose length is not known")
            )
        return list(elements.ravel().tolist())

    def listed(self, index: int) -> list[Dim]:
        """An input that lists sizes."""
        self.ranked(index, 1)
        return self.dims(index)

    def extents(self, index: int) -> Shape:
        dims = self.listed(index)
        for dim in dims:
            self.require(less(-1, dim), "no size is negative")
        return tuple(self.sizes.maximum(dim, 0) if self.sizes.reasons(dim) else dim for dim in dims)

    def single(self, index: int, role: str) -> Dim:
        """An input that is one integer."""
        if len(dims := self.dims(index)) != 1:
            raise InvalidNodeError(f"needs a single value as its {role}")
        return dims[0]

    def constants(
        self, index: int, attribute: str = "", *, may_be_scalar: bool = False
    ) -> Sequence[int] | None:
        """An optional list of integers that is an input, or was an attribute in older opsets."""
        if attribute in self.node.attributes:
            return self.node.integers(attribute)
        if not self.has(index):
            return None
        dims = self.dims(index) if may_be_scalar and not self.shape(index) else self.listed(index)
        if not is_concrete(dims):
            reason = self.describe(f"has no constant in input {index}")
            raise UnknownShapeError(self.value(index).why_unknown or reason)
        return dims

    def positive(self, name: str, default: int | None = None) -> int:
        """An attribute."""
        if (value := self.node.integer(name, default)) < 1:
            raise InvalidNodeError(f"needs a positive {name}")
        return value

    def named_type(self, name: str, default: DType | None) -> DType | None:
        """The element type that an attribute names."""
        if not (code := self.node.integer(name, 0)):
            return default
        if code not in DTYPES:
            raise UnknownShapeError(
                self.describe(f"has {name} = {code}, a type that TensorRT lacks")
            )
        return DTYPES[code]

    def axis(self, rank: int, default: int | None = None) -> int:
        """The attribute of that name, counted from the front."""
        return axis_in(self.node.integer("axis", default), rank)

    def like(
        self, shape: Iterable[Dim], elements: Elements | None = None, bounds: Bounds | None = None
    ) -> Value:
        """An output with the type of input 0."""
        return self.output(self.value().dtype, shape, elements, bounds)

    def output(
        self,
        dtype: DType | None,
        shape: Iterable[Dim],
        elements: Elements | None = None,
        bounds: Bounds | None = None,
    ) -> Value:
        reasons = (one.why_unknown for one in self.inputs if one and one.why_unknown)
        why_unknown = next(reasons, "") if dtype is None or elements is None else ""
        dims = tuple(map(self.sizes.simplify, shape))
        is_data = self.reads_data and (
            elements is None
            or any(
                isinstance(one, Real) or self.sizes.reasons(one)
                for one in elements.ravel().tolist()
            )
        )
        origin = None if is_data or elements is not None else Origin(self.node, self.inputs)
        return Value(dtype, dims, elements, why_unknown, bounds, is_data, origin)

    @cached_property
    def reads_data(self) -> bool:
        """Whether the outputs' values depend on those of the user's tensors."""
        read = self.inputs[_VALUES_READ.get(self.node.op_type, slice(None))]
        return self.node.op_type in _RANDOM or any(value and value.is_data for value in read)


Rule: TypeAlias = Callable[[InferenceContext], Sequence[Value]]

RULES: dict[str, Rule] = {}


def shape_rule(*operators: str) -> Callable[[Rule], Rule]:
    """Registers a function as the rule of `operators`. One with a domain holds in that one only."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators, rule))
        return rule

    return register


def axis_in(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise InvalidNodeError(f"names axis {axis} of a tensor of rank {rank}")
    return axis % rank


def axes_in(axes: Iterable[int], rank: int) -> list[int]:
    found = [axis_in(axis, rank) for axis in axes]
    if len(set(found)) < len(found):
        raise InvalidNodeError(f"names an axis twice in {found}")
    return found
