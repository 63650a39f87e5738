from math import inf

import pytest

from checkers.spec import Bounds

BLOCK = "attributes: [k]\nattribute_types: {k: %s}\nattribute_options: {k: {%s}}"
INCLUSIVE = "A bound includes its number only if it starts with '='."


@pytest.mark.parametrize(
    ("dtype", "text", "ranges"),
    [
        ("int32", "min: =1, max: = 4", [Bounds(1, 4)]),
        ("int32", "min: =3, max: =3", [Bounds(3, 3)]),
        ("int32", "min: =0.5, max: =4.5", [Bounds(1, 4)]),
        ("int32", "min: 0", [Bounds(1, inf)]),
        ("int32", "max: 0", [Bounds(-inf, -1)]),
        ("int32", "min: ninf, max: =pinf", [Bounds()]),
        ("int32", "min: =1, max: '=2, =3'", [Bounds(1, 2), Bounds(1, 3)]),
        ("int32", "min: [=1, =2], max: =3", [Bounds(1, 3), Bounds(2, 3)]),
        ("float32", "min: 1, max: =2", [Bounds(1, 2, includes_low=False)]),
        ("float32", "min: =1, max: 2", [Bounds(1, 2, includes_high=False)]),
        ("float32", "max: pinf", [Bounds()]),
        ("float16", "min: =0.1, max: =0.3", [Bounds(0.0999755859375, 0.300048828125)]),
    ],
)
def test_a_range(toy_spec, dtype, text, ranges):
    [attribute] = toy_spec(BLOCK % (dtype, text)).attributes
    assert list(attribute.value_ranges) == ranges


@pytest.mark.parametrize(
    ("dtype", "text", "complaint"),
    [
        ("int32", "", "spec-structure: Expected a range with min and max, but found a mapping."),
        (
            "int32",
            "min: '0, 0', max: '=1, =1, =1'",
            "rank-mismatch: The range has 2 lower bounds and 3 upper bounds.",
        ),
        ("int32", "min: []", "rank-mismatch: The range has 0 lower bounds and 0 upper bounds."),
        ("int32", "min: =x", "spec-structure: Expected a number, but found 'x'."),
        (
            "int32",
            "max: 8",
            "exclusive-bound: The bound '8' excludes 8 itself. Write '=8' to include it.",
        ),
        (
            "int32",
            "min: 1",
            "exclusive-bound: The bound '1' excludes 1 itself. Write '=1' to include it.",
        ),
        (
            "int32",
            "min: =2, max: =1",
            f"unsatisfiable: No value lies between '=2' and '=1'. {INCLUSIVE}",
        ),
        (
            "float32",
            "min: =1, max: 1",
            f"unsatisfiable: No value lies between '=1' and '1'. {INCLUSIVE}",
        ),
        (
            "int32",
            "min: pinf",
            f"unsatisfiable: No value lies between 'pinf' and 'pinf'. {INCLUSIVE}",
        ),
        (
            "int32",
            "max: ninf",
            f"unsatisfiable: No value lies between 'ninf' and 'ninf'. {INCLUSIVE}",
        ),
    ],
)
def test_a_range_that_is_wrong_or_doubtful(complaints, dtype, text, complaint):
    assert complaints(BLOCK % (dtype, text)) == [complaint]
