import pytest

from checkers import Call, Code, Finding, Tensor, check

BLOCK = """
inputs: [x, y, mask]
inputs_optional: [mask]
input_dims: {x: {min: =2, max: =4}}
supported_input_types:
  single: {x: float32, y: float32}
  small: {x: [float16, int8], y: [float16, int8]}
supported_formats: {x: {float32: [CHW32, HWC, linear]}}
"""
X = Tensor("float32", (1, 2, 3))
HALF = Tensor("float16", (1, 2, 3))
ORDER = "Pass, in this order: x, y, mask (optional)."
TYPES = "one of (x float32, y float32); (x float16|int8, y float16|int8)"


def findings(registry, *inputs):
    return list(check(Call("Toy", "1", inputs), registry).findings)


@pytest.mark.parametrize(
    "inputs",
    [
        (X, X),
        (HALF, Tensor("int8", (1,) * 8), Tensor("bool", ())),
        (Tensor("float32", (1, 2, 3), "HWC"), X),
    ],
)
def test_valid_inputs(toy, inputs):
    assert findings(toy(BLOCK), *inputs) == []


@pytest.mark.verifies("CHK-3")
@pytest.mark.parametrize(
    ("inputs", "finding"),
    [
        (
            (X,),
            Finding(
                Code.INPUT_COUNT,
                "Toy 1 cannot take 1 input(s).",
                "2 <= inputs <= 3",
                {"inputs": "1"},
                ORDER,
            ),
        ),
        (
            (Tensor("float32", (5,)), X),
            Finding(
                Code.INPUT_RANK,
                "The input 'x' cannot have 1 dimension(s).",
                "2 <= rank(x) <= 4",
                {"x": "float32[5]"},
                "Reshape it so that 2 <= rank(x) <= 4.",
            ),
        ),
        (
            (Tensor("float32", (1, 2, 3), "NC1HWC0"), X),
            Finding(
                Code.INPUT_FORMAT,
                "The input 'x' cannot be float32 in the format NC1HWC0.",
                "float32 x is CHW32 or HWC or linear",
                {"x": "float32[1, 2, 3] NC1HWC0"},
                "Convert it to CHW32.",
            ),
        ),
        (
            (Tensor("float32", (1, 2), "HWC"), X),
            Finding(
                Code.INPUT_FORMAT,
                "The input 'x' has too few dimensions for the format HWC.",
                "HWC needs rank(x) >= 3",
                {"x": "float32[1, 2] HWC"},
                "Convert it to linear.",
            ),
        ),
        (
            (HALF, X),
            Finding(
                Code.INPUT_TYPE,
                "The input 'y' is float32, where float16 or int8 is needed.",
                TYPES,
                {"x": "float16", "y": "float32"},
                "Cast y to float16 or int8.",
            ),
        ),
    ],
)
def test_a_wrong_input_is_told_in_full(toy, inputs, finding):
    assert findings(toy(BLOCK), *inputs) == [finding]


def test_the_fix_is_no_format_that_the_rank_rules_out(toy):
    registry = toy("{inputs: [x], supported_formats: {x: {float32: [HWC, DHWC]}}}")
    [finding] = findings(registry, Tensor("float32", (1, 2)))
    assert finding.fix == "Make it HWC, of a higher rank."


def test_every_wrong_input_is_reported(toy):
    found = findings(toy(BLOCK), Tensor("int32", (1,)), Tensor("float32", (1,) * 9))
    assert [finding.code for finding in found] == [
        Code.INPUT_TYPE,
        Code.INPUT_RANK,
        Code.INPUT_RANK,
    ]


def test_the_fewest_inputs_are_blamed(toy):
    registry = toy("""
        inputs: [x, y, z]
        supported_input_types:
          single: {x: float32, y: float32, z: float32}
          half: {x: float16, y: float16, z: float16}
    """)
    assert [found.fix for found in findings(registry, X, HALF, HALF)] == ["Cast x to float16."]


def test_what_a_spec_leaves_open_is_still_limited_by_tensorrt(toy):
    registry = toy("inputs: [x]")
    assert findings(registry, Tensor("float16", (1,) * 8, "HWC8")) == []
    [rank] = findings(registry, Tensor("float16", (1,) * 9))
    [format] = findings(registry, Tensor("int32", (1,) * 3, "HWC8"))
    assert (rank.rule, format.rule) == ("0 <= rank(x) <= 8", "int32 x is linear")


def test_a_plugin_may_take_no_input(toy):
    assert [found.fix for found in findings(toy("inputs: []"), X)] == [
        "Pass, in this order: nothing."
    ]
