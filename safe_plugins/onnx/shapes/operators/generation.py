"""Shape rules for operators that turn shapes into values, or values into shapes."""

from __future__ import annotations

import numpy as np

from checkers import DType
from checkers.expressions import ceil_div, less, product, truth
from safe_plugins.onnx.ir.constant_folding import filler
from safe_plugins.onnx.ir.constants import DTYPES, Constant
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes import reals
from safe_plugins.onnx.shapes.bounds import bounds_of, rearranged
from safe_plugins.onnx.shapes.operators.elementwise import broadcast
from safe_plugins.onnx.shapes.step import Rule, Step
from safe_plugins.onnx.shapes.values import Bounds, Elements, Real, Shape, Value, arrange, is_small


def _constant(step: Step) -> list[Value]:
    if len(step.node.attributes) != 1:
        raise InvalidNodeError("needs exactly one value")
    (attribute,) = step.node.attributes.values()
    if constant := Constant.from_attribute(attribute, step.folder):
        return [Value.of(constant)]
    if attribute.HasField("sparse_tensor"):
        sparse = attribute.sparse_tensor
        return [Value(DTYPES.get(sparse.values.data_type), tuple(sparse.dims))]
    return [Value(None, (len(attribute.strings),) if attribute.strings else ())]


def _shape(step: Step) -> list[Value]:
    shape = step.shape()
    dims = shape[step.node.integer("start", 0) : step.node.integer("end", len(shape))]
    return [Value(DType.INT64, (len(dims),), arrange(dims, (len(dims),)))]


def _size(step: Step) -> list[Value]:
    return [Value(DType.INT64, (), arrange([product(step.shape())], ()))]


def extents(step: Step, index: int) -> Shape:
    dims = step.listed(index)
    for dim in dims:
        step.require(less(-1, dim), "no size is negative")
    return tuple(step.sizes.maximum(dim, 0) if step.sizes.reasons(dim) else dim for dim in dims)


def _require_countable(step: Step, shape: Shape) -> None:
    if not step.sizes.reasons(*shape):
        step.require(less(product(shape), 2**63), "the number of elements fits 64 bits")


def _spread(step: Step, elements: Elements | None, shape: Shape) -> Elements | None:
    if elements is None or step.requirements or not is_small(shape):
        return None
    return np.broadcast_to(elements, shape)


def _constant_of_shape(step: Step) -> list[Value]:
    shape, fill = extents(step, 0), filler(step.node, step.folder)
    if fill is None:
        raise InvalidNodeError("needs a value of one element")
    _require_countable(step, shape)
    element = Value.of(fill.repeated(()))
    spread = _spread(step, element.elements, shape)
    return [step.output(fill.dtype, shape, spread, bounds_of(step, element))]


def _expand(step: Step) -> list[Value]:
    shape = broadcast(step, step.shape(), extents(step, 1))
    _require_countable(step, shape)
    bounds = rearranged(step, keeps_columns=shape[-1:] == step.shape()[-1:])
    return [step.like(shape, _spread(step, step.value().elements, shape), bounds)]


def _tile(step: Step) -> list[Value]:
    shape, repeats, elements = step.shape(), extents(step, 1), step.value().elements
    if len(repeats) != len(shape):
        raise InvalidNodeError(f"has {len(repeats)} repeats for a tensor of rank {len(shape)}")
    tiled = tuple(dim * times for dim, times in zip(shape, repeats, strict=True))
    _require_countable(step, tiled)
    if elements is not None and is_small(tiled) and is_small(repeats):
        return [step.like(tiled, np.tile(elements, repeats))]
    return [step.like(tiled, None, rearranged(step, keeps_columns=repeats[-1:] == (1,)))]


def _range(step: Step) -> list[Value]:
    for index in range(3):
        if step.shape(index) not in ((), (1,)):
            raise InvalidNodeError("needs three scalars")
    if (dtype := step.value().dtype) and dtype.is_float:
        return _real_range(step, dtype)
    (start,), (limit,), (delta,) = map(step.dims, range(3))
    step.require(truth(delta), "delta is not zero")
    sizes, count = step.sizes, step.sizes.maximum(ceil_div(limit - start, delta), 0)
    if is_small(shape := (count,)):
        numbers = (sizes.simplify(start + delta * i) for i in range(shape[0]))
        return [step.like(shape, arrange(numbers, shape))]
    last = sizes.simplify(start + delta * (count - 1))
    if isinstance(delta, int):
        bounds = Bounds(*((start, last) if delta > 0 else (last, start)), step=delta)
    else:
        bounds = Bounds(sizes.minimum(start, last), sizes.maximum(start, last))
    return [step.like((count,), None, None if step.reads_data else bounds)]


def _real_range(step: Step, dtype: DType) -> list[Value]:
    given: list[Real] = [
        value.elements.item() for value in step.values() if value.elements is not None
    ]
    if (deltas := step.value(2).elements) is None:
        step.require_unfollowed(2, "delta is not zero")
    else:
        step.require(reals.is_nonzero(step, deltas.item()), "delta is not zero")
    count = reals.range_length(step, *given) if len(given) == 3 else None
    if count is None:
        return [step.like([step.unknown("counts in floating point")])]
    start, _, delta = given
    steps = reals.from_integer(step.sizes, count - 1, dtype)
    span = steps and reals.compute(step.sizes, "Mul", [steps, delta], dtype)
    last = span and reals.compute(step.sizes, "Add", [start, span], dtype)
    # Some runtimes add delta again and again, which gives the same only where nothing is rounded.
    is_exact = last and all(reals.is_exact(real, dtype) for real in (start, delta, last))
    if last is None or not is_exact or delta.low <= 0:
        return [step.like([count])]
    return [step.like([count], None, Bounds(start, last))]


RULES: dict[str, Rule] = {
    "Constant": _constant,
    "Shape": _shape,
    "Size": _size,
    "ConstantOfShape": _constant_of_shape,
    "Expand": _expand,
    "Tile": _tile,
    "Range": _range,
}
