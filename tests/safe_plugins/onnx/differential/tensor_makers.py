"""Makers for the operators that compute on, rearrange and index tensors."""

import numpy as np
from onnx import numpy_helper

from tests.safe_plugins.onnx.differential.arithmetic import indices, near, some_size
from tests.safe_plugins.onnx.differential.builder import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    MISTAKES,
    U8,
    code_of,
    makes,
)

NUMBERS = (F32, F32, F32, F16, I64, I32)


def partner(g, x, dtype=None):
    """A tensor that usually broadcasts to `x`."""
    sizes = [1 if g.chance(0.3) else near(g, g.dim(x, axis)) for axis in range(x.rank)]
    return g.filled(sizes[g.one_of(0, 0, 1) :], dtype or x.dtype)


def replaced(sizes, axis, *new):
    axis %= max(len(sizes), 1)
    return [*sizes[:axis], *new, *sizes[axis + 1 :]]


@makes("""Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid
    HardSwish IsInf IsNaN LeakyRelu Log Mish Reciprocal Relu Round Selu Shrink Sigmoid Sin Sinh
    Softplus Softsign Sqrt Swish Tan Tanh ThresholdedRelu""")
def _on_reals(g, operator):
    return g.add(operator, g.tensor(0, 1, 2, 3, 4))


@makes("ParametricSoftplus ScaledTanh", until=9)
def _withdrawn(g, operator):
    return g.add(operator, g.tensor(dtypes=[F32]), alpha=1.0, beta=2.0)


@makes("Abs Neg Sign Identity Size")
def _on_numbers(g, operator):
    return g.add(operator, g.tensor(dtypes=NUMBERS))


def _dtypes(operator):
    if operator in ("And", "Or", "Xor", "Not"):
        return [BOOL]
    if operator.startswith("Bit"):
        return [U8] if operator == "BitShift" else [I32, I64, U8]
    return [F32, F32, F16] if operator in ("Sum", "Mean", "PRelu") else NUMBERS


@makes("Not BitwiseNot")
def _negation(g, operator):
    return g.add(operator, g.tensor(dtypes=_dtypes(operator)))


@makes("""Add Sub Mul Div Mod Pow PRelu And Or Xor Equal Less LessOrEqual Greater GreaterOrEqual
    BitShift BitwiseAnd BitwiseOr BitwiseXor""")
def _binary(g, operator):
    x = g.tensor(dtypes=_dtypes(operator))
    is_divided = operator in ("Div", "Mod")  # which a zero in the data would make fail
    other = g.tensor(dtypes=[x.dtype]) if g.chance(0.2) and not is_divided else partner(g, x)
    fmod = 1 if operator == "Mod" and (x.dtype.kind == "f" or g.chance(0.3)) else None
    return g.add(operator, x, other, fmod=fmod, direction="LEFT" * (operator == "BitShift") or None)


@makes("Min Max Sum Mean")
def _variadic(g, operator):
    x = g.tensor(dtypes=_dtypes(operator))
    return g.add(operator, x, *(partner(g, x) for _ in range(g.one_of(0, 1, 1, 2))))


@makes("Where")
def _where(g, operator):
    x = g.tensor(dtypes=NUMBERS)
    return g.add(operator, partner(g, x, BOOL), x, partner(g, x))


@makes("Clip", since=11)
def _clip(g, operator):
    x = g.tensor(dtypes=NUMBERS)
    return g.add(operator, x, *(g.maybe(lambda n=n: g.filled([], x.dtype, n), 0.7) for n in (0, 6)))


@makes("Cast CastLike")
def _cast(g, operator):
    x, dtype = g.any_tensor(), g.one_of(F32, F32, F16, F64, I32, I64, BOOL)
    if operator == "Cast":
        return g.add(operator, x, to=code_of(dtype))
    return g.add(operator, x, g.filled([2], dtype))


@makes("""ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare""")
def _reduce(g, operator):
    x, since = g.tensor(), 13 if operator == "ReduceSum" else 18
    axes = g.maybe(lambda: g.axes(x.rank) if g.chance(0.7) else [g.axis(x.rank)], 0.8)
    options = {"keepdims": g.maybe(0), "noop_with_empty_axes": g.maybe(1, 0.2 * (g.opset >= since))}
    return g.add_with(operator, since, x, lists={"axes": axes}, **options)


@makes("CumSum")
def _cumulative(g, operator):
    x = g.tensor(dtypes=NUMBERS)
    return g.add(operator, x, g.filled([], g.one_of(I32, I64), g.axis(x.rank)), reverse=g.maybe(1))


@makes("ArgMax ArgMin")
def _arg_extreme(g, operator):
    x = g.tensor()
    return g.add(operator, x, axis=g.maybe(g.axis(x.rank), 0.8), keepdims=g.maybe(0))


@makes("MatMul")
def _matmul(g, operator):
    x = g.tensor()
    inner, batch = near(g, g.dim(x, -1)), [near(g, g.dim(x, -3))] * (x.rank > 2)
    return g.add(operator, x, g.filled(g.one_of([inner], [inner, 3], [*batch, inner, 2]), x.dtype))


@makes("Gemm")
def _gemm(g, operator):
    x, flips = g.tensor(2), (g.one_of(0, 1), g.one_of(0, 1))
    right = g.filled([near(g, g.dim(x, 1 - flips[0])), 3][:: -1 if flips[1] else 1], x.dtype)
    added = g.one_of([], [3], [1, 3], [g.dim(x, flips[0]), 1], [g.dim(x, flips[0]), 3])
    bias = g.maybe(lambda: g.filled(added, x.dtype), 0.7 if g.opset >= 11 else 1)
    return g.add(operator, x, right, bias, transA=flips[0], transB=flips[1])


@makes("Einsum")
def _einsum(g, operator):
    x = g.tensor(2, 3)
    letters, last = "abcd"[: x.rank], near(g, g.dim(x, -1))
    equation, other = g.one_of(
        (f"{letters},{letters[-1:]}z->{letters[:-1]}z", [last, 2]),
        ("...i,ij->...j", [last, 3]),
        ("...i,i", [last]),
        (f"{letters}->{letters[::-1]}", None),
        ("...ii->...i", None),
    )
    return g.add(operator, x, other and g.filled(other, x.dtype), equation=equation)


@makes("Constant")
def _constant(g, operator):
    values = [{"value": numpy_helper.from_array(np.ones(g.one_of((), (2,), (0, 2), (3, 1)), F32))}]
    values += [{"value_ints": [1, 2]}, {"value_float": 1.0}, {"value_int": 2}] * (g.opset >= 12)
    return g.add(operator, **g.one_of(*values))


@makes("Shape")
def _shape(g, operator):
    start, end = (g.maybe(g.rng.randint(-5, 5), 0.5 * (g.opset >= 15)) for _ in range(2))
    return g.add(operator, g.any_tensor(), start=start, end=end)


@makes("ConstantOfShape")
def _constant_of_shape(g, operator):
    return g.add(operator, g.ints([some_size(g) for _ in range(g.one_of(1, 2, 3))]))


@makes("Range")
def _range(g, operator):
    dtype, delta = g.one_of(I64, I64, I32, F32), g.one_of(1, 1, 2, -1, some_size(g))
    ends = [g.one_of(0, 0, 1, -2), some_size(g, fixed=0)][:: -1 if delta == -1 else 1]
    return g.add(operator, *(g.scalar(size, dtype) for size in (*ends, delta)))


@makes("Expand")
def _expand(g, operator):
    x = g.any_tensor()
    sizes = [1 if g.chance(0.3) else near(g, g.dim(x, axis)) for axis in range(x.rank)]
    return g.add(operator, x, g.ints([some_size(g) for _ in range(g.one_of(0, 1))] + sizes))


@makes("Tile")
def _tile(g, operator):
    x = g.any_tensor(1, 2, 3)
    count = x.rank + g.chance(MISTAKES)
    return g.add(operator, x, g.ints([some_size(g, fixed=0.7) for _ in range(count)]))


def _scales(g, count):
    return [g.one_of(2.0, 2.0, 0.5, 1.0, 1.5, 0.3, 3.0) for _ in range(count)]


@makes("Resize", since=10)
def _resize(g, operator):
    x, mode = g.tensor(4, 4, 3, dtypes=[F32]), g.one_of("nearest", "linear")
    scales = [1.0, 1.0, *_scales(g, x.rank - 2)]
    if g.opset < 11:
        return g.add(operator, x, g.constant(scales, F32), mode=mode)
    nothing = g.constant([], F32) if g.opset < 13 else None
    sizes = [some_size(g) for _ in range(x.rank - 2)]
    if g.opset >= 18 and g.chance(0.3):
        policy = g.maybe(g.one_of("not_larger", "not_smaller"), 0.3)
        options = {"axes": list(range(2, x.rank)) or None, "keep_aspect_ratio_policy": policy}
        return g.add(operator, x, None, None, g.ints(sizes), mode=mode, **options)
    if g.chance(0.5):
        return g.add(operator, x, nothing, g.constant(scales, F32), mode=mode)
    kept = [g.dim(x, axis, fixed=0) for axis in range(2)]
    return g.add(operator, x, nothing, nothing, g.ints(kept + sizes), mode=mode)


@makes("Upsample", until=9)
def _upsample(g, operator):
    x = g.tensor(4, dtypes=[F32])
    return g.add(operator, x, g.constant([1, 1, g.one_of(1, 2, 1.5), *_scales(g, 1)], F32))


@makes("Reshape")
def _reshape(g, operator):
    x = g.any_tensor()
    kept = [0 if g.chance(0.3) else g.dim(x, axis) for axis in range(g.rng.randint(0, x.rank))]
    rest = g.one_of([-1], [-1], [-1, some_size(g)], [2, -1], [g.dim(x, -1)], [1])
    allowzero = g.maybe(1, 0.2 * (g.opset >= 14))
    return g.add(operator, x, g.ints(kept + rest), allowzero=allowzero)


@makes("Flatten")
def _flatten(g, operator):
    x = g.any_tensor()
    return g.add(operator, x, axis=g.maybe(g.one_of(g.axis(x.rank), x.rank), 0.8))


@makes("Squeeze")
def _squeeze(g, operator):
    x = g.any_tensor()
    ones = [axis for axis, dim in enumerate(x.shape) if dim == 1] or [g.axis(x.rank)]
    return g.add_with(operator, 13, x, lists={"axes": g.maybe(ones, 0.9)})


@makes("Unsqueeze")
def _unsqueeze(g, operator):
    x, count = g.any_tensor(0, 1, 2, 3), g.one_of(1, 1, 2)
    axes = g.axes(x.rank + count, count) if count > 1 else [g.axis(x.rank + 1)]
    return g.add_with(operator, 13, x, lists={"axes": axes})


@makes("Transpose")
def _transpose(g, operator):
    x = g.any_tensor()
    count = x.rank + g.chance(MISTAKES)
    return g.add(operator, x, perm=g.maybe(g.rng.sample(range(count), count) or None, 0.8))


@makes("DepthToSpace SpaceToDepth")
def _blocks(g, operator):
    return g.add(operator, g.tensor(4), blocksize=g.one_of(1, 2, 2))


@makes("Slice")
def _slice(g, operator):
    x = g.any_tensor()
    axes = g.axes(x.rank, min(g.one_of(1, 1, 2), x.rank or 1))

    def ends(*fixed):
        return [g.one_of(*fixed) if g.chance(0.6) else some_size(g) for _ in axes]

    lists = {"starts": ends(0, 0, 1, -1, -2), "ends": ends(2**63 - 1, -1, 2, -(2**63), 9)}
    lists["axes"] = g.maybe(axes, 0.9)
    if g.opset >= 10:
        lists["steps"] = g.maybe([g.one_of(1, 2, 3, -1, -2) for _ in axes])
    return g.add_with(operator, 10, x, lists=lists)


@makes("Concat")
def _concat(g, operator):
    x = g.any_tensor()
    axis = g.axis(x.rank)
    other = g.filled(replaced(g.dims(x), axis, some_size(g)), x.dtype)
    return g.add(operator, *g.one_of([x, other], [other, x, x], [x, g.any_tensor()]), axis=axis)


@makes("Split")
def _split(g, operator):
    x = g.any_tensor()
    axis, first = g.axis(x.rank), some_size(g, fixed=0.7)
    if g.chance(0.5):
        parts = [first, near(g, g.dim(x, axis) + -first)]
        return g.add_with(operator, 13, x, outputs=2, lists={"split": parts}, axis=axis)
    count = g.one_of(1, 2, 2, 3)
    return g.add(operator, x, outputs=count, axis=axis, num_outputs=count * (g.opset >= 18) or None)


@makes("Pad")
def _pad(g, operator):
    x = g.tensor()
    mode = g.one_of("constant", "reflect", "edge", *["wrap"] * (g.opset >= 19))
    axes = g.maybe(lambda: g.axes(x.rank), 0.3 * (g.opset >= 18))
    pads = [
        some_size(g) if g.chance(0.1) else g.one_of(0, 0, 0, 0, 1, 1, 2, 3, -1)
        for _ in range(2 * len(axes or x.shape))
    ]
    if g.opset < 11:
        return g.add_with(operator, 11, x, lists={"pads": pads}, mode=mode)
    value = g.maybe(lambda: g.filled([], x.dtype), 0.3)
    return g.add(operator, x, g.ints(pads), value, axes and g.ints(axes), mode=mode)


@makes("TopK")
def _top_k(g, operator):
    x = g.tensor()
    if g.opset < 10:
        return g.add(operator, x, outputs=2, k=g.one_of(1, 2, 3), axis=g.axis(x.rank))
    return g.add(operator, x, g.ints([some_size(g)]), outputs=2, axis=g.maybe(g.axis(x.rank)))


@makes("NonZero")
def _non_zero(g, operator):
    return g.add(operator, g.any_tensor())


@makes("NonMaxSuppression")
def _suppression(g, operator):
    boxes = g.tensor(3, dtypes=[F32], last=[g.one_of(*[4] * 9, 3)])
    scores = g.filled([near(g, g.dim(boxes, 0)), 2, near(g, g.dim(boxes, 1))])
    return g.add(operator, boxes, scores, g.filled([1], I64, 2), g.filled([1], F32, 0.5))


@makes("Gather")
def _gather(g, operator):
    x = g.any_tensor()
    axis, dtype = g.axis(x.rank), g.one_of(I64, I64, I32)
    picks = g.one_of(
        lambda: indices(g, some_size(g), g.dim(x, axis), dtype),
        lambda: indices(g, g.dim(x, axis), g.dim(x, axis), dtype),
        lambda: g.scalar(some_size(g) - 1, dtype),
        lambda: g.constant([[0, g.one_of(1, -1, -3, 2)]], dtype),
    )
    return g.add(operator, x, picks(), axis=axis)


@makes("GatherElements ScatterElements")
@makes("Scatter", until=10)
def _elements(g, operator):
    x = g.any_tensor(1, 2, 3)
    axis, sizes = g.axis(x.rank), [near(g, size) for size in g.dims(x)]
    row = indices(g, sizes[-1] if sizes else 1, g.dim(x, axis))
    picks = g.add("Expand", row, g.ints(sizes))
    updates = None if operator == "GatherElements" else g.filled(sizes, x.dtype)
    return g.add(operator, x, picks, updates, axis=axis)


@makes("GatherND ScatterND")
def _tuples(g, operator):
    x = g.any_tensor(2, 3)
    shared = int(operator == "GatherND" and g.opset >= 12 and g.chance(0.3))
    count, depth = near(g, g.dim(x, 0)), g.one_of(1, 1, 2)
    columns = [
        g.add_with("Unsqueeze", 13, indices(g, count, g.dim(x, shared + axis)), lists={"axes": [1]})
        for axis in range(depth)
    ]
    picks = g.add("Concat", *columns, axis=1)
    if operator == "GatherND":
        return g.add(operator, x, picks, batch_dims=shared or None)
    return g.add(operator, x, picks, g.filled([count, *g.dims(x)[depth:]], x.dtype))


@makes("OneHot")
def _one_hot(g, operator):
    x = g.tensor(1, 2, dtypes=[I64])
    depth = g.scalar(some_size(g), g.one_of(I64, I64, F32))
    return g.add(operator, x, depth, g.filled([2]), axis=g.maybe(g.axis(x.rank + 1)))


@makes("EyeLike")
def _eye(g, operator):
    dtype = g.maybe(code_of(g.one_of(F32, I64)))
    return g.add(operator, g.tensor(2, dtypes=[F32, I32]), dtype=dtype, k=g.maybe(-2))


@makes("Trilu")
def _triangle(g, operator):
    diagonal = g.maybe(lambda: g.filled([], I64, g.one_of(-1, 5)))
    return g.add(operator, g.any_tensor(2, 3), diagonal, upper=g.maybe(0))


@makes("ReverseSequence")
def _reverse(g, operator):
    x, batch = g.any_tensor(2, 3), g.one_of(0, 1)
    lengths = indices(g, g.dim(x, batch), g.dim(x, 1 - batch) + 1)
    return g.add(operator, x, lengths, batch_axis=batch, time_axis=1 - batch)


@makes("RandomNormal RandomUniform")
def _random(g, operator):
    dtype = g.maybe(code_of(g.one_of(F32, F64, F64, I32)))
    return g.add(operator, shape=g.one_of([2, 3], [1], [0, 2]), dtype=dtype, seed=1.0)


@makes("RandomNormalLike RandomUniformLike")
def _random_like(g, operator):
    return g.add(operator, g.any_tensor(), dtype=g.maybe(code_of(F32), 0.7), seed=1.0)


@makes("Dropout")
def _dropout(g, operator):
    ratio = g.maybe(lambda: g.filled([], F32, 0.5), 0.5 * (g.opset >= 12))
    return g.add(operator, g.tensor(), ratio, outputs=g.one_of(1, 2))
