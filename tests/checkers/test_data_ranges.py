import pytest

from checkers import Call, Code, Finding, Place, SpecError, Tensor, ValueRange, check
from checkers.expressions import symbol

REAL, WHOLE = ValueRange(-1, 1), ValueRange(0, 1, is_whole=True)


def ranges(toy, rules, dtype="float32", shape=(2, 3)):
    registry = toy(
        f"inputs: [x]\ndefinitions: {{two: 2}}\ntest_values: {{{rules and 'x: '}{rules}}}"
    )
    return list(check(Call("Toy", "1", (Tensor(dtype, shape),)), registry).value_ranges("x"))


@pytest.mark.parametrize(
    ("rules", "dtype", "expected"),
    [
        ("", "float32", [REAL]),
        ("", "int32", [WHOLE]),
        ("{min: 0.5, max: x_1 + two}", "float32", [ValueRange(0.5, 5)]),
        ("{min: 0.5, max: 2.5, whole: true}", "float32", [ValueRange(1, 2, is_whole=True)]),
        ("{min: -999, max: 999}", "int8", [ValueRange(-128, 127, is_whole=True)]),
        ("{min: 4, max: 3, ascending: true}", "float32", [ValueRange(4, 4, is_ascending=True)]),
        (
            "[{min: 7, max: 7, when: x_0 > 2}, {min: 8, max: 8, when: x_1 > 2}]",
            "float32",
            [ValueRange(8, 8)],
        ),
        (
            "{min: 0, max: 9, columns: [-4, -3, -1, 1, 3]}",
            "float32",
            [REAL, ValueRange(0, 9, columns=(0, 2, 1))],
        ),
    ],
)
def test_where_test_data_lies(toy, rules, dtype, expected):
    assert ranges(toy, rules, dtype) == expected


@pytest.mark.parametrize(("shape", "columns"), [((), (0,)), ((9, 9, 2), (0, 1))])
def test_columns_lie_along_the_last_axis(toy, shape, columns):
    assert ranges(toy, "{min: 0, max: 1, columns: [0, 1, 2]}", shape=shape)[1].columns == columns


def test_a_bound_that_has_no_value_is_the_specs_error(toy, tmp_path):
    with pytest.raises(SpecError) as refusal:
        ranges(toy, "{min: 0, max: x_5}")
    place = Place(None, str(tmp_path / "Toy_PluginConfig.yaml"), 7)
    message = "Cannot evaluate 'x_5': x has no index 5."
    assert refusal.value.finding == Finding(Code.BAD_EXPRESSION, message, place=place)


@pytest.mark.parametrize("shape", [(-1,), (symbol("n"),)])
def test_only_a_valid_concrete_call_has_test_data(toy, shape):
    with pytest.raises(ValueError, match=r"^only a valid, concrete call has test data$"):
        ranges(toy, "", shape=shape)
