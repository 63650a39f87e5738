"""Values that follow from shapes are checked wherever they go, with ONNX Runtime as the judge."""

# The tables have one case on each line.
# ruff: noqa: E501

import numpy as np
import pytest

from tests.support.models import checked, floats, ints, proto

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.verifies("CHK-4", "CHK-5")

SCALARS = {"zero": 0, "one": 1, "back": -1, "three": 3, "ten": 10, "fifty": 50, "top": 99}
GIVEN = f"""{" ".join(f"{name} = Constant <value_int = {value}> ()" for name, value in SCALARS.items())}
    yes = Constant <value = bool {{1}}> () {ints("front", 0)} {ints("second", 1)} {ints("end", 9999)}
    {floats("table", [100])} dims = Shape (x) n = Gather (dims, zero) r = Range (zero, n, one)
    data = Cast <to = 7> (x) size = Cast <to = 1> (dims)"""
LOOK_UP = "y = Gather (table, i)"
TWO = "two = Constant <value_floats = [2.0]> ()"


def runs(model, length):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        session.run(None, {"x": np.zeros(length, np.float32)})
    except Exception:  # each status has a class of its own
        return False
    return True


def verdict(model, low, high):
    """Without what only TensorRT's parser minds."""
    found = checked(model, f"x:{low}", f"x:{high}").findings
    severities = {
        one.severity for one in found if one.code not in ("parser-refusal", "no-importer")
    }
    return (
        "violated"
        if "error" in severities
        else "unproved"
        if "unproved" in severities
        else "proved"
    )


@pytest.mark.parametrize(
    ("body", "length"),
    [
        (f"i = Loop <body = b (k, go, v) => (go, w) {{ a = Add (v, ten) w = Abs (a) }}> (ten, yes, r) {LOOK_UP}", 70),
        (f"last = Gather (r, back) s = Add (r, last) i = Slice (s, second, end) {LOOK_UP}", 90),
        ("p, y = Scan <num_scan_inputs = 1, body = b (k, v) => (next, row) { next = Add (k, one) row = Gather (table, k) }> (zero, x)", 101),
        (f"c = Greater (n, fifty) j = If <then_branch = t () => (a) {{ a = Identity (r) }}, else_branch = e () => (b) {{ b = Identity (data) }}> (c) i = Add (j, one) {LOOK_UP}", 100),
        (f"j = Concat <axis = 0> (data, r) i = Add (j, one) {LOOK_UP}", 100),
        (f"d = Slice (data, front, second) j = Concat <axis = 0> (d, dims) m = Gather (j, one) i = Range (zero, m, one) {LOOK_UP}", 101),
        ("a, b, y = Loop <body = b (k, go, v, w) => (go, p, q, row) { p = Identity (w) q = Identity (r) row = Gather (table, v) }> (three, yes, data, data)", 101),
        (f"{floats('big', [1, 1, 2, 2], 1000.0)} p = MaxPool <kernel_shape = [2, 2]> (big) i = Cast <to = 7> (p) {LOOK_UP}", 1),
        ("y = Div (data, r)", 65),
        ("s = Log (size) y = Resize (x, , s)", 1),
        (f"{TWO} d = Sub (size, two) a = Squeeze (d) b = Squeeze (size) y = Range (a, b, a)", 2),
        ("y = Reshape (x, n)", 3),
        (f"{ints('huge', 2**40, 2**40, 1)} y = Expand (x, huge)", 1),
        ('y = Einsum <equation = "i->ii"> (x)', 2),
    ],
)  # fmt: skip
def test_what_fails_is_never_proved(body, length):
    model = proto("float[s] x", f"{GIVEN} {body}")
    assert not runs(model, length)
    assert "proved" not in (verdict(model, length, length), verdict(model, 1, length + 9))


@pytest.mark.parametrize(
    ("body", "low", "high"),
    [
        (f"first = Gather (r, zero) s = Sub (r, first) t = Slice (s, second, end) i = Sub (t, fifty) {LOOK_UP}", 2, 150),
        ("last = Gather (r, back) m = Add (last, one) i = Range (zero, m, one) y = Gather (x, i)", 1, 200),
        ("c = Unsqueeze (r, second) d = Sub (c, r) i = Abs (d) y = Gather (x, i)", 1, 200),
        (f"a = Abs (r) i = Clip (a, , top) {LOOK_UP}", 1, 200),
        (f"j = Concat <axis = 0> (second, data) k = Slice (j, front, dims) i = Add (k, one) {LOOK_UP}", 1, 200),
        ("d = Add (r, one) y = Div (data, d)", 1, 200),
        (f"{TWO} {floats('half', [1], 0.5)} c = Greater (dims, fifty) s = Where (c, half, two) z = Resize (x, , s) y = Gather (z, one)", 1, 200),
        ("f = Gather (x, zero) c = Cast <to = 9> (f) y = If <else_branch = e () => (b) { b = Relu (x) }, then_branch = t () => (a) { d = Not (c) a = If <then_branch = u () => (p) { p = Add (x, table) }, else_branch = v () => (q) { q = Relu (x) }> (d) }> (c)", 2, 9),
    ],
)  # fmt: skip
def test_what_runs_is_proved(body, low, high):
    model = proto("float[s] x", f"{GIVEN} {body}")
    assert [runs(model, low), runs(model, high), verdict(model, low, high)] == [
        True,
        True,
        "proved",
    ]


def test_one_failing_size_is_no_pattern():
    body = f"{GIVEN} d = Sub (n, three) y = Div (n, d)"
    (finding,) = checked(proto("float[s] x", body), "x:1", "x:200").findings
    assert "4 <= s <= 200" in finding.fix


def test_dimensions_that_must_be_equal_are_named():
    model = proto("float[a] x, float[b] z", "y = Add (x, z)")
    (finding,) = checked(model, "x:1,z:1", "x:8,z:8").findings
    assert "If a and b are always equal, give them one name" in finding.fix
