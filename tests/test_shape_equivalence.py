"""Proves that the native plugins' shape expressions equal the specs'.

Extents and integer attributes are variables over their whole ranges. Ranks, lengths and optional
inputs are enumerated. The specs' other rules are not assumed, which only widens the claim.
"""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from checkers import (
    Call,
    Code,
    Finding,
    Obligation,
    Tensor,
    Verdict,
    Weights,
    builtin_specs,
    load_specs,
)
from checkers.checking import output_shape
from checkers.evaluation import Evaluator, Operand
from checkers.expressions import equal, symbol
from checkers.prove import prove
from checkers.spec import bounds_at
from tests import native_rules

INT32_MAX = 2**31 - 1


def integer_attributes(spec):
    return [of for of in spec.attributes if of.dtypes == ("int32",)]


def forms(spec):
    """Every choice of the inputs' ranks and of the integer attributes' lengths."""
    required = sum(not of.is_optional for of in spec.inputs)
    for count in range(required, len(spec.inputs) + 1):
        yield from itertools.product(
            itertools.product(*(of.ranks for of in spec.inputs[:count])),
            itertools.product(*(of.lengths for of in integer_attributes(spec))),
        )


def limits(bounds):
    return max(bounds.low, 0), min(bounds.high, INT32_MAX)


def element_range(attribute, index):
    if attribute.options:
        return min(attribute.options), max(attribute.options)
    return limits(bounds_at(attribute.value_ranges, index))


def example_fields(spec, ranges, lengths, end):
    """Valid fields, at the low (0) or high (1) end of their ranges."""
    fields = {
        of.name: tuple(ranges[f"{of.name}_{index}"][end] for index in range(length))
        for of, length in zip(integer_attributes(spec), lengths, strict=True)
    }
    is_int8 = fields.get("type_id") == (2,)
    for of in spec.attributes:
        if of.is_weights:
            fields[of.name] = Weights("float32", fields.get("ld", (1,)))
        elif of.name not in fields and (of.is_required or is_int8):
            fields[of.name] = 1.0
    return fields


def compare(spec, ranks, lengths):
    """One proof for each output dimension."""
    ranges, operands, inputs = {}, {}, []
    for of, rank in zip(spec.inputs, ranks, strict=False):
        own = {f"{of.name}_{axis}": limits(bounds_at(of.dim_ranges, axis)) for axis in range(rank)}
        ranges |= own
        inputs.append(Tensor("float32", tuple(map(symbol, own))))
        operands[of.name] = Operand(inputs[-1].shape)
    for of, length in zip(integer_attributes(spec), lengths, strict=True):
        own = {f"{of.name}_{index}": element_range(of, index) for index in range(length)}
        ranges |= own
        shape = () if of.is_scalar else (length,)
        operands[of.name] = Operand(shape, elements=tuple(map(symbol, own)))

    call = Call(spec.name, spec.version, tuple(inputs))
    native, at_other_fields = (
        native_rules.export_shape(
            replace(call, attributes=example_fields(spec, ranges, lengths, end))
        )
        for end in (0, 1)
    )
    assert native == at_other_fields, "the plugin reads a field behind the builder's back"

    [output] = spec.outputs
    specified = output_shape(Evaluator(spec.definitions, operands), output.dims)
    differs = Finding(Code.CONSTRAINT, "The shapes differ.")
    claims = [Obligation(equal(a, b), differs) for a, b in zip(native, specified, strict=True)]
    return prove(claims, ranges, time_limit=120)


@pytest.mark.verifies("CHK-2")
@pytest.mark.parametrize("spec", list(builtin_specs()), ids=str)
def test_native_shapes_equal_the_specs(spec):
    proofs = [proof for form in forms(spec) for proof in compare(spec, *form)]
    assert proofs
    assert [proof.finding for proof in proofs if proof.verdict is not Verdict.PROVED] == []


@pytest.mark.verifies("CHK-2")
@pytest.mark.parametrize(
    ("plugin", "right", "wrong"),
    [
        ("ROIAlign_TRT", "Y: rois_0,", "Y: X_0,"),
        ("ROI_Pool", "X_1, size_0, size_1\n", "X_1, size_1, size_0\n"),
        ("MaxPoolPlugin", "strides[axis], 0))", "strides[axis], 1))"),
        ("MaxPoolPlugin", "Y: X_0,", "Y: min(X_0, 2147483646),"),
    ],
)
def test_a_wrong_spec_is_refuted(tmp_path, plugin, right, wrong):
    [spec] = builtin_specs().named(plugin)
    text = Path(spec.place.file).read_text()
    assert text.count(right) == 1
    (tmp_path / "wrong.yaml").write_text(text.replace(right, wrong))
    [changed] = load_specs(tmp_path).named(plugin)
    verdicts = {proof.verdict for proof in compare(changed, *next(forms(changed)))}
    assert verdicts == {Verdict.PROVED, Verdict.VIOLATED}
