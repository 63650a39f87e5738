"""Shape rules for the operators that draw random numbers."""

from __future__ import annotations

from checkers import DType
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.inference_context import InferenceContext, Rule
from safe_plugins.onnx.shapes.requirements import named_type, require_single
from safe_plugins.onnx.shapes.values import Shape, Value


def _drawn(ctx: InferenceContext, default: DType | None, shape: Shape) -> list[Value]:
    dtype = named_type(ctx, "dtype", default)
    if dtype and not dtype.is_float:
        raise InvalidNodeError(f"cannot draw {dtype}")
    return [ctx.output(dtype, shape)]


def _random(ctx: InferenceContext) -> list[Value]:
    shape = ctx.node.integers("shape")
    if min(shape, default=0) < 0:
        raise InvalidNodeError(f"asks for the shape {list(shape)}")
    return _drawn(ctx, DType.FLOAT32, shape)


def _random_like(ctx: InferenceContext) -> list[Value]:
    return _drawn(ctx, ctx.value().dtype, ctx.shape())


def _dropout(ctx: InferenceContext) -> list[Value]:
    require_single(ctx, 1, "ratio")
    require_single(ctx, 2, "training_mode")
    mask = DType.BOOL if ctx.node.opset >= 10 else ctx.value().dtype
    return [ctx.like(ctx.shape()), ctx.output(mask, ctx.shape())]


RULES: dict[str, Rule] = {
    **dict.fromkeys(("RandomNormal", "RandomUniform"), _random),
    **dict.fromkeys(("RandomNormalLike", "RandomUniformLike"), _random_like),
    "Dropout": _dropout,
}
