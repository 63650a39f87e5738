from random import Random

import pytest

from checkers import Call, Code, Finding, SpecError, Tensor
from checkers.generation.arguments import Slot
from checkers.generation.generator import Generator, require_usable
from checkers.generation.repair import WHOLE
from checkers.generation.requirements import Requirement, broken_by

BLOCK = """
inputs: [x]
input_dims: {x: 3}
input_dim_range: {x: {min: "=1, =0, =0", max: "=1, =999, =999"}}
input_dim_constraints: %s
"""
TIED = "x_1 == x_2"


def call(*shape, dtype="float32", **attributes):
    return Call("Toy", "1", (Tensor(dtype, shape),), attributes)


@pytest.fixture
def generator(toy_spec):
    return lambda *rules: Generator(toy_spec(BLOCK % list(rules)), Random(0))


def calls(walk):
    return [checked.call for checked in walk]


def test_a_spec_with_an_error_or_no_inputs_gives_no_calls(toy):
    spec = toy("inputs: x").find("Toy", "1")
    with pytest.raises(SpecError) as refusal:
        require_usable(spec)
    assert (refusal.value.finding,) == spec.defects
    spec = toy("outputs: [y]").find("Toy", "1")
    with pytest.raises(SpecError) as refusal:
        require_usable(spec)
    message, fix = "The contract of Toy 1 describes no inputs.", "Add them to the spec."
    assert refusal.value.finding == Finding(Code.UNSPECIFIED, message, fix=fix, place=spec.place)


def test_a_walk_shows_each_call_on_its_way(generator):
    assert calls(generator("x_1 == 50").valid_call(call(1, 2, 3))) == [
        call(1, 2, 3),
        call(1, 50, 3),
    ]


def test_a_draft_that_cannot_be_mended_is_replaced(generator):
    first, second = generator().valid_call(call(1))
    assert (first.call, first.ok, second.ok) == (call(1), False, True)


@pytest.mark.parametrize(
    ("rules", "last"),
    [("[0, 1 > 2]", "0, 1 > 2"), ("[1e999]", "The rule at ")],
    ids=["false", "unproved"],
)
def test_a_spec_that_no_call_meets(toy_spec, rules, last):
    spec = toy_spec(f"inputs: []\ninput_dim_constraints: {rules}")
    with pytest.raises(SpecError) as refusal:
        list(Generator(spec, Random(0)).valid_call())
    finding = refusal.value.finding
    start = f"No valid call to Toy 1 could be constructed. The last one broke: {last}"
    assert finding.message.startswith(start)
    assert (finding.code, finding.place) == (Code.UNSATISFIABLE, spec.place)
    assert finding.fix == "Run `safe-plugins lint` on the spec."


def test_mending_moves_only_what_is_not_pinned_and_stops_when_nothing_moves(generator):
    tied, broken = generator(TIED), call(1, 2, 3)
    assert calls(tied.mend(broken, frozenset({Slot("x", 1)})))[1:] == [call(1, 2, 2)]
    assert calls(tied.mend(broken, frozenset({Slot("x", 1), Slot("x", 2)}))) == [broken]
    assert calls(tied.mend(broken, spared=Requirement(Code.CONSTRAINT, TIED))) == [broken]


def test_the_rest_of_a_call_follows_an_integer_to_its_limit(generator):
    tied = generator(TIED)
    walks = [calls(tied.boundary_call(call(1, 700, 700))) for _ in range(12)]
    for far, mended in walks:
        [extent] = set(far.inputs[0].shape[1:]) - {700}
        assert mended == call(1, extent, extent)


def test_a_call_with_no_free_integer_has_no_limit_to_go_to(toy_spec):
    def ends(most):
        spec = toy_spec(f"inputs: [x]\ninput_dim_range: {{x: {{min: =1, max: ={most}}}}}")
        return calls(Generator(spec, Random(0)).boundary_call(call(1)))

    assert (len(ends(1)), len(ends(2))) == (0, 1)


def test_a_near_miss_keeps_its_fault_and_mends_the_rest(generator):
    tied, requirement = generator("x_1 < 9", TIED), Requirement(Code.CONSTRAINT, "x_1 < 9")
    for _ in range(8):
        *_, last = tied.near_miss(call(1, 2, 2), requirement)
        assert broken_by(last) == (requirement,)


@pytest.mark.parametrize(
    ("after", "slots"),
    [
        (call(1, 2, 3, n=4, mode="a"), []),
        (call(1, 9, 3, n=9, mode="a"), [("x", 1), ("n", 0)]),
        (call(1, 2, n=4, mode="b"), [("x", WHOLE), ("mode", WHOLE)]),
        (call(1, 9, 3, dtype="int8", mode="a", m=1), [("x", WHOLE), ("n", WHOLE), ("m", WHOLE)]),
    ],
)
def test_the_slots_in_which_two_calls_differ(generator, after, slots):
    assert generator().differences(call(1, 2, 3, n=4, mode="a"), after) == set(slots)
