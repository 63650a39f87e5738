"""A model as the other modules see it: functions inlined, nodes in order, constants resolved."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import onnx
from onnx import AttributeProto, FunctionProto, NodeProto

from checkers import DType
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.errors import InvalidNodeError

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    """As in the model, or else its first output's. In a function, the caller's name comes first."""
    domain: str
    op_type: str
    opset: int
    inputs: tuple[str, ...]
    """An omitted input or output is an empty string."""
    outputs: tuple[str, ...]
    attributes: Mapping[str, AttributeProto]
    bodies: Mapping[str, Graph]
    proto: NodeProto | None = field(default=None, repr=False)
    """As in the file, so with a function's own names. None for a node that inlining adds."""
    callee: Source | None = field(default=None, repr=False)
    """What a call of a local function stands for. Only a `Source` lists such a node."""

    @property
    def operator(self) -> str:
        """`op_type`, after its domain unless that is ONNX's own."""
        return f"{self.domain}.{self.op_type}" if self.domain else self.op_type

    @cached_property
    def is_standard(self) -> bool:
        return onnx.defs.has(self.op_type, self.domain)

    @cached_property
    def reads(self) -> tuple[str, ...]:
        """The inputs, and what the node's bodies take from the graphs around them."""
        captured = [name for body in self.bodies.values() for name in body.captures]
        return tuple(filter(None, dict.fromkeys((*self.inputs, *captured))))

    def integer(self, name: str, default: int | None = None) -> int:
        found = self._attribute(name, AttributeProto.INT)
        return found.i if found else self._default(name, default)

    def integers(self, name: str, default: Iterable[int] | None = None) -> tuple[int, ...]:
        found = self._attribute(name, AttributeProto.INTS)
        return tuple(found.ints if found else self._default(name, default))

    def real(self, name: str, default: float) -> float:
        found = self._attribute(name, AttributeProto.FLOAT)
        return found.f if found else default

    def text(self, name: str, default: str = "") -> str:
        """A string attribute, read as TensorRT's parser does: one of another type is empty."""
        found = self.attributes.get(name)
        return found.s.decode(errors="replace") if found else default

    def choice(self, name: str, *options: str) -> str:
        """A string attribute, whose default is the first of its options."""
        text = self.text(name) if self._attribute(name, AttributeProto.STRING) else options[0]
        if text not in options:
            raise InvalidNodeError(f"has {name} = {text!r}, which is none of {', '.join(options)}")
        return text

    def _attribute(self, name: str, kind: AttributeProto.AttributeType) -> AttributeProto | None:
        found = self.attributes.get(name)
        if found and found.type != kind:
            raise InvalidNodeError(
                f"has {name} as {type_name(found.type)}, not as {type_name(kind)}"
            )
        return found

    @staticmethod
    def _default(name: str, default: T | None) -> T:
        if default is None:
            raise InvalidNodeError(f"lacks the attribute {name}")
        return default


def type_name(kind: int) -> str:
    """An attribute's type, as ONNX's text format writes it."""
    return str(AttributeProto.AttributeType.Name(kind)).lower()


@dataclass(frozen=True)
class Input:
    """What a model declares of one of a graph's inputs or outputs."""

    name: str
    dtype: DType | None
    shape: tuple[int | str | None, ...] | None
    """An extent is fixed, named or neither. None if not even the rank is declared."""


@dataclass(frozen=True, eq=False)
class Source:
    """A graph, or one call of a function, as the file lists it."""

    nodes: tuple[Node, ...]
    rename: Callable[[str], str]
    """From a value's name in the file to its name once functions are inlined."""
    function: FunctionProto | None = None

    def inlined(self) -> Iterator[Node]:
        for node in self.nodes:
            if node.callee:
                yield from node.callee.inlined()
            else:
                yield node


@dataclass(eq=False)
class Graph:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    nodes: tuple[Node, ...]
    """Each after those that it reads from."""
    initializers: Mapping[str, Constant]
    declared: Mapping[str, Input]
    """Each output's declared type and shape, by name."""
    source: Source = field(repr=False)
    overridable: frozenset[str] = frozenset()
    """The initializers that a caller or a training step may replace. TensorRT never does."""
    training_reads: frozenset[str] = frozenset()
    """The names that the model's training graphs use."""
    outer: Graph | None = field(default=None, init=False, repr=False)
    """The graph around a body."""

    def __post_init__(self) -> None:
        for node in self.nodes:
            for body in node.bodies.values():
                body.outer = self

    @cached_property
    def producers(self) -> Mapping[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs if name}

    @cached_property
    def consumers(self) -> Mapping[str, list[Node]]:
        found = defaultdict(list)
        for node in self.nodes:
            for name in node.reads:
                found[name].append(node)
        return dict(found)

    @cached_property
    def captures(self) -> tuple[str, ...]:
        """The names that this graph uses but does not define."""
        defined = {*self.inputs, *self.initializers, *self.producers}
        return tuple(name for name in (*self.consumers, *self.outputs) if name not in defined)

    def is_used(self, name: str, outside: Iterable[Node] = ()) -> bool:
        """Whether a value is an output of the graph, or is read by a node not in `outside`."""
        if name in self.declared or name in self.training_reads:
            return True
        members = set(outside)
        return any(node not in members for node in self.consumers.get(name, ()))

    def owner(self, name: str) -> Graph:
        """The graph that defines a value: this one, or one around it."""
        is_local = name in self.producers or name in self.initializers or name in self.inputs
        return self if is_local or self.outer is None else self.outer.owner(name)

    def walk(self) -> Iterator[Node]:
        """Every node, those inside bodies included."""
        for node in self.nodes:
            yield node
            for body in node.bodies.values():
                yield from body.walk()


@dataclass(frozen=True)
class Model:
    path: Path
    inputs: tuple[Input, ...]
    graph: Graph
    proto: onnx.ModelProto
    """The file as it was read, for writing it again."""
    size: int
    sha256: str
    """Of the bytes that were read, whatever the file holds by now."""
