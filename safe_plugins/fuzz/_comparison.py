"""Compares an implementation's answer with what the contract says."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from checkers import Checked, Code, Finding, Severity, Spec, Tensor
from checkers.generation.requirements import broken_by
from safe_plugins.fuzz._cases import Case
from safe_plugins.fuzz._targets import Answer, Failure, FaultKey, without_values

_FIXES = {
    Code.FIELD_MISMATCH: "Make the creator's fields and the spec's attributes the same.",
    Code.FIELD_DIFFERS: "Make the creator's fields and the spec's attributes the same.",
    Code.WRONGLY_REFUSED: "Accept the call, or give the spec the rule that it breaks.",
    Code.WRONGLY_ACCEPTED: "Refuse the call, or relax the spec.",
    Code.OUTPUT_SHAPE: "Correct the plugin's shape rule, or the spec's output_dims.",
    Code.OUTPUT_TYPE: "Correct the plugin's output types, or the spec's output_types.",
    Code.OUTPUT_COUNT: "Correct the plugin's number of outputs, or the spec's outputs.",
    Code.CRASH: "Return an error for a call that the plugin cannot serve.",
    Code.HANG: "Look for a loop that does not end. If the plugin is only slow, raise the timeout.",
    Code.ALLOCATION_IN_ENQUEUE: "Use the workspace, or make it when the plugin is attached.",
    Code.WAIT_IN_ENQUEUE: "Leave the work on the stream, and let a kernel use its results.",
    Code.BLOCKING_COPY: "Upload constants beforehand, and pass small values as kernel arguments.",
    Code.WRONG_STREAM: "Pass enqueue's stream to every launch, fill, copy and library handle.",
    Code.INVALID_LAUNCH: "Launch nothing for an empty tensor, and keep within CUDA's limits.",
    Code.OUT_OF_BOUNDS: "Correct the size, or what getWorkspaceSize declares.",
    Code.STATE_LOST: "Copy, store or recompute every member that enqueue reads.",
    Code.DEVICE_LEAK: "Free it in the destructor, or in terminate.",
    Code.UNWRITTEN_OUTPUT: "Write every element: TensorRT does not clear outputs.",
    Code.DIFFERENT_BITS: "Look for floating-point atomics, a race, or a read of unwritten memory.",
    Code.NOT_CAPTURABLE: "Make no call in enqueue that waits, allocates or uses another stream.",
    Code.UNSEEN_CALLS: "Review that call by hand: what follows from it was not checked.",
}


def find_faults(case: Case, checked: Checked, answer: Answer) -> dict[FaultKey, Finding]:
    assert checked.spec is not None
    faults: dict[FaultKey, Finding] = {}
    failures = (*_failures(checked.spec, checked, answer), *answer.failures)
    for code, subject, message, rule, place, fix in failures:
        fix, place = fix or _FIXES.get(code, ""), place or checked.spec.place
        faults.setdefault(
            (code, subject), Finding(code, message, rule, case.describe(), fix, place)
        )
    return faults


def _failures(spec: Spec, checked: Checked, answer: Answer) -> Iterator[Failure]:
    if answer.failure:
        yield answer.failure
    elif answer.fields is not None:
        yield from _compare_fields(spec, answer.fields)
    elif answer.skip_reason or (answer.outputs is None and not answer.refusal):
        return
    elif answer.outputs is None and checked.ok:
        message = f"The plugin refuses a valid call: {answer.refusal}"
        yield Failure(Code.WRONGLY_REFUSED, without_values(answer.refusal), message)
    elif answer.outputs is not None and not checked.ok:
        yield wrongly_accepted(checked)
    elif answer.outputs is not None:
        yield from compare_outputs(checked, answer.outputs)


def wrongly_accepted(checked: Checked) -> Failure:
    assert checked.spec is not None
    error = next(finding for finding in checked.findings if finding.severity is Severity.ERROR)
    broken, place = broken_by(checked)[0], error.spec
    if broken.code is Code.ATTRIBUTE_VALUE:
        places = {attr.name: attr.options_place for attr in checked.spec.attributes}
        place = places.get(broken.subject) or place
    message = f"The plugin accepts a call that the spec refuses: {error.message}"
    return Failure(Code.WRONGLY_ACCEPTED, str(broken), message, error.rule, place)


def _compare_fields(spec: Spec, declared: Mapping[str, str]) -> Iterator[Failure]:
    """The parser passes the attributes whose names are declared, each with its own type."""
    for attr in spec.attributes:
        name, expected = attr.name, list(map(str, attr.dtypes)) or ["char"]
        rule = f"{name} is {' or '.join(expected)}"
        if name not in declared:
            message = f"The creator declares no field {name!r}, so TensorRT never passes it."
            yield Failure(Code.FIELD_MISMATCH, name, message, rule, attr.place)
        elif declared[name] not in expected:
            message = f"The creator declares {name!r} as {declared[name]}."
            yield Failure(Code.FIELD_DIFFERS, name, message, rule, attr.place)
    for name in sorted(declared.keys() - {attr.name for attr in spec.attributes}):
        message = f"The creator declares a field {name!r}, which the spec lacks."
        yield Failure(Code.FIELD_DIFFERS, name, message)


def compare_outputs(checked: Checked, given: tuple[Tensor, ...]) -> Iterator[Failure]:
    spec, shapes = checked.spec, checked.output_shapes
    assert spec is not None
    if shapes and len(given) != len(shapes):
        message = f"The plugin has {len(given)} output(s), and the spec {len(shapes)}."
        yield Failure(Code.OUTPUT_COUNT, "", message)
        return
    for index, (output, shape, actual) in enumerate(zip(spec.outputs, shapes, given, strict=False)):
        name, dims = output.name, output.dims
        if dims is not None and shape is not None and shape != actual.shape:
            axes = (f"Dimension {i}" for i in range(len(shape)) if shape[i] != actual.shape[i])
            what = next(axes) if len(shape) == len(actual.shape) else "The rank"
            message = f"{what} of {name!r} differs: the plugin gives {list(actual.shape)}"
            message += f", and the spec {list(shape)}."
            rule = f"{name}: {dims}"
            yield Failure(Code.OUTPUT_SHAPE, f"{what} {name}", message, rule, dims.place)
        expected = output.tensor(spec.named_inputs(checked.call), actual.shape)
        if checked.outputs:  # which has the types that attributes choose
            expected = replace(checked.outputs[index], shape=actual.shape)
        if expected and expected != actual:
            message = f"The plugin gives {name!r} as {actual.format} {actual.dtype}"
            message += f", and the spec as {expected.format} {expected.dtype}."
            rule = f"{name}: {output.dtype or output.dtype_by_attributes or f'like {output.like}'}"
            yield Failure(Code.OUTPUT_TYPE, name, message, rule, output.place)
