import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import safe_plugins as sp
from tests.safe_plugins._runtime.test_library import run


def thread_count():
    return len(os.listdir("/proc/self/task"))  # noqa: PTH208


def test_python_threads_share_plans_pools_and_workspaces():
    rng = np.random.default_rng(0)
    maps = rng.standard_normal((6, 1, 48, 30, 40), np.float32)
    corners = np.sort(rng.uniform(0, 30, (80, 2, 2)), axis=1).reshape(-1, 4)
    rois = np.float32(np.column_stack([np.zeros(80), corners]))
    arguments = {"output_size": 7, "spatial_scale": 1, "sampling_ratio": 2, "aligned": True}
    expected = [sp.roi_align(x, rois, None, **arguments, threads=1) for x in maps]

    def is_right(turn):
        # More thread counts than there are cached pools, so pools are dropped while in use.
        y = sp.roi_align(maps[turn % 6], rois, None, **arguments, threads=1 + turn // 4 % 7)
        return np.array_equal(y, expected[turn % 6])

    with ThreadPoolExecutor(4) as executor:
        assert all(executor.map(is_right, range(120)))


def test_old_pools_are_joined():
    x, before = np.zeros((1, 1, 2, 2), np.float32), thread_count()
    for threads in range(20, 1, -1):
        sp.max_pool(x, kernel=1, stride=1, threads=threads)
    assert thread_count() <= before + 20


def test_a_forked_child_makes_a_pool_of_its_own():
    run("""
import os, signal
x = np.random.default_rng(0).standard_normal((4, 32, 100, 100), np.float32)
pool = lambda: sp.max_pool(x, kernel=3, stride=2, threads=3)
expected = pool()
if (child := os.fork()) == 0:
    signal.alarm(60)
    assert np.array_equal(pool(), expected)
    assert len(os.listdir("/proc/self/task")) >= 3
    sys.exit(0)
assert os.waitpid(child, 0)[1] == 0
assert np.array_equal(pool(), expected)
""")
