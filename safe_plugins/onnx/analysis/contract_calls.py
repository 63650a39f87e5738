"""Completes a node's call with what its contract asks about, and a model does not spell out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from checkers import Call, Code, Finding, Format, Spec
from checkers.expressions import Expr
from checkers.inputs import formats_of
from safe_plugins.onnx.shapes.values import Value, is_small


def completed(spec: Spec, call: Call, given: Sequence[Value]) -> tuple[Call, list[Finding]]:
    """The call with its formats and values, and a finding for each input whose values are lost."""
    inputs, values, lost = list(call.inputs), {}, []
    read = {name for rule in spec.rules for name in rule.formula.values}
    read |= {name for hazard in spec.hazards if hazard.when for name in hazard.when.values}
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
        elif is_small(value.shape) and not value.is_data and not described.is_shape:
            reason = f": {value.why_unknown}" if value.why_unknown else ""
            message = f"The rules on the values of {described.name!r} are not proved{reason}."
            lost.append(Finding(Code.UNPROVED, message, spec=described.place))
    return replace(call, inputs=tuple(inputs), values=values), lost
