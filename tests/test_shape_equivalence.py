"""Proves that the native plugins' shape expressions equal the specs'.

Extents and integer attributes are variables over their whole ranges. Ranks, lengths and optional
inputs are enumerated. The specs' other rules are not assumed, which only widens the claim.
"""

import itertools
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

from checkers import (
    Call,
    Code,
    Finding,
    Obligation,
    Tensor,
    Verdict,
    builtin_specs,
    load_specs,
)
from checkers.checking import output_shape
from checkers.evaluation import Evaluator, Operand
from checkers.expressions import equal, symbol
from checkers.generation.generator import Generator
from checkers.prove import prove
from checkers.spec import bounds_at
from tests import native_rules

INT32_MAX = 2**31 - 1
EXAMPLES = 3  # of valid fields, for each spec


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


def valid_fields(spec):
    generator = Generator(spec, Random(0))
    return [list(generator.valid_call())[-1].call.attributes for _ in range(EXAMPLES)]


def example_fields(spec, examples, ranges, lengths):
    """Fields that the plugin takes: those of valid calls, also with integers at either extreme."""
    for drawn in examples:
        fields = dict(drawn)
        for end in None, 0, 1:
            for of, length in zip(integer_attributes(spec), lengths, strict=True):
                if end is None:
                    value = np.resize(
                        drawn.get(of.name, ranges[f"{of.name}_0"][0]), length
                    ).tolist()
                else:
                    value = [ranges[f"{of.name}_{index}"][end] for index in range(length)]
                changed = fields | {of.name: tuple(value)}
                if end is None or native_rules.takes_fields(
                    Call(spec.name, spec.version, (), changed)
                ):
                    fields = changed
            yield fields


def compare(spec, examples, ranks, lengths):
    """One proof for each dimension of each output."""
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
    native, *at_other_fields = (
        native_rules.export_shapes(replace(call, attributes=fields))
        for fields in example_fields(spec, examples, ranges, lengths)
    )
    for shapes in at_other_fields:
        assert shapes == native, "the plugin reads a field without the builder"

    evaluator, differs = (
        Evaluator(spec.definitions, operands),
        Finding(Code.CONSTRAINT, "The shapes differ."),
    )
    claims = [
        Obligation(equal(a, b), differs)
        for shape, output in zip(native, spec.outputs, strict=True)
        for a, b in zip(shape, output_shape(evaluator, output.dims), strict=True)
    ]
    return prove(claims, ranges, time_limit=120)


@pytest.mark.verifies("CHK-2")
@native_rules.each_spec
def test_native_shapes_equal_the_specs(spec):
    examples = valid_fields(spec)
    with native_rules.library_for(spec):
        proofs = [proof for form in forms(spec) for proof in compare(spec, examples, *form)]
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
    verdicts = {
        proof.verdict for proof in compare(changed, valid_fields(spec), *next(forms(changed)))
    }
    assert verdicts == {Verdict.PROVED, Verdict.VIOLATED}
