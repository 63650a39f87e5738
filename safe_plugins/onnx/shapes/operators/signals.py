"""Shape rules for Fourier transforms and their windows."""

from __future__ import annotations

from checkers import DType
from checkers.expressions import all_of, any_of, equal, floor_div, less, less_equal
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.inference_context import InferenceContext, axis_in, shape_rule
from safe_plugins.onnx.shapes.values import Value, filled


@shape_rule("DFT")
def _dft(ctx: InferenceContext) -> list[Value]:
    node, (*dims, parts) = ctx.node, ctx.shape(min_rank=2)
    given = ctx.constants(2, may_be_scalar=True)
    stated, *others = given or [node.integer("axis", -2 if node.opset >= 20 else 1)]
    axis = axis_in(stated, len(dims) + 1)
    if others or axis == len(dims):
        raise InvalidNodeError("needs one axis, other than the last")
    is_onesided, is_inverse = node.integer("onesided", 0), node.integer("inverse", 0)
    if is_onesided:
        wanted, kind = (2, "complex") if is_inverse else (1, "real")
        ctx.require(equal(parts, wanted), f"the signal is {kind}")
    ctx.require(any_of([equal(parts, 1), equal(parts, 2)]), "the signal is real or complex")
    gives_reals = is_onesided and is_inverse
    length = 2 * (dims[axis] - 1) if gives_reals else dims[axis]
    if ctx.has(1):
        length = ctx.single(1, "dft_length")
    ctx.require(filled([dims[axis], length]), "the signal and the transform are not empty")
    dims[axis] = length // 2 + 1 if is_onesided and not is_inverse else length
    return [ctx.like((*dims, 1 if gives_reals else 2))]


@shape_rule("STFT")
def _stft(ctx: InferenceContext) -> list[Value]:
    # PyTorch leaves the last axis out, and both ONNX Runtime and TensorRT take that.
    batch, length, parts = (*ctx.ranked(0, 2, 3), 1)[:3]
    is_onesided = ctx.node.integer("onesided", 1)
    is_complex = 0 if is_onesided else equal(parts, 2)
    ctx.require(any_of([equal(parts, 1), is_complex]), "the signal is real, or else two-sided")
    hop, frame = ctx.single(1, "frame_step"), ctx.ranked(2, 1)[0] if ctx.has(2) else length
    if ctx.has(3):
        frame = ctx.single(3, "frame_length")
        ctx.require_optional(2, (frame,), "the window is as long as a frame")
    ctx.require(less(0, hop), "frame_step is positive")
    ctx.require(all_of([less(0, frame), less_equal(frame, length)]), "a frame fits the signal")
    bins = frame // 2 + 1 if is_onesided else frame
    return [ctx.like((batch, floor_div(length - frame, hop) + 1, bins, 2))]


@shape_rule("HannWindow", "HammingWindow", "BlackmanWindow")
def _window(ctx: InferenceContext) -> list[Value]:
    length = ctx.single(0, "size")
    ctx.require(less_equal(0, length), "the size is not negative")
    dtype = ctx.named_type("output_datatype", DType.FLOAT32)
    return [ctx.output(dtype, (ctx.sizes.maximum(length, 0),))]
