import math

import pytest

from checkers import Code, Finding, Weights
from checkers.attributes import check_attributes

BLOCK = """
attributes: [n, pair, many, alpha, mode, table, row, free]
attribute_types:
  {n: int8, pair: int32, many: int32, alpha: float16, mode: char,
   table: [float32, float16], row: float32, free: float32}
attribute_length: {n: 1, pair: [2, 4], alpha: 1, row: 3}
attribute_options:
  pair: {min: "=1, =2, =3, =4"}
  many: [1, 2]
  alpha: {min: 0}
  mode: [avg, max]
  row: {min: =0}
attribute_dim_range: {table: {min: "=1, =2"}}
weights: [table, row, free]
"""


@pytest.fixture
def spec(toy_spec):
    return toy_spec(BLOCK)


@pytest.mark.parametrize(
    ("name", "given", "received"),
    [
        ("n", [-128], -128),
        ("pair", [1, 2], (1, 2)),
        ("many", 2, (2,)),
        ("many", (), ()),
        ("alpha", 0.1, 0.0999755859375),
        ("mode", ("avg",), "avg"),
        ("table", Weights("float16", (2,)), Weights("float16", (1, 2))),
        ("table", Weights("float32", (1, 1, 1, 2)), Weights("float32", (1, 2))),
        ("table", (1.0, 2.0), Weights("float32", (1, 2))),
        ("free", Weights("float32", (1, 0)), Weights("float32", (1, 0))),
    ],
)
def test_a_valid_value_is_brought_to_one_spelling(spec, name, given, received):
    assert check_attributes(spec, {name: given}) == ({name: received}, [])


@pytest.mark.verifies("CHK-3")
@pytest.mark.parametrize(
    ("name", "given", "wanted", "actual", "fix"),
    [
        ("n", 1 / 3, "int8", "0.33333333", "Give n as int8."),
        ("n", Weights("int8", (1,)), "int8", "int8[1]", "Give n as int8."),
        ("pair", ("a", 1), "int32", "['a', 1]", "Give pair as int32."),
        ("alpha", 2, "float16", "2", "Write 2.0, not 2."),
        ("alpha", -(2**63), "float16", str(-(2**63)), "Give alpha as float16."),
        ("alpha", 2**40, "float16", "1099511627776", "Write 1099511627776.0, not 1099511627776."),
        ("mode", 1, "a string", "1", "Give mode as a string."),
        ("mode", ("a", "b"), "a string", "['a', 'b']", "Give mode as a string."),
        (
            "table",
            Weights("int8", (2,)),
            "float32 or float16",
            "int8[2]",
            "Give table as float32 or float16.",
        ),
    ],
)
def test_a_wrong_type(spec, name, given, wanted, actual, fix):
    message, rule = f"The attribute {name!r} must be {wanted}.", f"{name} is {wanted}"
    finding = Finding(Code.ATTRIBUTE_TYPE, message, rule, {name: actual}, fix)
    assert check_attributes(spec, {name: given}) == ({}, [finding])


@pytest.mark.verifies("CHK-3")
@pytest.mark.parametrize(
    ("name", "given", "actual", "rules"),
    [
        ("n", 128, "128", ["-128 <= n <= 127"]),
        ("pair", (0, 1), "[0, 1]", ["pair_0 >= 1", "pair_1 >= 2"]),
        ("many", (3,) * 8, "[3, 3, 3, 3, 3, 3, 3, 3]", ["many in [1, 2]"]),
        ("many", (3,) * 9, "[3, 3, 3, 3, 3, 3, 3, 3, ...]", ["many in [1, 2]"]),
        ("alpha", 1e-9, "0.0", ["alpha > 0"]),
        ("alpha", math.inf, "inf", ["alpha is finite as float16"]),
        ("mode", "min", "'min'", ["mode in ['avg', 'max']"]),
        ("row", (1.0, -1.0, 1.0), "[1.0, -1.0, 1.0]", ["row >= 0"]),
    ],
)
def test_a_wrong_value(spec, name, given, actual, rules):
    message = f"The attribute {name!r} has a value that is not allowed."
    assert check_attributes(spec, {name: given})[1] == [
        Finding(Code.ATTRIBUTE_VALUE, message, rule, {name: actual}, f"Choose a value with {rule}.")
        for rule in rules
    ]


@pytest.mark.parametrize(
    ("name", "shape", "rules"),
    [
        ("table", (2, 1, 2), ["rank(table) == 2"]),
        ("table", (0, 1), ["table_0 >= 1", "table_1 >= 2"]),
        ("free", (-1,), ["free_0 >= 0"]),
    ],
)
def test_a_wrong_shape(spec, name, shape, rules):
    message, actual = f"The attribute {name!r} has the wrong shape.", f"float32{list(shape)}"
    assert check_attributes(spec, {name: Weights("float32", shape)})[1] == [
        Finding(
            Code.ATTRIBUTE_SHAPE, message, rule, {name: actual}, f"Give it a shape with {rule}."
        )
        for rule in rules
    ]


@pytest.mark.parametrize(
    ("name", "given", "actual", "count", "wanted"),
    [
        ("pair", (5, 6, 7), "[5, 6, 7]", 3, "2 or 4"),
        ("row", Weights("float32", (2, 2)), "float32[2, 2]", 4, "3"),
    ],
)
def test_a_wrong_length(spec, name, given, actual, count, wanted):
    message = f"The attribute {name!r} has {count} element(s), not {wanted}."
    rule, fix = f"size({name}) is {wanted}", f"Give {wanted} element(s)."
    finding = Finding(Code.ATTRIBUTE_SHAPE, message, rule, {name: actual}, fix)
    assert check_attributes(spec, {name: given})[1] == [finding]


@pytest.mark.verifies("CHK-3")
def test_every_fault_is_reported(toy_spec):
    spec = toy_spec(BLOCK + "attributes_required: [mode]")
    unknown, missing = check_attributes(spec, {"modes": "avg"})[1]
    assert unknown == Finding(
        Code.UNKNOWN_ATTRIBUTE,
        "Toy 1 has no attribute 'modes'.",
        "",
        {"modes": "'avg'"},
        "Did you mean 'mode'?",
    )
    assert missing == Finding(
        Code.MISSING_ATTRIBUTE,
        "The required attribute 'mode' is missing.",
        "mode is required",
        {},
        "Set mode.",
    )
    findings = check_attributes(spec, {"n": (300, 1), "mode": "avg", "row": -1.0})[1]
    assert [found.rule for found in findings] == [
        "-128 <= n <= 127",
        "size(n) is 1",
        "size(row) is 3",
        "row >= 0",
    ]
