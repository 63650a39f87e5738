"""Shape rules for the operators that quantise, or that read quantised weights."""

from __future__ import annotations

from collections.abc import Sequence

from checkers import DType
from checkers.expressions import all_of, any_of, ceil_div, equal, less_equal, modulo, negation
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.index_ranges import require_between
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import Shape, Value, with_axis

_QUANTISED_TYPES = {  # where the node names none
    "QuantizeLinear": DType.UINT8,
    "TRT_FP8QuantizeLinear": DType.FP8,
    "TRT_INT4QuantizeLinear": DType.INT4,
    "TRT_MXFP8QuantizeLinear": DType.FP8,
}


def _require_scales(ctx: InferenceContext) -> None:
    shape, scales, node = ctx.shape(), ctx.shape(1), ctx.node
    block = node.integer("block_size", 0)
    if block < 0:
        raise InvalidNodeError("has a negative block_size")
    if ctx.has(2):
        ctx.require(equal(ctx.size(2), ctx.size(1)), "each scale has one zero point")
    is_single = equal(ctx.size(1), 1)
    if is_single == 1 and not block:
        return
    # Before opset 13 only TensorRT takes several scales.
    is_old = node.opset < 13 and not node.op_type.startswith("TRT_")
    axis = ctx.axis(len(shape), default=0 if is_old else 1)
    if block:
        blocks = with_axis(shape, axis, ceil_div(shape[axis], block))
        ctx.require_shape(1, blocks, "there is one scale for each block")
    elif len(scales) == len(shape) > 1:  # TensorRT works the block's size out
        divides = all_of(map(negation, map(modulo, shape, scales)))
        blocked = sum(map(negation, map(equal, shape, scales)))
        fits = all_of([divides, less_equal(blocked, 1)])
        ctx.require(any_of([is_single, fits]), "the scales divide one axis into blocks")
    else:
        fits = all_of([int(len(scales) == 1), *map(equal, scales, shape[axis:])])
        ctx.require(any_of([is_single, fits]), "there is one scale, or one for each index of axis")


@shape_rule(*_QUANTISED_TYPES)
def _quantise(ctx: InferenceContext) -> list[Value]:
    _require_scales(ctx)
    dtype = ctx.named_type("output_dtype", None)
    if ctx.has(2):
        if dtype not in (None, ctx.value(2).dtype):
            raise InvalidNodeError(f"has an output_dtype, {dtype}, that is not its zero point's")
        return [ctx.output(ctx.value(2).dtype, ctx.shape())]
    return [ctx.output(dtype or _QUANTISED_TYPES[ctx.node.op_type], ctx.shape())]


def _real_type(ctx: InferenceContext) -> DType | None:
    scale = ctx.value(1).dtype
    return ctx.named_type("output_dtype", DType.FLOAT32 if scale is DType.E8M0 else scale)


@shape_rule(*(name.replace("Quantize", "Dequantize") for name in _QUANTISED_TYPES))
def _dequantise(ctx: InferenceContext) -> list[Value]:
    _require_scales(ctx)
    return [ctx.output(_real_type(ctx), ctx.shape())]


def _blocks(ctx: InferenceContext, lengths: Sequence[int]) -> Shape:
    """How many blocks lie along each axis of input 0. A length of -1 is the whole axis."""
    shape = ctx.shape()
    if len(lengths) != len(shape) or any(length < 1 and length != -1 for length in lengths):
        raise InvalidNodeError(f"has blocks of {list(lengths)} for a tensor of rank {len(shape)}")
    return tuple(
        1 if length == -1 else ctx.split_evenly(dim, length, "the blocks fill the input")
        for dim, length in zip(shape, lengths, strict=True)
    )


@shape_rule("TRT_BlockQuantize", "TRT_BlockDequantize")
def _block_quantiser(ctx: InferenceContext) -> list[Value]:
    blocks = _blocks(ctx, ctx.node.integers("block_shape"))
    ctx.require_shape(1, blocks, "there is one scale for each block")
    if ctx.node.op_type == "TRT_BlockDequantize":
        return [ctx.output(_real_type(ctx), ctx.shape())]
    return [ctx.output(ctx.named_type("output_dtype", DType.FP8), ctx.shape())]


@shape_rule("TRT_DynamicQuantize")
def _dynamic_quantise(ctx: InferenceContext) -> list[Value]:
    ctx.require_single(1, "the scale")
    blocks = _blocks(ctx, ctx.node.integers("block_shape"))
    return [
        ctx.output(ctx.named_type("output_type", DType.FLOAT32), ctx.shape()),
        ctx.output(ctx.named_type("scale_type", DType.FLOAT32), blocks),
    ]


@shape_rule("TRT_FP4DynamicQuantize", "TRT_MXFP8DynamicQuantize")
def _quantise_axis(ctx: InferenceContext) -> list[Value]:
    if ctx.node.op_type == "TRT_FP4DynamicQuantize":
        axis, block, dtype, scale = 1, 16, DType.FP4, DType.FP8
    else:
        axis, block, dtype, scale = -1, 32, DType.FP8, DType.E8M0
    shape = ctx.shape()
    if ctx.node.integer("block_size", block) != block:
        raise InvalidNodeError(f"needs a block_size of {block}")
    if ctx.named_type("scale_type", scale) is not scale:
        raise InvalidNodeError(f"needs a scale_type of {scale}")
    ctx.require_single(1, "the scale")
    axis = ctx.axis(len(shape), default=axis)
    blocks = _blocks(ctx, [block if index == axis else 1 for index in range(len(shape))])
    return [ctx.output(dtype, shape), ctx.output(scale, blocks)]


@shape_rule("MatMulNBits")
def _matmul_n_bits(ctx: InferenceContext) -> list[Value]:
    shape = ctx.shape(min_rank=1)
    depth, columns, block = (ctx.positive(name) for name in ("K", "N", "block_size"))
    bits, blocks = ctx.node.integer("bits", 4), ceil_div(depth, block)
    if bits not in (2, 4, 8) or block < 16 or block & (block - 1):
        raise InvalidNodeError("needs 2, 4 or 8 bits, and blocks of a power of two from 16 up")
    ctx.require(equal(shape[-1], depth), "the last dimension of A is K")
    ctx.require_shape(1, (columns, blocks, block * bits // 8), "B holds N rows of whole blocks")
    ctx.require(equal(ctx.size(2), columns * blocks), "there is one scale for each block")
    if ctx.has(3):
        is_packed = ctx.value(3).dtype is not ctx.value().dtype
        points = ceil_div(blocks * bits, 8) if is_packed else blocks
        ctx.require(equal(ctx.size(3), columns * points), "each block has one zero point")
    if ctx.has(4):
        lengths = (equal(ctx.size(4), length) for length in (depth, blocks * block))
        ctx.require(any_of(lengths), "g_idx has one value for each of K")
        require_between(ctx, 4, 0, blocks - 1, "g_idx names blocks")
    ctx.require_optional(5, (columns,), "the bias has N values")
    return [ctx.like((*shape[:-1], columns))]
