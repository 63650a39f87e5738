"""Lists what a spec requires of a call, and says which of that a call meets or breaks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from checkers.checking import Checked
from checkers.findings import Code, Finding, Severity
from checkers.spec import Spec
from checkers.tensors import MAX_RANK

_DESCRIPTIONS = {
    Code.INPUT_COUNT: "the number of inputs",
    Code.INPUT_TYPE: "the input types",
    Code.INPUT_RANK: "the rank of {}",
    Code.INPUT_FORMAT: "the format of {}",
    Code.DIMENSION_RANGE: "the extents of {}",
    Code.TENSOR_SIZE: "the size of a tensor",
    Code.UNKNOWN_ATTRIBUTE: "no unknown attribute",
    Code.MISSING_ATTRIBUTE: "{} is required",
    Code.ATTRIBUTE_TYPE: "the type of {}",
    Code.ATTRIBUTE_SHAPE: "the length of {}",
    Code.ATTRIBUTE_VALUE: "the value of {}",
    Code.CONSTRAINT: "{}",
}


class Requirement(NamedTuple):
    code: Code
    subject: str = ""
    """An input, output or attribute, or the text of a rule."""

    def __str__(self) -> str:
        return _DESCRIPTIONS[self.code].format(self.subject)


def requirements(spec: Spec) -> tuple[Requirement, ...]:
    return tuple(dict.fromkeys(_requirements(spec)))


def _requirements(spec: Spec) -> Iterator[Requirement]:
    yield Requirement(Code.INPUT_COUNT)
    if spec.type_combinations:
        yield Requirement(Code.INPUT_TYPE)
    for tensor in spec.inputs:
        if tensor.ranks not in (None, range(MAX_RANK + 1)):
            yield Requirement(Code.INPUT_RANK, tensor.name)
        if tensor.formats is not None:
            yield Requirement(Code.INPUT_FORMAT, tensor.name)
        yield Requirement(Code.DIMENSION_RANGE, tensor.name)
    for output in spec.outputs:
        if output.dim_ranges:
            yield Requirement(Code.DIMENSION_RANGE, output.name)
    if spec.max_elements is not None:
        yield Requirement(Code.TENSOR_SIZE)
    yield Requirement(Code.UNKNOWN_ATTRIBUTE)
    for attr in spec.attributes:
        is_real = any(dtype.is_float for dtype in attr.dtypes)
        is_limited = attr.options or attr.value_ranges or is_real
        applies = {
            Code.MISSING_ATTRIBUTE: attr.is_required and attr.default is None,
            Code.ATTRIBUTE_TYPE: True,
            Code.ATTRIBUTE_SHAPE: attr.dtypes and (attr.lengths or attr.dim_ranges),
            Code.ATTRIBUTE_VALUE: is_limited and not attr.is_weights,
        }
        yield from (Requirement(code, attr.name) for code in applies if applies[code])
    shape_inputs = {tensor.name for tensor in spec.inputs if tensor.is_shape}
    for rule in spec.rules:
        if rule.formula.values <= shape_inputs:  # no plugin can refuse a call for other values
            yield Requirement(Code.CONSTRAINT, rule.formula.text)


def broken_by(checked: Checked) -> tuple[Requirement, ...]:
    errors = (finding for finding in checked.findings if finding.severity is Severity.ERROR)
    return tuple(dict.fromkeys(map(_requirement, errors)))


def _requirement(finding: Finding) -> Requirement:
    code, description = finding.code, _DESCRIPTIONS[finding.code]
    if code is Code.CONSTRAINT:
        return Requirement(code, finding.rule.partition(", at ")[0])
    if code is Code.MISSING_ATTRIBUTE:
        return Requirement(code, finding.rule.removesuffix(" is required"))
    label = next(iter(finding.actual)) if "{}" in description else ""
    return Requirement(code, label[len("shape(") : -1] if code is Code.DIMENSION_RANGE else label)


def met_by(checked: Checked, among: Iterable[Requirement]) -> Iterator[Requirement]:
    """What a valid call exercises: nothing about an argument that it lacks, and no skipped rule."""
    assert checked.spec is not None
    unused = {attr.name for attr in checked.spec.attributes} - checked.call.attributes.keys()
    unused |= {tensor.name for tensor in checked.spec.inputs[len(checked.call.inputs) :]}
    unused |= {finding.rule for finding in checked.findings if finding.code is Code.RULE_SKIPPED}
    return (requirement for requirement in among if requirement.subject not in unused)
