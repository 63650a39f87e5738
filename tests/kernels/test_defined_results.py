"""What each operator gives for bad boxes, empty inputs, padding and NaN."""

import numpy as np
import pytest

import safe_plugins as sp
from tests.kernels import cases, tester
from tests.kernels.examples import BINS, BOXES, FORWARD, MAP, backward, each_operator, forward
from tests.kernels.strategies import values

each_bad_box = pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ([0, np.nan, 1, 5, 5], sp.Fault.BOX_NOT_FINITE),
        ([1, 1, 1, 5, np.inf], sp.Fault.BOX_NOT_FINITE),
        ([-1, 1, 1, 5, 5], sp.Fault.BATCH_INDEX),
        ([MAP[0], 1, 1, 5, 5], sp.Fault.BATCH_INDEX),
        ([0.5, 1, 1, 5, 5], sp.Fault.BATCH_INDEX),
        ([np.nan, -np.inf, 1, 5, 5], sp.Fault.BOX_NOT_FINITE | sp.Fault.BATCH_INDEX),
    ],
)


@pytest.mark.verifies("RES-5")
@each_bad_box
@pytest.mark.parametrize("kind", FORWARD)
def test_a_bad_box_gives_zeros_and_changes_no_other(device, rng, kind, bad, fault):
    x = values(rng, MAP, "float32")
    sound, no_faults = tester.run(forward(kind, x, BOXES), device)
    y, faults = tester.run(forward(kind, x, np.insert(BOXES, 1, bad, axis=0)), device)
    assert (no_faults, faults) == (0, fault)
    assert sound.any()
    assert np.array_equal(y, np.insert(sound, 1, 0, axis=0))


@pytest.mark.verifies("RES-5")
@each_bad_box
def test_a_bad_box_adds_no_gradient(device, rng, bad, fault):
    grad = values(rng, (len(BOXES), MAP[1], *BINS), "float32")
    sound, no_faults = tester.run(backward(grad, BOXES), device)
    spoiled = np.insert(grad, 1, np.nan, axis=0), np.insert(BOXES, 1, bad, axis=0)
    y, faults = tester.run(backward(*spoiled), device)
    assert (no_faults, faults) == (0, fault)
    assert sound.any()
    assert np.array_equal(y, sound)


@pytest.mark.verifies("RES-6")
def test_empty_inputs_succeed_and_their_gradient_is_written(device, rng):
    *empty, gradient = (
        tester.check(case, device) for case in each_operator(rng, (0, *MAP[1:]), BOXES[:0])
    )
    assert [y.size for y in empty] == [0] * 6
    assert np.array_equal(gradient, np.zeros(MAP))


@pytest.mark.verifies("RES-6")
@pytest.mark.parametrize("kind", FORWARD)
def test_the_boxes_of_an_empty_map_are_written(device, kind):
    y = tester.check(forward(kind, np.zeros((0, *MAP[1:]), np.float32), BOXES), device)
    assert np.array_equal(y, np.zeros((len(BOXES), MAP[1], *BINS)))


@pytest.mark.verifies("RES-4")
@pytest.mark.parametrize(
    ("dtype", "least"), [("float32", -np.inf), ("float16", -np.inf), ("int8", -128)]
)
@pytest.mark.parametrize("format", ["linear", "CHW32"])
def test_padding_loses_even_to_the_least_value(device, dtype, least, format):
    window = {"kernel": (3, 3), "stride": (2, 2), "padding": (2, 2, 2, 2), "ceil_mode": True}
    case = cases.max_pool(np.full(MAP, least, dtype), **window)
    assert (tester.check(case.stored_as(format), device) == least).all()


@pytest.mark.verifies("RES-4")
@pytest.mark.parametrize("kind", ["roi_pool", "max", "max_sample"])
def test_nan_wins_only_the_bin_that_reads_it(device, kind):
    x = np.ones((1, 1, 9, 12), np.float32)
    x[0, 0, 0, 1] = np.nan
    y = tester.check(forward(kind, x, np.float32([[0, 0, 0, 11, 8]])), device)
    assert np.flatnonzero(np.isnan(y)).tolist() == [0]
