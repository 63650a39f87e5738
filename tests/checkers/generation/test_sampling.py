import itertools
import math
from dataclasses import replace
from fractions import Fraction
from random import Random

import numpy as np
import pytest

from checkers import Call, DType, Tensor, Weights, builtin_specs
from checkers.checking import check_against
from checkers.generation.arguments import Arguments, Slot
from checkers.generation.sampling import Sampler, float_ends, neighbour
from checkers.spec import Bounds
from tests.checkers.generation.chance import chances, outcomes, plainest

EMPTY = Call("Toy", "1", ())
VECTOR_EDGES = {15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 127, 128, 129}


def attribute(dtype, options="{min: ninf}", more="attribute_length: {k: 1}"):
    return (
        f"inputs: []\nattributes: [k]\nattribute_types: {{k: {dtype}}}\n"
        f"attribute_options: {{{options and 'k: '}{options}}}\n{more}\n"
    )


def tensor(bounds):
    return f"inputs: [k]\ninput_dim_range: {{k: {bounds}}}"


@pytest.mark.parametrize("dtype", [DType.FLOAT16, DType.FLOAT32, DType.FLOAT64])
def test_neighbours_are_numpys(dtype):
    kind = np.dtype(dtype.value).type
    for value, direction in itertools.product((-1, 0, 1.5), (-1, 1)):
        expected = float(np.nextafter(kind(value), kind(direction * math.inf)))
        assert neighbour(dtype, value, direction) == expected


@pytest.mark.parametrize(
    ("bounds", "ends"),
    [(Bounds(), (-65504, 65504)), (Bounds(1.0, 2.0, False, False), (1 + 2**-10, 2 - 2**-10))],
)
def test_the_ends_of_a_range_of_floats(bounds, ends):
    assert float_ends(DType.FLOAT16, bounds) == ends


@pytest.mark.parametrize(
    ("block", "values"),
    [
        (tensor("{min: =0}"), {0, 1, *range(2, 10), *VECTOR_EDGES}),
        (tensor("{min: =200}"), set(range(200, 208))),
        (tensor("{min: =3, max: =7}"), set(range(3, 8))),
        (attribute("int32"), {-1, 0, 1, 2, 3, 4}),
        (attribute("int32", "{min: =-7}"), {-7, 0, 1, 2, 3, 4}),
        (attribute("int32", "{min: =-8}"), {-1, 0, 1, 2, 3, 4}),
        (attribute("int32", "{min: =20, max: =24}"), {20, 21, 22, 23}),
        (attribute("int32", "{min: =-30, max: =-20}"), {*range(-30, -22), -20}),
        (attribute("int32", "[10, 20, 30, 40]"), {10, 20, 30, 40}),
    ],
    ids=range(9),
)
def test_an_integer_is_small_or_at_an_edge(toy_spec, block, values):
    assert outcomes(toy_spec(block), lambda sampler: sampler.integer(Slot("k", 0))) == values


def test_few_tensors_are_empty_and_more_attributes_are_zero(toy_spec):
    def draw(sampler):
        return sampler.integer(Slot("k", 0))

    extents = chances(toy_spec(tensor("{min: =0}")), draw)
    elements = chances(toy_spec(attribute("int32", "{min: =0}")), draw)
    assert (extents[0], elements[0]) == (Fraction(1, 20), Fraction(1, 10))
    assert sum(extents[edge] for edge in VECTOR_EDGES) == Fraction(3, 20)


def test_the_plainest_call_has_small_extents_that_all_differ(toy_spec):
    spec = toy_spec("{inputs: [x, y, z], inputs_optional: [z], input_dims: {x: 8, y: {max: =3}}}")
    sampler = plainest(spec)
    inputs = Tensor("float32", range(2, 10)), Tensor("float32", (10,))
    assert sampler.call() == sampler.call() == Call("Toy", "1", inputs)


@pytest.mark.parametrize(
    ("bounds", "values"),
    [
        ("{min: =3, max: =20}", {3, 4, 5, 7, 8, 9, 15, 16, 17, 19, 20}),
        ("{min: =0, max: =0}", {0}),
        ("{min: =-9, max: =1}", {-9, 0, 1}),
    ],
)
def test_a_far_integer_is_at_a_limit_or_beside_a_power_of_two(toy_spec, bounds, values):
    spec = toy_spec(attribute("int32", bounds))
    assert outcomes(spec, lambda sampler: sampler.boundary_integer(Slot("k", 0))) == values


@pytest.mark.parametrize(
    ("block", "values"),
    [
        (attribute("char", ""), {"a", "text", ""}),
        (attribute("char", "[avg, max]"), {"avg", "max"}),
        (attribute("float32", "[0.5, 3]"), {0.5, 3.0}),
        (attribute("float32", "{min: =0.5, max: =2}"), {0.5, 1.0, 2.0}),
        (attribute("float32", "{min: =10, max: =20}"), {10.0, 15.0, 20.0}),
        (
            attribute("float64", "{min: =-9, max: =9}"),
            {-9, -1, -0.3, 0, 1e-5, 0.0625, 0.25, 0.3, 0.5, 1, 2, 7.5, 9},
        ),
        (
            attribute("float16", "{min: =0.26, max: =0.4}"),
            set(np.float16([0.26, 0.3, 0.4]).tolist()),
        ),
        (attribute("int32", "[7]", ""), {(7,), (7, 7), (7, 7, 7), (7, 7, 7, 7)}),
        (
            attribute("int32", "{min: =7, max: =7}", "attribute_length: {k: [1, 3]}"),
            {(7,), (7, 7, 7)},
        ),
        (attribute("int32", "{min: '=7, =8', max: '=7, =8'}", ""), {(7, 8)}),
        (attribute("float32", "{min: '=7, =8', max: '=7, =8'}", ""), {(7.0, 8.0)}),
        (
            attribute(
                "[int8, float16]",
                "",
                "weights: [k]\nattribute_dim_range: {k: {min: '=2, =3', max: '=2, =3'}}",
            ),
            {Weights("int8", (2, 3)), Weights("float16", (2, 3))},
        ),
        (
            attribute(
                "int8",
                "",
                "weights: [k]\nattribute_length: {k: 6}\n"
                "attribute_dim_range: {k: {min: '=1, =1, =6', max: '=1, =1, =7'}}",
            ),
            {Weights("int8", (1, 1, 6))},
        ),
    ],
    ids=range(13),
)
def test_the_values_of_an_attribute(toy_spec, block, values):
    assert outcomes(toy_spec(block), lambda sampler: sampler.part(EMPTY, "k")) == values


def test_one_real_in_ten_is_at_an_end_of_its_range(toy_spec):
    spec = toy_spec(attribute("float32", "{min: =10, max: =20}"))
    assert chances(spec, lambda sampler: sampler.part(EMPTY, "k"))[15.0] == Fraction(9, 10)


@pytest.mark.parametrize(
    ("options", "value", "chance"),
    [
        # A usual call, one in four, repeats one tiny value. The others draw each element alone.
        ("[0, 1, 2, 3]", (3, 3), Fraction(1, 4 * 4) + Fraction(3, 4 * 16)),
        ("[0, 4]", (0, 0), Fraction(1, 4) + Fraction(3, 4 * 4)),
        ("{min: =1, max: =2}", (1, 2), Fraction(3, 4 * 4)),
        ("[5, 6]", (5, 6), Fraction(1, 4)),
        ("{min: '=1, =1', max: =2}", (1, 2), Fraction(1, 4)),
    ],
)
def test_usual_attributes_are_tiny_and_alike(toy_spec, options, value, chance):
    spec = toy_spec(
        attribute("int32", options, "attribute_length: {k: 2}\nattributes_required: [k]")
    )
    assert chances(spec, lambda sampler: sampler.call().attributes["k"])[value] == chance


def test_an_optional_attribute_is_more_often_left_out_of_a_usual_call(toy_spec):
    found = chances(
        toy_spec(attribute("char", "[a]")), lambda sampler: len(sampler.call().attributes)
    )
    assert found[0] == Fraction(1, 4) / 2 + Fraction(3, 4) / 4


ONES = """
inputs: [x, y]
inputs_optional: [y]
input_dims: {x: 3, y: 0}
input_dim_range: {x: {min: "=1, =2, =3", max: "=1, =2, =3"}}
"""
TYPED = ONES + "supported_input_types: {a: {x: int8, y: int32}, b: {y: [bool, int64]}}\n"


@pytest.mark.parametrize(
    ("block", "kinds"),
    [
        (ONES, {"float32", "float32 float32"}),
        (ONES + "configs: {a: {input_types: {x: int8}}}", {"int8", "int8 float32"}),
        (
            TYPED + "configs: {a: {input_types: {x: uint8}}}",
            {"int8", "int8 int32", "float32", "float32 bool", "float32 int64"},
        ),
    ],
    ids=["none", "configs", "listed"],
)
def test_the_types_of_a_call(toy_spec, block, kinds):
    def draw(sampler):
        return " ".join(tensor.dtype for tensor in sampler.call().inputs)

    assert outcomes(toy_spec(block), draw) == kinds


@pytest.mark.parametrize(
    ("block", "first", "dtypes"),
    [
        (TYPED, "int8", {"int32", "bool", "int64"}),
        (TYPED, "uint8", {"bool", "int64"}),
        (ONES, "int8", {"float32"}),
    ],
    ids=range(3),
)
def test_a_new_input_suits_the_others(toy_spec, block, first, dtypes):
    call = Call("Toy", "1", (Tensor(first, (1, 2, 3)),))
    assert outcomes(toy_spec(block), lambda sampler: sampler.part(call, "y").dtype) == dtypes


def test_every_format_is_drawn(toy_spec):
    spec = toy_spec(ONES + "supported_formats: {x: {float32: [HWC, CHW32, DHWC]}}")
    assert outcomes(spec, lambda sampler: sampler.part(EMPTY, "x").format) == {"HWC", "CHW32"}


def test_most_ranks_are_from_one_to_four(toy_spec):
    spec = toy_spec(
        "inputs: [x]\ninput_dims: {x: {max: =5}}\ninput_dim_range: {x: {min: =1, max: =1}}"
    )
    rare, usual = Fraction(1, 30), Fraction(7, 30)
    found = chances(spec, lambda sampler: len(sampler.part(EMPTY, "x").shape))
    assert found == {0: rare, 1: usual, 2: usual, 3: usual, 4: usual, 5: rare}


def test_a_draft_breaks_no_rule_about_one_part():
    spec = builtin_specs().find("ROIAlign_TRT", "2")
    sampler = Sampler(Arguments(spec), Random(0))
    found = [check_against(spec, sampler.call()).findings for _ in range(20)]
    assert {finding.code for findings in found for finding in findings} <= {"constraint"}


def test_a_call_is_made_in_the_specs_first_namespace(toy_spec):
    spec = replace(toy_spec("inputs: []"), namespaces=("ours", ""))
    assert plainest(spec).call().namespace == "ours"
