"""Completes a node's call with what its contract asks about, and a model does not spell out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from checkers import Call, Code, Finding, Format, Spec
from checkers.expressions import Dim, Expr, product
from checkers.inputs import formats_of
from safe_plugins.onnx.shapes.sizes import Sizes
from safe_plugins.onnx.shapes.values import MAX_TRACKED, Real, Value


def completed(
    spec: Spec, call: Call, given: Sequence[Value], sizes: Sizes
) -> tuple[Call, list[Finding]]:
    """The call with its formats and values, and a finding for each input whose values are lost."""
    inputs, values, lost = list(call.inputs), {}, []
    read = spec.value_reads
    for position, (described, value) in enumerate(zip(spec.inputs, given, strict=False)):
        tensor = inputs[position]
        # TensorRT converts a tensor to a format that the plugin takes.
        if Format.LINEAR not in (accepted := formats_of(described, tensor.dtype)):
            fitting = (format for format in accepted if format.min_rank <= len(tensor.shape))
            inputs[position] = replace(tensor, format=next(fitting, Format.LINEAR))
        if tensor.dtype.is_float or not (described.is_shape or described.name in read):
            continue
        if value.elements is not None:
            values[position] = tuple(
                one if isinstance(one, Expr) else int(one) for one in value.elements.flat
            )
        elif (
            value.is_data
            or described.is_shape
            or sizes.bounds(product(tensor.shape))[0] > MAX_TRACKED
        ):
            continue
        elif within := _within_bounds(value, described.name, sizes):
            values[position] = within
        elif 0 not in tensor.shape:
            reason = f": {value.why_unknown}" if value.why_unknown else ""
            message = f"The rules on the values of {described.name!r} are not proved{reason}."
            lost.append(Finding(Code.UNPROVED, message, spec=described.place))
    return replace(call, inputs=tuple(inputs), values=values), lost


def _within_bounds(value: Value, name: str, sizes: Sizes) -> tuple[Dim, ...]:
    """An unknown for each element that the tensor may have, as its length varies."""
    if value.bounds is None:
        return ()
    low, high = value.bounds.low, value.bounds.high
    if isinstance(low, Real) or isinstance(high, Real):
        return ()
    reason = f"only the bounds of the values of {name!r} are known"
    least, most = sizes.bounds(low)[0], sizes.bounds(high)[1]
    unknowns = (sizes.unknown(reason, least, most) for _ in range(MAX_TRACKED))
    return tuple(sizes.minimum(sizes.maximum(one, low), high) for one in unknowns)
