"""The norms' row lengths, forms, conditioning and faults."""

from itertools import cycle, product

import numpy as np

from tests.cuda.sweeps import each_buffer_misaligned
from tests.kernels import cases, norm_faults
from tests.kernels.strategies import NORM_STORAGE, values

DTYPES = (*norm_faults.FLOATS, "int8")


def norm_case(rng, rows, hidden, dtype, weight_type, *, has_bias):
    x, skip = (values(rng, (rows, hidden, 1, 1), dtype) for _ in range(2))
    gamma, beta, bias = rng.standard_normal((3, hidden)).astype(weight_type)
    scales = (0.02, 0.03, 0.04) if dtype == "int8" else None
    bias = bias if has_bias else None
    return cases.skip_layer_norm(x, skip, gamma, beta, bias=bias, epsilon=1e-5, scales=scales)


def norm_row_lengths(rng):
    lengths = (1, 16, 33, 128, 250, 512, 768, 1024, 1031, 2064, 4096, 8192, 20_001, 33_008)
    for (dtype, hidden), weight_type in zip(product(DTYPES, lengths), cycle(norm_faults.FLOATS)):
        rows = 37 if hidden < 100 else 5 if hidden < 2000 else 2
        yield norm_case(rng, rows, hidden, dtype, weight_type, has_bias=rng.integers(2))
    for (dtype, format), hidden in product(NORM_STORAGE, (5, 48, 1040)):
        yield norm_case(rng, 3, hidden, dtype, "float32", has_bias=False).stored_as(format)
    for dtype in DTYPES:
        yield from each_buffer_misaligned(norm_case(rng, 3, 64, dtype, "float16", has_bias=True))


def norm_ill_conditioned_rows(rng):
    for dtype, hidden in product(DTYPES[:2], (48, 250, 768, 20_000)):
        weights = rng.standard_normal((2, hidden), np.float32)
        rows = cases.ill_conditioned_rows(rng, hidden, dtype)
        yield cases.skip_layer_norm(*rows, *weights, epsilon=0.0)
    yield norm_case(rng, 2, 70_000, "float32", "float32", has_bias=True)


def norm_forms(rng):
    """The RMS form and the sum, on each path."""
    for dtype, hidden in product(norm_faults.FLOATS, (48, 250, 768, 4099, 8200)):
        x, skip = (rows[:3] for rows in cases.ill_conditioned_rows(rng, hidden, dtype))
        gamma, beta, bias = rng.standard_normal((3, hidden)).astype(dtype)
        skip[0] = -x[0] - 64 * bias
        yield cases.skip_layer_norm(x, skip, gamma, beta, epsilon=1e-5, return_sum=True)
        yield cases.skip_rms_norm(x, skip, gamma, epsilon=1e-5)
        case = cases.skip_rms_norm(x, skip, gamma, bias=64 * bias, epsilon=0.0, return_sum=True)
        yield case
        if hidden == 48:
            yield from each_buffer_misaligned(case)


SWEEPS = [norm_row_lengths, norm_ill_conditioned_rows, norm_forms, *norm_faults.GROUPS]
