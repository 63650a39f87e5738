"""For each requirement, an edit that makes a valid call only just violate it."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import chain

from checkers.calls import AttributeValue, Call, Weights
from checkers.findings import Code
from checkers.generation.arguments import INT32_MAX, Slot, integers, with_integers
from checkers.generation.repair import Repairer
from checkers.generation.requirements import Requirement
from checkers.generation.sampling import Sampler, float_limits, next_float
from checkers.spec import Attribute, bounds_at
from checkers.tensors import MAX_RANK, TENSORRT_TYPES, DType, Format, Tensor

# A wrong type is usually one that a plugin's author had in mind.
_LIKELY_TYPES = (DType.FLOAT32, DType.FLOAT16, DType.BFLOAT16, DType.INT32, DType.INT64, DType.INT8)


def violate(sampler: Sampler, call: Call, requirement: Requirement) -> Call:
    """The edit may break other requirements too, or none if this one cannot be broken."""
    args, name, pick = sampler.args, requirement.subject, sampler.pick
    spec = args.spec
    match requirement.code:
        case Code.CONSTRAINT:
            repairer = Repairer(sampler, call, frozenset())
            repairer.force(next(rule.formula for rule in spec.rules if str(rule) == name), False)
            return repairer.call
        case Code.INPUT_COUNT:
            count = pick(_just_outside(spec.input_counts, INT32_MAX))
            extra = call.inputs[-1:] or (Tensor(DType.FLOAT32, (1,)),)
            return replace(call, inputs=(*call.inputs, *extra * count)[:count])
        case Code.INPUT_TYPE if call.inputs:
            return _wrong_type(sampler, call)
        case Code.TENSOR_SIZE:
            return _oversized(sampler, call)
        case Code.UNKNOWN_ATTRIBUTE:
            return args.put(call, pick([*args.attributes, "unknown"]) + "_", 1)
        case Code.MISSING_ATTRIBUTE:
            return args.put(call, name, None)
    if name not in args.inputs and name not in args.attributes:  # an output: any slot may move it
        if not (slots := list(args.slots(call))):
            return call
        slot = pick(slots)
        return args.put_slot(call, slot, sampler.boundary_integer(slot))
    arg = args.by_name(call).get(name, sampler.argument(call, name))
    if isinstance(arg, Tensor):
        broken = _tensor(sampler, requirement, arg)
        if arg in call.inputs and sampler.one_in(2):  # a rule may require equal inputs
            inputs = (broken if tensor == arg else tensor for tensor in call.inputs)
            return replace(call, inputs=tuple(inputs))
        return args.put(call, name, broken)
    return args.put(call, name, _attribute(sampler, requirement, arg))


def _just_outside(counts: range, most: int) -> list[int]:
    return [count for count in (counts[-1] + 1, counts[0] - 1) if 0 <= count <= most]


def _wrong_type(sampler: Sampler, call: Call) -> Call:
    """Changes the type of one input, and sometimes of all the others that share it."""
    chosen, combinations = sampler.pick(call.inputs), sampler.args.spec.type_combinations
    listed = [dtype for types in combinations for dtype in chain(*types.dtypes.values())]
    dtypes = sampler.pick([listed, listed, _LIKELY_TYPES, TENSORRT_TYPES])
    dtype = sampler.pick([other for other in dtypes if other is not chosen.dtype] or TENSORRT_TYPES)
    is_shared = sampler.one_in(3)
    inputs = (
        Tensor(dtype, tensor.shape)
        if tensor is chosen or (is_shared and tensor.dtype is chosen.dtype)
        else tensor
        for tensor in call.inputs
    )
    return replace(call, inputs=tuple(inputs))


def _oversized(sampler: Sampler, call: Call) -> Call:
    """Grows the first input's extents until it has just too many elements."""
    args, limit = sampler.args, sampler.args.spec.max_elements or 0
    for axis in sampler.shuffled(range(len(call.inputs[0].shape) if call.inputs else 0)):
        slot, extents = Slot(args.spec.inputs[0].name, axis), call.inputs[0].extents
        others = math.prod(max(extent, 1) for extent in extents) // max(extents[axis], 1)
        call = args.put_slot(call, slot, min(limit // others + 1, args.allowed(slot)[-1]))
        if limit // others < args.allowed(slot)[-1]:
            break
    return call


def _tensor(sampler: Sampler, requirement: Requirement, tensor: Tensor) -> Tensor:
    name, shape = requirement.subject, tensor.extents
    if requirement.code is Code.INPUT_FORMAT:
        accepted = sampler.args.formats(name, tensor.dtype, len(shape))
        others = [format for format in Format if format not in accepted]
        return replace(tensor, format=sampler.pick(others))
    if requirement.code is Code.INPUT_RANK:
        rank = sampler.pick(_just_outside(sampler.args.ranks(name), MAX_RANK))
        ones = (1,) * MAX_RANK
        shapes = (*shape, *ones)[:rank], (*ones, *shape)[MAX_RANK + len(shape) - rank :]
        return Tensor(tensor.dtype, sampler.pick(shapes))
    return replace(tensor, shape=_one_outside(sampler, name, shape))


def _one_outside(sampler: Sampler, name: str, values: tuple[int, ...]) -> tuple[int, ...]:
    if not values:
        return values
    position = sampler.pick(range(len(values)))
    allowed = sampler.args.allowed(Slot(name, position)) or [0]
    edges = (allowed[0], allowed[-1]) if isinstance(allowed, range) else allowed
    outside = [edge + step for edge in edges for step in (-1, 1) if edge + step not in allowed]
    if not sampler.args.is_extent(name):  # a field cannot carry more than its type
        least, most = sampler.args.attributes[name].dtypes[0].limits
        outside = [value for value in outside if least <= value <= most]
    return (*values[:position], sampler.pick(outside or edges), *values[position + 1 :])


def _attribute(sampler: Sampler, requirement: Requirement, value: AttributeValue) -> AttributeValue:
    described, pick = sampler.args.attributes[requirement.subject], sampler.pick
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
        elements = tuple(float(item) if isinstance(item, int) else 1 for item in elements)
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
    low, high = float_limits(dtype, bounds)
    near = [next_float(dtype, low, -1), next_float(dtype, high, 1), low - 1, high + 1]
    if described.options is not None:
        near = [float(option) + 0.5 for option in described.options]
    outside = [value for value in near if described.options or not bounds.holds(value)]
    return [*outside, math.nan, math.inf]
