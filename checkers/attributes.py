"""Checks a call's attributes, each on its own, and normalises their values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Integral, Real

from checkers.calls import AttributeValue, Weights
from checkers.findings import Code, Finding, suggest
from checkers.spec import Attribute, Bounds, Spec, bounds_at
from checkers.tensors import round_to


def check_attributes(
    spec: Spec, given: Mapping[str, AttributeValue]
) -> tuple[dict[str, AttributeValue], list[Finding]]:
    """The valid attributes, in the spec's order and with its defaults, and what is wrong."""
    declared = {attribute.name: attribute for attribute in spec.attributes}
    findings = [
        Finding(
            Code.UNKNOWN_ATTRIBUTE,
            f"{spec} has no attribute {name!r}.",
            actual={name: _format(value)},
            fix=suggest(name, declared),
            spec=spec.place,
        )
        for name, value in given.items()
        if name not in declared and name not in spec.ignored_attributes
    ]
    valid = {}
    for name, attribute in declared.items():
        if name in given:
            value, errors = check_attribute(attribute, given[name])
            findings += (replace(error, spec=attribute.place) for error in errors)
            if not errors:
                valid[name] = value
        elif attribute.default is not None:
            valid[name] = attribute.default
        elif attribute.is_required:
            message, fix = f"The required attribute {name!r} is missing.", f"Set {name}."
            rule, line = f"{name} is required", attribute.place
            findings.append(Finding(Code.MISSING_ATTRIBUTE, message, rule, fix=fix, spec=line))
    return valid, findings


def check_attribute(
    attribute: Attribute, value: AttributeValue
) -> tuple[AttributeValue, list[Finding]]:
    """The value as a plugin receives it, and what is wrong with it.

    Scalars are bare, vectors are tuples, arrays are `Weights`, and floats are rounded.
    """
    if isinstance(value, Weights):
        if not attribute.is_weights or value.dtype not in attribute.dtypes:
            return value, [_wrong_type(attribute, value)]
        return _check_weights(attribute, value)
    elements = _convert(attribute, value)
    if elements is None:
        return value, [_wrong_type(attribute, value)]
    findings = list(_check_elements(attribute, elements))
    if attribute.is_weights:
        weights, errors = _check_weights(attribute, Weights(attribute.dtypes[0], (len(elements),)))
        return weights, errors + findings
    if attribute.dtypes:
        findings += _check_length(attribute, len(elements), elements)
    return elements[0] if attribute.is_scalar and elements else elements, findings


def _convert(attribute: Attribute, value: object) -> tuple[int | float | str, ...] | None:
    """None if the type is wrong. TensorRT passes an integer as one even where a float is due."""
    items = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not attribute.dtypes:
        return items if len(items) == 1 and isinstance(items[0], str) else None
    dtype = attribute.dtypes[0]
    if not all(isinstance(i, Real) and isinstance(i, Integral) != dtype.is_float for i in items):
        return None
    return tuple(round_to(dtype, item) if dtype.is_float else int(item) for item in items)


def _wrong_type(attribute: Attribute, value: AttributeValue) -> Finding:
    name, expected = attribute.name, " or ".join(attribute.dtypes) or "a string"
    fix = f"Give {name} as {expected}."
    if isinstance(value, int) and attribute.dtypes and abs(value) < 2**63:
        fix = f"Write {float(value)}, not {value}."
    message = f"The attribute {name!r} must be {expected}."
    return Finding(
        Code.ATTRIBUTE_TYPE, message, f"{name} is {expected}", {name: _format(value)}, fix
    )


def _check_elements(
    attribute: Attribute, elements: tuple[int | float | str, ...]
) -> Iterator[Finding]:
    broken: dict[str, None] = {}
    for index, element in enumerate(elements):
        label = f"{attribute.name}_{index}" if len(attribute.value_ranges) > 1 else attribute.name
        if attribute.options is not None:
            if element not in attribute.options:
                broken[f"{label} in {list(attribute.options)}"] = None
        elif not isinstance(element, str):
            bounds = bounds_at(attribute.value_ranges, index)
            storable = Bounds(*attribute.dtypes[0].limits)
            if isinstance(element, float) and not math.isfinite(element):
                broken[f"{label} is finite as {attribute.dtypes[0]}"] = None
            elif not (bounds.holds(element) and storable.holds(element)):
                broken[(storable if bounds.holds(element) else bounds).format(label)] = None
    for rule in broken:
        message = f"The attribute {attribute.name!r} has a value that is not allowed."
        actual = {attribute.name: _format(elements[0] if len(elements) == 1 else elements)}
        yield Finding(Code.ATTRIBUTE_VALUE, message, rule, actual, f"Choose a value with {rule}.")


def _check_length(attribute: Attribute, length: int, value: AttributeValue) -> Iterator[Finding]:
    if attribute.lengths is not None and length not in attribute.lengths:
        name, lengths = attribute.name, " or ".join(map(str, attribute.lengths))
        message = f"The attribute {name!r} has {length} element(s), not {lengths}."
        rule, fix = f"size({name}) is {lengths}", f"Give {lengths} element(s)."
        yield Finding(Code.ATTRIBUTE_SHAPE, message, rule, {name: _format(value)}, fix)


def _check_weights(attribute: Attribute, given: Weights) -> tuple[Weights, list[Finding]]:
    name, shape, rank = attribute.name, given.shape, attribute.rank
    if rank is not None:
        # TensorRT flattens attributes, so leading ones carry no meaning.
        shape = (1,) * (rank - len(shape)) + shape
        while len(shape) > rank and shape[0] == 1:
            shape = shape[1:]
    if rank is not None and len(shape) != rank:
        broken = [f"rank({name}) == {rank}"]
    else:
        broken = [
            bounds.format(f"{name}_{axis}")
            for axis, extent in enumerate(shape)
            for bounds in (bounds_at(attribute.dim_ranges, axis), Bounds(low=0))
            if not bounds.holds(extent)
        ]
    message, actual = f"The attribute {name!r} has the wrong shape.", {name: str(given)}
    findings = [
        Finding(Code.ATTRIBUTE_SHAPE, message, rule, actual, f"Give it a shape with {rule}.")
        for rule in broken
    ]
    findings += _check_length(attribute, math.prod(shape), given)
    return Weights(given.dtype, shape), findings


def _format(value: AttributeValue) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_format, value[:8]))}{', ...' if len(value) > 8 else ''}]"
    if isinstance(value, float):
        return str(float(f"{value:.8g}"))
    return repr(value) if isinstance(value, str) else str(value)
