import pytest

from checkers import Call, Tensor, Weights
from checkers.generation.shrinking import shrink
from tests.support.specs import MIXED

BLOCK = """
inputs: [x, y]
inputs_optional: [y]
input_dims: {x: {min: =1}, y: 1}
attributes: [n, high, low, list, alpha, w]
attribute_types:
  {n: int32, high: int32, low: int32, list: int32, alpha: float32, w: [float32, float16]}
attribute_length: {n: 1, high: 1, low: 1, alpha: 1}
attribute_options: {high: {min: =5}, low: {max: =-5}}
weights: [w]
input_dim_constraints: [not present(y) or y_0 == x_0, x_0 != 13]
"""
ONE = Tensor("float32", (1,))


def call(*inputs, **attributes):
    return Call("Toy", "1", inputs or (ONE,), attributes)


def vector(length):
    return Tensor("float32", (length,))


@pytest.fixture
def smallest(toy_spec):
    """`shows_fault` is given the first input and the attributes. It is never asked twice."""

    def run(start, shows_fault, most_questions=60):
        asked = []

        def ask(checked):
            asked.append(repr(checked.call))
            return shows_fault(*checked.call.inputs[:1], **checked.call.attributes)

        result = shrink(toy_spec(BLOCK), start, ask)
        assert len(set(asked)) == len(asked) <= most_questions
        return result

    return run


def test_what_the_fault_does_not_need_goes(smallest):
    start = call(Tensor("float16", (4, 5, 6), "HWC8"), vector(4), n=9, alpha=0.3)
    assert smallest(start, lambda x, **_: True, most_questions=8) == call(ONE)


@pytest.mark.parametrize(
    ("name", "start", "simplest"),
    [
        ("n", 70, 0),
        ("high", 70, 5),
        ("low", -70, -5),
        ("list", (7, 8, 9), ()),
        ("alpha", 0.3, 1.0),
        ("w", Weights("float16", (2, 3)), Weights("float32", ())),
    ],
)
def test_an_attribute_that_it_needs_becomes_as_simple_as_it_may(smallest, name, start, simplest):
    assert smallest(call(**{name: start}), lambda x, **given: name in given) == call(
        **{name: simplest}
    )


@pytest.mark.parametrize("threshold", [1, 7, 8, 9, 17, 1000, 99_999, -1, -1000])
def test_a_threshold_is_found_exactly_in_few_steps(smallest, threshold):
    start = call(n=100_000 if threshold > 0 else -100_000)
    assert smallest(start, lambda x, n=0: n / threshold >= 1) == call(n=threshold)


def test_every_small_size_is_tried(smallest):
    assert smallest(call(vector(99)), lambda x: x.shape[0] in (8, 99)) == call(vector(8))


def test_an_empty_tensor_is_kept_only_if_the_fault_needs_it(smallest):
    assert smallest(call(vector(0)), lambda x: True) == call(ONE)
    assert smallest(call(vector(0)), lambda x: x.shape == (0,)) == call(vector(0))


def test_integers_that_the_fault_ties_shrink_together(smallest):
    start = call(vector(3), n=90, high=90)
    assert smallest(start, lambda x, n=0, high=1: n == high > 20, 90) == call(n=21, high=21)


@pytest.mark.parametrize(
    ("wrong", "simplest"), [((1.0,), 0.0), ((1.0, 0.0), 0.5), ((1.0, 0.0, 0.5), -1.0)]
)
def test_reals_become_simple_ones(smallest, wrong, simplest):
    assert smallest(call(alpha=0.3), lambda x, alpha=1.0: alpha not in wrong) == call(
        alpha=simplest
    )


@pytest.mark.parametrize("position", range(4))
def test_a_list_loses_elements_at_either_end(smallest, position):
    start = call(list=tuple(50 if index == position else 3 for index in range(4)))
    assert smallest(start, lambda x, list=(): 50 in list) == call(list=(50,))


def test_a_list_that_must_stay_even_is_halved(smallest):
    assert smallest(call(list=(0,) * 8), lambda x, list=(): len(list) in (4, 8)) == call(
        list=(0,) * 4
    )


def test_a_type_or_format_that_the_fault_needs_stays(smallest):
    start = call(Tensor("int8", (4, 5, 6), "CHW32"))
    assert smallest(start, lambda x: x.format == "CHW32") == call(
        Tensor("int8", (1, 1, 1), "CHW32")
    )
    assert smallest(start, lambda x: x.dtype != "float32") == call(Tensor("float16", (1,)))


def test_no_rule_is_broken_on_the_way(smallest):
    assert smallest(call(vector(99)), lambda x: x.shape[0] >= 13) == call(vector(14))


def test_a_rule_that_was_broken_may_stay_so(smallest, toy_spec):
    start = call(Tensor("float32", (13, 4)), n=9)
    assert shrink(toy_spec(BLOCK), start, lambda checked: not checked.ok) == call(vector(13))


def test_a_tied_input_follows(toy_spec):
    def shows_fault(checked):
        return len(checked.call.inputs) == 2 and checked.call.inputs[1].shape[0] > 20

    start = call(vector(90), vector(90))
    assert shrink(toy_spec(BLOCK), start, shows_fault) == call(vector(21), vector(21))


def test_a_format_that_the_fault_does_not_need_goes(smallest):
    start = call(Tensor("float32", (1, 1, 1), "HWC"))
    assert smallest(start, lambda x: len(x.shape) == 3) == call(Tensor("float32", (1, 1, 1)))


def test_tied_dimensions_and_types_shrink_together():
    x, keys = Tensor("bfloat16", (3, 40, 900)), Tensor("int32", (70,))
    attributes = {"steps": (2, 9), "gain": Weights("bfloat16", (40,))}
    start = Call("Mixed", "1", (x, x, keys, Tensor("bool", (70,))), attributes)

    def shows_fault(checked):
        x, _, keys, *mask = checked.call.inputs
        return checked.ok and bool(mask) and keys.shape[0] > 20 and x.shape[-1] > 300

    smallest = shrink(MIXED, start, shows_fault)
    expected = ["float32[1, 301]", "float32[1, 301]", "int32[21]", "bool[21]"]
    assert (list(map(str, smallest.inputs)), smallest.attributes) == (expected, {"steps": (1, 1)})
