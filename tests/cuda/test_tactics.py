"""Every tactic gives the default's bits and faults, in the default's workspace."""

from itertools import count, product

import numpy as np
import pytest

from safe_plugins.fuzz._native.runner import EVERY_TACTIC
from tests.cuda import cases, host
from tests.cuda.sweeps import max_pool, norm, regions
from tests.kernels import attention_cases, nms_cases
from tests.kernels import cases as kernel_cases


def max_pools(rng):
    for kernel, stride, dtype in (3, 2, "float32"), (5, 1, "float16"), (2, 2, "int8"):
        for shape in (1, 1, 101, 83), (3, 27, 9, 7):  # bands of a plane, and planes of a tile
            yield max_pool.window_case(rng, shape, dtype, kernel, stride)
        yield max_pool.window_case(rng, (1, 19, 43, 5), dtype, kernel, stride).stored_as("NC1HWC0")


def region_operators(rng):
    for shape, dtype, format in [
        ((2, 67, 9, 35), "float32", "linear"),
        ((1, 136, 5, 9), "float16", "HWC8"),
    ]:
        rois = regions.boxes_on(rng, 2, shape)
        for case in regions.each_operator(rng, shape, dtype, rois, (3, 4), 0, ["avg", "max"]):
            yield case.stored_as(format)


def norms(rng):
    for (rows, hidden), dtype in product([(37, 120), (9, 250), (2, 1040)], ["float32", "float16"]):
        yield norm.norm_case(rng, rows, hidden, dtype, "float32", has_bias=rows % 3)
    # Only some rows of a block need float64, and the last block has too few.
    x, skip = (rows[:7] for rows in kernel_cases.ill_conditioned_rows(rng, 1040, "float32"))
    gamma, beta, bias = rng.standard_normal((3, 1040), np.float32)
    yield kernel_cases.skip_layer_norm(x, skip, gamma, beta, epsilon=0.0)
    skip[4] -= 1000 * bias
    yield kernel_cases.skip_rms_norm(x, skip, gamma, bias=1000 * bias, epsilon=0.0, return_sum=True)


def selections(rng):
    """There are more candidates than the widest block, and they tie."""
    boxes = nms_cases.clustered_boxes(rng, 1, 700, objects=40)
    scores = np.float16(rng.random((1, 700, 3)))
    yield nms_cases.nms(boxes, scores, score_threshold=0.4, max_detections=100)


def attentions(rng):
    for dtype in attention_cases.DTYPES:
        yield attention_cases.case(attention_cases.arrays(rng, dtype, channels=32, queries=9))


GROUPS = [max_pools, region_operators, norms, selections, attentions]


@pytest.mark.verifies("DET-4")
@pytest.mark.parametrize(
    "group", [*GROUPS, *(pytest.param(sweep, marks=pytest.mark.slow) for sweep in cases.SWEEPS)]
)
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_on_the_host(sanitizer, group):
    with host.Runner(sanitizer) as runner:
        for case in cases.cases_of(group):
            runner.check(case, EVERY_TACTIC)


@pytest.mark.parametrize("hidden", [512, 768, 2048])
def test_the_norms_tactics_divide_long_rows_differently(hidden):
    """On the executor, the number of launches is in proportion to the blocks."""
    case = norm.norm_case(np.random.default_rng(0), 512, hidden, "int8", "float32", has_bias=False)
    with host.Runner("address", EXECUTOR_SKIPS_KERNELS="1") as runner:
        launches = {
            next(n for n in count() if runner.run(case, refusal=n + 1, tactic=tactic).status == 0)
            for tactic in (1, 2, 3)
        }
    assert len(launches) == 3
