"""Turns all that a spec requires of a call into conditions in C++, each with its message."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from checkers import DType, Format, Spec
from checkers.inputs import formats_of
from checkers.spec import Attribute, Bounds, Input, Output, Rule, bounds_at
from checkers.tensors import MAX_RANK, TENSORRT_TYPES
from safe_plugins._runtime.project import MAX_ELEMENTS, MAX_EXTENT
from safe_plugins.scaffold._cpp import value
from safe_plugins.scaffold._formulas import Translator, connect, is_flat, listed


class Stage(IntEnum):
    """As in native/scaffold/checks.hpp."""

    FIELDS = 0
    TYPES = 1
    FORMATS = 2
    INPUTS = 3
    OUTPUTS = 4


class Check(NamedTuple):
    stage: Stage
    tensor: int
    condition: str
    message: str


def checks_of(spec: Spec, translator: Translator) -> list[Check]:
    """In the order in which they apply. Ranks, counts and the core's limits are not among them."""
    checks = []
    for index, attribute in enumerate(spec.attributes):
        absent = f"integer(!s.has_field({index}))"
        for condition, rule in _attribute_conditions(index, attribute, translator):
            message = f"The attribute {attribute.name!r} breaks the rule: {rule}."
            checks.append(Check(Stage.FIELDS, 0, connect("either", (absent, condition)), message))
    for position, described in enumerate(spec.inputs):
        checks += _input_checks(spec, position, described)
    checks += (_rule_check(spec, rule, translator) for rule in spec.rules)
    if conditions := [translator.expression(of.when) for of in spec.outputs if of.when]:
        is_defined = f"less_equal({value(0)}, truth({connect('both', conditions)}))"
        checks.append(Check(Stage.FIELDS, 0, is_defined, "The number of outputs is not known."))
    for position, output in enumerate(spec.outputs):
        if choice := output.dtype_by_attributes:
            types = listed(map(str, output_types(spec, output)))
            is_known = f"is_in({translator.expression(choice)}, {types})"
            checks.append(Check(Stage.FIELDS, 0, is_known, f"{output.name!r} has no type."))
        like = [of.name for of in spec.inputs].index(output.like) if output.like else None
        for condition, message in _shape_conditions(
            spec, output, f"s.output_shape({position})", like
        ):
            checks.append(Check(Stage.OUTPUTS, position, condition, message))
    return sorted(checks, key=lambda check: check.stage)


def types_of(spec: Spec, described: Input) -> list[DType]:
    allowed = (of.dtypes[described.name] for of in spec.type_combinations)
    return [of for of in dict.fromkeys(sum(allowed, ())) if of in TENSORRT_TYPES]


def output_types(spec: Spec, output: Output) -> list[DType]:
    if choice := output.dtype_by_attributes:
        texts = {of.value for of in ast.walk(choice.tree) if isinstance(of, ast.Constant)}
        texts.update(*(of.options or () for of in spec.attributes if of.name in choice.reads))
        return [dtype for dtype in TENSORRT_TYPES if dtype in texts]
    if output.like:
        return types_of(spec, next(of for of in spec.inputs if of.name == output.like))
    return [dtype for dtype in TENSORRT_TYPES if dtype is output.dtype]


def _within(code: str, bounds: Bounds) -> str:
    """A float that is not finite is undefined, and so lies within no bounds."""
    above = f"{'less_equal' if bounds.includes_low else 'less'}({value(bounds.low)}, {code})"
    below = f"{'less_equal' if bounds.includes_high else 'less'}({code}, {value(bounds.high)})"
    ends = [above] * (bounds.low != -math.inf) + [below] * (bounds.high != math.inf)
    return connect("both", ends or [f"equal({code}, {code})"])


def _each(items: str, condition: str) -> str:
    """`condition` reads `item`."""
    body = f"const Value item = at({items}, i); return {condition};"
    return f"s.all(length({items}), [&](const Value& i) {{ {body} }})"


def _item_within(items: str, index: int, bounds: Bounds) -> str:
    is_absent = f"less_equal(length({items}), {value(index)})"
    return connect("either", (is_absent, _within(f"at({items}, {value(index)})", bounds)))


def _attribute_conditions(
    index: int, attribute: Attribute, translator: Translator
) -> Iterator[tuple[str, str]]:
    name, length, items = attribute.name, f"s.field_length({index})", f"s.elements({index})"
    if attribute.dtypes and attribute.lengths is not None:
        lengths = " or ".join(map(str, attribute.lengths))
        yield f"is_in({length}, {listed(attribute.lengths)})", f"size({name}) is {lengths}"
    if attribute.is_weights:
        codes = listed(of.code for of in attribute.dtypes if of in TENSORRT_TYPES)
        rule = f"{name} is {' or '.join(attribute.dtypes)}"
        yield f"is_in(s.field_type_code({index}), {codes})", rule
        ranges = attribute.dim_ranges
        if attribute.rank == 0:
            yield f"equal({length}, {value(1)})", f"size({name}) == 1"
        elif ranges and is_flat(attribute):
            yield _within(length, ranges[-1]), ranges[-1].format(f"size({name})")
        elif ranges:
            fewest = math.prod(max(of.low, 0) for of in ranges)
            bounds = Bounds(fewest, math.prod(of.high for of in ranges if of.high))
            yield _within(length, bounds), bounds.format(f"size({name})")
    elif attribute.options is not None:
        condition = _each(items, f"is_in(item, {listed(attribute.options)})")
        yield condition, f"{name} in {list(attribute.options)}"
    elif attribute.dtypes:
        ranges = attribute.value_ranges
        every = ranges[0] if len(ranges) == 1 else Bounds()
        yield _each(items, _within("item", every)), every.format(name)
        for at, bounds in enumerate(ranges if len(ranges) > 1 else ()):
            yield _item_within(items, at, bounds), bounds.format(f"{name}_{at}")


def _input_checks(spec: Spec, position: int, described: Input) -> Iterator[Check]:
    def check(stage: Stage, condition: str, message: str) -> Check:
        absent = f"integer(!s.has_input({position}))"
        return Check(stage, position, connect("either", (absent, condition)), message)

    name, dtypes, matches = described.name, types_of(spec, described), []
    for combination in spec.type_combinations:
        allowed = (combination.dtypes[of.name] for of in spec.inputs[: position + 1])
        masks = (sum(1 << of.code for of in TENSORRT_TYPES if of in one) for one in allowed)
        matches.append(f"s.has_types({{{', '.join(map(hex, masks))}}})")
    message = f"The input {name!r} must be {' or '.join(dtypes)}"
    message += ", as the inputs before it require." if position and len(dtypes) > 1 else "."
    yield check(Stage.TYPES, f"integer({' || '.join(dict.fromkeys(matches))})", message)

    for dtype in dtypes:
        formats = formats_of(described, dtype)
        is_other = f"negation(equal(s.type_code({position}), {value(dtype.code)}))"
        is_listed = f"is_in(s.format_code({position}), {listed(of.code for of in formats)})"
        message = f"As {dtype}, the input {name!r} must be {' or '.join(formats)}."
        yield check(Stage.FORMATS, connect("either", (is_other, is_listed)), message)
    for condition, message in _shape_conditions(spec, described, f"s.shape({position})", position):
        yield check(Stage.INPUTS, condition, message)


def _shape_conditions(
    spec: Spec, described: Input | Output, shape: str, format_of: int | None
) -> Iterator[tuple[str, str]]:
    """`format_of` is the position of the input whose format the tensor has."""
    name, ranges = described.name, described.dim_ranges
    formats = None if format_of is None else spec.inputs[format_of].formats
    for format in dict.fromkeys(sum((formats or {}).values(), ())):
        if format is not Format.LINEAR:
            is_other = f"negation(equal(s.format_code({format_of}), {value(format.code)}))"
            has_rank = f"less_equal({value(format.min_rank)}, length({shape}))"
            message = f"{format} needs rank({name}) >= {format.min_rank}."
            yield connect("either", (is_other, has_rank)), message
    for axis in range(min(len(ranges), MAX_RANK)):
        bounds = bounds_at(ranges, axis)
        if bounds.low <= 0 and bounds.high >= MAX_EXTENT:
            continue
        if len(ranges) == 1:
            rule = bounds.format("each")
            yield _each(shape, _within("item", bounds)), f"The extents of {name!r} need {rule}."
        else:
            rule = bounds.format(f"{name}_{axis}")
            yield _item_within(shape, axis, bounds), f"Dimension {axis} of {name!r} needs {rule}."
    if spec.max_extent is not None and spec.max_extent < MAX_EXTENT:
        condition = _each(shape, _within("item", Bounds(high=spec.max_extent)))
        yield condition, f"An extent of {name!r} is over {spec.max_extent}."
    if spec.max_elements is not None and spec.max_elements < MAX_ELEMENTS:
        factor = f"[&](const Value& i) {{ return maximum(at({shape}, i), {value(1)}); }}"
        size = f"product(s.collect(length({shape}), {factor}))"
        message = f"The size of {name!r} is over {spec.max_elements}."
        yield _within(size, Bounds(high=spec.max_elements)), message


def _rule_check(spec: Spec, rule: Rule, translator: Translator) -> Check:
    """A rule on types and formats alone also guides TensorRT's choice among them."""
    positions = {of.name: index for index, of in enumerate(spec.inputs)}
    uses = [use for use in rule.formula.uses if use.name in positions]
    aspects = {use.aspect for use in uses} - {"present", "dtype", "type_code"}
    stage = Stage.FORMATS if aspects == {"format"} else Stage.INPUTS if aspects else Stage.TYPES
    last = max((positions[use.name] for use in uses), default=0)
    message = f"{rule.message or f'The call breaks the rule {rule}.'} {rule.fix}".strip()
    return Check(stage if uses else Stage.FIELDS, last, translator.rule(rule.formula), message)
