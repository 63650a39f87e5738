"""Compares an implementation's answer with what the contract says."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from checkers import Checked, Code, Finding, Spec, Tensor
from checkers.generation.requirements import broken_by
from safe_plugins.fuzz._cases import Case
from safe_plugins.fuzz._targets import Answer, Failure, FaultKey

_FIXES = {
    Code.FIELD_MISMATCH: "Make the creator's fields and the spec's attributes the same.",
    Code.WRONGLY_REFUSED: "Accept the call, or give the spec the rule that it breaks.",
    Code.WRONGLY_ACCEPTED: "Refuse the call, or relax the spec.",
    Code.OUTPUT_SHAPE: "Correct the plugin's shape rule, or the spec's output_dims.",
    Code.OUTPUT_TYPE: "Correct the plugin's output types, or the spec's output_types.",
    Code.OUTPUT_COUNT: "Correct the plugin's number of outputs, or the spec's outputs.",
    Code.CRASH: "Return an error for a call that the plugin cannot serve.",
    Code.HANG: "Look for a loop that does not end. If the plugin is only slow, raise the timeout.",
}


def find_faults(case: Case, checked: Checked, answer: Answer) -> dict[FaultKey, Finding]:
    assert checked.spec is not None
    faults = {}
    for code, subject, message, rule, place in _failures(checked.spec, checked, answer):
        fix, place = _FIXES.get(code, ""), place or checked.spec.place
        faults[code, subject] = Finding(code, message, rule, case.describe(), fix, place)
    return faults


def _failures(spec: Spec, checked: Checked, answer: Answer) -> Iterator[Failure]:
    if answer.failure:
        yield answer.failure
    elif answer.fields is not None:
        yield from _compare_fields(spec, answer.fields)
    elif answer.skip_reason:
        return
    elif answer.outputs is None and checked.ok:
        cause = re.sub(r"\[.*?\]|-?\d[\d.e+-]*", "", answer.refusal)  # without the values
        message = f"The plugin refuses a valid call: {answer.refusal}"
        yield Failure(Code.WRONGLY_REFUSED, cause, message)
    elif answer.outputs is not None and not checked.ok:
        first, broken = checked.findings[0], broken_by(checked)[0]
        places = {str(rule): rule.formula.place for rule in spec.rules}
        places |= {tensor.name: tensor.place for tensor in spec.inputs}
        places |= {attr.name: attr.options_place or attr.place for attr in spec.attributes}
        message = f"The plugin accepts a call that the spec refuses: {first.message}"
        place = places.get(broken.subject)
        yield Failure(Code.WRONGLY_ACCEPTED, str(broken), message, first.rule, place)
    elif answer.outputs is not None:
        yield from _compare_outputs(spec, checked, answer.outputs)


def _compare_fields(spec: Spec, declared: Mapping[str, str]) -> Iterator[Failure]:
    for attr in spec.attributes:
        name, expected = attr.name, list(map(str, attr.dtypes)) or ["char"]
        if name not in declared:
            message = f"The creator declares no field {name!r}, so TensorRT never passes it."
        elif declared[name] not in expected:
            message = f"The creator declares {name!r} as {declared[name]}."
        else:
            continue
        rule = f"{name} is {' or '.join(expected)}"
        yield Failure(Code.FIELD_MISMATCH, name, message, rule, attr.place)
    for name in sorted(declared.keys() - {attr.name for attr in spec.attributes}):
        message = f"The creator declares a field {name!r}, which the spec lacks."
        yield Failure(Code.FIELD_MISMATCH, name, message)


def _compare_outputs(spec: Spec, checked: Checked, given: tuple[Tensor, ...]) -> Iterator[Failure]:
    if spec.outputs and len(given) != len(spec.outputs):
        message = f"The plugin has {len(given)} output(s), and the spec {len(spec.outputs)}."
        yield Failure(Code.OUTPUT_COUNT, "", message)
        return
    for output, shape, actual in zip(spec.outputs, checked.output_shapes, given, strict=False):
        name, dims = output.name, output.dims
        if dims is not None and shape is not None and shape != actual.shape:
            axes = (f"Dimension {i}" for i in range(len(shape)) if shape[i] != actual.shape[i])
            what = next(axes) if len(shape) == len(actual.shape) else "The rank"
            message = f"{what} of {name!r} differs: the plugin gives {list(actual.shape)}"
            message += f", and the spec {list(shape)}."
            rule = f"{name}: {dims}"
            yield Failure(Code.OUTPUT_SHAPE, f"{what} {name}", message, rule, dims.place)
        expected = output.tensor(spec.named_inputs(checked.call), actual.shape)
        if expected and expected != actual:
            message = f"The plugin gives {name!r} as {actual.format} {actual.dtype}"
            message += f", and the spec as {expected.format} {expected.dtype}."
            rule = f"{name}: {output.dtype or f'like {output.like}'}"
            yield Failure(Code.OUTPUT_TYPE, name, message, rule, output.place)
