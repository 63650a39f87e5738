"""What our own contracts accept and refuse."""

import itertools

import pytest

from checkers import Call, Code, Tensor, Weights, builtin_specs, check
from checkers.expressions import evaluate, symbol

X = Tensor("float32", (1, 1, 4, 4))
ROIS = Tensor("float32", (3, 4))


def pool(x=X, **attributes):
    defaults = {"kernel_shape": (2, 2), "strides": (2, 2), "pads": (0, 0)}
    return Call("MaxPoolPlugin", "1", (x,), defaults | attributes)


def norm(x, skip=None, **attributes):
    weights = Weights("float32", x.shape[-1:])
    attributes = {"type_id": x.dtype.code, "gamma": weights, "beta": weights} | attributes
    return Call("CustomSkipLayerNormPluginDynamic", "6", (x, skip or x), attributes)


def test_no_boxes_is_a_success():
    inputs = (X, Tensor("float32", (0, 4)), Tensor("int32", (0,)))
    checked = check(Call("ROIAlign_TRT", "2", inputs, {"output_height": 2, "output_width": 2}))
    assert checked.outputs == (Tensor("float32", (0, 1, 2, 2)),)


def test_half_features_take_single_boxes():
    inputs = (Tensor("float16", (1, 1, 1, 2056)), ROIS, Tensor("int64", (3,)))
    assert check(Call("ROIAlign_TRT", "2", inputs)).outputs == (Tensor("float16", (3, 1, 1, 1)),)


def test_int8_batch_indices_are_named_with_the_allowed_types():
    [finding] = check(Call("ROIAlign_TRT", "2", (X, ROIS, Tensor("int8", (3,))))).findings
    assert finding.message == "The input 'batch_indices' is int8, where int32 or int64 is needed."


def test_ceil_mode_drops_a_window_beyond_the_input():
    assert check(pool(kernel_shape=(1, 1), ceil_mode=1)).outputs[0].shape == (1, 1, 2, 2)


def test_only_the_count_of_weights_matters():
    x = Tensor("float32", (2, 8))
    assert check(norm(x, gamma=Weights("float32", (1, 1, 8)))).outputs == (x,)
    assert check(norm(x, gamma=(1.0,) * 8)).attributes["gamma"] == Weights("float32", (8,))
    assert check(norm(x, gamma=Weights("float32", (2, 8)))).findings[0].code is Code.CONSTRAINT


def test_sizes_past_32_bits_are_accepted():
    assert check(norm(Tensor("float16", (4194305, 1024)))).outputs[0].nbytes == 8589936640


def test_each_broken_axis_is_reported_with_its_values():
    checked = check(pool(Tensor("float32", (1, 1, 2, 1)), kernel_shape=(3, 3)))
    height, width = checked.findings
    assert (height.actual["X_2"], height.actual["kernel_shape_0"]) == ("2", "3")
    assert width.actual["X_3"] == "1"
    assert checked.outputs == ()


def test_pooling_is_valid_exactly_when_every_window_holds_an_element():
    sizes = itertools.product((1, 2, 5), (1, 2, 3), (1, 3), (1, 4), (0, 1, 3, 6), (0, 2, 5), (0, 1))
    for length, kernel, stride, dilation, before, after, ceil_mode in sizes:
        room = before + length + after - dilation * (kernel - 1)
        starts = list(range(-before, room - before + ceil_mode * (stride - 1), stride))
        if ceil_mode and starts and starts[-1] >= length:
            starts.pop()
        is_valid = starts and all(
            any(0 <= start + step * dilation < length for step in range(kernel)) for start in starts
        )
        call = pool(
            Tensor("int8", (1, 1, length, 2)),
            kernel_shape=(kernel, 2),
            strides=(stride, 1),
            dilations=(dilation, 1),
            pads=(before, 0, after, 0),
            ceil_mode=ceil_mode,
        )
        assert check(call).output_shapes == (((1, 1, len(starts), 1),) if is_valid else ()), call


def test_a_symbolic_call_is_the_concrete_one_at_every_point():
    x = Tensor("float32", (1, 1, symbol("h"), 4))
    call = pool(x, kernel_shape=(3, 1), dilations=(4, 1), pads=(5, 0), ceil_mode=1)
    symbolic, verdicts = check(call), set()
    for point in ({"h": height} for height in range(-1, 12)):
        concrete = check(call.at(point))
        broken = [o.finding for o in symbolic.obligations if not evaluate(o.condition, point)]
        assert [f.rule for f in broken] == [f.rule for f in concrete.findings]
        if concrete.ok:
            shape = tuple(evaluate(dim, point) for dim in symbolic.outputs[0].shape)
            assert shape == concrete.outputs[0].shape
        verdicts.add(concrete.ok)
    assert verdicts == {True, False}


def test_test_data_for_boxes_covers_the_map():
    inputs = (Tensor("int8", (3, 1, 10, 20)), Tensor("float32", (7, 5)))
    checked = check(Call("ROI_Pool", "1", inputs, {"size": (2, 2), "scale": 0.5}))
    ranges = {r.columns: (r.low, r.high, r.is_whole) for r in checked.value_ranges("rois")}
    assert ranges[1, 3] == (-4, 44, False)
    assert ranges[2, 4] == (-4, 24, False)
    assert ranges[(0,)] == (0, 2, True)
    assert [(r.low, r.high) for r in checked.value_ranges("X")] == [(-128, 127)]


@pytest.mark.parametrize("spec", list(builtin_specs()), ids=str)
def test_our_specs_explain_themselves(spec):
    assert all(x.description for x in (spec, *spec.inputs, *spec.outputs, *spec.attributes))
    assert all(rule.message and rule.fix for rule in spec.rules)
    types = {output.dtype for output in spec.outputs if output.dtype}
    sources = {output.like for output in spec.outputs if output.like}
    types.update(*(row.dtypes[name] for row in spec.type_combinations for name in sources))
    assert {dtype for dtype, tolerance in spec.tolerances.items() if tolerance.reason} == types
    assert set(spec.test_values) == {x.name for x in (*spec.inputs, *spec.weights)}


@pytest.mark.parametrize("spec", list(builtin_specs()), ids=str)
def test_our_specs_state_their_formats(spec):
    """Or the checker would pass formats that the native rules refuse."""
    assert all(x.formats is not None for x in spec.inputs), "give supported_formats, if only {}"


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (pool(Tensor("float32", X.shape, "HWC8")), Code.INPUT_FORMAT),
        (pool(Tensor("float32", (2**30, 2**30, 4, 4))), Code.TENSOR_SIZE),
        (pool(pads=(0, 0, 0)), Code.ATTRIBUTE_SHAPE),
        (pool(strides=(0, 1)), Code.ATTRIBUTE_VALUE),
        (pool(pType=1), Code.ATTRIBUTE_VALUE),
        (norm(X, epsilon=1e39), Code.ATTRIBUTE_VALUE),
        (norm(X, Tensor("float16", X.shape)), Code.INPUT_TYPE),
    ],
)
def test_a_call_that_is_refused(call, code):
    assert {finding.code for finding in check(call).findings} == {code}
