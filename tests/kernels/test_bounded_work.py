"""A huge box costs no more than one that covers the map. Work is counted in instructions."""

import ctypes
import functools
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins._runtime import library
from safe_plugins._runtime.native import NativePlugin

pytestmark = [
    pytest.mark.verifies("MEM-6"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the counter uses x86's trap flag"),
]

SIDE = 6
X, GRAD = np.ones((1, 1, SIDE, SIDE), np.float32), np.ones((1, 1, 2, 2), np.float32)
BINS = {"output_size": (2, 2), "spatial_scale": 1}
ALIGN = functools.partial(sp.roi_align, X, **BINS, sampling_ratio=0, aligned=True)
OPERATORS = {
    "roi_pool": functools.partial(sp.roi_pool, X, **BINS),
    "avg": ALIGN,
    "max_sample": functools.partial(ALIGN, mode="max_sample"),
    "roi_align_grad": functools.partial(
        sp.roi_align_grad,
        GRAD,
        input_shape=X.shape,
        spatial_scale=1,
        sampling_ratio=0,
        roi_end_mode=2,
    ),
}


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    source = Path(__file__).with_name("instruction_counter.cpp")
    built = tmp_path_factory.mktemp("counter") / "counter.so"
    subprocess.run(["g++", "-shared", "-fPIC", "-mno-red-zone", source, "-o", built], check=True)
    function = ctypes.CDLL(built).count_instructions
    function.argtypes, function.restype = [*[ctypes.c_void_p] * 3, ctypes.c_long], ctypes.c_long
    return function


@pytest.fixture
def work(counter, monkeypatch):
    enqueue = ctypes.CDLL(library.DIRECTORY / library.CORE).sp_enqueue

    def count(operator, near, far, limit=10**6, **changes):
        def counted(plugin, launch):
            addresses = (int(library.ffi().cast("uintptr_t", to)) for to in (plugin.handle, launch))
            counts.append(counter(enqueue, *addresses, limit))

        counts, box = [], np.float32([[0, near, near, far, far]])
        monkeypatch.setattr(NativePlugin, "enqueue", counted)
        OPERATORS[operator](box, None, threads=1, **changes)
        assert counts[0] > 0
        return counts[0]

    return count


@pytest.mark.parametrize("operator", OPERATORS)
def test_a_huge_box_takes_no_more_instructions_than_the_map_allows(work, operator):
    pixel = min(work(operator, 1, 2) for _ in range(2))  # a first call also binds symbols
    whole_map = work(operator, -1, SIDE + 1)
    assert pixel < whole_map, "the counter does not see the box"
    # A quarter more is for finding the samples that meet the map. The sizes rise, so that a kernel
    # which walks its box fails before it meets one that it would never finish.
    limit = whole_map * 5 // 4
    for near, far in (-1000, 1000), (-1, 1e6), (-1e15, 1e15), (-3e38, 3e38):
        assert work(operator, near, far, limit) < limit, (near, far)


def test_the_count_grows_with_the_samples_that_are_walked(work):
    limit = 2 * work("avg", -1, SIDE + 1)
    assert work("avg", -1, SIDE + 1, limit, sampling_ratio=1000) == limit
