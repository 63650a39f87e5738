"""The cases for the CUDA kernels, on the host executor and on a GPU.

They sweep sizes widely rather than aim at a kernel's constants, so that tuning seldom needs new
ones. The coverage check says when it does.
"""

import zlib
from dataclasses import dataclass
from itertools import cycle, product

import numpy as np
import pytest
from hypothesis import given, seed, settings

from tests.conftest import SHARED
from tests.kernels import cases, hard_data, tester, vectors
from tests.kernels.strategies import FEATURE_STORAGE, NORM_STORAGE, VARIANTS, values

DTYPES = ("float32", "float16", "int8")


@dataclass(frozen=True)
class OneMisaligned(cases.Case):
    """Only one buffer has the case's misalignment."""

    misaligned_buffers: tuple = ()  # positions in `tester.buffers_of`


def _each_buffer_misaligned(case):
    for position in range(len(tester.buffers_of(case))):
        yield OneMisaligned(**vars(case) | {"misalignment": 1, "misaligned_buffers": (position,)})


def _max_pool(rng, shape, dtype, kernel, stride):
    x = values(rng, shape, dtype, special=True)
    window = {"kernel": (kernel,) * 2, "stride": (stride,) * 2, "padding": ((kernel - 1) // 2,) * 4}
    return cases.max_pool(x, **window, ceil_mode=bool(rng.integers(2)))


def max_pool_windows(rng):
    for dtype, kernel, stride in product(DTYPES, (1, 2, 3, 4, 5, 7), (1, 2, 3)):
        for shape, format in [
            ((2, 3, 13, 11), "linear"),
            ((1, 3, 8, 32), "linear"),
            ((1, 19, 13, 5), "NC1HWC0"),
        ]:
            yield _max_pool(rng, shape, dtype, kernel, stride).stored_as(format)
    for dtype, format in FEATURE_STORAGE:
        for kernel, stride in (2, 2), (3, 2), (3, 1), (5, 1):
            yield _max_pool(rng, (2, 3, 4, 3), dtype, kernel, stride).stored_as(format, 1)
        case = _max_pool(rng, (1, 32, 5, 4), dtype, 3, 2).stored_as(format)
        yield from _each_buffer_misaligned(case)
    x = values(rng, (1, 2, 9, 9), "float32")
    for kernel, stride, dilation in [((3, 2), (2, 2), 1), ((3, 3), (2, 1), 1), ((3, 3), (2, 2), 2)]:
        yield cases.max_pool(x, kernel=kernel, stride=stride, dilation=(dilation,) * 2)


def max_pool_tilings(rng):
    """Many planes to a tile, many bands to a plane, and rows up to and past what a tile holds."""
    shapes = [(3, 211, 7, 7), (1, 2, 171, 203), (1, 1, 9001, 3), (1, 2, 112, 112)]
    for (kernel, stride), shape in product([(2, 2), (3, 2), (3, 1), (5, 1)], shapes):
        dtype = DTYPES[rng.integers(3)]
        yield _max_pool(rng, shape, dtype, kernel, stride).stored_as("linear", int(rng.integers(4)))
    for dtype, row_bytes in product(DTYPES, (3000, 7000, 12_000, 20_000)):
        yield _max_pool(rng, (1, 1, 5, row_bytes // np.dtype(dtype).itemsize + 1), dtype, 3, 2)


def _boxes(rng, count, shape):
    size = np.array(shape[:1:-1])
    near = rng.uniform(-0.05, 0.8, (count, 2)) * size
    far = near + rng.uniform(0.02, 0.6, (count, 2)) * size
    rois = np.column_stack([rng.integers(0, shape[0], count), near, far])
    rois[:1, 1:] = 0, 0, *size
    return np.float32(rois)


def _hostile_boxes(height, width):
    return np.float32(
        [
            [0, 0, 0, width, height],
            [1, width, height, 1, 1],  # inverted
            [0, 1, height, width, 1],  # inverted on one axis
            [0, 2, 2, 2, 2],
            [1, -1e6, -1e6, 1e6, 1e6],
            [0, 1, 1, 3e38, 3e38],
            [0, -9 * width, 0, -8 * width, height],  # outside
            [0, 0, np.nan, 3, 3],
            [0, -np.inf, 0, np.inf, 3],
            *([image, 1, 1, 4, 4] for image in (-1, 2, 0.5, np.nan, 1e30, 1)),
        ]
    )


def _regions(rng, shape, dtype, rois, bins, ratio, modes=("avg",)):
    """One case of each region operator that takes the type."""
    x, sampling = values(rng, shape, dtype), {"spatial_scale": 1, "sampling_ratio": ratio}
    yield cases.roi_pool(x, rois, None, output_size=bins, spatial_scale=1)
    if dtype == "int8":
        return
    for mode in modes:
        yield cases.roi_align(x, rois, None, output_size=bins, aligned=True, mode=mode, **sampling)
    grad = values(rng, (len(rois), shape[1], *bins), dtype)
    yield cases.roi_align_grad(grad, rois, None, input_shape=shape, roi_end_mode=2, **sampling)


def regions_with_hostile_boxes(rng):
    rois, modes = _hostile_boxes(7, 10), ("avg", "max", "max_sample")
    for (dtype, format), ratio in zip(FEATURE_STORAGE, cycle([0, 2, 1]), strict=False):
        for case in _regions(rng, (2, 19, 7, 10), dtype, rois, (2, 3), ratio, modes):
            yield case.stored_as(format)
            yield case.stored_as(format, 1)
    for case in _regions(rng, (2, 8, 7, 10), "float32", rois[:2], (2, 3), 2):
        yield from _each_buffer_misaligned(case.stored_as("HWC"))
    yield from _regions(rng, (1, 3, 4, 5), "float32", rois[:0], (2, 3), 2)


def regions_with_many_channels(rng):
    for dtype, format in FEATURE_STORAGE:
        shape = (1, {"float32": 276, "float16": 280, "int8": 530}[dtype], 5, 9)
        for case in _regions(rng, shape, dtype, _boxes(rng, 2, shape), (3, 2), 2):
            yield case.stored_as(format)


def regions_of_many_steps(rng):
    for shape, count, bins, ratio in [
        ((3, 2, 9, 10), 2100, (1, 2), 1),  # several scans of the boxes
        ((1, 37, 9, 120), 3, (7, 7), 0),  # several passes through shared memory
        ((1, 16, 3, 400), 2, (3, 5), 0),
        ((1, 8, 3, 1000), 3, (3, 5), 0),
        ((1, 9, 3, 1100), 2, (2, 7), 0),  # lines that shared memory cannot hold
        ((1, 9, 3, 1100), 2, (2, 7), 2),  # taps that are sparser than the pixels
        ((1, 9, 300, 2), 2, (70, 3), 0),  # more bins and pixels than a warp has lanes
        ((1, 9, 6, 7), 1, (2, 1024), 1),
        ((1, 9, 6, 7), 1, (1024, 1), 0),
        ((1, 1, 6, 7), 1, (1, 1), 1024),
    ]:
        yield from _regions(rng, shape, "float32", _boxes(rng, count, shape), bins, ratio)
    shape = (1, 24, 12, 14)
    for case in _regions(rng, shape, "float16", _boxes(rng, 2, shape), (14, 14), 0, ["avg", "max"]):
        yield case.stored_as("HWC8")


def regions_in_batches(rng):
    """The executor's budget holds neither these boxes' tables nor the sums of all the tiles."""
    for dtype, format, shape, mode in [
        ("float32", "linear", (2, 8, 1, 300), "avg"),
        ("float16", "HWC8", (1, 3, 1, 1000), "max"),
    ]:
        rois = _boxes(rng, 130_000 // shape[3], shape)
        rois[:, 3] = rois[:, 1] + 5
        rois = np.vstack([rois, _hostile_boxes(*shape[2:])])
        for case in _regions(rng, shape, dtype, rois, (1, 2), 0, [mode]):
            yield case.stored_as(format)
    x, rois = values(rng, (2, 1, 2, 9), "int8"), _boxes(rng, 130, (2, 1, 2, 9))
    yield cases.roi_pool(x, rois, None, output_size=(1, 1024), spatial_scale=1)


def regions_that_need_float64(_):
    for group in hard_data.REGION_CASES:
        yield from group()


def _norm(rng, rows, hidden, dtype, weight_type, *, has_bias):
    x, skip = (values(rng, (rows, hidden, 1, 1), dtype) for _ in range(2))
    gamma, beta, bias = rng.standard_normal((3, hidden)).astype(weight_type)
    scales = (0.02, 0.03, 0.04) if dtype == "int8" else None
    bias = bias if has_bias else None
    return cases.skip_layer_norm(x, skip, gamma, beta, bias=bias, epsilon=1e-5, scales=scales)


def norm_row_lengths(rng):
    lengths = (1, 16, 33, 128, 250, 512, 768, 1024, 1031, 2064, 4096, 8192, 20_001, 33_008)
    for dtype, weight_type, hidden in product(DTYPES, DTYPES[:2], lengths):
        rows = 37 if hidden < 100 else 5 if hidden < 2000 else 2
        yield _norm(rng, rows, hidden, dtype, weight_type, has_bias=rng.integers(2))
    for (dtype, format), hidden in product(NORM_STORAGE, (5, 48, 1040)):
        yield _norm(rng, 3, hidden, dtype, "float32", has_bias=False).stored_as(format)
    for dtype in DTYPES:
        yield from _each_buffer_misaligned(_norm(rng, 3, 64, dtype, "float16", has_bias=True))


def norm_ill_conditioned_rows(rng):
    for dtype, hidden in product(DTYPES[:2], (48, 250, 768, 20_000)):
        weights = rng.standard_normal((2, hidden), np.float32)
        rows = cases.ill_conditioned_rows(rng, hidden, dtype)
        yield cases.skip_layer_norm(*rows, *weights, epsilon=0.0)
    yield _norm(rng, 2, 70_000, "float32", "float32", has_bias=True)


def public_vectors(_):
    for path in sorted(SHARED.glob("vectors/*.json")) or pytest.skip(f"{SHARED} has no vectors"):
        vector = vectors.read(path)
        case = getattr(cases, vector.operator)(**vector.arguments)
        storage = NORM_STORAGE if vector.operator == "skip_layer_norm" else FEATURE_STORAGE
        yield from (case.stored_as(to) for dtype, to in storage if dtype == vector.expected.dtype)


def random_cases(_):
    drawn = []
    for name, strategy in VARIANTS.items():

        @seed(zlib.crc32(name.encode()))
        @settings(max_examples=settings.default.max_examples // 50)
        @given(strategy)
        def draw(case):
            drawn.append(case)

        draw()
        yield from drawn
        drawn.clear()


SWEEPS = [
    max_pool_windows,
    max_pool_tilings,
    regions_with_hostile_boxes,
    regions_with_many_channels,
    regions_of_many_steps,
    regions_in_batches,
    regions_that_need_float64,
    norm_row_lengths,
    norm_ill_conditioned_rows,
]
"""These alone must cover the source, since the vectors may be absent and the draws may change."""


def cases_of(group):
    return group(np.random.default_rng(zlib.crc32(group.__name__.encode())))
