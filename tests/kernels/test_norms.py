"""The norms' second output, their RMS form and their faults."""

from functools import partial
from itertools import cycle

import numpy as np
import pytest

import safe_plugins as sp
from tests.kernels import cases, norm_faults, tester
from tests.kernels.norm_faults import FLOATS

each_form = pytest.mark.parametrize(
    ("name", "weights"), [("skip_layer_norm", 2), ("skip_rms_norm", 1)]
)


def test_a_known_rms_norm():
    x, skip, gamma = (
        np.float32([[2, -3, 0, 0]]),
        np.float32([[1, -1, 0, 0]]),
        np.float32([5, 10, 1, 1]),
    )
    y, total = sp.skip_rms_norm(x, skip, gamma, epsilon=9.75, return_sum=True)  # the root is 4
    assert (y.tolist(), total.tolist()) == ([[3.75, -10, 0, 0]], [[3, -4, 0, 0]])


@pytest.mark.verifies("RES-9")
@each_form
@pytest.mark.parametrize("dtype", FLOATS)
def test_the_sum_is_the_types_own_add_and_changes_no_result(device, rng, name, weights, dtype):
    x, skip = cases.ill_conditioned_rows(rng, 200, dtype)
    arrays, build = (
        (x, skip, *np.float32(rng.standard_normal((weights, 200)))),
        getattr(cases, name),
    )
    y, total = tester.check(build(*arrays, epsilon=1e-6, return_sum=True), device)
    assert total.tobytes() == (x + skip).tobytes()
    assert y.tobytes() == tester.check(build(*arrays, epsilon=1e-6), device).tobytes()


@pytest.mark.verifies("RES-10")
@pytest.mark.parametrize("group", norm_faults.GROUPS)
def test_bad_data_sets_its_bit_and_spoils_nothing_else(device, rng, group):
    for case in group(rng):
        tester.check(case, device)


@pytest.mark.verifies("RES-10")
@pytest.mark.parametrize(("dtype", "tie"), [("float16", 65520), ("bfloat16", 2.0**128 - 2.0**119)])
def test_the_overflow_bit_is_set_from_the_first_size_that_rounds_to_infinity(device, dtype, tie):
    x, ones = np.zeros((1, 3), dtype), np.ones(3, np.float32)
    for beta in np.nextafter(np.float32(tie), 0), np.float32(tie):
        y, faults = tester.run(cases.skip_layer_norm(x, x, ones, -beta * ones, epsilon=1.0), device)
        assert (faults, np.isinf(y).all()) == (
            (sp.Fault.OVERFLOW, True) if beta == tie else (0, False)
        )


def test_the_function_raises_with_both_outputs():
    x = np.float16([[1, np.inf], [3, 3], [60_000, 0]])
    with pytest.raises(sp.DataFault, match=r"not finite.*too large") as raised:
        sp.skip_rms_norm(x, x, np.ones(2, np.float16), epsilon=0, return_sum=True)
    y, total = raised.value.out
    np.testing.assert_equal(y, np.float16([[np.nan, np.nan], [1, 1], [2**0.5, 0]]))
    assert total.tolist() == [[2, np.inf], [6, 6], [np.inf, 0]]


def test_the_sum_may_replace_the_residual(rng):
    x, skip = np.float32(rng.standard_normal((2, 9, 70)))
    expected = sp.skip_rms_norm(x, skip, x[0], epsilon=1e-5, return_sum=True)
    sp.skip_rms_norm(x, skip, x[0].copy(), epsilon=1e-5, return_sum=True, out=(x, skip))
    np.testing.assert_array_equal((x, skip), expected)


def test_int8_has_no_sum():
    x, ones = np.ones((2, 4), np.int8), np.ones(4, np.float32)
    with pytest.raises(sp.ConsistencyError, match="return_sum is for floats"):
        sp.skip_layer_norm(x, x, ones, ones, epsilon=0, scales=(1, 1, 1), return_sum=True)


@pytest.mark.verifies("DET-1")
@pytest.mark.parametrize(
    ("name", "weights", "dtype", "hidden"),
    [
        ("skip_layer_norm", 2, "float32", 1031),
        ("skip_layer_norm", 2, "int8", 1031),
        ("skip_rms_norm", 1, "float32", 7),
        ("skip_rms_norm", 1, "bfloat16", 4096),
    ],
)
def test_outputs_that_bypass_the_cache_have_the_same_bits(rng, name, weights, dtype, hidden):
    """Rows that are repeated to 6 MiB take that path."""
    x, skip = (9 * rng.standard_normal((2, 7, hidden))).astype(dtype)
    arrays, repeats = np.float32(rng.standard_normal((weights, hidden))), (6 << 20) // x.nbytes + 1
    settings = {"scales": (0.1, 0.2, 0.03)} if dtype == "int8" else {"return_sum": True}
    function = partial(getattr(sp, name), epsilon=1e-5, **settings)
    expected = [np.tile(y, (repeats, 1)) for y in tester.as_outputs(function(x, skip, *arrays))]
    x, skip = np.tile(x, (repeats, 1)), np.tile(skip, (repeats, 1))
    for backend, threads in zip(sp.backends(), cycle([3, 1])):
        memory = np.full((len(expected), x.size + 2), 77, dtype)
        out = tester.as_result([row[1:-1].reshape(x.shape) for row in memory])
        function(x, skip, *arrays, out=out, backend=backend, threads=threads)
        assert memory[:, 1:-1].tobytes() == b"".join(y.tobytes() for y in expected)
        assert (memory[:, [0, -1]] == 77).all()
