import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from checkers import Call, Code, Finding, Registry, SpecError, Tensor, load_specs
from checkers.checking import check_against
from checkers.generation.generator import Generator
from checkers.generation.requirements import broken_by
from checkers.lint import lint
from checkers.strategies import near_misses, tensor_data, valid_calls
from tests.support.specs import MIXED, SPECS

FEW = settings(max_examples=settings().max_examples // 4)


def assert_only_valid_calls(spec):
    seen = set()

    @FEW
    @given(valid_calls(spec))
    def run(call):
        assert check_against(spec, call).ok
        seen.add(repr(call))

    run()
    assert len(seen) > 10


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_valid_calls(spec):
    assert_only_valid_calls(spec)


def test_valid_calls_to_each_of_nvidias_specs_that_lints_clean(shared):
    covered = []
    for path in sorted((shared / "nvidia_specs").glob("*.yaml")):
        if any(finding.severity == "error" for finding in lint(path)):
            continue
        for spec in load_specs(path, base=Registry()):
            if spec.describes_inputs:
                assert_only_valid_calls(spec)
                covered.append(spec.name)
            else:
                with pytest.raises(SpecError, match="describes no inputs"):
                    valid_calls(spec)
    assert len(covered) == 4


@pytest.mark.parametrize("spec", SPECS, ids=str)
@FEW
@given(data=st.data())
def test_a_near_miss_breaks_exactly_one_rule(spec, data):
    assert len(broken_by(check_against(spec, data.draw(near_misses(spec))))) == 1


def test_rules_that_chance_would_never_meet(toy_spec):
    rules = ["x_0 == 1000 * x_1 + 7", "x_2 MULTIPLE_OF 977 and x_2 > 0", "9000 < x_3 // 3 < 9002"]
    block = f"inputs: [x]\ninput_dims: {{x: 4}}\ninput_dim_constraints: {rules}"
    assert_only_valid_calls(toy_spec(block))


def test_the_simplest_call_has_small_extents_that_all_differ(toy_spec):
    spec = toy_spec("{inputs: [x, y, z], inputs_optional: [z], input_dims: {x: 4, y: 1}}")
    inputs = Tensor("float32", (2, 3, 4, 5)), Tensor("float32", (6,))
    assert examples(valid_calls(spec), count=1)[0].inputs == inputs


@FEW
@given(data=st.data())
def test_each_input_and_weight_has_data_of_its_type(data):
    call = data.draw(valid_calls(MIXED, small=True).filter(lambda c: c.inputs[0].nbytes < 10**6))
    arrays = MIXED.named_inputs(call) | {"gain": call.attributes.get("gain")}
    expected = {name: (array.dtype, array.shape) for name, array in arrays.items() if array}
    drawn = data.draw(tensor_data(MIXED, call))
    assert {name: (x.dtype.name, x.shape) for name, x in drawn.items()} == expected


@pytest.mark.parametrize("is_special", [np.isnan, np.isinf, lambda x: x > 99])
def test_data_holds_special_values(toy_spec, is_special):
    strategy = tensor_data(toy_spec("inputs: [x]"), Call("Toy", "1", (Tensor("float32", (9,)),)))
    assert any(is_special(data["x"]).any() for data in examples(strategy, count=100))


SMALL = """
inputs: [x]
input_dims: {x: 2}
input_dim_range: {x: {min: =1, max: "=100000, =100000"}}
input_dim_constraints: [x_0 != 100000 and x_0 * 0.5 < 9000]
"""


def examples(strategy, count=25):
    found = []

    @seed(0)
    @settings(max_examples=count, phases=[Phase.generate])
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found


@pytest.mark.parametrize("small", [False, True])
def test_only_calls_that_need_not_be_small_have_boundary_values(toy_spec, small):
    spec = toy_spec(SMALL)
    calls = examples(valid_calls(spec, small=True) if small else valid_calls(spec))
    assert all(check_against(spec, call).ok for call in calls)
    assert (max(max(call.inputs[0].shape) for call in calls) <= 129) == small


def test_near_misses_of_a_small_spec(toy_spec):
    spec = toy_spec(SMALL)
    broken = [broken_by(check_against(spec, call)) for call in examples(near_misses(spec))]
    assert set(map(len, broken)) == {1}
    assert len(set(broken)) > 2


def test_a_spec_whose_rules_cannot_be_broken_has_no_near_miss(toy_spec, monkeypatch):
    """Any spec can be broken by an unknown attribute, so the failure is staged."""
    spec = toy_spec("inputs: []")
    monkeypatch.setattr(Generator, "near_miss", lambda *_: [])
    with pytest.raises(SpecError) as refusal:
        examples(near_misses(spec), count=1)
    message = "No rule of Toy 1 can be broken alone."
    assert refusal.value.finding == Finding(Code.UNSATISFIABLE, message, place=spec.place)


def test_an_invalid_call_has_no_data():
    with pytest.raises(ValueError, match=r"has test data: Mixed 1 cannot take 0 input"):
        tensor_data(MIXED, Call("Mixed", "1", (), {"steps": (1, 1)}))


@pytest.mark.parametrize("strategy", [valid_calls, near_misses])
def test_hypothesis_makes_every_choice_so_that_a_call_can_be_replayed(toy_spec, strategy):
    spec = toy_spec(SMALL)
    assert examples(strategy(spec), count=8) == examples(strategy(spec), count=8)
