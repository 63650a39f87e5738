from dataclasses import replace

import pytest

from checkers import DType, Tolerance, Weights
from checkers.spec import Config

HEAD = """\
inputs: [x]
outputs: [z]
attributes: [k, w, mode]
attribute_types: {k: int32, w: [float16, float32], mode: char}
weights: [w]
"""


@pytest.mark.parametrize(
    ("text", "single", "half", "brain"),
    [
        ("", None, None, None),
        ("abs_tol: 2", (2, 0), (2, 0), (2, 0)),
        ("rel_tol: 3\nfp16_atol: 4", (0, 3), (4, 3), (0, 3)),
        ("abs_tol: 2\nbf16_rtol: 5", (2, 0), (2, 0), (2, 5)),
        ("fp16_atol: 0\nfp16_rtol: 0.5", None, (0, 0.5), None),
        ("abs_tol: 2\ntolerances: {float16: {rel: 3}}", (2, 0), (0, 3), (2, 0)),
        ("tolerances: {float32: {abs: 2, reason: Sums.}}", (2, 0, "Sums."), None, None),
    ],
)
def test_the_most_specific_tolerance_counts(toy_spec, text, single, half, brain):
    tolerances = toy_spec(HEAD + text).tolerances
    found = [tolerances.get(dtype) for dtype in (DType.FLOAT32, DType.FLOAT16, DType.BFLOAT16)]
    assert found == [pair and Tolerance(*pair) for pair in (single, half, brain)]


def test_rules_for_test_data(toy_spec):
    full = "{min: 3, max: 4, when: k_0, columns: '0, -1', whole: true, ascending: true}"
    spec = toy_spec(HEAD + f"test_values: {{x: [{{min: 1, max: 2}}, {full}]}}")
    assert [
        (str(r.low), str(r.high), str(r.when), r.columns, r.is_whole, r.is_ascending)
        for r in spec.test_values["x"]
    ] == [("1", "2", "None", None, False, False), ("3", "4", "k_0", (0, -1), True, True)]


def test_a_config(toy_spec):
    spec = toy_spec(HEAD + "configs: {small: {input_types: {x: int8}, output_types: {z: bool}}}")
    place = replace(spec.place, line=10)
    assert spec.configs == (Config("small", place, {"x": DType.INT8}, {"z": DType.BOOL}, {}),)


@pytest.mark.parametrize(
    ("name", "setting", "alternatives"),
    [
        ("k", "[1, '2, 3']", [(1,), (2, 3)]),
        ("k", "{value: 4}", [(4,)]),
        ("k", "{value: '1, 2', shape: '1, 2'}", [(1, 2)]),
        ("k", "{}", []),
        ("mode", "{value: max, shape: 9}", ["max"]),
        ("mode", "{shape: 9}", []),
        ("w", "{shape: '0, 3'}", [Weights("float16", (0, 3))]),
        ("w", "{value: 1, shape: '2, 3'}", [Weights("float16", (2, 3))]),
        ("w", "{value: '1, 2'}", [(1.0, 2.0)]),
    ],
)
def test_a_configs_settings(toy_spec, name, setting, alternatives):
    [config] = toy_spec(
        HEAD + f"configs: {{a: {{attribute_options: {{{name}: {setting}}}}}}}"
    ).configs
    assert config.attributes == {name: tuple(alternatives)}


MARGIN = "spec-structure: Expected a tolerance of zero or more, but found"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("abs_tol: -1", f"{MARGIN} '-1'."),
        ("rel_tol: 1e999", f"{MARGIN} '1e999'."),
        (
            "tolerances: {int8: {absol: 1}}",
            "unknown-key: There is no key 'absol' here. Did you mean 'abs'?",
        ),
        (
            "test_values: {k: {min: 0, max: 1}}",
            "undeclared-name: test_values mentions 'k', which is not declared. Use one of: w, x.",
        ),
        (
            "test_values: {x: {min: 0, max: 1, hole: true}}",
            "unknown-key: There is no key 'hole' here. Did you mean 'whole'?",
        ),
        (
            "configs: {a: {input_type: {}}}",
            "unknown-key: There is no key 'input_type' here. Did you mean 'input_types'?",
        ),
        (
            "configs: {a: {attribute_options: {k: {values: 1}}}}",
            "unknown-key: There is no key 'values' here. Did you mean 'value'?",
        ),
        (
            "configs: {a: {attribute_options: {k: {value: '1, 2', shape: 3}}}}",
            "bad-config: 'k' has 2 values, but the shape [3].",
        ),
    ],
)
def test_a_mistake_is_named_but_spoils_no_proof(complaints, toy, text, complaint):
    assert complaints(HEAD + text) == [complaint]
    assert toy(HEAD + text).find("Toy", "1").defects == ()
