"""Shape rules for the operators that draw random numbers."""

from __future__ import annotations

from checkers import DType
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import Shape, Value


def _drawn(ctx: InferenceContext, default: DType | None, shape: Shape) -> list[Value]:
    dtype = ctx.named_type("dtype", default)
    if dtype and not dtype.is_float:
        raise InvalidNodeError(f"cannot draw {dtype}")
    return [ctx.output(dtype, shape)]


@shape_rule("RandomNormal", "RandomUniform")
def _random(ctx: InferenceContext) -> list[Value]:
    shape = ctx.node.integers("shape")
    if min(shape, default=0) < 0:
        raise InvalidNodeError(f"asks for the shape {list(shape)}")
    return _drawn(ctx, DType.FLOAT32, shape)


@shape_rule("RandomNormalLike", "RandomUniformLike")
def _random_like(ctx: InferenceContext) -> list[Value]:
    return _drawn(ctx, ctx.value().dtype, ctx.shape())


@shape_rule("Dropout")
def _dropout(ctx: InferenceContext) -> list[Value]:
    ctx.require_single(1, "ratio")
    ctx.require_single(2, "training_mode")
    mask = DType.BOOL if ctx.node.opset >= 10 else ctx.value().dtype
    return [ctx.like(ctx.shape()), ctx.output(mask, ctx.shape())]
