"""Checks of accuracy on hard data. `run` takes a case, and gives its output."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np

from evidence.accuracy.measurement import measure
from tests.kernels import cases

LARGEST = np.finfo(np.float32).max


def check_bounds(run, device, trials):
    """Holds trials of the evidence step `accuracy` to the derived bounds alone."""

    def kernel(trial):
        return run(getattr(cases, trial.operator)(*trial.arrays, **trial.settings))

    assert trials
    for trial in trials:
        assert measure(trial, device, [kernel]).holds, (trial.variant, trial.dtype, trial.data)


def int8_terms_that_add_up_to_a_constant_give_beta(run):
    x, ones = np.random.default_rng(0).integers(0, 100, (3, 64), np.int8), np.ones(64, np.float32)
    for total in 100, 0:
        scales = 0.1, 0.1, 0.02
        case = cases.skip_layer_norm(x, total - x, ones, ones, epsilon=0.0, scales=scales)
        assert (run(case) == 50).all()


def an_outlier_at_the_start_of_a_row_costs_the_rest_no_accuracy(run):
    x, ones = np.random.default_rng(0).standard_normal((8, 4096), np.float32), np.ones(4096, "f4")
    x[:, 0] = 3000
    for mean in 30_000, 1e8:
        case = cases.skip_layer_norm(x, np.full_like(x, mean), ones, 0 * ones, epsilon=1e-12)
        # A difference from the outlier would be rounded by 2e-6 deviations.
        assert np.abs(run(case) - case.expected)[:, 1:].max() < 2e-7


def a_row_does_not_depend_on_the_path_of_its_neighbours(run):
    """Short rows share a warp, which takes each path if any of its rows needs it."""
    x, skip = cases.ill_conditioned_rows(np.random.default_rng(0), 48, "float32")
    ones = np.ones(48, np.float32)
    case = cases.skip_layer_norm(x, skip, ones, ones, epsilon=0.0)
    for row, y in enumerate(run(case)):
        alone = replace(case, features=(x[row], skip[row]), expected=case.expected[row])
        assert np.array_equal(run(alone), y)


def _normalised(run, x, skip, **arguments):
    ones = np.ones(np.shape(x)[-1], np.float32)
    arguments = {"epsilon": 0.0} | arguments
    return run(cases.skip_layer_norm(np.float32(x), np.float32(skip), ones, 0 * ones, **arguments))


def _assert_within_tolerance(got, expected, tolerance=1e-5):
    expected = np.broadcast_to(expected, got.shape)
    np.testing.assert_allclose(got, expected, tolerance, tolerance, equal_nan=False)


def a_row_of_any_size_is_normalised(run):
    """From squares that underflow to sums that overflow."""
    signs = np.tile([1, -1], 24)
    x = np.append(2.0 ** np.arange(-149, 128, 3), LARGEST)[:, None] * signs
    _assert_within_tolerance(_normalised(run, x, x), signs)
    y = _normalised(run, [1.5e19 * signs[:2] / 2**0.5], [[0, 0]], epsilon=2 * 1.5e19**2 * 0.75)
    _assert_within_tolerance(y, signs[:2] / 2)  # only variance + epsilon overflows


def terms_that_cancel_leave_the_rest_exact(run):
    signs = np.tile([1, -1], 24)
    for size in 1e3, 1e9, 1e20, LARGEST:
        large = np.float32(np.linspace(0, size, signs.size))
        for small in 0.1 * signs, 2.0**-149 * signs:
            for x, skip, bias in permutations([large, -large, np.float32(small)]):
                _assert_within_tolerance(_normalised(run, [x], [skip], bias=bias), signs)
        assert not _normalised(run, [large], [0.1 + 0 * large], bias=-large).any()


def a_mean_of_any_size_costs_no_accuracy(run):
    signs = np.tile([1, -1], 24)
    means = 2.0 ** np.arange(0, 128, 5)[:, None] + 0 * signs
    _assert_within_tolerance(_normalised(run, means, 0.1 * signs + 0 * means), signs)
    bias = np.float32(2.0**-100 * signs)  # three terms that no two float64 numbers hold
    _assert_within_tolerance(_normalised(run, means, 1 + 0 * means, bias=bias), signs)


def an_rms_norm_takes_any_size_and_any_terms_that_cancel(run):
    signs, ones = np.tile([1, -1], 24), np.ones(48, np.float32)
    x = np.float32(np.append(2.0 ** np.arange(-149, 128, 3), LARGEST)[:, None] * signs)
    _assert_within_tolerance(run(cases.skip_rms_norm(x, x, ones, epsilon=0.0)), signs)
    assert not run(cases.skip_rms_norm(x, -x, ones, epsilon=0.0)).any()
    for size, small in product([1e3, 1e20, LARGEST], [0.1, 2.0**-149]):
        large = np.float32(np.linspace(0, size, signs.size))
        for x, skip, bias in permutations([large, -large, np.float32(small * signs)]):
            case = cases.skip_rms_norm(x, skip, ones, bias=bias, epsilon=0.0)
            _assert_within_tolerance(run(case), signs)


def a_long_row_meets_the_tolerance(run):
    """Equal terms round the same way, so that a sum's error grows as fast as it can."""
    for length in 2**14, 2**16, 2**18:
        signs = np.tile([1, -1], length // 2)
        x = 0.37 * signs + np.array([[0.1], [0.7], [1.3]])
        _assert_within_tolerance(_normalised(run, x, 0 * x), signs)


NORM_CHECKS = [
    int8_terms_that_add_up_to_a_constant_give_beta,
    an_outlier_at_the_start_of_a_row_costs_the_rest_no_accuracy,
    a_row_does_not_depend_on_the_path_of_its_neighbours,
    a_row_of_any_size_is_normalised,
    terms_that_cancel_leave_the_rest_exact,
    a_mean_of_any_size_costs_no_accuracy,
    an_rms_norm_takes_any_size_and_any_terms_that_cancel,
    a_long_row_meets_the_tolerance,
]


def _align(x, box, bins, ratio, mode="avg"):
    sampling = {"spatial_scale": 1, "sampling_ratio": ratio, "aligned": True, "mode": mode}
    return cases.roi_align(x, np.float32([[0, *box]]), None, output_size=bins, **sampling)


def _backward(grad, box, shape):
    sampling = {"spatial_scale": 1, "sampling_ratio": 1, "roi_end_mode": 2}
    rois = np.float32([[0, *box]] * len(grad))
    return cases.roi_align_grad(np.float32(grad), rois, None, input_shape=shape, **sampling)


def large_bins():
    """CUDA has another kernel for few channels."""
    for shape in (1, 78, 78), (1, 200, 304), (1, 3, 9000), (8, 9000, 3), (8, 3, 1000):
        yield _align(np.full((1, *shape), 0.9, np.float32), (0, 0, *shape[:0:-1]), (1, 1), 0)


def means_of_the_largest_values():
    """In some of these bins, the rounded weights add up to just over 1."""
    for channels, (mode, ratio), sign in product((2, 8), [("avg", 5), ("max_sample", 2)], (1, -1)):
        x = np.full((1, channels, 31, 37), sign * LARGEST, np.float32)
        x[:, 1, 14:] *= 0.5
        yield _align(x, (0.3, 0.1, 36.7, 30.9), (11, 13), ratio, mode)


def crowded_gradients():
    yield _backward(np.full((1, 2, 300, 300), 0.9), (0, 0, 1, 1), (1, 2, 1, 1))
    yield _backward(np.full((400, 1, 60, 1), 0.9), (0, 0, 1, 1), (1, 1, 1, 1))


def gradients_that_overflow_on_the_way():
    grad = np.multiply.outer([1, 1, -1, -0.5], [LARGEST, 1, -LARGEST]).reshape(4, 3, 1, 1)
    yield _backward(grad, (0, 0, 1, 1), (1, 3, 2, 2))


REGION_CASES = {
    large_bins: 1e-5,
    means_of_the_largest_values: 1e-5,
    crowded_gradients: 1e-4,
    gradients_that_overflow_on_the_way: 1e-4,
}
"""With the contract's tolerance."""


def check_tolerance(run, group):
    for case in group():
        _assert_within_tolerance(run(case), case.expected, REGION_CASES[group])
