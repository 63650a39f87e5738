"""The thread pool, and one plugin that several threads run at once."""

import contextlib
import ctypes
import itertools
import platform
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from safe_plugins._runtime import library
from tests.native.interface import NORM, Plugin, c, ffi, tensor

pools = library.open_library(library.THREADS)
ROUND_UPWARD = {"x86_64": 0x800, "aarch64": 0x400000}[platform.machine()]  # FE_UPWARD


@contextlib.contextmanager
def thread_pool(threads):
    pool = pools.sp_create_thread_pool(threads)
    try:
        yield pool
    finally:
        pools.sp_destroy_thread_pool(pool)


@contextlib.contextmanager
def rounding_upward():
    maths = ctypes.CDLL("libm.so.6")
    usual = maths.fegetround()
    assert maths.fesetround(ROUND_UPWARD) == 0
    try:
        yield
    finally:
        maths.fesetround(usual)


def run(pool, count, task):
    callback = ffi.callback("void(void*, int32_t)", lambda _, index: task(index))
    pool.run(pool.context, count, callback, ffi.NULL)


@pytest.mark.parametrize("threads", [-1, 0, c.SP_MAX_THREADS + 1])
def test_a_pool_of_no_threads_or_too_many_is_refused(threads):
    with thread_pool(threads) as pool:
        assert not pool


@pytest.mark.parametrize(("threads", "count"), list(itertools.product((1, 3), (0, 1, 50))))
def test_each_task_runs_once(threads, count):
    runs = []
    with thread_pool(threads) as pool:
        run(pool, count, runs.append)
    assert sorted(runs) == list(range(count))


@pytest.mark.verifies("DET-1")
def test_helpers_round_as_their_caller_does():
    def sums_on_each_thread(pool):
        sums, meeting = [], threading.Barrier(3, timeout=60)

        def task(_, tiny=2.0**-80):
            meeting.wait()
            sums.append(1 + tiny)

        run(pool, 3, task)
        return sums

    with contextlib.ExitStack() as stack:
        with rounding_upward():
            pool = stack.enter_context(thread_pool(3))
        assert sums_on_each_thread(pool) == [1] * 3
        with rounding_upward():
            assert sums_on_each_thread(pool) == [1 + 2.0**-52] * 3


@pytest.mark.verifies("DET-3")
def test_several_threads_run_one_plugin_on_one_pool():
    rng, callers = np.random.default_rng(0), 4
    inputs = rng.standard_normal((callers, 2, 96, 520), np.float32)
    weights = rng.standard_normal((2, 520), np.float32)
    plugin, start = Plugin(), threading.Barrier(callers, timeout=60)
    plugin.create(NORM, b"6", {"type_id": 0, "gamma": weights[0], "beta": weights[1]})
    assert plugin.configure(tensor(96, 520), tensor(96, 520), threads=3) == c.SP_OK

    def result(terms, pool=ffi.NULL):
        y = np.zeros_like(terms[0])
        launch = plugin.launch(terms, y, weights)
        launch.struct.parallel_for = pool
        assert plugin.enqueue(launch) == c.SP_OK
        return y.tobytes()

    def results(terms, pool):
        start.wait()
        return {result(terms, pool) for _ in range(20)}

    expected = [{result(terms)} for terms in inputs]
    with thread_pool(3) as pool, ThreadPoolExecutor(callers) as executor:
        assert list(executor.map(results, inputs, [pool] * callers)) == expected
