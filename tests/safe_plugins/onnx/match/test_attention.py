"""Spelled-out deformable attention is served only where the plugin computes the same."""

# The tables have one case on each line.
# ruff: noqa: E501

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from checkers import Verdict
from safe_plugins.evaluator import load_model
from safe_plugins.onnx.analysis.several_profiles import check_profiles
from safe_plugins.onnx.rewrite.rewriting import rewrite_model
from tests.support.models import checked, ints, load, profile_of, proto
from tests.support.rewrites import (
    RNG,
    assert_same_outputs,
    normal,
    operators,
    rewritten,
    tensorrt_outputs,
)

PLUGIN = "MMCVMultiScaleDeformableAttention"

# Most sizes are 2, so that a wrong order of axes is still a valid model.
INPUTS = "float[n, 10, 2, 2] value, float[n, q, 2, 2, 2, 2] places, float[n, q, 2, 2, 2] weights"
LISTS = {
    "areas": (6, 4),
    "flat": (0, 0, -1),
    "size0": (-1, 2, 2, 3),
    "size1": (-1, 2, 2, 2),
    "any": (-1,),
    "stack": (-2,),
    "merged": (0, 0, 0, -1),
    "zero": (0,),
    "once": (1,),
    "twice": (2,),
    "three": (3,),
    "four": (4,),
    "pair": (2, 2),
}
CONSTANTS = (
    "".join(ints(name, *numbers) for name, numbers in LISTS.items())
    + """
    one = Constant <value_float = 1.0> () two = Constant <value_float = 2.0> ()
    first = Constant <value_int = 0> () second = Constant <value_int = 1> ()
    batch = Shape <end = 1> (places) queries = Shape <start = 1, end = 2> (places)
    grid_shape = Concat <axis = 0> (any, queries, pair)
    factor_shape = Concat <axis = 0> (any, once, queries, four)
    sum_shape = Concat <axis = 0> (batch, four, queries)
"""
)
LEVEL = """f@ = Reshape (v@, flat) t@ = Transpose <perm = [0, 2, 1]> (f@) x@ = Reshape (t@, size@)
    g@ = Gather <axis = 3> (grids, INDEX) h@ = Transpose <perm = [0, 2, 1, 3, 4]> (g@) k@ = Reshape (h@, grid_shape)
    s@ = GridSample (x@, k@) u@ = Unsqueeze (s@, stack)
"""
STACK = "c = Concat <axis = -2> (u0, u1) samples = Reshape (c, merged)"
SPLIT = "v0, v1 = Split <axis = 1> (value, areas)"
SCALE = "doubled = Mul (places, two) grids = Sub (doubled, one)"
SUM = """w = Transpose <perm = [0, 2, 1, 3, 4]> (weights) factors = Reshape (w, factor_shape)
    terms = Mul (samples, factors) sums = ReduceSum <keepdims = 0> (terms, any)
    r = Reshape (sums, sum_shape) y = Transpose <perm = [0, 2, 1]> (r)"""


def level(number):
    return LEVEL.replace("@", str(number)).replace("INDEX", ("first", "second")[number])


def edited(text, *changes):
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


# As in Deformable DETR.
STACKED = f"{SPLIT} {SCALE} {level(0)} {level(1)} {STACK} {SUM}"

# As in RT-DETRv2 and D-FINE: it transposes before it splits, and the levels have 1 and 3 points.
RAGGED_INPUTS = "float[n, 10, 4] value, float[n, q, 2, 4, 2] places, float[n, q, 2, 4] weights"
RAGGED = f"""{ints("maps", -1, 2, 10)} {ints("counts", 1, 3)} {ints("tail", 4, 2)} {SCALE}
    t = Transpose <perm = [0, 2, 1]> (value) f = Reshape (t, maps) v0, v1 = Split <axis = -1> (f, areas)
    all = Concat <axis = 0> (any, queries, tail) h = Transpose <perm = [0, 2, 1, 3, 4]> (grids) g = Reshape (h, all)
    k0, k1 = Split <axis = -2> (g, counts) x0 = Reshape (v0, size0) x1 = Reshape (v1, size1)
    s0 = GridSample (x0, k0) s1 = GridSample (x1, k1) samples = Concat <axis = -1> (s0, s1)
    {SUM.replace("[0, 2, 1, 3, 4]", "[0, 2, 1, 3]")}"""

# As in BEVFormer's temporal attention.
SINGLE_INPUTS = (
    "float[n, 6, 2, 2] value, float[n, q, 2, 1, 2, 2] places, float[n, q, 2, 1, 2] weights"
)
SINGLE = f"""v0 = Identity (value) {SCALE} {level(0).partition("u0")[0]} own = Concat <axis = 0> (any, once, queries, twice)
    {edited(SUM, "factor_shape", "own", "samples", "s0")}"""

# The first level has the size of another input.
VARYING_INPUTS = INPUTS.replace("n, 10, 2, 2] value", "n, 2, 2] row, float[rows, columns] image")
VARYING = f"""size = Shape (image) area = ReduceProd (size) all = Add (area, four) {ints("count", 0, 1, 2, 2)}
    pixels = Reshape (image, any) filler = ConstantOfShape <value = float[1] {{0.5}}> (four) line = Concat <axis = 0> (pixels, filler)
    {ints("upright", 1, -1, 1, 1)} column = Reshape (line, upright) spread = Reshape (row, count) value = Mul (column, spread)
    heads = Mul (batch, twice) own = Concat <axis = 0> (heads, twice, size)
    v0 = Slice (value, zero, area, once) v1 = Slice (value, area, all, once)
    {edited(STACKED, SPLIT, "", "size0", "own")}"""


def model_of(body, inputs=INPUTS, **options):
    return proto(inputs, CONSTANTS + body, **options)


def shapes_of(model, **sizes):
    return {
        one.name: [
            sizes.get(dim.dim_param, dim.dim_value) for dim in one.type.tensor_type.shape.dim
        ]
        for one in model.graph.input
    }


def flags(model, **sizes):
    return ",".join(
        f"{name}:{'x'.join(map(str, shape))}" for name, shape in shapes_of(model, **sizes).items()
    )


def feed(model, **sizes):
    inputs = {name: normal(*shape) for name, shape in shapes_of(model, **sizes).items()}
    return inputs | {"places": RNG(0).uniform(-0.2, 1.2, inputs["places"].shape).astype(np.float32)}


SMALL = {"n": 1, "q": 1, "rows": 1, "columns": 1}
USUAL = {"n": 2, "q": 2, "rows": 3, "columns": 5}
LARGE = {"n": 8, "q": 900, "rows": 200, "columns": 300}
each_profile = pytest.mark.parametrize(
    ("low", "high"), [(SMALL, LARGE), (USUAL, USUAL), (SMALL, SMALL)]
)


def rewrite(model, low=USUAL, high=USUAL):
    return rewritten(model, flags(model, **low), flags(model, **high))


@pytest.mark.verifies("TOOL-2")
@each_profile
@pytest.mark.parametrize(
    ("body", "inputs"),
    [
        (STACKED, INPUTS),
        (edited(STACKED, STACK, "samples = Concat <axis = 3> (s0, s1)", "(samples, factors)", "(factors, samples)", "u0 = Unsqueeze (s0, stack)", "", "u1 = Unsqueeze (s1, stack)", ""), INPUTS),
        (edited(STACKED, SCALE, "half = Constant <value_float = -0.5> () centred = Add (half, places) grids = Mul (two, centred)"), INPUTS),
        (edited(STACKED, SPLIT, ints("six", 6) + ints("seven", 7) + "v0 = Slice (value, once, seven, once) v1 = Slice (value, twice, six, once)"), INPUTS),
        (edited(STACKED, "grids = Sub (doubled, one)", "early = Sub (doubled, one) grids = Identity (early)"), INPUTS),
        (RAGGED, RAGGED_INPUTS),
        (SINGLE, SINGLE_INPUTS),
        (VARYING, VARYING_INPUTS),
    ],
    ids=["stacked", "joined", "centred", "overlapping", "copied", "ragged", "single", "varying"],
)  # fmt: skip
def test_a_match_computes_what_the_nodes_do(body, inputs, low, high):
    model = model_of(body, inputs)
    result = rewrite(model, low, high)
    assert (result.rewritten, result.left) == (["y"], [])
    assert not {"GridSample", "Transpose", "ReduceSum"} & {*operators(result.proto.graph)}
    for sizes in [low, USUAL] if low != high else [low]:
        assert_same_outputs(model, result.proto, feed(model, **sizes))
    again = checked(result.proto, flags(model, **low), flags(model, **high))
    assert again.verdict is Verdict.PROVED, again.findings


@pytest.mark.verifies("TOOL-2")
@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (("s1 = GridSample", "s1 = GridSample <align_corners = 1>"), "'s1' aligns the corners"),
        (("s0 = GridSample", 's0 = GridSample <mode = "nearest">'), "has the mode 'nearest'"),
        (("s0 = GridSample", 's0 = GridSample <padding_mode = "border">'), "has the padding_mode 'border'"),
        (("Sub (doubled, one)", "Sub (one, doubled)"), "is not 2 * locations - 1"),
        (("Sub (doubled, one)", "Add (doubled, one)"), "is not 2 * locations - 1"),
        (("Mul (places, two)", "Mul (places, places)"), "is not 2 * locations - 1"),
        (("two = Constant <value_float = 2.0>", "two = Constant <value_floats = [2.0, 1.0]>"), "is not a scalar"),
        (("(grids, second)", "(grids, first)"), "'s1' takes another level's points"),
        (("Gather <axis = 3>", "Gather <axis = 4>"), "its grids are not the levels"),
        (("h0 = Transpose <perm = [0, 2, 1, 3, 4]>", "h0 = Transpose <perm = [0, 2, 1, 4, 3]>"), "its grids are not the levels"),
        (("h1 = Transpose <perm = [0, 2, 1, 3, 4]>", "h1 = Identity"), "its grids are not the levels"),
        (("t1 = Transpose <perm = [0, 2, 1]>", "t1 = Identity"), "one [N, S, M, D] value"),
        (("f1 = Reshape (v1, flat)", "m = Transpose <perm = [0, 1, 3, 2]> (v1) f1 = Reshape (m, flat)"), "one [N, S, M, D] value"),
        (("f1 = Reshape (v1, flat)", "m = Neg (v1) f1 = Reshape (m, flat)"), "one [N, S, M, D] value"),
        (("f1 = Reshape (v1, flat)", "m = Cast <to = 10> (v1) o = Cast <to = 1> (m) f1 = Reshape (o, flat)"), "'m' changes the type"),
        ((SPLIT, f"{ints('ten', 10)} v0, rest = Split <axis = 1> (value, areas) v1 = Slice (value, twice, ten, once, twice)"), "'v1' has a step"),
        (("Concat <axis = -2> (u0, u1)", "Concat <axis = -2> (u1, u0)"), "takes another level's points"),
        (("Concat <axis = -2> (u0, u1)", "Concat <axis = -1> (u0, u1) z = Identity (c)", "Reshape (c, merged)", f"Reshape (z, merged) {ints('swap', -1)}", "Unsqueeze (s0, stack)", "Unsqueeze (s0, swap)", "Unsqueeze (s1, stack)", "Unsqueeze (s1, swap)"), "the weight of its own"),
        (("w = Transpose <perm = [0, 2, 1, 3, 4]>", "w = Identity"), "the weight of its own"),
        (("(terms, any)", "(terms, twice)", "r = Reshape (sums, sum_shape)", "r = Reshape (sums, flat)"), "'sums' does not sum each query's samples"),
        (("y = Transpose <perm = [0, 2, 1]>", "y = Identity"), "is not transposed to [N, Q, M * D]"),
        (("y = Transpose <perm = [0, 2, 1]>", "y = Transpose <perm = [2, 0, 1]>"), "is not transposed to [N, Q, M * D]"),
    ],
)  # fmt: skip
def test_a_near_miss_is_left_with_its_reason(changes, reason):
    result = rewrite(proto(INPUTS, edited(CONSTANTS + STACKED, *changes)))
    assert result.rewritten == []
    ((_, given),) = result.left
    assert reason in given


@pytest.mark.verifies("TOOL-2")
def test_whatever_the_transposes_are_a_rewrite_keeps_the_results():
    """Every level's Transpose changes alike, or the weights' does."""
    rng, served = RNG(0), 0
    for _ in range(24):
        model = model_of(STACKED)
        names = [("h0", "h1"), ("w",), ("h0", "h1", "w")][rng.integers(3)]
        order = [0, 2, 1, 3, 4] if rng.random() < 0.2 else rng.permutation(5).tolist()
        if rng.random() < 0.5:
            order = [*order[:3], *sorted(order[3:])]
        for node in model.graph.node:
            if node.output[0] in names:
                node.attribute[0].ints[:] = order
        result = rewrite(model)
        served += len(result.rewritten)
        assert_same_outputs(model, result.proto, feed(model, **USUAL))
    assert 0 < served < 24


def over_profiles(model, *sizes):
    loaded = load(model)
    profiles = [profile_of(loaded, flags(model, **one)) for one in sizes]
    return rewrite_model(loaded, check_profiles(loaded, profiles))


@pytest.mark.verifies("TOOL-2")
def test_one_rewrite_serves_several_fixed_sizes():
    model, sizes = model_of(VARYING, VARYING_INPUTS), [SMALL, USUAL, USUAL | {"rows": 7}]
    result = over_profiles(model, *sizes)
    assert result.rewritten == ["y"]
    for one in sizes:
        assert_same_outputs(model, result.proto, feed(model, **one))


@pytest.mark.verifies("TOOL-2")
def test_profiles_that_need_different_tables_are_left():
    moving = "end = Add (batch, four) v0, rest = Split <axis = 1> (value, areas) v1 = Slice (value, batch, end, once)"
    result = over_profiles(model_of(edited(STACKED, SPLIT, moving)), SMALL, USUAL)
    assert result.left == [("y", "its plugin's inputs differ in profiles 0 and 1")]


def test_a_value_on_the_way_that_is_used_elsewhere_stays():
    model = model_of(STACKED, outputs="y, s1")
    result = rewrite(model)
    assert operators(result.proto.graph).count("GridSample") == 1
    assert_same_outputs(model, result.proto, feed(model, **USUAL))


def test_weights_that_only_broadcast_are_left():
    inputs = INPUTS.replace("n, q, 2, 2, 2] weights", "n, 1, 2, 2, 2] weights")
    body = edited(
        STACKED, "Reshape (w, factor_shape)", f"Reshape (w, own) {ints('own', -1, 1, 1, 4)}"
    )
    ((_, reason),) = rewrite(model_of(body, inputs), SMALL, LARGE).left
    assert "the weight of its own" in reason


def test_float64_is_left():
    model = onnx.parser.parse_model(
        onnx.printer.to_text(model_of(STACKED))
        .replace("float[", "double[")
        .replace("value_float: float = 1", "value = double {1}")
        .replace("value_float: float = 2", "value = double {2}")
    )
    assert rewrite(model).left == [("y", "its input is float64")]


def vendor_node(plugin, table="2, 3, 2, 2"):
    return proto(
        INPUTS,
        f"""shapes = Constant <value = int32[2, 2] {{{table}}}> () starts = Constant <value = int32[2] {{0, 6}}> ()
        y = {plugin} (value, shapes, starts, places, weights)""",
    )


NVIDIA = "trt.plugins.MultiscaleDeformableAttnPlugin_TRT"
VENDORS = {
    NVIDIA: (2, 2, 2, 2),
    f'{NVIDIA} <plugin_version = "2">': (2, 2, 2, 2),
    f"trt.plugins.{PLUGIN} <im2col_step = 64>": (2, 2, 4),
}


@pytest.mark.parametrize(("plugin", "shape"), VENDORS.items())
def test_a_vendors_node_moves_to_our_plugin(plugin, shape):
    result, spelled_out = rewrite(vendor_node(plugin), SMALL, LARGE), model_of(STACKED, opset=20)
    assert result.rewritten == ["y"]
    inputs = feed(spelled_out, **USUAL)
    (ours,) = load_model(result.proto).run(None, inputs)
    (due,) = ReferenceEvaluator(spelled_out).run(None, inputs)
    assert ours.shape == shape
    np.testing.assert_allclose(ours.ravel(), due.ravel(), atol=1e-5)


@pytest.mark.parametrize(
    ("table", "message"), [("2, 3, 2, 3", "does not lie inside"), ("2, 3, 0, 2", "no pixels")]
)
def test_a_constant_table_is_checked_before_the_build(table, message):
    model = vendor_node(
        f'{NVIDIA} <plugin_version = "2", plugin_namespace = "safe_plugins">', table
    )
    (finding,) = checked(model, flags(model, **USUAL)).findings
    assert message in finding.message


@pytest.mark.parametrize(
    ("body", "inputs"), [(STACKED, INPUTS), (VARYING, VARYING_INPUTS)], ids=["fixed", "varying"]
)
def test_tensorrt_parses_the_result(body, inputs):
    result = rewrite(model_of(body, inputs), USUAL, LARGE | {"n": 2, "q": 2})
    assert tensorrt_outputs(result.proto) == [("float32", (2, 2, 4))]
