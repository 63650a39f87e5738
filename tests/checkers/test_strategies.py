from random import Random

import numpy as np
import pytest
from hypothesis import find, given, seed, settings
from hypothesis import strategies as st

from checkers import (
    Call,
    Code,
    Finding,
    Registry,
    SpecError,
    Tensor,
    builtin_specs,
    check,
    load_specs,
)
from checkers.checking import check_against
from checkers.generation.generator import Generator
from checkers.generation.requirements import broken_by
from checkers.generation.shrinking import shrink
from checkers.lint import lint
from checkers.strategies import near_misses, tensor_data, valid_calls

SPECS = list(builtin_specs())
ALIGN = builtin_specs().find("ROIAlign_TRT", "2")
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
def test_valid_calls_to_our_plugins(spec):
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
    assert len(broken_by(check(data.draw(near_misses(spec))))) == 1


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_every_requirement_can_be_broken(spec):
    generator = Generator(spec, Random(0))
    left = set(generator.requirements)
    for _ in range(60):
        *_, valid = generator.valid_call()
        for requirement in [of for of in generator.requirements if of in left]:
            for checked in generator.near_miss(valid.call, requirement):
                left -= set(broken_by(checked))
    assert not left


def spec_with(tmp_path, *rules):
    block = "{inputs: [x], outputs: [y], input_dims: {x: 4}, input_dim_constraints: %s}"
    (tmp_path / "spec.yaml").write_text(f'name: P\nversions:\n  "1": {block % list(rules)}')
    [spec] = load_specs(tmp_path / "spec.yaml", base=Registry())
    return spec


def test_rules_that_chance_would_never_meet(tmp_path):
    rules = "x_0 == 1000 * x_1 + 7", "x_2 MULTIPLE_OF 977 and x_2 > 0", "9000 < x_3 // 3 < 9002"
    assert_only_valid_calls(spec_with(tmp_path, *rules))


def test_rules_that_nothing_meets_are_an_error(tmp_path):
    with pytest.raises(SpecError, match="No valid call"):
        list(Generator(spec_with(tmp_path, "x_0 > 5", "x_0 < 3"), Random(0)).valid_call())


def test_dimensions_mostly_differ_and_limits_are_reached():
    generator = Generator(ALIGN, Random(0))
    calls = [list(generator.valid_call())[-1].call for _ in range(200)]
    assert sum(len(set(call.inputs[0].shape)) == 4 for call in calls) > 170
    far = [of.call for call in calls for of in generator.boundary_call(call) if of.ok]
    assert {0, 1, 32768} <= {e for call in calls + far for e in call.inputs[0].shape[1:]}


def test_shrinking_keeps_tied_dimensions_together():
    inputs = Tensor("float16", (3, 40, 900, 7), "HWC8"), Tensor("float16", (70, 4))
    call = Call(ALIGN.name, "2", (*inputs, Tensor("int64", (70,))), {"mode": 2, "output_width": 9})

    def shows_fault(checked):
        x, rois, *indices = checked.call.inputs
        return checked.ok and bool(indices) and rois.shape[0] > 20 and x.shape[2] > 300

    smallest = shrink(ALIGN, call, shows_fault)
    expected = ["float32[1, 1, 301, 1]", "float32[21, 4]", "int32[21]"]
    assert (list(map(str, smallest.inputs)), smallest.attributes) == (expected, {})


TROUBLES = {
    "NaN": lambda x, rois: np.isnan(x).any(),
    "infinity": lambda x, rois: np.isinf(x).any(),
    "subnormal": lambda x, rois: ((x != 0) & (abs(x) < np.finfo(x.dtype).tiny)).any(),
    "large mean": lambda x, rois: np.isfinite(x).all() and x.mean() > 99,
    "inverted box": lambda x, rois: (rois[:, 3] < rois[:, 1] - 1).any(),
    "box of no width": lambda x, rois: ((rois[:, 3] == rois[:, 1]) & (rois[:, 1] > 1)).any(),
    "stray index": lambda x, rois: (rois[:, 0] == 2).any(),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_data_holds(trouble):
    call = Call(ALIGN.name, "2", (Tensor("float32", (2, 3, 8, 9)), Tensor("float32", (6, 5))))
    once = settings(max_examples=300, phases=["generate"])
    data = find(tensor_data(ALIGN, call), lambda of: TROUBLES[trouble](*of.values()), settings=once)
    assert [values.shape for values in data.values()] == [(2, 3, 8, 9), (6, 5)]


SMALL = """
inputs: [x]
input_dims: {x: 2}
input_dim_range: {x: {min: =1, max: "=100000, =100000"}}
input_dim_constraints: [x_0 != 100000 and x_0 * 0.5 < 9000]
"""


def examples(strategy, count=25):
    found = []

    @seed(0)
    @settings(max_examples=count, phases=["generate"])
    @given(strategy)
    def collect(example):
        found.append(example)

    collect()
    return found


@pytest.mark.parametrize("small", [False, True])
def test_only_calls_that_need_not_be_small_go_far(toy_spec, small):
    spec = toy_spec(SMALL)
    calls = examples(valid_calls(spec, small=True) if small else valid_calls(spec))
    assert all(check_against(spec, call).ok for call in calls)
    assert (max(max(call.inputs[0].shape) for call in calls) <= 129) == small


def test_near_misses_of_a_small_spec(toy_spec):
    spec = toy_spec(SMALL)
    broken = [broken_by(check_against(spec, call)) for call in examples(near_misses(spec))]
    assert {len(of) for of in broken} == {1}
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
    with pytest.raises(ValueError, match=r"has test data: ROIAlign_TRT 2 cannot take 0 input"):
        tensor_data(ALIGN, Call(ALIGN.name, "2", ()))


@pytest.mark.parametrize("strategy", [valid_calls, near_misses])
def test_hypothesis_makes_every_choice_so_that_a_call_can_be_replayed(toy_spec, strategy):
    spec = toy_spec(SMALL)
    assert examples(strategy(spec), count=8) == examples(strategy(spec), count=8)
