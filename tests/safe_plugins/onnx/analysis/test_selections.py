"""Selections from selections, as in a detector's head, with ONNX Runtime as the judge."""

# The table has one case on each line.
# ruff: noqa: E501

import itertools

import numpy as np
import pytest

from tests.support.models import checked, floats, ints, proto

onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.verifies("CHK-4", "CHK-5")


def select(name, source, threshold):
    """`name` is the elements above the threshold, at the positions `name_at`."""
    return f"""{name}_limit = Constant <value_float = {threshold}> ()
        {name}_mask = Greater ({source}, {name}_limit) {name}_rows = NonZero ({name}_mask)
        {name}_at = Squeeze ({name}_rows, front) {name} = Gather ({source}, {name}_at)
        {name}_count = Shape ({name})
    """


GIVEN = f"""{ints("front", 0)} {ints("one", 1)} {ints("outer", 0, 1)} {ints("end", 9)}
    {select("some", "x", 0.5)} {select("fewer", "some", 1.5)} {select("others", "x", 2.5)}"""
SUPPRESSED = f"""scores = Unsqueeze (some, outer) {ints("four", 4)}
    size = Concat <axis = 0> (one, some_count, four) boxes = ConstantOfShape (size)
    rows = NonMaxSuppression (boxes, scores, end) column = Constant <value_int = 2> ()
    kept = Gather <axis = 1> (rows, column) kept_count = Shape (kept)
"""


def looped(step):
    """Each of three iterations selects from what the last one left."""
    return f"""trips = Constant <value_int = 3> () yes = Constant <value = bool {{1}}> ()
        y = Loop (trips, yes, some) <body = b (int64 i, bool c, float[] v) => (bool d, float[] w) {{
            d = Identity (c) {select("left", "v", 1.5)} {step} }}>"""


def always_runs(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    try:
        for length in 1, 2, 3:
            for values in itertools.product(range(4), repeat=length):
                session.run(None, {"x": np.array(values, np.float32)})
    except Exception:  # each status has a class of its own
        return False
    return True


@pytest.mark.parametrize(
    ("body", "holds"),
    [
        ("y = Identity (fewer)", True),
        ("twin = Neg (some) y = Gather (twin, fewer_at)", True),
        ("y, at = TopK (some, fewer_count)", True),
        ("gap = Sub (some_count, fewer_count) y = ConstantOfShape (gap)", True),
        (SUPPRESSED + "y = Gather (some, kept)", True),
        (SUPPRESSED + "y, at = TopK (some, kept_count)", True),
        (looped("w = Identity (left)"), True),
        ("y = Gather (fewer, some_at)", False),
        ("y = Gather (others, fewer_at)", False),
        ("y = Gather (fewer, front)", False),
        ("y, at = TopK (fewer, some_count)", False),
        ("y, at = TopK (others, fewer_count)", False),
        ("y = Add (some, fewer)", False),
        ("gap = Sub (fewer_count, some_count) y = ConstantOfShape (gap)", False),
        (ints("rest", -1) + "to = Concat <axis = 0> (fewer_count, rest) y = Reshape (some, to)", False),
        (f"{floats('two', [2])} pair = Unsqueeze (two, one) wide = Mul (pair, some) rows = NonZero (wide) count = Shape <start = 1> (rows) y, at = TopK (some, count)", False),
        (SUPPRESSED + "y = Gather (fewer, kept)", False),
        (looped("top, at = TopK (v, some_count) w = Identity (left)"), False),
    ],
)  # fmt: skip
def test_a_selection_is_no_longer_than_its_source(body, holds):
    model = proto("float[n] x", GIVEN + body, outputs="float[] y")
    assert always_runs(model) == holds
    for low, high in (1, 3), (3, 3):
        assert checked(model, f"x:{low}", f"x:{high}").verdict == (
            "proved" if holds else "unproved"
        )


def test_a_selection_that_is_always_too_short_is_found_at_a_corner():
    body = GIVEN + "y, at = TopK (fewer, end)"
    model = proto("float[n] x", body, outputs="float[] y")
    assert checked(model, "x:9", "x:20").verdict == "unproved"
    (violation, *_) = checked(model, "x:8", "x:20").findings
    assert (violation.rule, violation.actual["--shapes"]) == ("k fits the axis", "x:8")
