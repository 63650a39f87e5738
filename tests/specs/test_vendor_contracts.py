"""Our contracts for the plugins of NVIDIA and mmdeploy, on the calls in vendor_calls.yaml."""

from random import Random

import pytest

from checkers import Severity, Tensor, Verdict, vendor_specs
from checkers.checking import check_against
from checkers.generation.generator import Generator
from checkers.prove import prove
from safe_plugins import engine
from tests.specs.vendor_calls import CASES, RANGES

# TensorRT's parser imports a node with one of these names itself, in any domain.
STANDARD_NAMES = ("ScatterElements", "ScatterND")
each_case = pytest.mark.parametrize("case", CASES, ids=str)


def check_node(case):
    model, low, high = case.model()
    report = engine.check(model, min_shapes=low, max_shapes=high)
    [node] = report.model.nodes
    assert node.spec is case.spec
    return report.findings


def findings(case):
    if case.spec.name not in STANDARD_NAMES:
        return check_node(case)
    checked = check_against(case.spec, case.call())
    proofs = prove(checked.obligations + checked.hazards, RANGES)
    return [*checked.findings, *(proof.finding for proof in proofs if proof.finding)]


def naming(case, edits, severity):
    """The messages that name the edits. Fails unless each edit is named."""
    named = set()
    for edit, words in edits.items():
        messages = [one.message for one in findings(case.edited(edit)) if one.severity is severity]
        matching = {message for message in messages if words in message}
        assert matching, f"{edit} gives {messages}"
        named |= matching
    return named


def test_every_contract_has_one_case():
    assert sorted(str(case) for case in CASES) == sorted(
        f"{spec.vendor}-{spec.name}-{spec.version}" for spec in vendor_specs()
    )


@each_case
def test_the_contract_says_where_it_was_read_and_how_to_meet_it(case):
    spec = case.spec
    assert all((spec.description, spec.source.files, spec.source.release))
    assert all(one.message and one.fix for one in (*spec.rules, *spec.hazards))


@each_case
def test_a_valid_model_is_proved(case):
    assert Verdict.of(findings(case)) is Verdict.PROVED


@each_case
def test_the_outputs_have_their_shapes_and_types(case):
    sizes = {"n": 3, "m": 4}
    checked = check_against(case.spec, case.call(sizes))
    given = [Tensor(output.dtype, output.shape) for output in checked.outputs]
    assert given == [output.at(sizes) for output in case.gives]


@pytest.mark.verifies("CHK-8")
@each_case
def test_each_planted_mistake_is_named(case):
    named = naming(case, case.mistakes, Severity.ERROR)
    # A model has no formats, so no mistake in one can break a rule about them.
    assert {rule.message for rule in case.spec.rules if "format(" not in str(rule)} <= named


@each_case
def test_each_hazard_is_warned_of(case):
    named = naming(case, case.warnings, Severity.WARNING)
    assert named == {hazard.message for hazard in case.spec.hazards}


def test_valid_calls_can_be_made_where_a_rule_orders_the_elements_of_a_list():
    generator = Generator(vendor_specs().find("VoxelGeneratorPlugin", "1"), Random(0))
    attempts = [sum(1 for _ in generator.valid_call()) for _ in range(10)]
    assert max(attempts) < 100
