"""A small case of each operator, for the tests that vary one thing about it."""

import numpy as np

from tests.kernels import cases
from tests.kernels.strategies import values

MAP, BINS = (2, 19, 9, 12), (3, 2)
BOXES = np.float32([[0, 1, 2, 9, 7], [1, 0.5, 0, 11, 8.5], [1, 3, 3, 6, 5]])
SAMPLING = {"spatial_scale": 1, "sampling_ratio": 2}

FORWARD = ["roi_pool", "avg", "max", "max_sample"]


def forward(kind, x, rois):
    if kind == "roi_pool":
        return cases.roi_pool(x, rois, None, output_size=BINS, spatial_scale=1)
    return cases.roi_align(x, rois, None, output_size=BINS, aligned=True, mode=kind, **SAMPLING)


def backward(grad, rois):
    return cases.roi_align_grad(grad, rois, None, input_shape=MAP, roi_end_mode=2, **SAMPLING)


def each_operator(rng, shape, rois):
    x, weights = values(rng, shape, "float32"), np.ones(shape[-1], np.float32)
    yield cases.max_pool(x, kernel=(3, 3), stride=(2, 2), padding=(1, 1, 1, 1))
    yield cases.skip_layer_norm(x, x, weights, weights, epsilon=1e-5)
    yield from (forward(kind, x, rois) for kind in FORWARD)
    yield backward(values(rng, (len(rois), MAP[1], *BINS), "float32"), rois)
