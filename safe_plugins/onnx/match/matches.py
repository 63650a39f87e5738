"""A match: the nodes of a model that one plugin call stands for."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from checkers import (
    AttributeValue,
    Call,
    DType,
    Finding,
    Registry,
    Spec,
    Tensor,
    Weights,
    builtin_specs,
)
from checkers.expressions import Dim
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.errors import UnknownShapeError
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.match.derived_inputs import Derived, NodeWriter
from safe_plugins.onnx.shapes.values import Value

Values = Mapping[str, Value]


@dataclass(frozen=True)
class PluginArgs:
    """A match in the plugin's terms, with every attribute spelled out."""

    inputs: Sequence[str]
    fields: Mapping[str, AttributeValue]
    weights: Mapping[str, Constant] = field(default_factory=dict)
    only_if: Sequence[tuple[Dim, str]] = ()
    """What must hold at every shape for the meaning to be kept, and the reason if it does not."""
    warnings: Sequence[tuple[Dim, Finding]] = ()
    """Warnings, each given unless its condition holds at every shape."""
    cast_to: DType | None = None
    """The type to which a Cast brings each input first."""
    outputs: Sequence[str] = ()
    """If not simply the last node's. Any node of the match may have made one."""
    output_casts: Mapping[str, DType] = field(default_factory=dict)
    """The outputs that have another type than the plugin gives, and so follow a Cast."""
    derived: Mapping[int, Derived] = field(default_factory=dict)
    """By position, the inputs that must be computed. `inputs` names what each is made from."""

    def input_values(self, values: Values) -> list[Value]:
        named = enumerate(self.inputs)
        return [
            self.derived[at].value if at in self.derived else values[name] for at, name in named
        ]

    def write_inputs(self, writer: NodeWriter) -> list[str]:
        named = enumerate(self.inputs)
        return [
            self.derived[at].write(writer) if at in self.derived else name for at, name in named
        ]

    def has_inputs_of(self, other: PluginArgs) -> bool:
        """Whether a rewrite would feed the plugin alike from either."""

        def written(args: PluginArgs) -> object:
            numbers = itertools.count()
            writer = NodeWriter(lambda _: str(next(numbers)))
            return args.write_inputs(writer), writer.nodes

        return written(self) == written(other)

    @property
    def attributes(self) -> dict[str, AttributeValue]:
        described = {
            name: Weights(of.dtype, of.shape) for name, of in self.weights.items() if of.dtype
        }
        return {**self.fields, **described}


@dataclass(frozen=True, eq=False)
class Match:
    nodes: Sequence[Node]
    """In the graph's order. The last one gives the match its name and its outputs."""
    plugin: str
    version: str
    bind: Callable[[Values], PluginArgs]
    """Raises DeclinedError, InvalidNodeError, RefusedError or UnknownShapeError."""
    namespace: str = ""
    is_explicit: bool = False
    """Whether the model asks for the plugin itself, rather than for something that it can serve."""
    vendor: str = ""
    """Whose plugin it is, if it is neither ours nor the user's."""
    fallback: Match | None = None
    """The vendor's plugin that the node names, and keeps unless `rewrite` moves it to this one."""

    @property
    def node(self) -> Node:
        return self.nodes[-1]

    def contract(self, registry: Registry) -> Spec | None:
        """A node that our kernels serve must meet our contract, whatever other specs say."""
        identity = self.plugin, self.version, self.namespace
        ours = builtin_specs().find(*identity) if self.namespace or not self.is_explicit else None
        return ours or registry.find(*identity, self.node.domain)

    def call(self, args: PluginArgs, values: Values) -> Call:
        inputs = tuple(map(_described, args.inputs, args.input_values(values)))
        if args.cast_to:
            inputs = tuple(replace(tensor, dtype=args.cast_to) for tensor in inputs)
        return Call(self.plugin, self.version, inputs, args.attributes, self.namespace)


def tensor_of(values: Values, name: str) -> Tensor:
    return _described(name, values[name])


def _described(name: str, value: Value) -> Tensor:
    if value.dtype is None or value.shape is None:
        raise UnknownShapeError(value.why_unknown or f"the type of {name!r} has no descriptor")
    return Tensor(value.dtype, value.shape)
