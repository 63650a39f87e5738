from dataclasses import replace

import pytest

from checkers import DType, Format, Place
from checkers.spec import Bounds, Input, Output

HEAD = "inputs: [x, y]\noutputs: [z]\n"


@pytest.mark.parametrize(
    ("text", "properties"),
    [
        ("", {}),
        ("descriptions: {y: A mask.}", {"description": "A mask."}),
        ("inputs_optional: [y]", {"is_optional": True}),
        ("input_dims: {y: 0}", {"ranks": range(1)}),
        ("input_dims: {y: {min: =2}}", {"ranks": range(2, 9)}),
        ("input_dims: {y: {max: =3}}", {"ranks": range(4)}),
        (
            "input_dim_range: {y: {min: '=1, =2'}}",
            {"ranks": range(2, 3), "dim_ranges": (Bounds(1), Bounds(2))},
        ),
        (
            "input_dims: {y: {min: =7}}\ninput_dim_range: {y: {min: =1}}",
            {"ranks": range(7, 9), "dim_ranges": (Bounds(1),)},
        ),
        ("supported_formats: {x: {int8: CHW4}}", {"formats": {}}),
        (
            "supported_formats: {y: {int8: [CHW4, linear]}}",
            {"formats": {DType.INT8: (Format.CHW4, Format.LINEAR)}},
        ),
    ],
)
def test_each_key_sets_a_property_of_an_input(toy_spec, text, properties):
    spec = toy_spec(HEAD + text)
    assert spec.inputs[1] == Input("y", Place(file=spec.place.file, line=5), **properties)


@pytest.mark.parametrize(
    ("text", "properties"),
    [
        ("", {}),
        ("descriptions: {z: The sum.}", {"description": "The sum."}),
        ("output_types: {z: like y}", {"like": "y"}),
        ("output_types: {z: int32}", {"dtype": DType.INT32}),
        ("output_dim_range: {z: {min: '=1, =2'}}", {"dim_ranges": (Bounds(1), Bounds(2))}),
    ],
)
def test_each_key_sets_a_property_of_an_output(toy_spec, text, properties):
    spec = toy_spec(HEAD + text)
    assert spec.outputs == (Output("z", Place(file=spec.place.file, line=6), **properties),)


@pytest.mark.parametrize(
    ("dims", "bounds"), [("1, 2, 3", "=1"), ("1, 2", "=1, =1"), ("*shape(x)", "=1, =1")]
)
def test_an_outputs_range_has_one_bound_or_as_many_as_it_may_have_dimensions(
    toy_spec, dims, bounds
):
    text = f"output_dims: {{z: '{dims}'}}\noutput_dim_range: {{z: {{min: '{bounds}'}}}}"
    [output] = toy_spec(HEAD + text).outputs
    assert (str(output.dims), len(output.dim_ranges)) == (dims, bounds.count("="))


def test_a_combination_of_types(toy_spec):
    spec = toy_spec(HEAD + "supported_input_types: {mixed: {x: [int8, uint8], y: float32}}")
    [combination] = spec.type_combinations
    assert (combination.label, combination.place) == ("mixed", replace(spec.place, line=7))
    assert str(combination) == "x int8|uint8, y float32"


RANKS = "spec-structure: Expected one range of ranks between 0 and 8, but found a mapping."


@pytest.mark.verifies("CHK-7")
@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("input_dims: {x: 9}", "spec-structure: Expected an integer from 0 to 8, but found '9'."),
        ("input_dims: {x: {min: =9}}", RANKS),
        ("input_dims: {x: {min: '=1, =2'}}", RANKS),
        (
            "input_dims: {x: {min: 1}}",
            "exclusive-bound: The bound '1' excludes 1 itself. Write '=1' to include it.",
        ),
        (
            "input_dim_range: {x: {min: 1}}",
            "exclusive-bound: The bound '1' excludes 1 itself. Write '=1' to include it.",
        ),
        (
            "output_dim_range: {z: {min: 1}}",
            "exclusive-bound: The bound '1' excludes 1 itself. Write '=1' to include it.",
        ),
        (
            "input_dims: {x: 3}\ninput_dim_range: {x: {min: =1}}",
            "rank-mismatch: 'x' has rank 3, but its range has 1 bounds. Give one per dimension.",
        ),
        (
            "input_dims: {x: {min: =1}}\ninput_dim_range: {x: {min: '=1, =1'}}",
            "rank-mismatch: 'x' has rank that varies, but its range has 2 bounds. "
            "Give one per dimension.",
        ),
        (
            "output_dims: {z: '1, 2, 3'}\noutput_dim_range: {z: {min: '=1, =1'}}",
            "rank-mismatch: 'z' has rank 3, but 2 bounds.",
        ),
        (
            "inputs_optional: [x]",
            "spec-structure: The optional input 'x' comes before a required one.",
        ),
        (
            "inputs_optional: [z]",
            "undeclared-name: inputs_optional mentions 'z', which is not declared. "
            "Use one of: x, y.",
        ),
        (
            "supported_input_types: {single: {w: int8}}",
            "undeclared-name: single mentions 'w', which is not declared. Use one of: x, y.",
        ),
        (
            "supported_formats: {x: {int8: HWC8}}",
            "unreachable-option: HWC8 cannot hold int8, only float16, bfloat16.",
        ),
        (
            "supported_formats: {x: {int8: []}}",
            "spec-structure: Expected at least one format, but found a list.",
        ),
        (
            "supported_formats: {x: {int8: Linear}}",
            "spec-structure: Expected a format, but found 'Linear'. Did you mean 'linear'?",
        ),
        (
            "supported_formats: {x: {Int8: linear}}",
            "spec-structure: Expected a type, but found 'Int8'. Did you mean 'int8'?",
        ),
        (
            "supported_formats: {x: {float: linear}}",
            "spec-structure: Expected a type, but found 'float'. Did you mean 'float32'?",
        ),
        (
            "inputs_optional: [y]\noutput_types: {z: like y}",
            "undeclared-name: 'y' is not a required input. Use one of: x.",
        ),
    ],
)
def test_a_mistake_is_named_on_its_line(complaints, text, complaint):
    assert complaints(HEAD + text) == [complaint]
