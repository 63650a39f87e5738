"""A verdict covers every node, in a model with or without plugins."""

# The tables have one case on each line.
# ruff: noqa: E501

import cProfile
import pstats

import numpy as np
import onnx
import pytest

from safe_plugins.onnx.analysis.checking import check_model
from tests.support.models import checked, codes, floats, ints, load, profile_of, proto

pytestmark = pytest.mark.verifies("CHK-4")

POOL = "MaxPool <kernel_shape = [2, 2], strides = [2, 2]>"
SCALARS = "zero = Constant <value_int = 0> () one = Constant <value_int = 1> ()"
LENGTH = f"{SCALARS} dims = Shape (x) length = Gather (dims, one)"
POSITIONS = f"{LENGTH} positions = Range (zero, length, one)"


def errors(result):
    return [
        (one.place.node, one.actual.get("--shapes"))
        for one in result.findings
        if one.severity == "error"
    ]


@pytest.mark.parametrize(
    ("name", "low", "high", "expected", "words"),
    [
        ("baked_batch", "x:1x2x8x8", "x:4x2x8x8", [("flatten", "x:2x2x8x8")], "batch == 1"),
        ("odd_skip", "x:1x2x16x8", "x:1x2x64x8", [("join", "x:1x2x17x8")], "a multiple of 2 from 16 to 64"),
        ("mixed_add", "", None, [("shift", None)], "float32 beside float16"),
        ("pool_indices", "", None, [("first", None)], "no indices output"),
    ],
)  # fmt: skip
def test_reported_faults(shared, name, low, high, expected, words):
    result = checked(shared / f"cases/{name}.onnxtxt", low, high)
    assert errors(result) == expected
    assert words in str(result.findings[0])


def _u_net(depth, pool=POOL):
    body = ["twice = Constant <value_floats = [1.0, 1.0, 2.0, 2.0]> ()"]
    body += [f"x{level + 1} = {pool} (x{level})" for level in range(depth)]
    body += [f"y{depth} = Identity (x{depth})"]
    for level in reversed(range(depth)):
        body += [f"u{level} = Resize (y{level + 1}, , twice) y{level} = Concat <axis = 1> (u{level}, x{level})"]  # fmt: skip
    return proto("float[n, 1, h, w] x0", " ".join(body), outputs="y0")


@pytest.mark.parametrize("high", [4096, 2**20], ids=["tables", "solver"])
def test_a_pattern_is_given_for_the_whole_model(high):
    result = checked(_u_net(5), "x0:1x1x32x64", f"x0:8x1x{high}x64")
    assert errors(result)[0] == ("y0", "x0:1x1x33x64")
    hint = f"The whole model holds where h is a multiple of 32 from 32 to {high}."
    assert result.findings[0].fix.endswith(hint)


def test_a_pattern_may_have_a_remainder():
    body = f"{LENGTH} {ints('shape', -1, 4)} {ints('first', 1)} {ints('end', 9999)} s = Slice (x, first, end, first) y = Reshape (s, shape)"
    (finding,) = checked(proto("float[1, s] x", body), "x:1x5", "x:1x99").findings
    assert "s is 1 more than a multiple of 4 from 5 to 97" in finding.fix


def test_nothing_is_suggested_that_another_node_refuses():
    body = f"{ints('flat', 1, 4)} a = Reshape (x, flat) {floats('k', [5])} y = Add (a, k)"
    result = checked(proto("float[n, 4] x", body), "x:1x4", "x:3x4")
    assert errors(result) == [("y", "x:1x4"), ("a", "x:2x4")]
    assert not any("whole model" in one.fix for one in result.findings)


def test_nodes_that_fail_alike_are_one_finding():
    body = ints("flat", 1, 4) + " ".join(f"{name} = Reshape (x, flat)" for name in "qky")
    assert errors(checked(proto("float[n, 4] x", body), "x:1x4", "x:3x4")) == [("q", "x:2x4")]


@pytest.mark.parametrize(
    ("body", "longest"),
    [
        (f"{POSITIONS} y = Gather (table, positions)", 100),
        (f"{POSITIONS} p = Add (positions, one) q = Cast <to = 6> (p) y = Gather (table, q)", 99),
        (f"{POSITIONS} p = Neg (positions) y = Gather (table, p)", 101),
        (f"{POSITIONS} {ints('last', 1)} c = Unsqueeze (positions, last) p = Add (c, positions) y = Gather (table, p)", 50),
        (f"{POSITIONS} {ints('last', 1)} c = Unsqueeze (positions, last) y = GatherND (table, c)", 100),
        (f"{POSITIONS} {ints('last', 1)} c = Unsqueeze (positions, last) z = Mul (c, zero) p = Concat <axis = 1> (z, c) y = GatherND (table, p)", 8),
        (f"{POSITIONS} {ints('last', 1)} c = Unsqueeze (positions, last) y = GatherElements (table, c)", 100),
        (f"{LENGTH} u = ConstantOfShape <value = int64[1] {{1}}> (dims) c = CumSum (u, one) p = Sub (c, one) y = Gather (table, p)", 100),
        (f"{ints('front', 0)} end = Shape <start = 1> (x) p = Slice (buffer, front, end) y = Gather (table, p)", 100),
        (f"{LENGTH} u = ConstantOfShape <value = float[1] {{1}}> (dims) c = CumSum (u, one) p = Cast <to = 7> (c) y = Gather (table, p)", 99),
        (f"{LENGTH} y = Gather (table, length)", 99),
        ("k = Shape <start = 1> (x) y, i = TopK <axis = 0> (table, k)", 100),
        (f"{LENGTH} y = Loop <body = b (i, go) => (go, row) {{ row = Gather (table, i) }}> (length, go0) go0 = Constant <value = bool {{1}}> ()", 100),
        (f"{POSITIONS} top = Constant <value_int = 99> () p = Clip (positions, zero, top) y = Gather (table, p)", 200),
        (f"{POSITIONS} top = Constant <value_int = 100> () p = Mod (positions, top) y = Gather (table, p)", 200),
    ],
)  # fmt: skip
def test_indices_that_follow_from_shapes_fit_their_table(body, longest):
    model = proto("int64[1, s] x", f"{floats('table', [100, 8])} {body}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(512), "buffer"))
    assert checked(model, "x:1x1", f"x:1x{longest}").verdict == "proved"
    beyond = [("row" if "Loop" in body else "y", f"x:1x{longest + 1}")] * (longest < 200)
    assert errors(checked(model, "x:1x1", "x:1x200")) == beyond


@pytest.mark.verifies("CHK-5")
@pytest.mark.parametrize(
    ("rows", "low", "verdict"), [(2, 70, "unproved"), (2, 200, "proved"), (1, 70, "violated")]
)
def test_indices_that_are_not_followed_are_computed_at_one_shape(rows, low, verdict):
    body = (
        f"{POSITIONS} {floats('table', [rows, 8])} p = Pow (one, positions) y = Gather (table, p)"
    )
    result = checked(proto("int64[1, s] x", body), f"x:1x{low}", "x:1x200")
    assert result.verdict == verdict
    assert {finding.place.node for finding in result.findings} <= {"y"}


def test_a_size_is_not_divided_by_zero():
    model = proto("float[s] x", f"d = Shape (x) {ints('none', 0)} y = Div (d, none)")
    assert errors(checked(model, "x:3")) == [("y", None)]


@pytest.mark.parametrize(("rows", "verdict"), [(16, "proved"), (15, "violated")])
def test_relative_positions_fit_their_buckets(rows, verdict):
    body = f"""{POSITIONS} {ints("last", 1)} {ints("near", 8)} {ints("top", 15)} {floats("table", [rows, 8])}
        c = Unsqueeze (positions, last) r = Sub (c, positions) d = Abs (r) f = Cast <to = 1> (d)
        l = Log (f) k = Cast <to = 7> (l) m = Mul (k, near) far = Min (m, top) is_near = Less (d, near)
        p = Where (is_near, d, far) y = Gather (table, p)"""
    assert checked(proto("int64[1, s] x", body), "x:1x70", "x:1x500").verdict == verdict


def test_a_standard_node_beyond_the_plugins_limits_is_declined():
    model = proto("float[1, 1, h, 4] x, float[1, 4] r, int64[1] b", "y = RoiAlign (x, r, b)")
    result = checked(model, "x:1x1x1x4", "x:1x1x40000x4")
    assert (result.verdict, "32768" in result.declined[0].reason) == ("proved", True)


def test_a_node_that_a_plugin_serves_still_meets_its_own_rule():
    model = proto("float[n, 1, 4, 4] x, float[2, 4] r", f"{ints('b', 0, 1)} y = RoiAlign (x, r, b)")
    assert errors(checked(model, "x:1x1x4x4", "x:2x1x4x4")) == [("y", "x:1x1x4x4,r:2x4")]


def test_types_must_agree_in_a_branch_that_is_never_entered():
    body = """c = Constant <value = bool {0}> () y = If <else_branch = e () => (b) { b = Relu (x) },
        then_branch = t () => (a) { h = Cast <to = 10> (x) a = Add (x, h) }> (c)"""
    assert errors(checked(proto("float[4] x", body))) == [("a", None)]


@pytest.mark.parametrize(
    ("mode", "pads", "least"),
    [("reflect", (3, 0), 4), ("reflect", (-1, 2), 4), ("edge", (3, 0), 1), ("edge", (-2, 1), 3), ("wrap", (1, 1), 1), ("constant", (-2, 0), 2)],
)  # fmt: skip
def test_a_pad_needs_something_to_repeat(mode, pads, least):
    model = proto("float[s] x", f'{ints("p", *pads)} y = Pad <mode = "{mode}"> (x, p)', opset=19)
    assert checked(model, f"x:{least}", "x:9").verdict == "proved"
    assert errors(checked(model, f"x:{least - 1}", "x:9")) == [("y", f"x:{least - 1}")]


def test_an_empty_axis_cannot_be_resized():
    model = proto("float[1, s] x", f"{ints('sizes', 1, 4)} y = Resize (x, , , sizes)")
    assert errors(checked(model, "x:1x0", "x:1x9")) == [("y", "x:1x0")]


@pytest.mark.parametrize(
    ("steps", "size"),
    [
        ("k = Constant <value_float = 0.3> () g = Mul (f, k) r = Floor (g)", lambda s: int(np.float32(s) * np.float32(0.3))),
        ("k = Constant <value_float = 7.0> () g = Div (f, k) r = Ceil (g)", lambda s: -(-s // 7)),
        ("k = Constant <value_float = 0.5> () g = Mul (f, f) r = Pow (g, k)", lambda s: s),
    ],
)  # fmt: skip
def test_sizes_are_followed_through_floating_point(steps, size):
    body = f"d = Shape (x) f = Cast <to = 1> (d) {steps} k2 = Cast <to = 7> (r) {floats('t', [100])} y, i = TopK (t, k2)"
    first = next(s for s in range(1, 2000) if size(s) > 100)
    assert errors(checked(proto("float[s] x", body), "x:1", "x:2000")) == [("y", f"x:{first}")]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ("float[n, 4] y", []),
        ("float[rows, ?] y", []),
        ("float16[n, 4] y", ["declared-output"]),
        ("float[n] y", ["declared-output"]),
        ("float[1, 4] y", ["declared-output"]),
        ("float[rows, n] y", ["misleading-output"]),
        ("float y", ["misleading-output"]),
        ("float[0, 4] y", ["misleading-output"]),
    ],
)
def test_declared_outputs_are_compared(declared, expected):
    model = proto("float[n, 4] x", "y = Relu (x)", outputs=declared)
    assert codes(checked(model, "x:1x4", "x:3x4")) == expected


@pytest.mark.verifies("CHK-5")
def test_an_unknown_operator_is_the_one_cause_for_the_nodes_after_it():
    result = checked(proto("float[4] x", "a = local.Mystery (x) b = Relu (a) y = Add (b, x)"))
    assert (result.verdict, codes(result)) == ("unproved", ["no-contract"])


def test_ten_times_the_nodes_take_at_most_twelve_times_the_calls():
    def calls(blocks):
        body = [ints("rest", -1), ints("pads", 0, 0, 0, 1)]
        for i in range(blocks):  # each block has new sizes, so none repeats an earlier proof
            body += [f"p{i} = Pad (x{i}, pads) d{i} = Shape (p{i}) f{i} = Reshape (p{i}, rest)"]
            body += [f"r{i} = Reshape (f{i}, d{i}) x{i + 1} = Add (r{i}, p{i})"]
        model = load(proto("float[n, s] x0", " ".join(body), outputs=f"x{blocks}"))
        with cProfile.Profile() as profiler:
            result = check_model(model, profile_of(model, "x0:1x1", "x0:64x512"), time_limit=600)
        assert result.verdict == "proved"
        return pstats.Stats(profiler).total_calls

    calls(1)  # fills the caches
    assert calls(100) <= 12 * calls(10)
