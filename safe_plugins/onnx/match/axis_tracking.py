"""Follows a tensor's elements through the nodes that only move or select them.

A tensor is described by its *axes*: named sizes, from the slowest to the fastest. Reshaping never
changes that list. A node that works along a dimension needs to know which axes make up each one.
That is guessed, and each guess is recorded as a condition, for the caller to prove.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias, TypeVar

from checkers.expressions import Dim, equal, evaluate, less_equal, product, symbols
from safe_plugins.onnx.ir.errors import DeclinedError
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.match.matches import Values, tensor_of
from safe_plugins.onnx.shapes.values import INTEGER_RANGES, Shape

RESHAPES = ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
MOVES = (*RESHAPES, "Gather", "Slice", "Split", "Transpose")

_ANY_SIZE = 4096  # at which guesses are made

T = TypeVar("T")
Step: TypeAlias = tuple[Node, str]
"""A node, and the output of it that is followed."""


class Axis(NamedTuple):
    name: str
    size: Dim


class Layout(NamedTuple):
    axes: tuple[Axis, ...]
    """Without those of size 1."""
    starts: Mapping[str, Dim]
    """For each axis of which only a part is left, where that part began."""

    @classmethod
    def of(cls, axes: Iterable[Axis], starts: Mapping[str, Dim] | None = None) -> Layout:
        return cls(tuple(axis for axis in axes if axis.size != 1), starts or {})

    def has_order(self, *names: str) -> bool:
        present = [axis.name for axis in self.axes]
        return present == [name for name in names if name in present]

    def size(self, name: str) -> Dim:
        return product(axis.size for axis in self.axes if axis.name == name)


class Tracker:
    """Its results are right at every shape that meets `conditions`, and on which the nodes run."""

    def __init__(self, values: Values) -> None:
        self._values = values
        self.conditions: list[tuple[Dim, str]] = []

    def shape(self, name: str) -> Shape:
        return tensor_of(self._values, name).shape

    def integers(self, name: str) -> list[Dim]:
        value = self._values[name]
        if value.elements is None or value.dtype not in INTEGER_RANGES:
            raise DeclinedError(f"the elements of {name!r} do not follow from the input shapes")
        return list(value.elements.flat)

    def require(self, condition: Dim, reason: str) -> None:
        """`reason` says what is wrong otherwise."""
        if condition == 0:
            raise DeclinedError(reason)
        if condition != 1:
            self.conditions.append((condition, reason))

    def require_shape(self, given: Sequence[Dim], wanted: Sequence[Dim], reason: str) -> None:
        self.require(int(len(given) == len(wanted)), reason)
        for pair in zip(given, wanted, strict=True):
            self.require(equal(*pair), reason)

    def dimensions(self, layout: Layout, name: str, reader: Node) -> list[list[Axis]]:
        """The axes that make up each dimension of the tensor `name`."""
        reason = f"{reader.name!r} reads a shape that cuts across the axes"
        rest, groups = list(layout.axes), []
        for extent in self.shape(name):
            group: list[Axis] = []
            while rest and extent != 1 and (not group or _guess(_size(group)) < _guess(extent)):
                group.append(rest.pop(0))
            self.require(equal(_size(group), extent), reason)
            groups.append(group)
        self.require(int(not rest), reason)
        return groups

    def follow(self, layout: Layout, steps: Iterable[Step]) -> Layout:
        """Each step is one of MOVES, and reads the one before it as its first input."""
        for node, output in steps:
            source = node.inputs[0]
            if node.op_type == "Cast":
                before, after = (tensor_of(self._values, name).dtype for name in (source, output))
                self.require(int(before is after), f"{node.name!r} changes the type on the way")
            elif node.op_type == "Transpose":
                groups = transposed(node, self.dimensions(layout, source, node))
                layout = Layout.of(chain(*groups), layout.starts)
            elif node.op_type not in RESHAPES:
                layout = self._select(layout, node, output)
        return layout

    def _select(self, layout: Layout, node: Node, output: str) -> Layout:
        groups, starts = self.dimensions(layout, node.inputs[0], node), dict(layout.starts)
        for at, start, size in self._parts(node, output):
            if start == 0 and size == self.shape(node.inputs[0])[at]:
                continue
            reason = f"{node.name!r} takes a part that is not a run of whole levels"
            self.require(int(bool(groups[at])), reason)
            (name, _), *inner = groups[at]
            step = _size(inner)
            self.require(less_equal(0, start), reason)
            self.require_shape((start % step, size % step), (0, 0), reason)
            groups[at] = [Axis(name, size // step), *inner]
            starts[name] = starts.get(name, 0) + start // step
        return Layout.of(chain(*groups), starts)

    def _parts(self, node: Node, output: str) -> list[tuple[int, Dim, Dim]]:
        """Each dimension that the node cuts, with the start and size of what it keeps."""
        shape = self.shape(output)
        if node.op_type == "Split":
            at = node.integer("axis", 0)
            earlier = node.outputs[: node.outputs.index(output)]
            self.require(int(all(earlier)), f"{node.name!r} omits an output")
            return [(at, sum(self.shape(name)[at] for name in earlier), shape[at])]
        starts = self.integers(node.inputs[1])
        if node.op_type == "Gather":
            self.require(int(len(starts) == 1), f"{node.name!r} gathers several indices")
            return [(node.integer("axis", 0), starts[0], 1)]
        axes, steps = (self.integers(name) if name else [] for name in (*node.inputs, "", "")[3:5])
        self.require_shape(steps, [1] * len(steps), f"{node.name!r} has a step")
        places = [at for at in axes or range(len(starts)) if isinstance(at, int)]
        self.require(int(len(places) == len(starts)), f"the axes of {node.name!r} vary")
        return [(at, start, shape[at]) for at, start in zip(places, starts, strict=True)]


def transposed(node: Node, dimensions: Sequence[T]) -> list[T]:
    order = node.integers("perm", reversed(range(len(dimensions))))
    if sorted(order) != [*range(len(dimensions))]:
        raise DeclinedError(f"{node.name!r} does not list each axis once")
    return [dimensions[at] for at in order]


def _size(axes: Iterable[Axis]) -> Dim:
    return product(axis.size for axis in axes)


def _guess(dim: Dim) -> int:
    return evaluate(dim, dict.fromkeys(symbols(dim), _ANY_SIZE))
