"""Norms of bad data, each with the fault word that it must give."""

from dataclasses import replace
from itertools import product

import ml_dtypes
import numpy as np

from safe_plugins import Fault
from tests.kernels import cases

FLOATS = "float32", "float16", "bfloat16"
FORMS = list(product([cases.skip_layer_norm, cases.skip_rms_norm], [False, True]))


def _data(rng, build, hidden, dtype):
    names = ("gamma", "bias") if build is cases.skip_rms_norm else ("gamma", "beta", "bias")
    weights = {name: np.float32(rng.uniform(0.5, 1, hidden)) for name in names}
    return {
        name: rng.standard_normal((5, hidden)).astype(dtype) for name in ("x", "skip")
    } | weights


def values_that_are_not_finite(rng):
    for (build, return_sum), dtype, hidden in product(FORMS, FLOATS, (48, 301)):
        for name in _data(rng, build, hidden, dtype):
            data = _data(rng, build, hidden, dtype)
            data[name].flat[rng.integers(data[name].size)] = rng.choice([np.nan, np.inf, -np.inf])
            case = build(**data, epsilon=1e-5, return_sum=return_sum)
            assert case.faults == Fault.VALUE_NOT_FINITE
            yield case
    for name in "gamma", "beta", "bias":
        data = _data(rng, cases.skip_layer_norm, 48, "int8")
        data[name][47] = np.inf
        case = cases.skip_layer_norm(**data, epsilon=1e-5, scales=(1.0, 1.0, 0.1))
        yield replace(case, expected=np.nan_to_num(case.expected))


def results_that_overflow(rng):
    """Each comes with one that is nearly as large, and fits."""
    for (build, return_sum), dtype, hidden in product(FORMS, FLOATS, (48, 301)):
        largest, at = float(ml_dtypes.finfo(dtype).max), rng.integers(hidden)
        for share, faults in (0.49, Fault(0)), (0.51, Fault.OVERFLOW):
            data = _data(rng, build, hidden, dtype)
            data["x"][3, at] = data["skip"][3, at] = -share * largest
            case = build(**data, epsilon=1e-5, return_sum=return_sum)
            assert case.faults == (faults if return_sum else 0)
            yield case

            data = _data(rng, build, hidden, dtype)
            data["x"][3, at], data["gamma"][at] = 1000, 2 * share * largest / hidden**0.5
            case = build(**data, epsilon=1e-5, return_sum=return_sum)
            assert case.faults == faults
            yield case


GROUPS = [values_that_are_not_finite, results_that_overflow]
