import numpy as np
import pytest

import safe_plugins as sp

STORAGE = [
    (format, dtype)
    for format in sp.Format
    for dtype in ("float32", "float16", "int8")
    if dtype in format.dtypes
]


@pytest.mark.parametrize("shape", [(2, 37, 5, 3, 2), (1, 32, 64, 1, 1), (0, 3, 0, 2, 2)])
@pytest.mark.parametrize(("format", "dtype"), STORAGE)
def test_round_trip_with_zero_padding(format, dtype, shape):
    x = np.random.default_rng(0).integers(1, 100, shape).astype(dtype)
    formatted = sp.to_format(x, format)
    assert formatted.data.shape == sp.Tensor(dtype, shape, format).physical_shape
    assert formatted.data.flags.c_contiguous
    assert not np.shares_memory(formatted.data, x)
    assert np.count_nonzero(formatted.data) == x.size
    assert np.array_equal(sp.from_format(formatted), x)


@pytest.mark.parametrize(
    ("format", "dtype", "offset"),
    [
        ("HWC", "float32", lambda n, c, h, w: ((n * 3 + h) * 4 + w) * 35 + c),
        ("HWC8", "float16", lambda n, c, h, w: ((n * 3 + h) * 4 + w) * 40 + c),
        ("HWC16", "int8", lambda n, c, h, w: ((n * 3 + h) * 4 + w) * 48 + c),
        ("CHW4", "int8", lambda n, c, h, w: (((n * 9 + c // 4) * 3 + h) * 4 + w) * 4 + c % 4),
        (
            "NC1HWC0",
            "float32",
            lambda n, c, h, w: (((n * 3 + c // 16) * 3 + h) * 4 + w) * 16 + c % 16,
        ),
        ("NC1HWC0", "int8", lambda n, c, h, w: (((n * 2 + c // 32) * 3 + h) * 4 + w) * 32 + c % 32),
    ],
)
def test_elements_lie_where_the_format_says(format, dtype, offset):
    x = np.random.default_rng(0).integers(1, 100, (2, 35, 3, 4)).astype(dtype)
    assert np.array_equal(sp.to_format(x, format).data.ravel()[offset(*np.indices(x.shape))], x)


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda x: sp.to_format(x, "NHWC"), "there is no format 'NHWC'; choose from linear"),
        (lambda x: sp.to_format(x, "HWC8"), "HWC8 stores float16"),
        (lambda x: sp.to_format(x[0, 0], "HWC"), "rank 2, but HWC needs 3"),
        (lambda x: sp.from_format(x), "takes a Formatted"),
        (lambda x: sp.from_format(sp.Formatted(x, "HWC", x.shape)), r"stored as \[1, 3, 4, 2\]"),
    ],
)
def test_refusals(convert, message):
    with pytest.raises(sp.ConsistencyError, match=message):
        convert(np.zeros((1, 2, 3, 4), np.float32))


def test_a_formatted_is_made_through_its_annotated_type():
    assert sp.Formatted[np.ndarray](np.zeros(3), "linear", [3]).shape == (3,)
