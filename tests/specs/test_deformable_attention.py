"""What the contracts of deformable attention accept and refuse."""

import pytest

from checkers import Call, Tensor, check

SHAPES = {
    "value": (2, 50, 8, 32),
    "level_shapes": (3, 2),
    "level_starts": (3,),
    "locations": (2, 300, 8, 3, 4, 2),
    "weights": (2, 300, 8, 3, 4),
}
each_plugin = pytest.mark.parametrize(
    ("plugin", "version", "output"),
    [
        ("MultiscaleDeformableAttnPlugin_TRT", "2", (2, 300, 8, 32)),
        ("MMCVMultiScaleDeformableAttention", "1", (2, 300, 256)),
    ],
)


def inputs(dtype="float32", **shapes):
    types = dtype, "int32", "int32", "float32", "float32"
    return tuple(map(Tensor, types, (SHAPES | shapes).values()))


@each_plugin
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_any_value_takes_float32_locations(plugin, version, output, dtype):
    assert check(Call(plugin, version, inputs(dtype))).outputs == (Tensor(dtype, output),)


@each_plugin
@pytest.mark.verifies("CHK-3")
@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ({"value": (1, 50, 8, 32)}, "another batch"),
        ({"value": (2, 50, 4, 64)}, "number of heads"),
        ({"level_starts": (4,)}, "number of levels"),
        ({"weights": (2, 300, 8, 3, 5)}, "do not match"),
        ({"locations": (2, 300, 8, 3, 33, 2), "weights": (2, 300, 8, 3, 33)}, "more than 96"),
        ({"value": (2, 2**22, 8, 64)}, "2^31 elements"),
    ],
)
def test_a_bad_shape_gets_a_finding_with_a_fix(plugin, version, output, shapes, words):
    (finding,) = check(Call(plugin, version, inputs(**shapes))).findings
    assert words in finding.message
    assert finding.fix
