"""Compares an implementation's answer with what the contract says."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from checkers import Checked, Code, Finding, Place, Spec, Tensor
from checkers.generation.requirements import broken_by
from safe_plugins.fuzz._cases import Case
from safe_plugins.fuzz._targets import Answer, Failure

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


class Fault(NamedTuple):
    key: tuple[Code, str]
    finding: Finding


def judge(case: Case, checked: Checked, answer: Answer) -> list[Fault]:
    assert checked.spec is not None
    return [
        Fault(
            (code, subject),
            Finding(code, message, rule, case.describe(), _FIXES.get(code, ""), place),
        )
        for (code, subject, message), rule, place in _disagreements(checked.spec, checked, answer)
    ]


def _disagreements(
    spec: Spec, checked: Checked, answer: Answer
) -> Iterator[tuple[Failure, str, Place]]:
    if answer.failure:
        yield answer.failure, "", spec.place
    elif answer.fields is not None:
        yield from _fields(spec, answer.fields)
    elif answer.skip_reason:
        return
    elif answer.outputs is None and checked.ok:
        message = f"The plugin refuses a valid call: {answer.refusal}"
        cause = re.sub(r"\[.*?\]|-?\d[\d.e+-]*", "", answer.refusal)  # one cause, whatever values
        yield Failure(Code.WRONGLY_REFUSED, cause, message), "", spec.place
    elif answer.outputs is not None and not checked.ok:
        first, subject = checked.findings[0], broken_by(checked)[0]
        places = {str(rule): rule.formula.place for rule in spec.rules}
        places |= {of.name: of.place for of in spec.inputs}
        places |= {of.name: of.options_place or of.place for of in spec.attributes}
        message = f"The plugin accepts a call that the spec refuses: {first.message}"
        failure = Failure(Code.WRONGLY_ACCEPTED, str(subject), message)
        yield failure, first.rule, places.get(subject.subject, spec.place)
    elif answer.outputs is not None:
        yield from _outputs(spec, checked, answer.outputs)


def _fields(spec: Spec, declared: Mapping[str, str]) -> Iterator[tuple[Failure, str, Place]]:
    for of in spec.attributes:
        wanted = list(map(str, of.dtypes)) or ["char"]
        if of.name not in declared:
            message = f"The creator declares no field {of.name!r}, so TensorRT never passes it."
        elif declared[of.name] not in wanted:
            message = f"The creator declares {of.name!r} as {declared[of.name]}."
        else:
            continue
        rule = f"{of.name} is {' or '.join(wanted)}"
        yield Failure(Code.FIELD_MISMATCH, of.name, message), rule, of.place
    for name in sorted(declared.keys() - {of.name for of in spec.attributes}):
        message = f"The creator declares a field {name!r}, which the spec lacks."
        yield Failure(Code.FIELD_MISMATCH, name, message), "", spec.place


def _outputs(
    spec: Spec, checked: Checked, outputs: tuple[Tensor, ...]
) -> Iterator[tuple[Failure, str, Place]]:
    if spec.outputs and len(outputs) != len(spec.outputs):
        message = f"The plugin has {len(outputs)} output(s), and the spec {len(spec.outputs)}."
        yield Failure(Code.OUTPUT_COUNT, "", message), "", spec.place
        return
    inputs = dict(zip((of.name for of in spec.inputs), checked.call.inputs, strict=False))
    for of, shape, given in zip(spec.outputs, checked.output_shapes, outputs, strict=False):
        if of.dims is not None and shape is not None and shape != given.shape:
            pairs = enumerate(zip(shape, given.shape, strict=False))
            axes = (f"Dimension {axis}" for axis, (ours, theirs) in pairs if ours != theirs)
            what = next(axes) if len(shape) == len(given.shape) else "The rank"
            message = f"{what} of {of.name!r} differs: the plugin gives {list(given.shape)}"
            failure = Failure(
                Code.OUTPUT_SHAPE, f"{what} {of.name}", f"{message}, and the spec {list(shape)}."
            )
            yield failure, f"{of.name}: {of.dims}", of.dims.place
        like = inputs.get(of.like or "")
        wanted = Tensor(of.dtype, ()) if of.dtype else like
        if wanted and (wanted.dtype, wanted.format) != (given.dtype, given.format):
            message = f"The plugin gives {of.name!r} as {given.format} {given.dtype}"
            message += f", and the spec as {wanted.format} {wanted.dtype}."
            rule = f"{of.name}: {of.dtype or f'like {of.like}'}"
            yield Failure(Code.OUTPUT_TYPE, of.name, message), rule, of.place
