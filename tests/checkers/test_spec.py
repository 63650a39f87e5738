import dataclasses

import pytest

import checkers
from checkers.expressions import evaluate, symbol
from checkers.spec import Bounds, Use, bounds_at


@pytest.mark.parametrize(
    ("bounds", "text", "inside"),
    [
        (Bounds(), "n is finite", [0, 1, 2, 3]),
        (Bounds(2, 2), "n == 2", [2]),
        (Bounds(1, 2), "1 <= n <= 2", [1, 2]),
        (Bounds(low=2), "n >= 2", [2, 3]),
        (Bounds(high=1), "n <= 1", [0, 1]),
        (Bounds(1.0, includes_low=False), "n > 1", [2, 3]),
        (Bounds(0.0, 3.0, False, False), "0 < n < 3", [1, 2]),
        (Bounds(1 / 3, 123456789), "0.3333333 <= n <= 123456789", [1, 2, 3]),
    ],
)
def test_bounds(bounds, text, inside):
    assert bounds.format("n") == text
    assert [n for n in range(4) if bounds.holds(n)] == inside


@pytest.mark.parametrize("bounds", [Bounds(), Bounds(1, 2), Bounds(low=2), Bounds(high=1)])
def test_bounds_on_a_symbol_are_those_on_its_values(bounds):
    condition = bounds.holds(symbol("n"))
    assert all(evaluate(condition, {"n": n}) == bounds.holds(n) for n in range(4))


def test_one_range_serves_all_positions_and_several_only_their_own():
    first, second = Bounds(1), Bounds(2)
    assert bounds_at((first,), 5) == first
    assert [bounds_at((first, second), index) for index in range(3)] == [first, second, Bounds()]


def parts_of(value):
    if dataclasses.is_dataclass(value):
        yield value
        value = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    for item in (
        value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ()
    ):
        yield from parts_of(item)


def test_what_checks_share_cannot_be_changed(toy):
    """Specs are cached, and a result is handed to whoever asks."""
    registry = toy("""
        inputs: [x]
        outputs: [y]
        input_dim_range: {x: {min: =1}}
        supported_input_types: {a: {x: int8}}
        attributes: [w]
        attribute_types: {w: float32}
        weights: [w]
        definitions: {one: 1}
        input_dim_constraints: [one]
        abs_tol: 1
        test_values: {x: {min: 0, max: 1}}
        configs: {a: {}}
    """)
    x = checkers.Tensor("int8", (symbol("n"),))
    checked = checkers.check(checkers.Call("Toy", "1", (x,), {"w": (1.0,)}), registry)
    kinds = {type(part): part for part in parts_of(checked)}
    assert len(kinds) == 20
    for part in kinds.values():
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(part, dataclasses.fields(part)[0].name, None)


def test_what_rules_and_outputs_mention_through_their_definitions(toy_spec):
    spec = toy_spec("""
        inputs: [x, y]
        outputs: [z]
        definitions: {unused: x_0, side(i): "y[i]", outer: side(x_1)}
        input_dim_constraints: [outer > 0]
        output_dims: {z: rank(x)}
    """)
    assert spec.uses == {Use("x", "index", 1), Use("y", "index", None), Use("x", "rank", None)}
