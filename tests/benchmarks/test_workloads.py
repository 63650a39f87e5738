import json
from dataclasses import replace

import numpy as np
import pytest

import safe_plugins as sp
from benchmarks.measure import variants
from benchmarks.operators import BUILT_IN, KINDS, read_workloads
from benchmarks.workloads import as_tuple

REGIONS = KINDS["roi_pool"](
    "regions",
    "roi_pool",
    (3, 2, 60, 80),
    {"output_size": (2, 2), "spatial_scale": 0.5},
    boxes=500,
    box_side=(4, 16),
)


@pytest.mark.parametrize("clustered", [False, True])
def test_boxes_have_the_stated_sides_and_lie_inside_the_map(clustered):
    _, rois, indices = replace(REGIONS, clustered=clustered).arrays()
    near, far = rois[:, :2] * 0.5, rois[:, 2:] * 0.5
    assert (near >= 0).all()
    assert (far <= [80.001, 60.001]).all()
    sides = np.sqrt((far - near).prod(axis=1))
    assert np.quantile(sides, [0, 0.5, 1]) == pytest.approx([4, 8, 16], rel=0.1)
    assert set(indices) == {0, 1, 2}


def test_clustered_boxes_cover_less_of_the_map():
    def cells(workload):
        rois = workload.arrays()[1]
        return len(np.unique((rois[:, :2] + rois[:, 2:]) // 20, axis=0))

    assert cells(replace(REGIONS, clustered=True)) < cells(REGIONS) / 3


def test_channels_last_holds_the_same_values():
    planar, last = (replace(REGIONS, channels_last=last).arrays()[0] for last in (False, True))
    assert np.array_equal(planar, last)
    assert last.transpose(0, 2, 3, 1).flags.c_contiguous


def test_an_odd_shape_is_nearby():
    odd = REGIONS.with_odd_shape()
    assert (odd.shape, odd.boxes) == ((3, 1, 59, 79), 501)


def test_every_variant_of_every_workload_is_a_valid_call(shared):
    workloads = read_workloads(shared / "workloads.json")
    assert len(workloads) == len(json.loads((shared / "workloads.json").read_text())["workloads"])
    for workload in workloads:
        small = replace(workload, shape=tuple(min(n, 8) for n in workload.shape))
        for variant in variants(small).values():
            result = getattr(sp, variant.op)(*variant.arrays(), **variant.keywords)
            assert result.dtype == variant.dtype
            assert result.any()


@pytest.mark.parametrize("workload", BUILT_IN, ids=lambda workload: workload.name)
def test_every_variant_of_a_built_in_workload_is_a_valid_call(workload):
    for variant in variants(workload.tiny()).values():
        results = as_tuple(getattr(sp, variant.op)(*variant.arrays(), **variant.keywords))
        assert variant.dtype in [result.dtype.name for result in results]
