"""The step passes sound kernels, and fails those that round in the usual wrong ways."""

import functools

import numpy as np
import pytest

import safe_plugins as sp
from evidence import bounds
from evidence.accuracy import measurement
from evidence.accuracy.cases import ORDINARY, accuracy_cases
from evidence.context import StepContext
from evidence.steps import accuracy
from safe_plugins import reference


@functools.cache
def every_case():
    return {(case.variant, case.dtype, case.data): case for case in accuracy_cases()}


@pytest.fixture
def run_step(monkeypatch, tmp_path):
    def run(*chosen):
        ordinary = [every_case()[case.variant, case.dtype, ORDINARY] for case in chosen]
        extra = [case for case in chosen if case.data != ORDINARY]
        monkeypatch.setattr(accuracy, "accuracy_cases", lambda: ordinary + extra)
        return accuracy.run(StepContext(tmp_path, tmp_path))

    return run


def test_every_operator_mode_and_type_is_reported(run_step):
    outcome = run_step(*(case for case in every_case().values() if case.data == ORDINARY))
    assert outcome.passed
    assert 0 < outcome.figures["worst_float32_ratio"] < outcome.figures["worst_ratio"] <= 1
    assert sum(row[2] == "cpu" for row in outcome.tables[0].rows) == 24
    assert bool(outcome.left_out) != any(row[2] == "cuda" for row in outcome.tables[0].rows)


def norm_by(variance):
    def norm(x, skip, gamma, beta, *, bias=0, epsilon, backend):
        rows = x + skip + bias
        centred = rows - rows.mean(axis=1, keepdims=True)
        return centred / np.sqrt(variance(rows)[:, None] + np.float32(epsilon)) * gamma + beta

    return norm


def backward_in_halves(grad, rois, indices, *, backend, **settings):
    boxes = zip(grad[:, None], rois[:, None], indices[:, None], strict=True)
    return sum(np.float16(reference.roi_align_grad(*box, **settings)) for box in boxes)


def align_with_float32_corners(x, rois, indices, *, spatial_scale, backend, **settings):
    corners = rois * np.float32(spatial_scale)
    return np.float32(reference.roi_align(x, corners, indices, spatial_scale=1, **settings))


def attention_with_float32_positions(value, shapes, starts, places, weights, *, backend):
    sizes = shapes[:, None, ::-1]
    moved = (np.float32(places * sizes - 0.5) + np.float64(0.5)) / sizes
    return np.float32(reference.deformable_attention(value, shapes, starts, moved, weights))


def norm_that_truncates(*arrays, backend, **settings):
    return np.int8(bounds.unrounded_norm(*arrays, **settings))


def pool_then(change):
    return lambda x, backend, **window: change(np.float32(reference.max_pool(x, **window)))


ONE_PASS = norm_by(lambda rows: np.square(rows).mean(axis=1) - np.square(rows.mean(axis=1)))
TWO_PASSES = norm_by(lambda rows: rows.var(axis=1))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("kernel", "variant", "dtype", "data"),
    [
        (ONE_PASS, "skip_layer_norm", "float32", "a mean of 100"),
        (TWO_PASSES, "skip_layer_norm", "float32", "rows of 768, a large mean"),
        (TWO_PASSES, "skip_layer_norm", "float16", "same sign"),
        (norm_that_truncates, "skip_layer_norm", "int8", ORDINARY),
        (backward_in_halves, "roi_align_grad", "float16", "same sign"),
        (align_with_float32_corners, "roi_align avg", "float32", ORDINARY),
        (align_with_float32_corners, "roi_align max_sample", "float32", ORDINARY),
        (attention_with_float32_positions, "deformable_attention", "float32", "levels of 100001"),
        (pool_then(lambda y: np.nextafter(y, 9)), "max_pool", "float32", ORDINARY),
        (pool_then(lambda y: y * np.nan), "max_pool", "float32", ORDINARY),
    ],
)
def test_a_planted_fault_fails_the_step(run_step, monkeypatch, kernel, variant, dtype, data):
    case = every_case()[variant, dtype, data]
    assert run_step(case).passed
    monkeypatch.setattr(sp, case.operator, kernel)
    outcome = run_step(case)
    assert not outcome.passed
    *_, ratio, holds = outcome.tables[1].rows[-1]
    assert float(ratio) > 1
    assert holds == "NO"


def test_the_planted_norm_is_sound_without_its_fault(run_step, monkeypatch):
    monkeypatch.setattr(sp, "skip_layer_norm", TWO_PASSES)
    assert run_step(every_case()["skip_layer_norm", "float32", "rows of 768"]).passed


def test_a_case_without_a_bound_is_no_evidence(run_step, monkeypatch):
    case = every_case()["skip_layer_norm", "float32", "subnormals"]
    assert run_step(case).passed
    monkeypatch.setattr("evidence.bounds.norm._LONGEST_ROW", 767)
    assert not run_step(case).passed
    assert not run_step().passed


@pytest.mark.torch
def test_the_way_to_a_gpu_is_rehearsed_on_the_cpu():
    case = every_case()["skip_layer_norm", "float16", ORDINARY]
    kernel = functools.partial(measurement.through_torch, device="cpu")
    assert measurement.measure(case, "cpu", [kernel]).holds
