from random import Random

import pytest

from checkers import Call, Code, Finding, SpecError, Tensor
from checkers.generation.arguments import Slot
from checkers.generation.generator import Generator, require_usable
from checkers.generation.repair import NON_INTEGER
from checkers.generation.requirements import Requirement, broken_by, met_by, requirements
from checkers.inputs import formats_of
from tests.support.specs import SPECS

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


def calls(tried):
    return [checked.call for checked in tried]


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


def test_each_call_that_is_tried_is_yielded(generator):
    assert calls(generator("x_1 == 50").valid_call(call(1, 2, 3))) == [
        call(1, 2, 3),
        call(1, 50, 3),
    ]


def test_a_sample_that_cannot_be_repaired_is_replaced(generator):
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


def test_repair_moves_only_what_is_not_pinned_and_stops_when_nothing_moves(generator):
    tied, broken = generator(TIED), call(1, 2, 3)
    assert calls(tied.repair(broken, frozenset({Slot("x", 1)})))[1:] == [call(1, 2, 2)]
    assert calls(tied.repair(broken, frozenset({Slot("x", 1), Slot("x", 2)}))) == [broken]
    assert calls(tied.repair(broken, skip=Requirement(Code.CONSTRAINT, TIED))) == [broken]


def test_the_rest_of_a_call_follows_an_integer_to_its_limit(generator):
    tied = generator(TIED)
    results = [calls(tied.boundary_call(call(1, 700, 700))) for _ in range(12)]
    for edited, repaired in results:
        [extent] = set(edited.inputs[0].shape[1:]) - {700}
        assert repaired == call(1, extent, extent)


def test_a_call_with_no_free_integer_has_no_limit_to_go_to(toy_spec):
    def ends(most):
        spec = toy_spec(f"inputs: [x]\ninput_dim_range: {{x: {{min: =1, max: ={most}}}}}")
        return calls(Generator(spec, Random(0)).boundary_call(call(1)))

    assert (len(ends(1)), len(ends(2))) == (0, 1)


def test_a_near_miss_keeps_its_fault_and_repairs_the_rest(generator):
    tied, requirement = generator("x_1 < 9", TIED), Requirement(Code.CONSTRAINT, "x_1 < 9")
    for _ in range(8):
        *_, last = tied.near_miss(call(1, 2, 2), requirement)
        assert broken_by(last) == (requirement,)


@pytest.mark.parametrize(
    ("after", "slots"),
    [
        (call(1, 2, 3, n=4, mode="a"), []),
        (call(1, 9, 3, n=9, mode="a"), [("x", 1), ("n", 0)]),
        (call(1, 2, n=4, mode="b"), [("x", NON_INTEGER), ("mode", NON_INTEGER)]),
        (
            call(1, 9, 3, dtype="int8", mode="a", m=1),
            [("x", NON_INTEGER), ("n", NON_INTEGER), ("m", NON_INTEGER)],
        ),
    ],
)
def test_the_slots_in_which_two_calls_differ(generator, after, slots):
    assert generator().differences(call(1, 2, 3, n=4, mode="a"), after) == set(slots)


def valid_calls(spec, count, seed=0):
    generator = Generator(spec, Random(seed))
    return [list(generator.valid_call())[-1] for _ in range(count)]


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_valid_calls_cover_every_rule_type_format_and_option(spec):
    found = valid_calls(spec, 120)
    assert all(checked.ok for checked in found)
    required = requirements(spec)
    assert {met for checked in found for met in met_by(checked, required)} == set(required)

    first = spec.inputs[0]
    tensors = [checked.call.inputs[0] for checked in found]
    dtypes = {dtype for types in spec.type_combinations for dtype in types.dtypes[first.name]}
    assert {tensor.dtype for tensor in tensors} == dtypes
    formats = {format for dtype in dtypes for format in formats_of(first, dtype)}
    assert {tensor.format for tensor in tensors} == formats
    assert {len(checked.call.inputs) for checked in found} == set(spec.input_counts)
    for attr in spec.attributes:
        given = {checked.call.attributes.get(attr.name) for checked in found}
        assert (None in given) != attr.is_required, attr.name
        assert not attr.is_scalar or given >= set(attr.options or ()), attr.name


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_every_requirement_can_be_broken(spec):
    generator = Generator(spec, Random(0))
    left = list(generator.requirements)
    for _ in range(100):
        if left:
            *_, valid = generator.valid_call()
            tried = [checked for rule in left for checked in generator.near_miss(valid.call, rule)]
            broken = {rule for checked in tried for rule in broken_by(checked)}
            left = [rule for rule in left if rule not in broken]
    assert not left


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_a_seed_repeats_its_calls(spec):
    first, again, other = (repr(calls(valid_calls(spec, 5, seed))) for seed in (1, 1, 2))
    assert first == again != other
