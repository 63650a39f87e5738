"""Everything that a spec demands of a call, as a list against which findings can be counted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from checkers.checking import Checked
from checkers.findings import Code, Finding, Severity
from checkers.spec import Spec
from checkers.tensors import MAX_RANK

_WORDS = {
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
        return _WORDS[self.code].format(self.subject)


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
    yield from (Requirement(Code.DIMENSION_RANGE, of.name) for of in spec.outputs if of.dim_ranges)
    if spec.max_elements is not None:
        yield Requirement(Code.TENSOR_SIZE)
    yield Requirement(Code.UNKNOWN_ATTRIBUTE)
    for of in spec.attributes:
        is_real = any(dtype.is_float for dtype in of.dtypes)
        applies = {
            Code.MISSING_ATTRIBUTE: of.is_required and of.default is None,
            Code.ATTRIBUTE_TYPE: True,
            Code.ATTRIBUTE_SHAPE: of.dtypes and (of.lengths or of.dim_ranges),
            Code.ATTRIBUTE_VALUE: not of.is_weights and (of.options or of.value_ranges or is_real),
        }
        yield from (Requirement(code, of.name) for code, is_stated in applies.items() if is_stated)
    yield from (Requirement(Code.CONSTRAINT, rule.formula.text) for rule in spec.rules)


def broken_by(checked: Checked) -> tuple[Requirement, ...]:
    errors = (finding for finding in checked.findings if finding.severity is Severity.ERROR)
    return tuple(dict.fromkeys(map(_requirement, errors)))


def _requirement(finding: Finding) -> Requirement:
    code, words = finding.code, _WORDS[finding.code]
    if code is Code.CONSTRAINT:
        return Requirement(code, finding.rule.partition(", at ")[0])
    if code is Code.MISSING_ATTRIBUTE:
        return Requirement(code, finding.rule.removesuffix(" is required"))
    label = next(iter(finding.actual)) if "{}" in words else ""
    return Requirement(code, label[len("shape(") : -1] if code is Code.DIMENSION_RANGE else label)


def met_by(checked: Checked, among: Iterable[Requirement]) -> Iterator[Requirement]:
    """What a valid call exercises: nothing about a part that it lacks, and no skipped rule."""
    assert checked.spec is not None
    idle = {of.name for of in checked.spec.attributes} - checked.call.attributes.keys()
    idle |= {of.name for of in checked.spec.inputs[len(checked.call.inputs) :]}
    idle |= {finding.rule for finding in checked.findings if finding.code is Code.RULE_SKIPPED}
    return (requirement for requirement in among if requirement.subject not in idle)
