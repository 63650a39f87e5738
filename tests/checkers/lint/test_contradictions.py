import math

import pytest

from checkers import Code, Finding, Place
from checkers.lint.contradictions import find_contradictions

pytestmark = pytest.mark.usefixtures("quick_solver")

HEAD = """\
inputs: [x, y]
inputs_optional: [y]
outputs: [z, count]
output_types: {z: like x, count: int32}
input_dims: {x: 3, y: 1}
attributes: [mode, n]
attribute_types: {mode: int32, n: int32}
attribute_length: {mode: 1, n: 1}
attribute_options: {mode: [0, 1]}
supported_input_types:
  single: {x: float32}
  half: {x: float16}
supported_formats: {x: {float16: [linear, HWC8]}}
"""
FIX = "Remove it, or add the types or relax the rules that exclude it."


@pytest.fixture
def contradictions(toy_spec):
    """Each finding, as its line and the rest. The text starts on line 18."""

    def find(text, head=HEAD, deadline=math.inf):
        findings = find_contradictions(toy_spec(head + text), deadline)
        return [(found.place.line, found.at(Place())) for found in findings]

    return find


@pytest.mark.parametrize(
    ("rule", "lost"),
    [
        ("1", {}),
        ("mode < 1", {"mode = 1": 13}),
        ("not present(n)", {"'n'": 10}),
        ("not present(y)", {"'y'": 5}),
        ("format(x) != 'HWC8'", {"x as float16 HWC8": 5}),
        ("dtype(x) == 'float16'", {"the types of 'single'": 15}),
    ],
)
def test_what_is_offered_but_ruled_out(contradictions, rule, lost):
    assert contradictions(f'input_dim_constraints: ["{rule}"]') == [
        (line, Finding(Code.UNREACHABLE_OPTION, f"No valid call has {subject}.", rule, fix=FIX))
        for subject, line in lost.items()
    ]


def test_rules_that_exclude_an_option_together(contradictions):
    [(_, finding)] = contradictions("input_dim_constraints: [x_0 > mode, x_1 > 1, x_0 < 2]")
    assert finding.rule == "x_0 > mode; x_0 < 2"


def test_formats_for_a_type_that_is_not_taken(contradictions):
    [(_, finding)] = contradictions("", HEAD.replace("{float16: [linear, HWC8]}", "{int8: CHW4}"))
    assert (finding.message, finding.rule) == (
        "No valid call has x as int8 CHW4.",
        "supported_input_types",
    )


@pytest.mark.verifies("CHK-7")
def test_rules_that_no_call_meets_are_named_with_their_lines(contradictions):
    text = "input_dim_constraints:\n- x_0 < 3\n- x_1 > 1\noutput_dims: {z: x_0 - 3}"
    message = "No call within the stated types and ranges meets line(s) 19, 21."
    assert contradictions(text) == [(21, Finding(Code.UNSATISFIABLE, message, "x_0 < 3; x_0 - 3"))]


def test_a_rule_that_never_has_a_value(contradictions):
    message = "The expression cannot be evaluated: x has no index -4."
    finding = Finding(Code.BAD_EXPRESSION, message, "x[-4]")
    assert contradictions("input_dim_constraints: ['x[-4]']") == [(18, finding)]


@pytest.mark.parametrize(
    ("config", "reason", "rule", "actual"),
    [
        (
            "attribute_options: {mode: [2]}",
            "The attribute 'mode' has a value that is not allowed.",
            "mode in [0, 1]",
            {"mode": "2"},
        ),
        ("output_types: {count: int8}", "The output 'count' is int32, not int8.", "", {}),
        (
            "input_types: {x: float16}, output_types: {z: int8}",
            "The output 'z' is float16, not int8.",
            "",
            {},
        ),
    ],
)
def test_a_config_that_breaks_its_spec(contradictions, config, reason, rule, actual):
    finding = Finding(Code.BAD_CONFIG, f"The config 'a' breaks its spec: {reason}", rule, actual)
    assert contradictions(f"configs: {{a: {{{config}}}}}") == [(18, finding)]


@pytest.mark.parametrize(
    ("config", "alternatives"),
    [
        ("attribute_options: {mode: [0], n: [1, 2]}, output_types: {z: int8, count: int32}", []),
        ("attribute_options: {mode: [1], n: [1]}", [""]),
        ("attribute_options: {mode: [1], n: [1, 2]}", [" with n = 1"]),
        ("attribute_options: {mode: [0], n: [2]}, input_types: {y: int8}", [""]),
        ("attribute_options: {mode: [0], n: [1, 2]}, input_types: {y: int8}", [" with n = 2"]),
    ],
)
def test_a_config_whose_settings_do_not_go_together(contradictions, config, alternatives):
    rule = "n > mode and (n == 1 or not present(y))"
    found = contradictions(f"configs: {{a: {{{config}}}}}\ninput_dim_constraints: [{rule}]")
    subjects = (
        f"No valid call has the settings of the config 'a'{value}." for value in alternatives
    )
    assert found == [(18, Finding(Code.BAD_CONFIG, text, rule, fix=FIX)) for text in subjects]


def test_a_search_that_runs_out_of_time(contradictions):
    message = "Version 1 was not fully searched for contradictions: the time limit was reached."
    found = contradictions("input_dim_constraints: [x_0 > 1]", deadline=-math.inf)
    assert found == [(4, Finding(Code.LINT_UNDECIDED, message))]
