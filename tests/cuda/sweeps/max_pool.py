"""Max-pool's windows and tilings."""

from itertools import product

import numpy as np

from tests.cuda.sweeps import each_buffer_misaligned
from tests.kernels import cases
from tests.kernels.strategies import MAX_POOL_STORAGE, values

DTYPES = ("float32", "float16", "bfloat16", "int8")


def window_case(rng, shape, dtype, kernel, stride):
    x = values(rng, shape, dtype, special=True)
    window = {"kernel": (kernel,) * 2, "stride": (stride,) * 2, "padding": ((kernel - 1) // 2,) * 4}
    return cases.max_pool(x, **window, ceil_mode=bool(rng.integers(2)))


def max_pool_windows(rng):
    for dtype, kernel, stride in product(DTYPES, (1, 2, 3, 4, 5, 7), (1, 2, 3)):
        for shape, format in [
            ((2, 3, 13, 11), "linear"),
            ((1, 3, 8, 32), "linear"),
            ((1, 19, 13, 5), "HWC8" if dtype == "bfloat16" else "NC1HWC0"),
        ]:
            yield window_case(rng, shape, dtype, kernel, stride).stored_as(format)
    for dtype, format in MAX_POOL_STORAGE:
        for kernel, stride in (2, 2), (3, 2), (3, 1), (5, 1):
            yield window_case(rng, (2, 3, 4, 3), dtype, kernel, stride).stored_as(format, 1)
        case = window_case(rng, (1, 32, 5, 4), dtype, 3, 2).stored_as(format)
        yield from each_buffer_misaligned(case)
    x = values(rng, (1, 2, 9, 9), "float32")
    for kernel, stride, dilation in [((3, 2), (2, 2), 1), ((3, 3), (2, 1), 1), ((3, 3), (2, 2), 2)]:
        yield cases.max_pool(x, kernel=kernel, stride=stride, dilation=(dilation,) * 2)


def max_pool_tilings(rng):
    """Many planes to a tile, many bands to a plane, and rows up to and past what a tile holds."""
    shapes = [(3, 211, 7, 7), (1, 2, 171, 203), (1, 1, 9001, 3), (1, 2, 112, 112)]
    for (kernel, stride), shape in product([(2, 2), (3, 2), (3, 1), (5, 1)], shapes):
        dtype = DTYPES[rng.integers(len(DTYPES))]
        yield window_case(rng, shape, dtype, kernel, stride).stored_as(
            "linear", int(rng.integers(4))
        )
    for dtype, row_bytes in product(DTYPES, (3000, 7000, 12_000, 20_000)):
        yield window_case(rng, (1, 1, 5, row_bytes // np.dtype(dtype).itemsize + 1), dtype, 3, 2)


SWEEPS = [max_pool_windows, max_pool_tilings]
