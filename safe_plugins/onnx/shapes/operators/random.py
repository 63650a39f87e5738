"""Shape rules for the operators that draw random numbers."""

from __future__ import annotations

from checkers import DType
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.requirements import named_type, require_single
from safe_plugins.onnx.shapes.step import Rule, Step
from safe_plugins.onnx.shapes.values import Shape, Value


def _drawn(step: Step, default: DType | None, shape: Shape) -> list[Value]:
    dtype = named_type(step, "dtype", default)
    if dtype and not dtype.is_float:
        raise InvalidNodeError(f"cannot draw {dtype}")
    return [step.output(dtype, shape)]


def _random(step: Step) -> list[Value]:
    shape = step.node.integers("shape")
    if min(shape, default=0) < 0:
        raise InvalidNodeError(f"asks for the shape {list(shape)}")
    return _drawn(step, DType.FLOAT32, shape)


def _random_like(step: Step) -> list[Value]:
    return _drawn(step, step.value().dtype, step.shape())


def _dropout(step: Step) -> list[Value]:
    require_single(step, 1, "ratio")
    require_single(step, 2, "training_mode")
    mask = DType.BOOL if step.node.opset >= 10 else step.value().dtype
    return [step.like(step.shape()), step.output(mask, step.shape())]


RULES: dict[str, Rule] = {
    **dict.fromkeys(("RandomNormal", "RandomUniform"), _random),
    **dict.fromkeys(("RandomNormalLike", "RandomUniformLike"), _random_like),
    "Dropout": _dropout,
}
