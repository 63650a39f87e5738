"""Matches a standard node that one plugin serves alone, through its operator's ONNX form."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn, SupportsInt, cast

from checkers import Code, DType, Finding
from checkers.expressions import Dim
from checkers.findings import suggest
from safe_plugins._registry import OPERATORS, OpDef
from safe_plugins._registry.windows import Window
from safe_plugins.onnx.ir.errors import DeclinedError, InvalidNodeError, RefusedError
from safe_plugins.onnx.ir.graph import Graph, Node, type_name
from safe_plugins.onnx.match.matches import Match, PluginArgs, Values, tensor_of
from safe_plugins.onnx.match.quantisation import dequantisers_before, quantisers_after
from safe_plugins.onnx.shapes.operators.windows import windows_of
from safe_plugins.onnx.shapes.schema_check import schema_of

_SERVED_BY = {operator: op for op in OPERATORS.values() for operator in op.onnx}


def standard_match(node: Node, graph: Graph) -> Match | None:
    op = _SERVED_BY.get(node.operator)
    return Match([node], op.plugin, op.version, partial(_bind, op, node, graph)) if op else None


def _bind(op: OpDef, node: Node, graph: Graph, values: Values) -> PluginArgs:
    if faults := list(_schema_faults(node)):
        raise RefusedError(*faults)
    context = _Context(node, graph, values)
    settings = op.onnx[node.operator](node, context)
    fields = op.fields.from_settings(tensor_of(values, node.inputs[0]), settings)
    return PluginArgs(node.inputs, fields, warnings=context.warnings)


@dataclass
class _Context:
    """An `OnnxContext`."""

    node: Node
    graph: Graph
    values: Values
    warnings: list[tuple[Dim, Finding]] = field(default_factory=list)

    def input_shape(self, index: int) -> tuple[Dim, ...]:
        return tensor_of(self.values, self.node.inputs[index]).shape

    def is_output_used(self, index: int) -> bool:
        return any(map(self.graph.is_used, filter(None, self.node.outputs[index : index + 1])))

    def windows(self) -> list[Window]:
        return windows_of(self.node, self.node.integers("kernel_shape"))

    def warn(self, finding: Finding, *, unless: Dim) -> None:
        self.warnings.append((unless, finding))

    def decline_if_quantised(self) -> None:
        source, result = self.node.inputs[0], self.node.outputs[0]
        if self.values[source].dtype is DType.INT8:
            return
        if name := dequantisers_before(self.graph).get(source):
            self.decline(f"TensorRT pools it quantised, as its input comes from {name!r}")
        if name := quantisers_after(self.graph).get(result):
            self.decline(f"TensorRT pools it quantised, as its output goes to {name!r}")

    def decline(self, reason: str) -> NoReturn:
        raise DeclinedError(reason)

    def refuse(self, problem: Finding | str) -> NoReturn:
        raise InvalidNodeError(problem) if isinstance(problem, str) else RefusedError(problem)


def _schema_faults(node: Node) -> Iterator[Finding]:
    schema, operator = schema_of(node), f"{node.op_type} at opset {node.opset}"
    declared = schema.attributes
    if len(node.inputs) != schema.min_input or not all(node.inputs):
        yield Finding(Code.INPUT_COUNT, f"{operator} takes {schema.min_input} input(s).")
    if not schema.min_output <= len(node.outputs) <= schema.max_output:
        yield Finding(Code.OUTPUT_COUNT, f"{operator} does not have {len(node.outputs)} outputs.")
    for name, attribute in node.attributes.items():
        if name not in declared:
            message = f"{operator} has no attribute {name!r}."
            yield Finding(Code.UNKNOWN_ATTRIBUTE, message, fix=suggest(name, declared))
        elif attribute.type != (kind := int(cast(SupportsInt, declared[name].type))):
            given = type_name(attribute.type)
            message = f"The attribute {name!r} must be {type_name(kind)}, not {given}."
            yield Finding(Code.ATTRIBUTE_TYPE, message, fix=f"Give {name} as {type_name(kind)}.")
    for name, described in declared.items():
        if described.required and name not in node.attributes:
            message = f"The required attribute {name!r} is missing."
            yield Finding(Code.MISSING_ATTRIBUTE, message, fix=f"Set {name}.")
