"""For each requirement, an edit that takes a valid call just beyond it."""

from __future__ import annotations

import math
from dataclasses import replace

from checkers.calls import AttributeValue, Call, Weights
from checkers.findings import Code
from checkers.generation.arguments import Slot, integers, with_integers
from checkers.generation.repair import Repairer
from checkers.generation.requirements import Requirement
from checkers.generation.sampling import Sampler, float_ends, neighbour
from checkers.spec import Attribute, bounds_at
from checkers.tensors import MAX_RANK, TENSORRT_TYPES, DType, Format, Tensor

# A wrong type is usually one that a plugin's author had in mind.
_LIKELY_TYPES = (DType.FLOAT32, DType.FLOAT16, DType.BFLOAT16, DType.INT32, DType.INT64, DType.INT8)


def violate(sampler: Sampler, call: Call, requirement: Requirement) -> Call:
    """The edit may break other requirements too, or in a corner of the spec, none."""
    parts, name, pick = sampler.parts, requirement.subject, sampler.pick
    spec = parts.spec
    match requirement.code:
        case Code.CONSTRAINT:
            steering = Repairer(sampler, call, frozenset())
            steering.force(next(of.formula for of in spec.rules if str(of) == name), False)
            return steering.call
        case Code.INPUT_COUNT:
            fewest = sum(not of.is_optional for of in spec.inputs)
            count = pick([len(spec.inputs) + 1, fewest - 1][: 1 + (fewest > 0)])
            spare = call.inputs[-1:] or (Tensor(DType.FLOAT32, (1,)),)
            return replace(call, inputs=(*call.inputs, *spare * count)[:count])
        case Code.INPUT_TYPE if call.inputs:
            victim = pick(call.inputs)
            listed = [t for one in spec.type_combinations for of in one.dtypes.values() for t in of]
            dtypes = pick([listed, listed, _LIKELY_TYPES, TENSORRT_TYPES])
            dtype = pick([of for of in dtypes if of is not victim.dtype] or TENSORRT_TYPES)
            is_shared = sampler.one_in(3)
            inputs = (
                Tensor(dtype, of.shape)
                if of is victim or (is_shared and of.dtype is victim.dtype)
                else of
                for of in call.inputs
            )
            return replace(call, inputs=tuple(inputs))
        case Code.TENSOR_SIZE:
            return _oversized(sampler, call)
        case Code.UNKNOWN_ATTRIBUTE:
            return parts.put(call, pick([*parts.attributes, "unknown"]) + "_", 1)
        case Code.MISSING_ATTRIBUTE:
            return parts.put(call, name, None)
    if name not in parts.inputs and name not in parts.attributes:  # an output follows the rest
        slots = list(parts.slots(call))
        return (
            parts.put_slot(call, slot := pick(slots), sampler.boundary_integer(slot))
            if slots
            else call
        )
    part = parts.of(call).get(name, sampler.part(call, name))
    if isinstance(part, Tensor):
        broken = _tensor(sampler, requirement, part)
        if part in call.inputs and sampler.one_in(2):  # a rule may hold inputs to be alike
            return replace(call, inputs=tuple(broken if of == part else of for of in call.inputs))
        return parts.put(call, name, broken)
    return parts.put(call, name, _attribute(sampler, requirement, part))


def _oversized(sampler: Sampler, call: Call) -> Call:
    """Grows the first input's extents until it has just too many elements."""
    parts, limit = sampler.parts, sampler.parts.spec.max_elements or 0
    for axis in sampler.shuffled(range(len(call.inputs[0].shape) if call.inputs else 0)):
        slot, extents = Slot(parts.spec.inputs[0].name, axis), call.inputs[0].extents
        others = math.prod(max(extent, 1) for extent in extents) // max(extents[axis], 1)
        call = parts.put_slot(call, slot, min(limit // others + 1, parts.allowed(slot)[-1]))
        if limit // others < parts.allowed(slot)[-1]:
            break
    return call


def _tensor(sampler: Sampler, requirement: Requirement, tensor: Tensor) -> Tensor:
    name, shape = requirement.subject, tensor.extents
    if requirement.code is Code.INPUT_FORMAT:
        accepted = sampler.parts.formats(name, tensor.dtype, len(shape))
        return replace(tensor, format=sampler.pick([of for of in Format if of not in accepted]))
    if requirement.code is Code.INPUT_RANK:
        ranks = sampler.parts.ranks(name)
        rank = sampler.pick([of for of in (ranks[-1] + 1, ranks[0] - 1) if 0 <= of <= MAX_RANK])
        ones = (1,) * MAX_RANK
        shapes = (*shape, *ones)[:rank], (*ones, *shape)[MAX_RANK + len(shape) - rank :]
        return Tensor(tensor.dtype, sampler.pick(shapes))
    return replace(tensor, shape=_one_outside(sampler, name, shape))


def _one_outside(sampler: Sampler, name: str, values: tuple[int, ...]) -> tuple[int, ...]:
    if not values:
        return values
    position = sampler.pick(range(len(values)))
    allowed = sampler.parts.allowed(Slot(name, position)) or [0]
    edges = (allowed[0], allowed[-1]) if isinstance(allowed, range) else allowed
    outside = [edge + step for edge in edges for step in (-1, 1) if edge + step not in allowed]
    if not sampler.parts.is_extent(name):  # a field cannot carry more than its type
        least, most = sampler.parts.attributes[name].dtypes[0].limits
        outside = [value for value in outside if least <= value <= most]
    return (*values[:position], sampler.pick(outside or edges), *values[position + 1 :])


def _attribute(sampler: Sampler, requirement: Requirement, value: AttributeValue) -> AttributeValue:
    described, pick = sampler.parts.attributes[requirement.subject], sampler.pick
    if isinstance(value, Weights):
        if requirement.code is Code.ATTRIBUTE_TYPE:
            others = [dtype for dtype in _LIKELY_TYPES if dtype not in described.dtypes]
            return replace(value, dtype=pick(others or [DType.BOOL]))
        longer = (*value.shape[:-1], value.shape[-1] + 1)
        shape = longer if described.lengths else _one_outside(sampler, described.name, value.shape)
        return replace(value, shape=shape)
    if isinstance(value, str):
        return 1 if requirement.code is Code.ATTRIBUTE_TYPE else f"{value}_"
    elements = value if isinstance(value, tuple) else (value,)
    if requirement.code is Code.ATTRIBUTE_SHAPE:
        return pick([(*elements, *elements[-1:]), elements[:-1], elements * 2])
    if requirement.code is Code.ATTRIBUTE_TYPE:
        elements = tuple(float(of) if isinstance(of, int) else 1 for of in elements)
    elif integers(value):
        changed = with_integers(value, _one_outside(sampler, described.name, integers(value)))
        return value if isinstance(changed, Tensor) else changed
    elif elements:
        position = pick(range(len(elements)))
        outside = pick(_reals_outside(described, position))
        elements = (*elements[:position], outside, *elements[position + 1 :])
    return elements if isinstance(value, tuple) else elements[0]


def _reals_outside(described: Attribute, position: int) -> list[float]:
    dtype, bounds = described.dtypes[0], bounds_at(described.value_ranges, position)
    low, high = float_ends(dtype, bounds)
    near = [neighbour(dtype, low, -1), neighbour(dtype, high, 1), low - 1, high + 1]
    if described.options is not None:
        near = [float(option) + 0.5 for option in described.options]
    return [*(of for of in near if described.options or not bounds.holds(of)), math.nan, math.inf]
