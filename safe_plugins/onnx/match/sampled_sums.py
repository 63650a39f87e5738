"""Finds each sum of weighted GridSamples in a graph, from its nodes alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from safe_plugins.onnx.ir.graph import Graph, Node
from safe_plugins.onnx.match.axis_tracking import MOVES, RESHAPES, Step

_MAX_STEPS = 24


@dataclass(frozen=True)
class Path:
    """Nodes that only move or select, in the order in which they run."""

    source: str
    steps: tuple[Step, ...]

    @property
    def end(self) -> str:
        return self.steps[-1][1] if self.steps else self.source

    def tails(self) -> Iterator[Path]:
        """The paths with the same end, from the shortest."""
        for count in reversed(range(len(self.steps))):
            yield Path(self.steps[count][1], self.steps[count + 1 :])
        yield self


@dataclass(frozen=True)
class SampledSum:
    samplers: Sequence[tuple[Node, Path]]
    """Each GridSample, and the path from it to `concat`, or to `mul` if there is only one."""
    concat: Node | None
    joined: Path
    """From `concat` to `mul`. It has no steps if there is no `concat`."""
    weights: Path
    mul: Node
    reduction: Node
    result: Path

    @property
    def last(self) -> Node:
        return self.result.steps[-1][0] if self.result.steps else self.reduction


def sampled_sums(graph: Graph) -> Iterator[SampledSum]:
    for reduction in graph.nodes:
        if not is_kind(reduction, "ReduceSum"):
            continue
        mul = graph.producers.get(reduction.inputs[0])
        if mul is None or not is_kind(mul, "Mul", inputs=2):
            continue
        for samples, weights in mul.inputs[:2], mul.inputs[1::-1]:
            joined, concat = path_to(graph, samples), None
            paths = [joined]
            if (node := graph.producers.get(joined.source)) and is_kind(node, "Concat"):
                concat, paths = node, [path_to(graph, name) for name in node.inputs]
            else:
                joined = Path(samples, ())
            makers = [(graph.producers.get(path.source), path) for path in paths]
            samplers = [
                (one, path) for one, path in makers if one and is_kind(one, "GridSample", 2)
            ]
            if len(samplers) == len(paths):
                after = _path_from(graph, reduction.outputs[0])
                yield SampledSum(
                    samplers, concat, joined, path_to(graph, weights), mul, reduction, after
                )
                break


def path_to(graph: Graph, name: str) -> Path:
    steps: list[Step] = []
    while len(steps) < _MAX_STEPS and (node := graph.producers.get(name)):
        inputs = 2 if node.operator in ("Gather", "Reshape", "Slice") else 1
        if node.operator not in MOVES or not is_kind(node, node.operator, inputs):
            break
        steps.insert(0, (node, name))
        name = node.inputs[0]
    return Path(name, tuple(steps))


def is_kind(node: Node, operator: str, inputs: int = 1) -> bool:
    """Whether it also has an output, and at least so many inputs."""
    has_ends = len(node.inputs) >= inputs and all(node.inputs[:inputs]) and any(node.outputs[:1])
    return node.operator == operator and has_ends


def _path_from(graph: Graph, source: str) -> Path:
    """Through reshapes, up to the first Transpose."""
    steps: list[Step] = []
    name = source
    while len(steps) < _MAX_STEPS:
        readers = [one for one in graph.consumers.get(name, ()) if one.inputs[:1] == (name,)]
        for node in readers:
            if is_kind(node, "Transpose"):
                return Path(source, (*steps, (node, node.outputs[0])))
        reshapes = (one for one in readers if one.operator in RESHAPES and any(one.outputs[:1]))
        if (reshape := next(reshapes, None)) is None:
            break
        name = reshape.outputs[0]
        steps.append((reshape, name))
    return Path(source, ())
