"""ROI pool, ROIAlign and its backward."""

from itertools import cycle

import numpy as np

from tests.cuda.sweeps import each_buffer_misaligned
from tests.kernels import cases, hard_data
from tests.kernels.strategies import FEATURE_STORAGE, values


def boxes_on(rng, count, shape):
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


def each_operator(rng, shape, dtype, rois, bins, ratio, modes=("avg",)):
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
        for case in each_operator(rng, (2, 19, 7, 10), dtype, rois, (2, 3), ratio, modes):
            yield case.stored_as(format)
            yield case.stored_as(format, 1)
    for case in each_operator(rng, (2, 8, 7, 10), "float32", rois[:2], (2, 3), 2):
        yield from each_buffer_misaligned(case.stored_as("HWC"))
    yield from each_operator(rng, (1, 3, 4, 5), "float32", rois[:0], (2, 3), 2)


def regions_with_many_channels(rng):
    for dtype, format in FEATURE_STORAGE:
        shape = (1, {"float32": 276, "float16": 280, "int8": 530}[dtype], 5, 9)
        for case in each_operator(rng, shape, dtype, boxes_on(rng, 2, shape), (3, 2), 2):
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
        yield from each_operator(rng, shape, "float32", boxes_on(rng, count, shape), bins, ratio)
    shape = (1, 24, 12, 14)
    for case in each_operator(
        rng, shape, "float16", boxes_on(rng, 2, shape), (14, 14), 0, ["avg", "max"]
    ):
        yield case.stored_as("HWC8")


def regions_in_batches(rng):
    """The executor's budget holds neither these boxes' tables nor the sums of all the tiles."""
    for dtype, format, shape, mode in [
        ("float32", "linear", (2, 8, 1, 300), "avg"),
        ("float16", "HWC8", (1, 3, 1, 1000), "max"),
    ]:
        rois = boxes_on(rng, 130_000 // shape[3], shape)
        rois[:, 3] = rois[:, 1] + 5
        rois = np.vstack([rois, _hostile_boxes(*shape[2:])])
        for case in each_operator(rng, shape, dtype, rois, (1, 2), 0, [mode]):
            yield case.stored_as(format)
    x, rois = values(rng, (2, 1, 2, 9), "int8"), boxes_on(rng, 130, (2, 1, 2, 9))
    yield cases.roi_pool(x, rois, None, output_size=(1, 1024), spatial_scale=1)


def regions_that_need_float64(_):
    for group in hard_data.REGION_CASES:
        yield from group()


SWEEPS = [
    regions_with_hostile_boxes,
    regions_with_many_channels,
    regions_of_many_steps,
    regions_in_batches,
    regions_that_need_float64,
]
