"""Compares what a model declares of its outputs with what its nodes give."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from checkers import Code, DType, Finding
from checkers.expressions import Dim, all_of, equal
from safe_plugins.onnx.ir.graph import Input, Model
from safe_plugins.onnx.ir.profile import Profile
from safe_plugins.onnx.shapes.values import Value

_FIX = "Correct the declaration, or the nodes before it."


def named_dimensions(model: Model, profile: Profile) -> dict[str, Dim]:
    return {
        name: dim
        for declared in model.inputs
        for name, dim in zip(declared.shape or (), profile.inputs[declared.name], strict=False)
        if isinstance(name, str)
    }


def output_conditions(
    declared: Input, value: Value, named: Mapping[str, Dim], *, is_narrowed: bool = False
) -> Iterator[tuple[Dim, Finding]]:
    """What must hold, each with the finding for where it does not.

    `is_narrowed` says that the model's exporter does not tell int64 from int32.
    """
    name = declared.name
    if declared.dtype and value.dtype and declared.dtype is not value.dtype:
        message = f"The output {name!r} is {value.dtype}, but is declared as {declared.dtype}."
        is_loose = is_narrowed and (declared.dtype, value.dtype) == (DType.INT64, DType.INT32)
        code = Code.MISLEADING_OUTPUT if is_loose else Code.DECLARED_OUTPUT
        yield 0, Finding(code, message, "an output has its declared type", fix=_FIX)
    if declared.shape is None or value.shape is None:
        return
    stated = ", ".join("?" if dim is None else str(dim) for dim in declared.shape)
    actual = {f"shape({name})": str(list(value.shape)), "declared": f"[{stated}]"}
    message = f"The output {name!r} does not have its declared shape."
    wrong = Finding(Code.DECLARED_OUTPUT, message, "an output has its declared shape", actual, _FIX)
    # Tools write a shape that they do not know as a scalar's, and an extent as 0.
    loose = replace(wrong, code=Code.MISLEADING_OUTPUT)
    if len(declared.shape) != len(value.shape):
        yield 0, wrong if declared.shape else loose
        return
    pairs = list(zip(declared.shape, value.shape, strict=True))
    for fixed, dim in pairs:
        if isinstance(fixed, int):
            yield equal(fixed, dim), wrong if fixed else loose
    # Exporters' users often reuse a name such as "height", and no runtime minds.
    message = f"A dimension of the output {name!r} has the name of an input's, but another size."
    fix = "Give it a name of its own."
    shared = (equal(named[one], dim) for one, dim in pairs if isinstance(one, str) and one in named)
    rule = "dimensions with one name are equal"
    yield all_of(shared), Finding(Code.MISLEADING_OUTPUT, message, rule, actual, fix)
