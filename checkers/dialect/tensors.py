"""Reads what a version says about its inputs and outputs."""

from __future__ import annotations

import ast
import math
from collections.abc import Collection, Mapping

from checkers.dialect.document import Node
from checkers.dialect.formulas import Names
from checkers.dialect.ranges import read_ranges
from checkers.dialect.version_block import Block
from checkers.findings import Code, Place, SpecError, suggest
from checkers.spec import Bounds, Input, Output, TypeCombination
from checkers.tensors import MAX_RANK, DType, Format


def read_dtype(node: Node) -> DType:
    return node.choice(DType, "a type")


def read_dtypes(node: Node) -> tuple[DType, ...]:
    if not node.parts():
        raise node.malformed("at least one type")
    return tuple(map(read_dtype, node.parts()))


def read_inputs(
    block: Block, places: Mapping[str, Place], descriptions: Mapping[str, str]
) -> tuple[Input, ...]:
    unbounded = set()

    def read_ranks(name: str, node: Node) -> range:
        if isinstance(node.value, str):
            return range(rank := node.integer(0, MAX_RANK), rank + 1)
        bounds = read_ranges(node, block.log)
        ranks = [rank for rank in range(MAX_RANK + 1) if bounds[0].holds(rank)]
        if len(bounds) > 1 or not ranks:
            raise node.malformed(f"one range of ranks between 0 and {MAX_RANK}")
        if ranks[0] == 0 and bounds[0].high == math.inf:
            unbounded.add(name)
        return range(ranks[0], ranks[-1] + 1)

    def read_dim_ranges(name: str, node: Node) -> tuple[Bounds, ...]:
        ranges = read_ranges(node, block.log)
        count = range(len(ranges), len(ranges) + 1)
        # One bound serves all dimensions only where their number varies.
        if ranks.setdefault(name, count) != count and (len(ranks[name]) == 1 or len(ranges) > 1):
            rank = ranks[name][0] if len(ranks[name]) == 1 else "that varies"
            message = f"{name!r} has rank {rank}, but its range has {len(ranges)} bounds."
            raise SpecError(node.finding(Code.RANK_MISMATCH, message, "Give one per dimension."))
        return ranges

    ranks = block.each("input_dims", places, read_ranks)
    dim_ranges = block.each("input_dim_range", places, read_dim_ranges)
    formats = block.each("supported_formats", places, lambda _, node: _read_formats(node))
    optional = _read_optional(block, list(places))
    return tuple(
        Input(
            name,
            place,
            descriptions.get(name, ""),
            is_optional=name in optional,
            ranks=ranks.get(name),
            dim_ranges=dim_ranges.get(name, ()),
            formats=formats.get(name, {}) if "supported_formats" in block else None,
            is_rank_unbounded=name in unbounded,
        )
        for name, place in places.items()
    )


def _read_optional(block: Block, inputs: list[str]) -> Collection[str]:
    optional = block.names("inputs_optional", inputs)
    for name, place in optional.items():
        if any(later not in optional for later in inputs[inputs.index(name) :]):
            message = f"The optional input {name!r} comes before a required one."
            block.log.append(Node(name, place).finding(Code.SPEC_STRUCTURE, message))
    return optional


def _read_formats(node: Node) -> dict[DType, tuple[Format, ...]]:
    formats = {}
    for key, listed in node.table().items():
        dtype = read_dtype(Node(key, listed.place))
        formats[dtype] = tuple(part.choice(Format, "a format") for part in listed.parts())
        for format in formats[dtype]:
            if dtype not in format.dtypes:
                message = f"{format} cannot hold {dtype}, only {', '.join(format.dtypes)}."
                raise SpecError(listed.finding(Code.UNREACHABLE_OPTION, message))
        if not formats[dtype]:
            raise listed.malformed("at least one format")
    return formats


def read_type_combinations(block: Block, inputs: Collection[str]) -> tuple[TypeCombination, ...]:
    combinations = []
    for label, node in block.table("supported_input_types").items():
        with block.log.recovering():
            dtypes = block.each_in(node.table(), label, inputs, lambda _, entry: read_dtypes(entry))
            combinations.append(TypeCombination(label, node.place, dtypes))
    return tuple(combinations)


def read_outputs(
    block: Block, places: Mapping[str, Place], descriptions: Mapping[str, str], names: Names
) -> tuple[Output, ...]:
    inputs = [
        name
        for name, operand in names.operands.items()
        if isinstance(operand, Input) and not operand.is_optional
    ]

    def read_type(_: str, node: Node) -> tuple[str | None, DType | None]:
        match node.text().split():
            case ["like", name] if name in inputs:
                return name, None
            case ["like", name]:
                message = f"{name!r} is not a required input."
                raise SpecError(node.finding(Code.UNDECLARED_NAME, message, suggest(name, inputs)))
        return None, read_dtype(node)

    def read_dim_ranges(name: str, node: Node) -> tuple[Bounds, ...]:
        bounds = read_ranges(node, block.log)
        match dims[name].tree if name in dims else None:
            case ast.Tuple(parts) if len(bounds) not in (1, len(parts)):
                if not any(isinstance(part, ast.Starred) for part in parts):
                    message = f"{name!r} has rank {len(parts)}, but {len(bounds)} bounds."
                    raise SpecError(node.finding(Code.RANK_MISMATCH, message))
        return bounds

    dims = block.each("output_dims", places, lambda _, node: names.dims(node))
    ranges = block.each("output_dim_range", places, read_dim_ranges)
    types = block.each("output_types", places, read_type)
    return tuple(
        Output(
            name,
            place,
            descriptions.get(name, ""),
            dims.get(name),
            ranges.get(name, ()),
            *types.get(name, (None, None)),
        )
        for name, place in places.items()
    )
