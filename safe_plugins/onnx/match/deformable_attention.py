"""Matches deformable attention that is spelled out with GridSample.

Implementations split, reshape and transpose in different orders. So this looks for no fixed list of
nodes, but follows each axis of the value, the locations and the weights to where it is used.

Only the last node is replaced. The others go once nothing reads them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import NamedTuple

from checkers import DType
from checkers.expressions import Dim, equal, less, product
from safe_plugins.onnx.ir.constant_folding import Constants
from safe_plugins.onnx.ir.errors import DeclinedError
from safe_plugins.onnx.ir.graph import Graph, Node
from safe_plugins.onnx.match.axis_tracking import Axis, Layout, Tracker, transposed
from safe_plugins.onnx.match.constant_inputs import FixedValues
from safe_plugins.onnx.match.derived_inputs import reshaped
from safe_plugins.onnx.match.level_tables import Level, level_table
from safe_plugins.onnx.match.matches import Match, PluginArgs, Values
from safe_plugins.onnx.match.sampled_sums import Path, SampledSum, is_kind, path_to, sampled_sums
from safe_plugins.onnx.shapes.values import Shape, is_concrete
from safe_plugins.ops.deformable_attention import MERGED

# The axes are named as in the contract: N, S, M, D, Q, L and P, and XY for the two coordinates.
_SAMPLING = {"mode": ("linear", "bilinear"), "padding_mode": ("zeros",)}
_NOT_TRANSPOSED = "its result is not transposed to [N, Q, M * D]"
_DROPS_SAMPLES = "it drops some of its samples"


class _Source(NamedTuple):
    """A tensor that the plugin can take, and the part of it that each reader gets."""

    name: str
    axes: Sequence[Axis]
    parts: Sequence[Layout]

    @property
    def shape(self) -> Shape:
        return tuple(axis.size for axis in self.axes)


def attention_matches(graph: Graph, constants: Constants) -> Iterator[Match]:
    fixed = FixedValues(graph, constants)
    for found in sampled_sums(graph):
        yield Match(
            [found.last], MERGED.plugin, MERGED.version, partial(_bind, graph, fixed, found)
        )


def _bind(graph: Graph, fixed: FixedValues, found: SampledSum, values: Values) -> PluginArgs:
    return _Binder(graph, fixed, found, values).bind()


class _Binder:
    def __init__(self, graph: Graph, fixed: FixedValues, found: SampledSum, values: Values) -> None:
        self._graph, self._fixed, self._found, self._values = graph, fixed, found, values
        self._tracker = Tracker(values)
        self._samplers = [node for node, _ in found.samplers]

    def bind(self) -> PluginArgs:
        tracker, found = self._tracker, self._found
        tracker.require(int(found.last is not found.reduction), _NOT_TRANSPOSED)
        for node in filter(None, (found.concat, found.reduction)):
            tracker.shape(node.outputs[0])  # so their axes are valid
        channels, *counts = self._fixed_sizes()
        # A level with more points than another becomes several entries of the level table.
        points = Axis("P", math.gcd(*counts))
        entries = [count // math.gcd(*counts) for count in counts]

        value = self._value(channels)
        images, _, heads, depth = value.axes
        samples = [heads, Axis("L", sum(entries)), points]
        locations = self._locations(images, samples, entries)
        queries = locations.axes[1]
        sampled = [
            Layout.of((images, heads, depth, queries, Axis("L", count), points))
            for count in entries
        ]
        joined = tracker.follow(self._concatenated(sampled), found.joined.steps)
        tracker.require(int(not joined.starts), _DROPS_SAMPLES)
        weights = self._weights(joined, [images, queries, *samples])
        self._check_result(joined, (images.size, queries.size, heads.size * channels))

        ours, theirs = (self._values[one.name].dtype for one in (value, locations))
        if theirs not in (ours, DType.FLOAT32):
            raise DeclinedError(f"its locations are {theirs}, and its value is {ours}")
        levels = [
            Level(sampler.inputs[0], part.starts.get("S", 0), count)
            for sampler, part, count in zip(self._samplers, value.parts, entries, strict=True)
        ]
        table = level_table(self._graph, self._fixed, self._values, tracker, levels)
        derived = dict(enumerate(table, 1))
        for position, source in {0: value, 3: locations, 4: weights}.items():
            if source.shape != tracker.shape(source.name):
                derived[position] = reshaped(source.name, self._values[source.name], source.shape)
        inputs = value.name, value.name, value.name, locations.name, weights.name
        return PluginArgs(inputs, {}, only_if=tracker.conditions, derived=derived)

    def _fixed_sizes(self) -> Sequence[int]:
        """The channels, and then each level's points."""
        shapes = [self._tracker.shape(sampler.outputs[0]) for sampler in self._samplers]
        for sampler, shape in zip(self._samplers, shapes, strict=True):
            if len(shape) != 4:
                raise DeclinedError(f"{sampler.name!r} does not sample a two-dimensional map")
            for name, allowed in _SAMPLING.items():
                if (given := sampler.text(name, allowed[0])) not in allowed:
                    raise DeclinedError(f"{sampler.name!r} has the {name} {given!r}")
            if sampler.integer("align_corners", 0):
                raise DeclinedError(f"{sampler.name!r} aligns the corners")
        sizes = [shapes[0][1], *(shape[3] for shape in shapes)]
        if not is_concrete(sizes) or 0 in sizes:
            raise DeclinedError("its numbers of channels and points vary, or are zero")
        return sizes

    def _value(self, channels: int) -> _Source:
        tracker, reason = self._tracker, "it does not sample the levels of one [N, S, M, D] value"
        value = self._source(
            [path_to(self._graph, sampler.inputs[0]).tails() for sampler in self._samplers],
            "S",
            lambda size: [Axis("M", size // channels), Axis("D", channels)],
            lambda part: part.has_order(*"NMDS") and {*part.starts} <= {"S"},
            reason,
        )
        for sampler, part in zip(self._samplers, value.parts, strict=True):
            images, depth, height, width = tracker.shape(sampler.inputs[0])
            wanted = part.size("N") * part.size("M"), channels, part.size("S")
            tracker.require_shape((images, depth, height * width), wanted, reason)
            tracker.require(less(0, height * width), f"the map of {sampler.name!r} is empty")
        return value

    def _locations(self, images: Axis, samples: Sequence[Axis], entries: Sequence[int]) -> _Source:
        tracker, (heads, _, points) = self._tracker, samples
        reason = "its grids are not the levels of one tensor of [N, Q, M, L, P, 2] locations"
        locations = self._source(
            list(map(self._paths_to_grid, self._samplers)),
            "Q",
            lambda _: [*samples, Axis("XY", 2)],
            lambda part: part.has_order(*"NMQLP", "XY") and {*part.starts} <= {"L"},
            reason,
        )
        tracker.require(equal(locations.axes[0].size, images.size), reason)
        for level, (sampler, part) in enumerate(zip(self._samplers, locations.parts, strict=True)):
            taken, own = (
                (part.starts.get("L", 0), part.size("L")),
                (sum(entries[:level]), entries[level]),
            )
            tracker.require_shape(taken, own, f"{sampler.name!r} takes another level's points")
            shape = images.size * heads.size, part.size("Q"), entries[level] * points.size, 2
            tracker.require_shape(tracker.shape(sampler.inputs[1]), shape, reason)
        return locations

    def _paths_to_grid(self, sampler: Node) -> list[Path]:
        """Each starts before the two nodes that make 2 * x - 1 of x, and leaves them out."""
        after = path_to(self._graph, sampler.inputs[1])
        scale, shift, name = 1.0, 0.0, after.source
        for _ in range(2):
            node = self._graph.producers.get(name)
            if not node or not any(is_kind(node, kind, 2) for kind in ("Add", "Sub", "Mul")):
                break
            name, other = node.inputs[:2]
            if node.op_type != "Sub" and not self._fixed.find(other):
                name, other = other, name
            if not self._fixed.find(other):
                break
            rank = len(self._tracker.shape(name))
            number = self._fixed.scalar(other, "grid's scale or shift", rank)
            if node.op_type == "Mul":
                scale *= number
            else:
                shift += scale * (number if node.op_type == "Add" else -number)
        if (scale, shift) != (2, -1):
            raise DeclinedError(f"the grid of {sampler.name!r} is not 2 * locations - 1")
        before = path_to(self._graph, name).tails()
        return [Path(one.source, (*one.steps, *after.steps)) for one in before]

    def _concatenated(self, sampled: Sequence[Layout]) -> Layout:
        tracker, concat = self._tracker, self._found.concat
        paths = [path for _, path in self._found.samplers]
        parts = [tracker.follow(one, path.steps) for one, path in zip(sampled, paths, strict=True)]
        tracker.require(int(not any(part.starts for part in parts)), _DROPS_SAMPLES)
        if concat is None or len(parts) == 1:
            return parts[0]
        at, levels = concat.integer("axis"), Axis("L", sum(part.size("L") for part in parts))
        reason, results = f"{concat.name!r} does not join whole levels", set()
        for part, path in zip(parts, paths, strict=True):
            groups = tracker.dimensions(part, path.end, concat)
            own = [axis for axis in part.axes if axis.name == "L"]
            tracker.require(int(groups[at][: len(own)] == own), reason)
            groups[at] = [levels, *groups[at][len(own) :]]
            results.add(tuple(chain(*groups)))
        tracker.require(int(len(results) == 1), reason)
        return Layout.of(results.pop())

    def _weights(self, samples: Layout, axes: Sequence[Axis]) -> _Source:
        tracker, found = self._tracker, self._found
        reason = "it does not give each sample the weight of its own query, head and point"
        theirs = _names(tracker.dimensions(samples, found.joined.end, found.mul))

        def lines_up(part: Layout) -> bool:
            ours = _names(tracker.dimensions(part, found.weights.end, found.mul))
            pairs = zip_longest(theirs[::-1], ours[::-1], fillvalue="")
            return not part.starts and all(a == b or (a, b) == ("D", "") for a, b in pairs)

        weights = self._source([found.weights.tails()], "Q", lambda _: axes[2:], lines_up, reason)
        tracker.require_shape(weights.shape, [axis.size for axis in axes], reason)
        return weights

    def _check_result(self, samples: Layout, shape: Sequence[Dim]) -> None:
        tracker, node, result = self._tracker, self._found.reduction, self._found.result
        names = _names(tracker.dimensions(samples, node.inputs[0], node))
        places = tracker.integers(node.inputs[1]) if any(node.inputs[1:2]) else []
        summed = "".join(names[at] for at in places) if places and is_concrete(places) else "?"
        wanted = {name for name, _ in samples.axes if name in "LP"}
        tracker.require(
            int({*summed} == wanted), f"{node.name!r} does not sum each query's samples"
        )
        sums = Layout.of(axis for axis in samples.axes if axis.name not in wanted)
        tracker.require(int(tracker.follow(sums, result.steps).has_order(*"NQMD")), _NOT_TRANSPOSED)
        last = self._found.last
        tracker.require_shape(
            transposed(last, tracker.shape(last.inputs[0])), shape, _NOT_TRANSPOSED
        )

    def _source(
        self,
        paths: Sequence[Iterable[Path]],
        second: str,
        inner_axes: Callable[[int], Sequence[Axis]],
        is_right: Callable[[Layout], bool],
        reason: str,
    ) -> _Source:
        """The first tensor from which every reader has a path that gives it a right part.

        Its dimensions are N, the axis named `second`, and then `inner_axes` of what is left.
        """
        tracker = self._tracker
        tails = [{one.source: one for one in each} for each in paths]
        settled, errors = len(tracker.conditions), []
        for name in (name for name in tails[0] if all(name in one for one in tails)):
            shape = tracker.shape(name)
            if len(shape) < 3 or not is_concrete(rest := shape[2:]) or 0 in rest:
                continue
            axes = [Axis("N", shape[0]), Axis(second, shape[1]), *inner_axes(math.prod(rest))]
            if product(axis.size for axis in axes[2:]) != math.prod(rest):
                continue
            try:
                parts = [tracker.follow(Layout.of(axes), one[name].steps) for one in tails]
                if all(map(is_right, parts)):
                    return _Source(name, axes, parts)
            except DeclinedError as error:
                errors.append(f"{reason}: {error}")
            del tracker.conditions[settled:]
        raise DeclinedError(next(iter(errors), reason))


def _names(dimensions: Sequence[Sequence[Axis]]) -> list[str]:
    """The samples' axes have one letter each."""
    return ["".join(axis.name for axis in axes) for axes in dimensions]
