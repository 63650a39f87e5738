import pytest

from checkers import DType
from safe_plugins.onnx.errors import ModelError
from safe_plugins.onnx.graph import Input
from safe_plugins.onnx.profile import Request, bind, parse_shapes, spell_shapes

INPUTS = [Input("ids", DType.INT64, ("batch", None)), Input("mask", DType.INT64, ("batch", 4))]


def _bind(**options):
    return bind(
        Request(**{key: parse_shapes(key, [text]) for key, text in options.items()}), INPUTS
    )


def test_shapes_are_read_as_people_type_them():
    found = parse_shapes("--shapes", ["in:0:1x3, 'a,b':2X5,", '"c:1":scalar'])
    assert found == {"in:0": (1, 3), "a,b": (2, 5), "c:1": ()}


def test_a_scalar_may_have_nothing_after_its_colon():
    assert parse_shapes("--shapes", ["a:,b:0:2,c:0:"]) == {"a": (), "b:0": (2,), "c:0": ()}


@pytest.mark.parametrize("name", ["a,b", "a:1,b", " a ", "it's, so", "a'", "'a'", "in:0"])
def test_reported_shapes_can_be_given_again(name):
    shapes = {name: (2, 3), "s": ()}
    assert parse_shapes("--shapes", [spell_shapes(shapes)]) == shapes


def test_a_named_dimension_is_shared_and_a_pattern_yields_to_a_name():
    assert _bind(shapes="ids:2x7").inputs == {"ids": (2, 7), "mask": (2, 4)}
    assert _bind(shapes="ids:2x7,*:2x4").inputs == {"ids": (2, 7), "mask": (2, 4)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give --shapes=ids:<batch>x<size>,mask:<batch>x4"),
        ({"shapes": "ids:2x-1"}, "not NAME:SHAPE"),
        ({"shapes": "ids:2x3,ids:2x3"}, "twice"),
        ({"shapes": "idz:2x3"}, "did you mean 'ids'"),
        ({"shapes": "ids:2"}, "cannot be 2"),
        ({"shapes": "ids:2x3,mask:2x5"}, "cannot be 2x5"),
        ({"shapes": "ids:2x3,mask:3x4"}, "one name are equal"),
        ({"minimum": "ids:2x3"}, "both --minShapes and --maxShapes"),
        ({"minimum": "ids:2x3", "maximum": "ids:1x3"}, "exceeds the maximum"),
        ({"minimum": "ids:2x3", "optimum": "ids:9x3", "maximum": "ids:4x3"}, "not between"),
    ],
)
def test_shapes_that_do_not_fit_name_the_cause(options, cause):
    with pytest.raises(ModelError, match=cause):
        _bind(**options)
