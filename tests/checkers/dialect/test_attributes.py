from dataclasses import replace

import pytest

from checkers import DType, Place
from checkers.spec import Attribute, Bounds

INT, HALF, FLOAT = (DType.INT32,), (DType.FLOAT16,), (DType.FLOAT32,)


def block(dtype, *lines):
    return "\n".join(["attributes: [k]", f"attribute_types: {{k: {dtype}}}", *lines])


@pytest.mark.parametrize(
    ("text", "properties"),
    [
        (block("char"), {}),
        (block("char", "descriptions: {k: A mode.}"), {"description": "A mode."}),
        (block("char", "attributes_required: [k]"), {"is_required": True}),
        (block("char", "attribute_defaults: {k: 'a, b'}"), {"default": "a, b"}),
        (block("char", "attribute_options: {k: [a, 1]}"), {"options": ("a", "1")}),
        (block("char", "attribute_options: {k: {min: =1}}"), {"value_ranges": (Bounds(1),)}),
        (block("char", "attribute_dims: {k: 1}"), {"rank": 1}),
        (block("int32", "attribute_length: {k: [0, 2]}"), {"dtypes": INT, "lengths": (0, 2)}),
        (block("int32", "attribute_length: {k: -1}"), {"dtypes": INT}),
        (block("int32", "attribute_length: {k: []}"), {"dtypes": INT}),
        (block("int32", "attribute_options: {k: [3, 1]}"), {"dtypes": INT, "options": (3, 1)}),
        (block("int32", "attribute_defaults: {k: '3, 1'}"), {"dtypes": INT, "default": (3, 1)}),
        (block("float32", "attribute_defaults: {k: 1}"), {"dtypes": FLOAT, "default": (1.0,)}),
        (
            block("float16", "attribute_options: {k: [0.1]}"),
            {"dtypes": HALF, "options": (0.0999755859375,)},
        ),
        (
            block("[float32, float16]", "weights: [k]"),
            {"dtypes": FLOAT + HALF, "is_weights": True},
        ),
        (
            block("float32", "attribute_dims: {k: 0}"),
            {"dtypes": FLOAT, "rank": 0, "is_weights": True},
        ),
        (
            block("int32", "attribute_length: {k: 2}", "attribute_dims: {k: 1}"),
            {"dtypes": INT, "lengths": (2,), "rank": 1},
        ),
        (
            block("float32", "attribute_dim_range: {k: {min: '=1, =2'}}"),
            {"dtypes": FLOAT, "rank": 2, "is_weights": True, "dim_ranges": (Bounds(1), Bounds(2))},
        ),
        (
            block("int32", "attribute_dim_range: {k: {min: =1, max: =1}}"),
            {"dtypes": INT, "rank": 1, "lengths": (1,), "dim_ranges": (Bounds(1, 1),)},
        ),
        (
            block("int32", "attribute_length: {k: [0, 2]}", "attribute_dim_range: {k: {max: =2}}"),
            {"dtypes": INT, "rank": 1, "lengths": (0, 2), "dim_ranges": (Bounds(high=2),)},
        ),
        (
            block(
                "int32", "attribute_length: {k: [1, 2]}", "attribute_options: {k: {min: [0, 0]}}"
            ),
            {"dtypes": INT, "lengths": (1, 2), "value_ranges": (Bounds(1), Bounds(1))},
        ),
    ],
)
def test_each_key_sets_its_property(toy_spec, text, properties):
    [attribute] = toy_spec(text).attributes
    place = Place(file=attribute.place.file, line=5)
    options_place = replace(place, line=7) if "options" in properties else None
    assert attribute == Attribute("k", place, options_place=options_place, **properties)


TYPES = "spec-structure: Expected numeric types for weights, and one type for other attributes"


@pytest.mark.verifies("CHK-7")
@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("attributes: [k]", "spec-structure: The attribute 'k' has no entry in attribute_types."),
        (block("[int32, int64]"), f"{TYPES}, but found a list."),
        ("weights: [k]\n" + block("char"), f"{TYPES}, but found 'char'."),
        (block("[]"), "spec-structure: Expected at least one type, but found a list."),
        (
            block("int32", "attribute_length: {k: -2}"),
            "spec-structure: Expected an integer from -1 to 2147483647, but found '-2'.",
        ),
        (
            block("int32", "attribute_dims: {k: 9}"),
            "spec-structure: Expected an integer from 0 to 8, but found '9'.",
        ),
        (
            block("int32", "attribute_options: {k: [1.5]}"),
            "spec-structure: Expected an integer, but found '1.5'.",
        ),
        (
            block("int32", "attribute_dims: {k: 2}", "attribute_dim_range: {k: {min: =1}}"),
            "rank-mismatch: 'k' has rank 2, but its range has 1 bound(s). "
            "attribute_dims gives the number of dimensions, not the length.",
        ),
        (
            block("int32", "attribute_length: {k: 5}", "attribute_dim_range: {k: {min: '=2, =3'}}"),
            "rank-mismatch: 'k' has length 5, which no shape in its range has.",
        ),
        (
            block("int32", "attribute_length: {k: 7}", "attribute_dim_range: {k: {max: '=2, =3'}}"),
            "rank-mismatch: 'k' has length 7, which no shape in its range has.",
        ),
        (
            block("int32", "attribute_dim_range: {k: {min: =1, mux: =2}}"),
            "unknown-key: There is no key 'mux' here. Use one of: max, min.",
        ),
        (
            block(
                "int32", "attribute_length: {k: [3, 4]}", "attribute_options: {k: {min: [0, 0]}}"
            ),
            "rank-mismatch: 'k' has length 3 or 4, but 2 bounds.",
        ),
        (block("int32", "attribute_options: {k: []}"), "unsatisfiable: 'k' has no options."),
        (
            block("int32", "attributes_required: [k]", "attribute_defaults: {k: 1}"),
            "bad-default: The default is of no use: 'k' is required.",
        ),
        (
            block("int32", "attribute_defaults: {k: 1.5}"),
            "bad-default: The default is of no use: The attribute 'k' must be int32.",
        ),
        (
            block("int32", "weights: [kk]"),
            "undeclared-name: weights mentions 'kk', which is not declared. Use one of: k.",
        ),
        (
            block("int32", "attribute_length: {n: 1}"),
            "undeclared-name: attribute_length mentions 'n', which is not declared. Use one of: k.",
        ),
        (
            block("int32", "attributes_required: [n]"),
            "undeclared-name: attributes_required mentions 'n', which is not declared. "
            "Use one of: k.",
        ),
        (block("int32", "weights: [k, k]"), "duplicate-key: 'k' is listed twice in weights."),
    ],
)
def test_a_mistake_is_named_on_its_line(complaints, text, complaint):
    assert complaints(text) == [complaint]
