"""The level table of a spelled-out deformable attention: a constant, or computed from shapes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np
from onnx import TensorProto

from checkers import DType
from checkers.expressions import Dim
from safe_plugins.onnx.ir.graph import Graph
from safe_plugins.onnx.match.axis_tracking import Tracker
from safe_plugins.onnx.match.constant_inputs import FixedValues
from safe_plugins.onnx.match.derived_inputs import Derived, NodeWriter
from safe_plugins.onnx.match.matches import Values, tensor_of
from safe_plugins.onnx.shapes.values import Value, arrange, is_concrete

T = TypeVar("T")


class Level(NamedTuple):
    maps: str
    """The tensor that GridSample reads, whose last two extents are the level's."""
    start: Dim
    entries: int
    """How often the table lists it."""


def level_table(
    graph: Graph, fixed: FixedValues, values: Values, tracker: Tracker, levels: Sequence[Level]
) -> tuple[Derived, Derived]:
    """The shapes and the starts."""
    sizes = [tracker.shape(level.maps)[2:] for level in levels]
    starts = [level.start for level in levels]

    def repeated(items: Sequence[T]) -> list[T]:
        return [item for item, one in zip(items, levels, strict=True) for _ in range(one.entries)]

    count = sum(level.entries for level in levels)
    shape_table = _integers([extent for size in repeated(sizes) for extent in size], (count, 2))
    start_table = _integers(repeated(starts), (count,))
    sources = [_shape_tensor(graph, values, level.maps) for level in levels]
    # Sizes that only this profile fixes are still computed, as an engine may have others.
    if all(name and fixed.find(name) for name in sources) and is_concrete(starts):
        return _constant(shape_table), _constant(start_table)

    packed = list(accumulate((height * width for height, width in sizes[:-1]), initial=0))
    tracker.require_shape(
        starts, packed, "its levels' sizes are computed, and they do not lie end to end"
    )

    def write_sizes(writer: NodeWriter) -> list[str]:
        shapes = [
            given or writer.add("Shape", level.maps)
            for level, given in zip(levels, sources, strict=True)
        ]
        return [writer.add("Slice", one, writer.integers(2), writer.integers(4)) for one in shapes]

    def write_shapes(writer: NodeWriter) -> str:
        joined = writer.add("Concat", *repeated(write_sizes(writer)), axis=0)
        table = writer.add("Reshape", joined, writer.integers(count, 2))
        return writer.add("Cast", table, to=TensorProto.INT32)

    def write_starts(writer: NodeWriter) -> str:
        firsts = [writer.integers(0)]
        for size in write_sizes(writer)[:-1]:
            firsts.append(writer.add("Add", firsts[-1], writer.add("ReduceProd", size)))
        joined = writer.add("Concat", *repeated(firsts), axis=0)
        return writer.add("Cast", joined, to=TensorProto.INT32)

    return Derived(shape_table, write_shapes), Derived(start_table, write_starts)


def _integers(elements: Sequence[Dim], shape: tuple[int, ...]) -> Value:
    return Value(DType.INT32, shape, arrange(elements, shape))


def _constant(table: Value) -> Derived:
    return Derived(table, lambda writer: writer.constant(np.array(table.elements, np.int32)))


def _shape_tensor(graph: Graph, values: Values, maps: str) -> str:
    """The tensor from which `maps` took its size, if any. Asking `maps` would keep its nodes."""
    node = graph.producers.get(maps)
    if node is None or node.operator != "Reshape":
        return ""
    given, shape = values[node.inputs[1]].elements, tensor_of(values, maps).shape
    return node.inputs[1] if given is not None and tuple(given[2:]) == shape[2:] else ""
