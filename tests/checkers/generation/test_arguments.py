import pytest

from checkers import Call, DType, Format, Tensor, Weights
from checkers.generation.arguments import Arguments, Slot

BLOCK = """
inputs: [x, y, mask]
input_dims: {x: {min: =2, max: =4}}
input_dim_range: {y: {min: "=2, ninf", max: "=5, =pinf"}}
max_extent: 99
supported_input_types:
  single: {x: float32, y: float32}
  half: {x: float16, y: [float16, int8]}
supported_formats:
  x: {float32: [linear, HWC], float16: [HWC8, HWC]}
attributes: [n, byte, big, few, alpha, table, cube, row]
attribute_types:
  {n: int32, byte: int8, big: int64, few: int32, alpha: float32,
   table: float32, cube: float32, row: float32}
attribute_options: {n: {min: "=1, =2", max: =7}, few: [4, 1]}
attribute_dim_range: {table: {min: "=1, =2"}}
attribute_dims: {cube: 3}
weights: [row]
"""
X, Y, MASK = Tensor("float32", (3, 4, 5), "HWC"), Tensor("float32", (2, 6)), Tensor("bool", ())


def call(*inputs, **attributes):
    return Call("Toy", "1", inputs, attributes)


@pytest.fixture
def args(toy_spec):
    return Arguments(toy_spec(BLOCK))


def test_every_integer_of_a_call_is_a_slot(args):
    given = call(Tensor("int8", (3,)), n=(4, 5), byte=6, alpha=(0.5,), row=Weights("float32", (7,)))
    slots = args.slots(given)
    assert slots == {("x", 0): 3, ("n", 0): 4, ("n", 1): 5, ("byte", 0): 6, ("row", 0): 7}
    for slot in slots:
        given = args.put_slot(given, slot, slots[slot] * 10)
    assert given == call(
        Tensor("int8", (30,)), n=(40, 50), byte=60, alpha=(0.5,), row=Weights("float32", (70,))
    )


@pytest.mark.parametrize(
    ("name", "arg", "expected"),
    [
        ("x", Y, call(Y, Y, MASK, n=1, few=4)),
        ("y", None, call(X, n=1, few=4)),
        ("n", 2, call(X, Y, MASK, n=2, few=4)),
        ("n", None, call(X, Y, MASK, few=4)),
    ],
)
def test_an_argument_is_replaced_or_removed(args, name, arg, expected):
    assert args.put(call(X, Y, MASK, n=1, few=4), name, arg) == expected


@pytest.mark.parametrize(
    ("name", "position", "allowed", "is_extent"),
    [
        ("x", 0, range(100), True),
        ("y", 0, range(2, 6), True),
        ("y", 1, range(100), True),
        ("table", 1, range(2, 2**31), True),
        ("row", 0, range(2**31), True),
        ("n", 1, range(2, 8), False),
        ("byte", 0, range(-128, 128), False),
        ("big", 0, range(-(2**61), 2**61 + 1), False),
        ("few", 0, [1, 4], False),
        ("alpha", 0, range(-(2**31), 2**31), False),
        ("undeclared", 0, range(2**31), False),
    ],
)
def test_what_a_slot_may_hold(args, name, position, allowed, is_extent):
    assert (args.allowed(Slot(name, position)), args.is_extent(name)) == (allowed, is_extent)


def test_the_ranks_of_inputs_and_weights(args):
    ranks = {name: list(args.ranks(name)) for name in ("x", "table", "cube", "row")}
    assert ranks == {"x": [2, 3, 4], "table": [2], "cube": [3], "row": [1]}
    assert args.ranks("mask") == range(9)


def test_only_promised_formats_that_the_rank_allows(args, toy_spec):
    assert args.formats("x", DType.FLOAT32, 3) == [Format.LINEAR, Format.HWC]
    assert args.formats("x", DType.FLOAT32, 2) == [Format.LINEAR]
    assert Arguments(toy_spec("inputs: [x]")).formats("x", DType.FLOAT32, 3) == [Format.LINEAR]


@pytest.mark.parametrize(
    ("inputs", "name", "dtype", "expected"),
    [
        ((X, Y, MASK), "x", "float16", "float16[3, 4, 5] HWC, float16[2, 6], bool[]"),
        ((Tensor("float32", X.shape), Y), "y", "int8", "float16[3, 4, 5] HWC8, int8[2, 6]"),
        ((Y, Tensor("int8", (2, 6))), "x", "float16", "float16[2, 6], int8[2, 6]"),
    ],
)
def test_a_new_type_brings_the_types_and_formats_that_go_with_it(
    args, inputs, name, dtype, expected
):
    [retyped] = args.retyped(call(*inputs), name, DType(dtype))
    assert ", ".join(map(str, retyped.inputs)) == expected


def test_any_type_will_do_where_the_spec_lists_none(toy_spec):
    args = Arguments(toy_spec("inputs: [x, y]"))
    assert list(args.retyped(call(Y, Y), "y", DType.INT8)) == [call(Y, Tensor("int8", Y.shape))]
