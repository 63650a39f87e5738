"""Checks of accuracy on hard data. `run` takes a case, and gives its output."""

from dataclasses import replace

import numpy as np

from evidence.accuracy.measuring import measure
from tests.kernels import cases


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


NORM_CHECKS = [
    int8_terms_that_add_up_to_a_constant_give_beta,
    an_outlier_at_the_start_of_a_row_costs_the_rest_no_accuracy,
    a_row_does_not_depend_on_the_path_of_its_neighbours,
]
