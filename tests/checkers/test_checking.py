import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from checkers import Call, Checked, Code, Finding, Registry, Tensor, Weights, check
from checkers.expressions import evaluate, symbol
from tests.support.specs import MIXED

X = Tensor("float32", (2, 3, 4))
KEYS = Tensor("int32", (5,))
REGISTRY = Registry([MIXED])


def mixed(x=X, y=None, keys=KEYS, **attributes):
    inputs = x, y or Tensor(x.dtype, x.shape), keys, Tensor("bool", keys.shape)
    return Call("Mixed", "1", inputs, {"steps": (1, 1)} | attributes)


def codes(call, registry=REGISTRY):
    return [finding.code for finding in check(call, registry).findings]


def test_a_valid_call_has_defaults_and_outputs_of_their_own_types():
    x = Tensor("bfloat16", (2, 8, 6), "HWC8")
    checked = check(mixed(x, steps=(1, 4), level=(1,)), REGISTRY)
    assert (checked.ok, checked.findings, checked.obligations) == (True, (), ())
    assert checked.outputs == (x, Tensor("int64", (5, 2)))
    assert checked.attributes == {"steps": (1, 4), "mode": "low", "level": 1}


@pytest.mark.parametrize(
    ("change", "message", "fix"),
    [
        ({"version": "2"}, "not in version '2'", "Set the version to '1'."),
        ({"namespace": "x"}, "not in the namespace 'x'", "to '' or 'other'."),
        ({"plugin": "Mixd"}, "No plugin is named", "Did you mean 'Mixed'?"),
    ],
)
def test_a_near_match_is_named_with_the_field_that_differs(change, message, fix):
    [finding] = check(replace(mixed(), **change), REGISTRY).findings
    assert message in finding.message
    assert finding.fix.endswith(fix)


def test_undeclared_missing_and_mistyped_attributes_are_three_findings():
    call = replace(mixed(), attributes={"colour": 1, "alpha": 1})
    assert codes(call) == [Code.UNKNOWN_ATTRIBUTE, Code.MISSING_ATTRIBUTE, Code.ATTRIBUTE_TYPE]


def test_mixed_types_name_the_input_the_combinations_and_the_cast():
    [finding] = check(mixed(Tensor("bfloat16", X.shape), X), REGISTRY).findings
    assert "'y' is float32" in finding.message
    assert "mask bool); (x bfloat16, y bfloat16, keys int32, mask bool)" in finding.rule
    assert finding.fix == "Cast y to bfloat16."


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (replace(mixed(), inputs=()), Code.INPUT_COUNT),
        (replace(mixed(), inputs=(*mixed().inputs, X)), Code.INPUT_COUNT),
        (mixed(Tensor("float32", (4,))), Code.INPUT_RANK),
        (mixed(Tensor("float64", X.shape)), Code.INPUT_TYPE),
        (mixed(Tensor("float32", X.shape, "HWC8")), Code.INPUT_FORMAT),
        (mixed(Tensor("float32", (1, 1, -1))), Code.DIMENSION_RANGE),
        (mixed(Tensor("float32", (2**30, 2**30))), Code.TENSOR_SIZE),
        (mixed(steps=(1, 1, 1)), Code.ATTRIBUTE_SHAPE),
        (mixed(level=()), Code.ATTRIBUTE_SHAPE),
        (mixed(gain=Weights("float32", (-2,))), Code.ATTRIBUTE_SHAPE),
        (mixed(steps=(0, 1)), Code.ATTRIBUTE_VALUE),
        (mixed(steps=(2**33 + 5, 1)), Code.ATTRIBUTE_VALUE),
        (mixed(level=2), Code.ATTRIBUTE_VALUE),
        (mixed(alpha=float("nan")), Code.ATTRIBUTE_VALUE),
        (mixed(steps="2"), Code.ATTRIBUTE_TYPE),
        (mixed(steps=None), Code.ATTRIBUTE_TYPE),
        (mixed(steps=Weights("int32", (2,))), Code.ATTRIBUTE_TYPE),
    ],
)
def test_one_fault_is_one_kind_of_finding(call, expected):
    assert set(codes(call)) == {expected}


def test_inputs_that_a_spec_does_not_describe_are_said_to_be_unchecked(toy):
    [finding] = check(Call("Toy", "1", (X,)), toy("attributes: []")).findings
    message = "The contract of Toy 1 describes no inputs, so none was checked."
    assert finding == Finding(Code.UNSPECIFIED, message, fix="Add them to the spec.")


@pytest.mark.verifies("CHK-5")
def test_nothing_passes_against_a_defective_spec(toy):
    checked = check(Call("Toy", "1", (X,)), toy("{inputs: [x], input_dim_constraints: [y_0 == 1]}"))
    assert not checked.ok
    [defect] = checked.spec.defects
    message = f"The contract of Toy 1 has an error at {defect.place}: {defect.message}"
    assert checked.findings == (Finding(Code.DEFECTIVE_SPEC, message, fix="Use one of: x."),)


def test_checking_imports_nothing_heavy():
    script = (
        "import sys, checkers, checkers.prove; checkers.builtin_specs();"
        "assert not {'z3', 'numpy', 'hypothesis', 'onnx', 'cffi'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])


SHAPES = """
inputs: [x, extra]
inputs_optional: [extra]
outputs: [y]
input_dims: {x: 2}
input_dim_range: {x: {min: "=0, =2", max: "=pinf, =9"}}
max_extent: 100
max_elements: 50
output_dims: {y: "x_0, x_1 - 2"}
output_dim_range: {y: {min: "=0, =1"}}
output_types: {y: int32}
"""


def toy_call(*shape, **attributes):
    return Call("Toy", "1", (Tensor("int8", shape),), attributes)


@pytest.mark.verifies("CHK-3")
@pytest.mark.parametrize(
    ("shape", "code", "subject", "rule", "actual"),
    [
        (
            (1, 10),
            Code.DIMENSION_RANGE,
            "Dimension 1 of 'x'",
            "2 <= x_1 <= 9",
            {"shape(x)": "[1, 10]"},
        ),
        (
            (-1, 3),
            Code.DIMENSION_RANGE,
            "Dimension 0 of 'x'",
            "0 <= x_0 <= 100",
            {"shape(x)": "[-1, 3]"},
        ),
        ((17, 3), Code.TENSOR_SIZE, "The size of 'x'", "size(x) <= 50", {"shape(x)": "[17, 3]"}),
        (
            (4, 2),
            Code.DIMENSION_RANGE,
            "Dimension 1 of 'y'",
            "1 <= y_1 <= 100",
            {"shape(y)": "[4, 0]"},
        ),
    ],
)
def test_a_shape_out_of_range_is_reported_in_full(toy, shape, code, subject, rule, actual):
    checked = check(toy_call(*shape), toy(SHAPES))
    message, fix = f"{subject} is out of range.", f"Use shapes for which {rule}."
    assert checked.findings == (Finding(code, message, rule, actual, fix),)
    assert (checked.outputs, checked.output_shapes) == ((), ())


@pytest.mark.parametrize(("shape", "ok"), [((50, 1), True), ((50, 0), True), ((51, 0), False)])
def test_an_empty_axis_counts_as_one_towards_the_size(toy, shape, ok):
    assert check(toy_call(*shape), toy("{inputs: [x], max_elements: 50}")).ok == ok


def test_an_output_is_checked_against_its_range_only_where_the_inputs_are_valid(toy):
    call = toy_call(1, symbol("n"))
    checked = check(call, toy(SHAPES))
    assert {(rule.call is call, rule.spec) for rule in checked.obligations} == {
        (True, checked.spec)
    }
    for n, rules in (1, ["2 <= x_1 <= 9"]), (2, ["1 <= y_1 <= 100"]), (3, []):
        broken = [rule for rule in checked.obligations if not evaluate(rule.condition, {"n": n})]
        assert [rule.finding.rule for rule in broken] == rules


@pytest.mark.parametrize(
    ("text", "shapes", "outputs"),
    [
        ("output_types: {y: int32}", (None,), ()),
        ("output_dims: {y: x_0}", ((3,),), ()),
        ("output_dims: {y: x_0}\noutput_types: {y: int32}", ((3,),), (Tensor("int32", (3,)),)),
        ("output_dims: {y: '1, 1, 1, 1, 1, 1, 1, 1'}", ((1,) * 8,), ()),
    ],
)
def test_outputs_are_given_as_far_as_the_spec_goes(toy, text, shapes, outputs):
    checked = check(toy_call(3), toy(f"inputs: [x]\noutputs: [y]\n{text}"))
    assert (checked.findings, checked.output_shapes, checked.outputs) == ((), shapes, outputs)


def test_one_output_without_a_type_leaves_all_undescribed(toy):
    text = "{inputs: [x], outputs: [y, z], output_dims: {y: 1, z: 1}, output_types: {y: int8}}"
    assert check(toy_call(3), toy(text)).outputs == ()


@pytest.mark.verifies("CHK-5")
@pytest.mark.parametrize(
    ("line", "text", "reason"),
    [
        ("input_dim_constraints: [x_1]", "x_1", "x has no index 1"),
        (
            "output_dims: {y: '1,1,1,1,1,1,1,1,1'}",
            "1,1,1,1,1,1,1,1,1",
            "a shape has at most 8 dimensions",
        ),
    ],
)
def test_a_formula_with_no_value_is_unproved(toy, line, text, reason):
    checked = check(toy_call(3), toy(f"inputs: [x]\noutputs: [y]\n{line}"))
    message = f"The rule at {checked.spec.place.file}:7 cannot be decided here: {reason}."
    assert (checked.ok, checked.findings) == (False, (Finding(Code.UNPROVED, message, text),))


RULES = """
inputs: [x, extra]
inputs_optional: [extra]
input_dims: {x: 1}
attributes: [n]
attribute_types: {n: int32}
attribute_length: {n: 1}
input_dim_constraints:
  - x_0 < 9
  - {rule: not present(n) or n < x_0, message: Too many., fix: Ask for fewer.}
"""


@pytest.mark.verifies("CHK-3")
def test_every_broken_rule_is_reported_in_full(toy):
    plain, explained = check(toy_call(9, n=9), toy(RULES)).findings
    fix = "Change the shapes or attributes so that the rule holds."
    assert plain == Finding(
        Code.CONSTRAINT, "The call breaks a rule of Toy 1.", "x_0 < 9", {"x_0": "9"}, fix
    )
    rule, actual = "not present(n) or n < x_0", {"present(n)": "1", "n": "9", "x_0": "9"}
    assert explained == Finding(Code.CONSTRAINT, "Too many.", rule, actual, "Ask for fewer.")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (toy_call(5), []),
        (toy_call(5, n="text"), [Code.ATTRIBUTE_TYPE]),
        (toy_call(9, 9, n=9), [Code.INPUT_RANK]),
        (Call("Toy", "1", (), {"n": 9}), [Code.INPUT_COUNT]),
    ],
)
def test_rules_pass_over_what_is_already_refused(toy, call, expected):
    assert codes(call, toy(RULES + "  - not present(n) or present(x)")) == expected


def test_a_rule_about_something_absent_is_skipped_with_a_warning(toy):
    checked = check(toy_call(5), toy(RULES + "  - n == extra_0"))
    message = "A rule was not applied, because the call has no 'extra'."
    fix = "Give extra in the call, or a default for it in the spec."
    assert checked.findings == (Finding(Code.RULE_SKIPPED, message, "n == extra_0", fix=fix),)
    assert checked.ok


def test_a_finding_shows_at_most_16_values(toy):
    rule = " + ".join(f"k_{index}" for index in range(20))
    registry = toy(
        f"inputs: [x]\nattributes: [k]\nattribute_types: {{k: int8}}\n"
        f"input_dim_constraints: [{rule}]"
    )
    [finding] = check(toy_call(k=(0,) * 20), registry).findings
    assert list(finding.actual) == [f"k_{index}" for index in range(16)]


def test_formulas_see_the_shapes_of_attributes_and_the_types_of_weights(toy):
    registry = toy("""
        inputs: [x]
        attributes: [k, w]
        attribute_types: {k: int8, w: float16}
        weights: [w]
        input_dim_constraints: [size(k) == 2 and dtype(w) == 'float16' and w_1 == 3]
    """)
    assert codes(toy_call(k=(1, 1), w=Weights("float16", (1, 3))), registry) == []


def test_an_unknown_plugin_has_no_spec():
    call = toy_call()
    checked = check(call)
    assert (checked.ok, checked) == (False, Checked(call, None, checked.findings, (), {}, (), ()))
