import itertools
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from checkers import Call, Checked, Code, Finding, Tensor, Weights, builtin_specs, check, load_specs
from checkers.expressions import evaluate, symbol

X = Tensor("float32", (1, 1, 4, 4))
ROIS = Tensor("float32", (3, 4))


def pool(x=X, **attributes):
    defaults = {"kernel_shape": (2, 2), "strides": (2, 2), "pads": (0, 0)}
    return Call("MaxPoolPlugin", "1", (x,), defaults | attributes)


def norm(x, skip=None, **attributes):
    weights = Weights("float32", x.shape[-1:])
    attributes = {"type_id": x.dtype.code, "gamma": weights, "beta": weights} | attributes
    return Call("CustomSkipLayerNormPluginDynamic", "6", (x, skip or x), attributes)


def codes(call, registry=None):
    return [finding.code for finding in check(call, registry).findings]


def test_a_valid_call_has_outputs_and_defaults():
    checked = check(pool(Tensor("float16", (2, 3, 8, 6), "HWC8"), ceil_mode=(1,)))
    assert (checked.ok, checked.findings, checked.obligations) == (True, (), ())
    assert checked.outputs == (Tensor("float16", (2, 3, 4, 3), "HWC8"),)
    assert (checked.attributes["dilations"], checked.attributes["ceil_mode"]) == ((1, 1), 1)


def test_no_boxes_is_a_success():
    inputs = (X, Tensor("float32", (0, 4)), Tensor("int32", (0,)))
    checked = check(Call("ROIAlign_TRT", "2", inputs, {"output_height": 2, "output_width": 2}))
    assert checked.outputs == (Tensor("float32", (0, 1, 2, 2)),)


def test_half_features_take_single_boxes():
    inputs = (Tensor("float16", (1, 1, 1, 2056)), ROIS, Tensor("int64", (3,)))
    assert check(Call("ROIAlign_TRT", "2", inputs)).outputs == (Tensor("float16", (3, 1, 1, 1)),)


def test_int8_batch_indices_are_named_with_the_allowed_types():
    [finding] = check(Call("ROIAlign_TRT", "2", (X, ROIS, Tensor("int8", (3,))))).findings
    assert finding.message == "The input 'batch_indices' is int8, where int32 or int64 is needed."


def test_ceil_mode_drops_a_window_beyond_the_input():
    assert check(pool(kernel_shape=(1, 1), ceil_mode=1)).outputs[0].shape == (1, 1, 2, 2)


def test_only_the_count_of_weights_matters():
    x = Tensor("float32", (2, 8))
    assert check(norm(x, gamma=Weights("float32", (1, 1, 8)))).outputs == (x,)
    assert check(norm(x, gamma=(1.0,) * 8)).attributes["gamma"] == Weights("float32", (8,))
    assert Code.CONSTRAINT in codes(norm(x, gamma=Weights("float32", (2, 8))))


@pytest.mark.parametrize(
    ("change", "message", "fix"),
    [
        ({"version": "2"}, "not in version '2'", "Set the version to '1'."),
        ({"namespace": "x"}, "not in the namespace 'x'", "to '' or 'safe_plugins'."),
        ({"plugin": "MaxpoolPlugin"}, "No plugin is named", "Did you mean 'MaxPoolPlugin'?"),
    ],
)
def test_a_near_match_is_named_with_the_field_that_differs(change, message, fix):
    [finding] = check(replace(pool(), **change)).findings
    assert message in finding.message
    assert finding.fix.endswith(fix)


def test_undeclared_missing_and_mistyped_attributes_are_three_findings():
    call = Call("ROI_Pool", "1", (X, Tensor("float32", (3, 5))), {"colour": 1, "scale": 1})
    assert codes(call) == [Code.UNKNOWN_ATTRIBUTE, Code.MISSING_ATTRIBUTE, Code.ATTRIBUTE_TYPE]


def test_mixed_types_name_the_input_the_combinations_and_the_cast():
    [finding] = check(norm(Tensor("float16", (2, 8)), Tensor("float32", (2, 8)))).findings
    assert "'skip' is float32" in finding.message
    assert "(input float32, skip float32); (input float16, skip float16)" in finding.rule
    assert finding.fix == "Cast skip to float16."


def test_sizes_past_32_bits_are_accepted():
    assert check(norm(Tensor("float16", (4194305, 1024)))).outputs[0].nbytes == 8589936640


def test_each_broken_axis_is_reported_with_its_values():
    checked = check(pool(Tensor("float32", (1, 1, 2, 1)), kernel_shape=(3, 3)))
    height, width = checked.findings
    assert (height.actual["X_2"], height.actual["kernel_shape_0"]) == ("2", "3")
    assert width.actual["X_3"] == "1"
    assert checked.outputs == ()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (replace(pool(), inputs=()), Code.INPUT_COUNT),
        (replace(pool(), inputs=(X, X)), Code.INPUT_COUNT),
        (pool(Tensor("float32", (4, 4))), Code.INPUT_RANK),
        (pool(Tensor("float64", X.shape)), Code.INPUT_TYPE),
        (pool(Tensor("float32", X.shape, "HWC8")), Code.INPUT_FORMAT),
        (pool(Tensor("float32", (-1, 1, 4, 4))), Code.DIMENSION_RANGE),
        (pool(Tensor("float32", (2**30, 2**30, 4, 4))), Code.TENSOR_SIZE),
        (pool(pads=(0, 0, 0)), Code.ATTRIBUTE_SHAPE),
        (pool(ceil_mode=()), Code.ATTRIBUTE_SHAPE),
        (pool(strides=(0, 1)), Code.ATTRIBUTE_VALUE),
        (pool(strides=(2**33 + 5, 1)), Code.ATTRIBUTE_VALUE),
        (pool(pType=1), Code.ATTRIBUTE_VALUE),
        (pool(strides="2"), Code.ATTRIBUTE_TYPE),
        (pool(strides=None), Code.ATTRIBUTE_TYPE),
        (pool(strides=Weights("int32", (2,))), Code.ATTRIBUTE_TYPE),
        (norm(X, epsilon=float("nan")), Code.ATTRIBUTE_VALUE),
        (norm(X, epsilon=1e39), Code.ATTRIBUTE_VALUE),
        (norm(X, bias=Weights("float32", (-2, -2))), Code.ATTRIBUTE_SHAPE),
    ],
)
def test_one_fault_is_one_kind_of_finding(call, expected):
    assert set(codes(call)) == {expected}


def test_pooling_is_valid_exactly_when_every_window_holds_an_element():
    sizes = itertools.product((1, 2, 5), (1, 2, 3), (1, 3), (1, 4), (0, 1, 3, 6), (0, 2, 5), (0, 1))
    for length, kernel, stride, dilation, before, after, ceil_mode in sizes:
        room = before + length + after - dilation * (kernel - 1)
        starts = list(range(-before, room - before + ceil_mode * (stride - 1), stride))
        if ceil_mode and starts and starts[-1] >= length:
            starts.pop()
        is_valid = starts and all(
            any(0 <= start + step * dilation < length for step in range(kernel)) for start in starts
        )
        call = pool(
            Tensor("int8", (1, 1, length, 2)),
            kernel_shape=(kernel, 2),
            strides=(stride, 1),
            dilations=(dilation, 1),
            pads=(before, 0, after, 0),
            ceil_mode=ceil_mode,
        )
        assert check(call).output_shapes == (((1, 1, len(starts), 1),) if is_valid else ()), call


def test_a_symbolic_call_is_the_concrete_one_at_every_point():
    x = Tensor("float32", (1, 1, symbol("h"), 4))
    call = pool(x, kernel_shape=(3, 1), dilations=(4, 1), pads=(5, 0), ceil_mode=1)
    symbolic, verdicts = check(call), set()
    for point in ({"h": height} for height in range(-1, 12)):
        concrete = check(call.at(point))
        broken = [of.finding for of in symbolic.obligations if not evaluate(of.condition, point)]
        assert [of.rule for of in broken] == [of.rule for of in concrete.findings]
        if concrete.ok:
            shape = tuple(evaluate(dim, point) for dim in symbolic.outputs[0].shape)
            assert shape == concrete.outputs[0].shape
        verdicts.add(concrete.ok)
    assert verdicts == {True, False}


def test_test_data_for_boxes_covers_the_map():
    inputs = (Tensor("int8", (3, 1, 10, 20)), Tensor("float32", (7, 5)))
    checked = check(Call("ROI_Pool", "1", inputs, {"size": (2, 2), "scale": 0.5}))
    ranges = {of.columns: (of.low, of.high, of.is_whole) for of in checked.value_ranges("rois")}
    assert ranges[1, 3] == (-4, 44, False)
    assert ranges[2, 4] == (-4, 24, False)
    assert ranges[(0,)] == (0, 2, True)
    assert [(of.low, of.high) for of in checked.value_ranges("X")] == [(-128, 127)]


@pytest.mark.parametrize("spec", list(builtin_specs()), ids=str)
def test_our_specs_explain_themselves(spec):
    assert all(of.description for of in (spec, *spec.inputs, *spec.outputs, *spec.attributes))
    assert all(rule.message and rule.fix for rule in spec.rules)
    types = {dtype for one in spec.type_combinations for dtype in one.dtypes[spec.inputs[0].name]}
    assert {dtype for dtype, tolerance in spec.tolerances.items() if tolerance.reason} == types
    assert set(spec.test_values) == {of.name for of in (*spec.inputs, *spec.weights)}


def test_nvidias_rules_apply_as_they_stand(shared):
    registry = load_specs(shared / "nvidia_specs")
    x, scale = Tensor("float32", (2, 6, 3, 3)), Tensor("float32", (6,))
    call = Call("GroupNormalizationPlugin", "1", (x, scale, scale), {"num_groups": 3})
    assert check(call, registry).output_shapes == (x.shape,)
    assert codes(replace(call, attributes={"num_groups": 4}), registry) == [Code.CONSTRAINT]
    assert codes(replace(call, attributes={}), registry) == [Code.RULE_SKIPPED]

    attributes = {"type_id": 0, "has_mask": 0, "hidden_size": 10, "num_heads": 4}
    x = Tensor("float32", (2, 2, 30, 1, 1))
    call = Call("CustomQKVToContextPluginDynamic", "4", (x,), attributes)
    assert [of.rule for of in check(call, registry).findings] == ["num_heads * k == hidden_size"]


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
def test_a_shape_out_of_range_is_told_in_full(toy, shape, code, subject, rule, actual):
    checked = check(toy_call(*shape), toy(SHAPES))
    message, fix = f"{subject} is out of range.", f"Use shapes for which {rule}."
    assert checked.findings == (Finding(code, message, rule, actual, fix),)
    assert (checked.outputs, checked.output_shapes) == ((), ())


@pytest.mark.parametrize(("shape", "ok"), [((50, 1), True), ((50, 0), True), ((51, 0), False)])
def test_an_empty_axis_counts_as_one_towards_the_size(toy, shape, ok):
    assert check(toy_call(*shape), toy("{inputs: [x], max_elements: 50}")).ok == ok


def test_an_output_is_held_to_its_range_only_where_the_inputs_are_valid(toy):
    call = toy_call(1, symbol("n"))
    checked = check(call, toy(SHAPES))
    assert {(of.call is call, of.spec) for of in checked.obligations} == {(True, checked.spec)}
    for n, rules in (1, ["2 <= x_1 <= 9"]), (2, ["1 <= y_1 <= 100"]), (3, []):
        broken = [of for of in checked.obligations if not evaluate(of.condition, {"n": n})]
        assert [of.finding.rule for of in broken] == rules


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
def test_every_broken_rule_is_told_in_full(toy):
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
