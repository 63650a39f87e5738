import itertools
import math
from dataclasses import replace
from random import Random

import ml_dtypes
import numpy as np
import pytest

from checkers import Call, DType, Tensor, Weights
from checkers.checking import check_against
from checkers.generation.arguments import Arguments, Slot
from checkers.generation.sampling import Sampler, float_limits, next_float
from checkers.spec import Bounds
from tests.support.specs import SPECS

EMPTY = Call("Toy", "1", ())


def attribute(dtype, options="{min: ninf}", more="attribute_length: {k: 1}"):
    return (
        f"inputs: []\nattributes: [k]\nattribute_types: {{k: {dtype}}}\n"
        f"attribute_options: {{{options and 'k: '}{options}}}\n{more}\n"
    )


def tensor(bounds):
    return f"inputs: [k]\ninput_dim_range: {{k: {bounds}}}"


@pytest.mark.parametrize("kind", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_the_next_float_is_numpys(kind):
    for value, direction in itertools.product((-1, 0, 1.5), (-1, 1)):
        expected = float(np.nextafter(kind(value), kind(direction * math.inf)))
        assert next_float(DType(kind), value, direction) == expected


@pytest.mark.parametrize(
    ("bounds", "limits"),
    [(Bounds(), (-65504, 65504)), (Bounds(1.0, 2.0, False, False), (1 + 2**-10, 2 - 2**-10))],
)
def test_the_limits_of_a_range_of_floats(bounds, limits):
    assert float_limits(DType.FLOAT16, bounds) == limits


@pytest.mark.parametrize("spec", SPECS, ids=str)
def test_a_sample_breaks_no_rule_about_one_argument(spec):
    sampler = Sampler(Arguments(spec), Random(0))
    found = [check_against(spec, sampler.call()).findings for _ in range(40)]
    assert {finding.code for findings in found for finding in findings} <= {"constraint"}


@pytest.mark.parametrize(
    ("block", "allowed", "included"),
    [
        (tensor("{min: =0}"), range(130), {0, 1, 2, 15, 16, 17, 31, 32, 33, 127, 128, 129}),
        (tensor("{min: =200}"), range(200, 210), {200, 201}),
        (tensor("{min: =3, max: =7}"), range(3, 8), {3, 4, 5, 6, 7}),
        (attribute("int32"), range(-10, 10), {-1, 0, 1, 2}),
        (attribute("int32", "{min: =-7}"), range(-7, 10), {-7, 0, 1, 2}),
        (attribute("int32", "{min: =-30, max: =-20}"), range(-30, -19), {-30, -20}),
        (attribute("int32", "[10, 20, 30, 40]"), {10, 20, 30, 40}, {10, 20, 30, 40}),
    ],
    ids=range(7),
)
def test_integers_are_small_and_include_the_edge_cases(outcomes, block, allowed, included):
    def first_integer(sampler):
        return Sampler(sampler.args, sampler.random).integer(Slot("k", 0))

    assert included <= outcomes(block, first_integer, 2000) <= set(allowed)


@pytest.mark.parametrize(
    ("bounds", "values"),
    [
        ("{min: =3, max: =20}", {3, 4, 5, 7, 8, 9, 15, 16, 17, 19, 20}),
        ("{min: =0, max: =0}", {0}),
        ("{min: =-9, max: =1}", {-9, 0, 1}),
    ],
)
def test_a_boundary_integer_is_at_a_limit_or_beside_a_power_of_two(outcomes, bounds, values):
    block = attribute("int32", bounds)
    assert outcomes(block, lambda sampler: sampler.boundary_integer(Slot("k", 0))) == values


SHAPED = "weights: [k]\nattribute_dim_range: {k: {min: '=2, =3', max: '=2, =3'}}"
SIZED = "weights: [k]\nattribute_length: {k: 6}\nattribute_dims: {k: 3}"


@pytest.mark.parametrize(
    ("block", "values"),
    [
        (attribute("char", ""), {"a", "text", ""}),
        (attribute("char", "[avg, max]"), {"avg", "max"}),
        (attribute("float32", "[0.5, 3]"), {0.5, 3.0}),
        (attribute("float32", "{min: =0.5, max: =2}"), {0.5, 1.0, 2.0}),
        (attribute("float32", "{min: =10, max: =20}"), {10.0, 15.0, 20.0}),
        (attribute("float16", "{min: =0.26, max: =0.4}"), {*np.float16([0.26, 0.3, 0.4]).tolist()}),
        (attribute("int32", "[7]", ""), {(7,), (7, 7), (7, 7, 7), (7, 7, 7, 7)}),
        (attribute("int32", "[7]", "attribute_length: {k: [1, 3]}"), {(7,), (7, 7, 7)}),
        (attribute("int32", "{min: '=7, =8', max: '=7, =8'}", ""), {(7, 8)}),
        (attribute("float32", "{min: '=7, =8', max: '=7, =8'}", ""), {(7.0, 8.0)}),
        (attribute("[int8, bool]", "", SHAPED), {Weights("int8", (2, 3)), Weights("bool", (2, 3))}),
        (attribute("int8", "", SIZED), {Weights("int8", (1, 1, 6))}),
    ],
    ids=range(12),
)
def test_the_values_of_an_attribute(outcomes, block, values):
    assert outcomes(block, lambda sampler: sampler.argument(EMPTY, "k")) == values


def test_a_list_is_absent_or_has_equal_or_different_elements(outcomes):
    block = attribute("int32", "{min: =1}", "attribute_length: {k: 3}")
    found = outcomes(block, lambda sampler: sampler.call().attributes.get("k", ()))
    assert {len(set(elements)) for elements in found} >= {0, 1, 3}
    assert {(1, 1, 1), (2, 2, 2), (3, 3, 3)} <= found


ONES = """
inputs: [x, y]
inputs_optional: [y]
input_dims: {x: 3, y: 0}
input_dim_range: {x: {min: "=1, =2, =3", max: "=1, =2, =3"}}
"""
TYPED = ONES + "supported_input_types: {a: {x: int8, y: int32}, b: {y: [bool, int64]}}\n"


@pytest.mark.parametrize(
    ("block", "types"),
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
def test_the_types_of_a_call(outcomes, block, types):
    def draw(sampler):
        return " ".join(tensor.dtype for tensor in sampler.call().inputs)

    assert outcomes(block, draw) == types


@pytest.mark.parametrize(
    ("block", "first", "dtypes"),
    [
        (TYPED, "int8", {"int32", "bool", "int64"}),
        (TYPED, "uint8", {"bool", "int64"}),
        (ONES, "int8", {"float32"}),
    ],
    ids=range(3),
)
def test_a_new_input_suits_the_others(outcomes, block, first, dtypes):
    call = Call("Toy", "1", (Tensor(first, (1, 2, 3)),))
    assert outcomes(block, lambda sampler: sampler.argument(call, "y").dtype) == dtypes


def test_every_format_that_the_rank_allows_is_drawn(outcomes):
    block = ONES + "supported_formats: {x: {float32: [HWC, CHW32, DHWC]}}"
    assert outcomes(block, lambda sampler: sampler.argument(EMPTY, "x").format) == {"HWC", "CHW32"}


def test_every_rank_is_drawn(outcomes):
    found = outcomes("inputs: [x]", lambda sampler: len(sampler.argument(EMPTY, "x").shape))
    assert found == set(range(9))


def test_a_call_is_made_in_the_specs_first_namespace(toy_spec):
    spec = replace(toy_spec("inputs: []"), namespaces=("ours", ""))
    assert Sampler(Arguments(spec), Random(0)).call().namespace == "ours"
