"""Reads what a version says about its inputs."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from checkers.dialect.document import Node
from checkers.dialect.ranges import read_ranges
from checkers.dialect.version_block import Block
from checkers.findings import Code, Finding, Place, SpecError
from checkers.spec import Bounds, Input, TypeCombination
from checkers.tensors import MAX_RANK, DType, Format

MAX_REPEATS = 32
MAX_SHAPE_VALUES = 64  # TensorRT's limit on the elements of a shape tensor
# C++'s and trtexec's. By spelling alone, `float` would be taken for float64.
_OTHER_TYPE_NAMES = {
    "float": DType.FLOAT32,
    "fp32": DType.FLOAT32,
    "half": DType.FLOAT16,
    "fp16": DType.FLOAT16,
    "bf16": DType.BFLOAT16,
    "int": DType.INT32,
}


def read_dtype(node: Node) -> DType:
    if meant := _OTHER_TYPE_NAMES.get(node.text()):
        raise node.malformed("a type", f"Did you mean '{meant}'?")
    return node.choice(DType, "a type")


def read_dtypes(node: Node) -> tuple[DType, ...]:
    if not node.parts():
        raise node.malformed("at least one type")
    return tuple(map(read_dtype, node.parts()))


def read_input_names(block: Block) -> tuple[dict[str, Place], Collection[str]]:
    """All the inputs, and the optional ones. A repeated `x` becomes `x0`, `x1` and so on."""
    places = block.names("inputs")

    def read_counts(name: str, node: Node) -> range:
        if name != list(places)[-1]:
            raise Node(name, node.place).malformed("the last input, as no other can be repeated")
        bounds, *others = read_ranges(node, block.log)
        if others or not 0 <= bounds.low <= bounds.high <= MAX_REPEATS or not bounds.high:
            raise node.malformed(f"one range of counts between 0 and {MAX_REPEATS}")
        if taken := [f"{name}{at}" for at in range(int(bounds.high)) if f"{name}{at}" in places]:
            raise SpecError(node.finding(Code.AMBIGUOUS_NAME, f"The name {taken[0]!r} is taken."))
        return range(int(bounds.low), int(bounds.high) + 1)

    optional = block.names("inputs_optional", places)
    for name, counts in block.each("inputs_repeated", places, read_counts).items():
        members, place = [f"{name}{index}" for index in range(counts[-1])], places.pop(name)
        block.repeated = {name: members}
        places |= dict.fromkeys(members, place)
        optional |= dict.fromkeys(members[0 if optional.pop(name, None) else counts[0] :], place)
    order = list(places)
    for name, place in optional.items():
        if any(later not in optional for later in order[order.index(name) :]):
            message = f"The optional input {name!r} comes before a required one."
            block.log.append(Node(name, place).finding(Code.SPEC_STRUCTURE, message))
    return places, optional


def read_inputs(
    block: Block,
    places: Mapping[str, Place],
    optional: Collection[str],
    descriptions: Mapping[str, str],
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
    groups = {name: group for group, members in block.repeated.items() for name in members}
    shape_inputs = block.names("shape_inputs", places)
    inputs = (
        Input(
            name,
            place,
            descriptions.get(name, ""),
            is_optional=name in optional,
            ranks=ranks.get(name),
            dim_ranges=dim_ranges.get(name, ()),
            formats=formats.get(name, {}) if "supported_formats" in block else None,
            is_rank_unbounded=name in unbounded,
            group=groups.get(name, ""),
        )
        for name, place in places.items()
    )
    return tuple(_as_shape_input(one, block) if one.name in shape_inputs else one for one in inputs)


def _as_shape_input(described: Input, block: Block) -> Input:
    if described.ranks is None or described.ranks[-1] > 1:
        message = f"The shape input {described.name!r} must have rank 0 or 1."
        block.log.append(Finding(Code.RANK_MISMATCH, message, place=described.place))
    [bounds, *_] = described.dim_ranges or [Bounds()]
    limit = replace(bounds, high=min(bounds.high, MAX_SHAPE_VALUES))
    return replace(described, is_shape=True, dim_ranges=(limit,))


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
