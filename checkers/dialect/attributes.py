"""Reads what a version says about its attributes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from checkers.attributes import check_attribute
from checkers.calls import AttributeValue
from checkers.dialect.document import Log, Node
from checkers.dialect.ranges import read_ranges
from checkers.dialect.tensors import read_dtypes
from checkers.dialect.version_block import Block
from checkers.findings import Code, Finding, Place, SpecError
from checkers.spec import Attribute
from checkers.tensors import MAX_RANK, DType, round_to


def read_attributes(
    block: Block, places: Mapping[str, Place], descriptions: Mapping[str, str]
) -> tuple[Attribute, ...]:
    def nodes(key: str) -> dict[str, Node]:
        return block.each(key, places, lambda _, node: node)

    required, weights = block.names("attributes_required", places), block.names("weights", places)
    # Each step refines an attribute by one key. Later steps rely on the earlier ones.
    steps = (
        (nodes("attribute_types"), _with_types),
        (nodes("attribute_length"), _with_lengths),
        (nodes("attribute_dims"), _with_rank),
        (nodes("attribute_dim_range"), _with_dim_ranges),
        (nodes("attribute_options"), _with_options),
        (nodes("attribute_defaults"), _with_default),
    )
    attributes = []
    for name, place in places.items():
        attribute = Attribute(
            name,
            place,
            descriptions.get(name, ""),
            is_weights=name in weights,
            is_required=name in required,
        )
        if name not in steps[0][0]:
            message = f"The attribute {name!r} has no entry in attribute_types."
            block.log.append(Finding(Code.SPEC_STRUCTURE, message, place=place))
        for given, refine in steps:
            if name in given:
                with block.log.recovering():
                    attribute = refine(attribute, given[name], block.log)
        attributes.append(attribute)
    return tuple(attributes)


def read_value(attribute: Attribute, node: Node) -> AttributeValue:
    """A value as the file gives it. Whether the attribute allows it is checked elsewhere."""
    if not attribute.dtypes:
        return node.text()
    return tuple(_read_element(attribute, part) for part in node.parts())


def _read_element(attribute: Attribute, node: Node) -> int | float | str:
    if not attribute.dtypes:
        return node.text()
    dtype = attribute.dtypes[0]
    return round_to(dtype, node.number()) if dtype.is_float else node.number()


def _with_types(attribute: Attribute, node: Node, log: Log) -> Attribute:
    dtypes = () if node.value == "char" else read_dtypes(node)
    if len(dtypes) != 1 and attribute.is_weights != bool(dtypes):
        raise node.malformed("numeric types for weights, and one type for other attributes")
    return replace(attribute, dtypes=dtypes)


def _with_lengths(attribute: Attribute, node: Node, log: Log) -> Attribute:
    lengths = tuple(part.integer(-1, 2**31 - 1) for part in node.parts())
    return replace(attribute, lengths=None if -1 in lengths or not lengths else lengths)


def _with_rank(attribute: Attribute, node: Node, log: Log) -> Attribute:
    return _shaped(attribute, node.integer(0, MAX_RANK))


def _shaped(attribute: Attribute, rank: int) -> Attribute:
    """An attribute that has a shape instead of a length is an array: `name_N` is an extent."""
    is_array = bool(attribute.dtypes) and attribute.lengths is None
    return replace(attribute, rank=rank, is_weights=attribute.is_weights or is_array)


def _with_dim_ranges(attribute: Attribute, node: Node, log: Log) -> Attribute:
    name, ranges = attribute.name, read_ranges(node, log)
    if attribute.rank not in (None, len(ranges)):
        message = f"{name!r} has rank {attribute.rank}, but its range has {len(ranges)} bound(s)."
        fix = "attribute_dims gives the number of dimensions, not the length."
        raise SpecError(node.finding(Code.RANK_MISMATCH, message, fix))
    fewest = math.prod(max(bounds.low, 0) for bounds in ranges)
    most = math.prod(bounds.high for bounds in ranges)
    for length in attribute.lengths or ():
        if not fewest <= length <= most:
            message = f"{name!r} has length {length}, which no shape in its range has."
            raise SpecError(node.finding(Code.RANK_MISMATCH, message))
    attribute = replace(_shaped(attribute, len(ranges)), dim_ranges=ranges)
    return replace(attribute, lengths=(1,), is_weights=False) if fewest == most == 1 else attribute


def is_from_shape(node: Node) -> bool:
    """Such an option is a rule, and is read with the others."""
    return isinstance(node.value, dict) and "from_shape" in node.value


def _with_options(attribute: Attribute, node: Node, log: Log) -> Attribute:
    if is_from_shape(node):
        return attribute
    if isinstance(node.value, tuple) and all(isinstance(item.value, str) for item in node.value):
        if not node.value:
            message = f"{attribute.name!r} has no options."
            raise SpecError(node.finding(Code.UNSATISFIABLE, message))
        attribute = replace(attribute, options_place=node.place)
        if attribute.dtypes and not attribute.dtypes[0].is_float:
            return replace(attribute, options=tuple(item.integer() for item in node.value))
        return replace(attribute, options=tuple(_read_element(attribute, i) for i in node.value))
    ranges = read_ranges(node, log, attribute.dtypes[0] if attribute.dtypes else DType.INT64)
    if len(ranges) > 1 and len(ranges) != max(attribute.lengths or [len(ranges)]):
        lengths = " or ".join(map(str, attribute.lengths or ()))
        message = f"{attribute.name!r} has length {lengths}, but {len(ranges)} bounds."
        raise SpecError(node.finding(Code.RANK_MISMATCH, message))
    return replace(attribute, value_ranges=ranges)


def _with_default(attribute: Attribute, node: Node, log: Log) -> Attribute:
    default, findings = check_attribute(attribute, read_value(attribute, node))
    reasons = [finding.message for finding in findings]
    if attribute.is_required:
        reasons.append(f"{attribute.name!r} is required.")
    if reasons:
        raise SpecError(node.finding(Code.BAD_DEFAULT, f"The default is of no use: {reasons[0]}"))
    return replace(attribute, default=default)
