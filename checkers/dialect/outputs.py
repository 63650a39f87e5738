"""Reads what a version says about its outputs."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence

from checkers.dialect.document import Node
from checkers.dialect.formulas import Names
from checkers.dialect.ranges import read_ranges
from checkers.dialect.tensors import read_dtype
from checkers.dialect.version_block import Block
from checkers.findings import Code, Finding, Place, SpecError, suggest
from checkers.spec import Attribute, Bounds, DataSize, Formula, Input, Output
from checkers.tensors import DType

DATA_SIZE_KEYS = ("max", "output")
_SIZE_TYPES = (DType.INT32, DType.INT64)


def read_data_sizes(block: Block, outputs: Collection[str], names: Names) -> Iterator[DataSize]:
    for name, node in block.table("data_sizes").items():
        with block.log.recovering():
            entries = node.record(DATA_SIZE_KEYS, block.log)
            names.require_free(name, node)
            most = _before_enqueue(names.formula(node.required("max")), names)
            output = entries["output"].text() if "output" in entries else None
            if output is None or block.is_declared(output, node, "data_sizes", outputs):
                yield DataSize(name, most, output)


def _before_enqueue(formula: Formula, names: Names) -> Formula:
    """TensorRT works out shapes without the values of ordinary inputs, even constant ones."""
    for name in sorted(formula.values):
        if isinstance(described := names.operands[name], Input) and not described.is_shape:
            message = f"A shape cannot depend on the values of {name!r}."
            fix = "List it in shape_inputs, or use data_sizes."
            raise SpecError(Finding(Code.BAD_EXPRESSION, message, fix=fix, place=formula.place))
    return formula


def _on_attributes(node: Node, names: Names, subject: str) -> Formula:
    """A formula that has a value for every valid call, and the same one at every shape."""
    formula = names.formula(node)
    for name in sorted(formula.reads):
        operand = names.operands[name]
        if not isinstance(operand, Attribute) or not (
            operand.is_required or operand.default is not None or name in formula.guards
        ):
            message = f"{subject} cannot depend on {name!r}."
            fix = "Use attributes that are required, have a default, or are tested by present()."
            raise SpecError(node.finding(Code.BAD_EXPRESSION, message, fix))
    return formula


def _require_types(tree: ast.expr, node: Node) -> None:
    match tree:
        case ast.IfExp(_, then, otherwise):
            _require_types(then, node)
            _require_types(otherwise, node)
        case ast.Constant(str(name)):
            read_dtype(Node(name, node.place))
        case _:
            raise node.malformed("a choice of types, such as \"'float16' if half else 'float32'\"")


def read_outputs(
    block: Block,
    places: Mapping[str, Place],
    descriptions: Mapping[str, str],
    names: Names,
    data_sizes: Sequence[DataSize],
) -> tuple[Output, ...]:
    inputs = [
        name
        for name, operand in names.operands.items()
        if isinstance(operand, Input) and not operand.is_optional
    ]

    def read_type(_: str, node: Node) -> tuple[str | None, DType | None, Formula | None]:
        match node.text().split():
            case ["like", name] if name in inputs:
                return name, None, None
            case ["like", name]:
                message = f"{name!r} is not a required input."
                raise SpecError(node.finding(Code.UNDECLARED_NAME, message, suggest(name, inputs)))
            case words if "if" in words:
                formula = _on_attributes(node, names, "An output's type")
                _require_types(formula.tree, node)
                return None, None, formula
        return None, read_dtype(node), None

    def read_dim_ranges(name: str, node: Node) -> tuple[Bounds, ...]:
        bounds = read_ranges(node, block.log)
        match dims[name].tree if name in dims else None:
            case ast.Tuple(parts) if len(bounds) not in (1, len(parts)):
                if not any(isinstance(part, ast.Starred) for part in parts):
                    message = f"{name!r} has rank {len(parts)}, but {len(bounds)} bounds."
                    raise SpecError(node.finding(Code.RANK_MISMATCH, message))
        return bounds

    def read_dims(_: str, node: Node) -> Formula:
        return _before_enqueue(names.dims(node, data_sizes), names)

    def read_condition(name: str, node: Node) -> Formula:
        order = list(places)
        if name == order[0] or not block.table("outputs_when").keys() >= {
            *order[order.index(name) :]
        }:
            raise Node(name, node.place).malformed("one of the last outputs, and not the first")
        return _on_attributes(node, names, "The number of outputs")

    conditions = block.each("outputs_when", places, read_condition)
    dims = block.each("output_dims", places, read_dims)
    ranges = block.each("output_dim_range", places, read_dim_ranges)
    types = block.each("output_types", places, read_type)
    for size in data_sizes:
        if (
            size.output in dims
            and size.output in types
            and (dims[size.output].text or types[size.output][1] not in _SIZE_TYPES)
        ):
            message = f"The size tensor {size.output!r} must be an int32 or int64 scalar."
            fix = "Give it the output_dims []."
            block.log.append(Finding(Code.SPEC_STRUCTURE, message, "", {}, fix, size.most.place))
    return tuple(
        Output(
            name,
            place,
            descriptions.get(name, ""),
            dims.get(name),
            ranges.get(name, ()),
            *types.get(name, (None, None, None)),
            when=conditions.get(name),
        )
        for name, place in places.items()
    )
