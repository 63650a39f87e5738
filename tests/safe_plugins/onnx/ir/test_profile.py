import pytest

from checkers import DType
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.graph import Input
from safe_plugins.onnx.ir.profile import bind, format_shapes, parse_shapes
from safe_plugins.onnx.ir.profile_flags import parse_flags

OPTIONS = {
    "shapes": "--shapes",
    "minimum": "--minShapes",
    "optimum": "--optShapes",
    "maximum": "--maxShapes",
}
INPUTS = [Input("ids", DType.INT64, ("batch", None)), Input("mask", DType.INT64, ("batch", 4))]


def _bind(**options):
    return bind(
        {OPTIONS[key]: parse_shapes(key, [options[key]]) for key in OPTIONS if key in options},
        INPUTS,
    )


def test_shapes_are_read_as_people_type_them():
    found = parse_shapes("--shapes", ["in:0:1x3, 'a,b':2X5,", '"c:1":scalar'])
    assert found == {"in:0": (1, 3), "a,b": (2, 5), "c:1": ()}


def test_a_scalar_may_have_nothing_after_its_colon():
    assert parse_shapes("--shapes", ["a:,b:0:2,c:0:"]) == {"a": (), "b:0": (2,), "c:0": ()}


@pytest.mark.parametrize("name", ["a,b", "a:1,b", " a ", "it's, so", "a'", "'a'", "in:0"])
def test_reported_shapes_can_be_given_again(name):
    shapes = {name: (2, 3), "s": ()}
    assert parse_shapes("--shapes", [format_shapes(shapes)]) == shapes


def test_a_named_dimension_is_shared_and_a_pattern_yields_to_a_name():
    assert _bind(shapes="ids:2x7").inputs == {"ids": (2, 7), "mask": (2, 4)}
    assert _bind(shapes="ids:2x7,*:2x4").inputs == {"ids": (2, 7), "mask": (2, 4)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give --shapes=ids:<batch>x<size>,mask:<batch>x4"),
        ({"shapes": "ids:2xN"}, "not NAME:SHAPE"),
        ({"shapes": "ids:2x-1"}, "cannot be 2x-1"),
        ({"shapes": "i*:2x3,*s:2x4"}, "both 'i.' and '.s' match 'ids'"),
        ({"minimum": "ids:1x3", "maximum": "ids:4x3", "shapes": "ids:5x3"}, "not between"),
        ({"maximum": "ids:4x3", "shapes": "ids:2x3"}, "not between 4x3 and 4x3"),
        (
            {"minimum": "ids:1x3,mask:1x4", "maximum": "*:4x4", "shapes": "ids:2x3,mask:3x4"},
            "is 2 in 'ids' but 3 in 'mask'",
        ),
        ({"shapes": "ids:2x3,ids:2x3"}, "twice"),
        ({"shapes": "idz:2x3"}, "did you mean 'ids'"),
        ({"shapes": "ids:2"}, "cannot be 2"),
        ({"shapes": "ids:2x3,mask:2x5"}, "cannot be 2x5"),
        ({"shapes": "ids:2x3,mask:3x4"}, "one name are equal"),
        ({"minimum": "ids:2x3", "maximum": "mask:2x4"}, "so --maxShapes needs it too"),
        ({"minimum": "ids:2x3", "maximum": "ids:1x3"}, "exceeds the maximum"),
        ({"minimum": "ids:2x3", "optimum": "ids:9x3", "maximum": "ids:4x3"}, "not between"),
    ],
)
def test_shapes_that_do_not_fit_name_the_cause(options, cause):
    with pytest.raises(ModelError, match=cause):
        _bind(**options)


@pytest.mark.parametrize(
    ("options", "corners"),
    [
        ({"minimum": 1}, [1, 1, 1]),
        ({"optimum": 2}, [2, 2, 2]),
        ({"maximum": 4}, [4, 4, 4]),
        ({"minimum": 1, "optimum": 2}, [1, 2, 2]),
        ({"minimum": 1, "maximum": 4}, [1, 4, 4]),
        ({"optimum": 2, "maximum": 4}, [2, 2, 4]),
        ({"shapes": 3}, [3, 3, 3]),
        ({"minimum": 1, "optimum": 2, "maximum": 4, "shapes": 3}, [1, 2, 4]),
    ],
)
def test_the_defaults_are_those_of_trtexec(options, corners):
    profile = _bind(**{option: f"ids:{batch}x7" for option, batch in options.items()})
    assert [corner["ids"] for corner in profile.corners] == [(batch, 7) for batch in corners]


def test_a_pattern_passes_over_static_inputs():
    inputs = [*INPUTS, Input("scale", DType.FLOAT32, (3,))]
    assert bind({"--shapes": {"*": (2, 4)}}, inputs).inputs["scale"] == (3,)


SIZED = [Input("size", DType.INT32, (2,)), Input("k", DType.INT64, ())]


def test_a_shape_tensor_takes_values():
    request = {
        "--shapes": {"k": (5,)},
        "--minShapes": {"size": (-1, 4)},
        "--maxShapes": {"size": (-1, 9)},
    }
    profile = bind(request, SIZED, {"size", "k"})
    assert profile.inputs == {"size": (2,), "k": ()}
    assert profile.corners[0] == {"size": (-1, 4), "k": (5,)}
    point = profile.at({"size[1]": 6})
    assert (point.inputs, point.values) == (profile.inputs, {"size": (-1, 6), "k": (5,)})


@pytest.mark.parametrize("shapes", [{}, {"size": (2,), "k": ()}])
def test_the_values_of_a_shape_tensor_are_never_guessed(shapes):
    assert bind({"--shapes": shapes}, SIZED, {"size", "k"}).values == {}


@pytest.mark.parametrize(("values", "cause"), [((7,), "its 2 value"), ((1, 2**31), "its type")])
def test_values_that_do_not_fit_a_shape_tensor_are_refused(values, cause):
    with pytest.raises(ModelError, match=cause):
        bind({"--shapes": {"size": values}}, SIZED, {"size"})


def _profiles(line):
    return parse_flags(flag.split("=") for flag in line.split()).bind(INPUTS)


def test_each_profile_has_the_options_that_follow_it():
    first, second = _profiles(
        "--profile=1 --minShapes=ids:5x7 --maxShapes=ids:9x7 --profile=0 --optShapes=ids:2x3 "
        "--shapes=ids:6x7 --useProfile=1"
    )
    assert (first.inputs["ids"], first.run_at) == ((2, 3), {})
    assert (second.spans, second.run_at) == ({"batch": (5, 9, 9)}, {"batch": 6})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--minShapes=ids:1x1 --profile=0 --maxShapes=ids:2x2", "must come after"),
        ("--profile=0 --optShapes=ids:1x1 --profile=0 --optShapes=ids:2x2", "twice"),
        ("--profile=1 --optShapes=ids:1x1", "profile 0 has no shapes"),
        ("--profile=0 --optShapes=ids:1x1 --profile=1", "profile 1 has no shapes"),
        ("--profile=-1", "not a profile's number"),
        ("--shapes=ids:1x1 --useProfile=1", "no profile 1"),
        ("--profile=0 --optShapes=ids:1x1 --profile=1 --optShapes=mask:2x4", "profile 1: .* give"),
    ],
)
def test_profiles_that_are_grouped_wrongly_name_the_cause(line, cause):
    with pytest.raises(ModelError, match=cause):
        _profiles(line)
