"""A rehearsal of `make gpu`, as far as it goes without one."""

import os
import shutil
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from benchmarks.gpu import checks, report
from benchmarks.gpu.results import (
    BANDWIDTH,
    COLD,
    COPY,
    HOSTED,
    LATENCY,
    OURS,
    ROOT,
    Results,
    Row,
    Step,
    source_hash,
)
from benchmarks.gpu.run import Job, Run
from benchmarks.gpu.targets import verdicts
from benchmarks.operators import BUILT_IN, workload_from
from tests.safe_plugins.tensorrt import hosts


def row(op, ours, method=BANDWIDTH, name="net", variant="float32", **peers):
    return Row(name, op, variant, [4, 8], 0, True, {OURS: ours, COPY: 10.0, **peers}, method)


def results_of(*rows, card="NVIDIA H100"):
    return Results(card, {"CUDA": "13"}, "ab" * 32, [], list(rows))


@pytest.mark.parametrize(
    ("measured", "misses"),
    [
        (row("max_pool", 11, PyTorch=12), [0, 0]),
        (row("max_pool", 11.2, PyTorch=30), [1, 0]),
        (row("max_pool", 50, LATENCY, PyTorch=60, cuDNN=49), [1]),
        (row("max_pool", 50, COLD, PyTorch=1), []),
        (replace(row("max_pool", 11), tactics_agree=False), [1]),
        (row("skip_layer_norm", 11, PyTorch=30, **{"torch.compile": 10.5}), [0, 1]),
        (row("roi_align", 33, LATENCY, torchvision=100), [0]),
        (row("roi_pool", 34, LATENCY, torchvision=100), [1]),
        (row("roi_align_grad", 100, torchvision=100), [0]),
        (row("roi_align_grad", 101, torchvision=100), [1]),
        (row("nms", 34, LATENCY, torchvision=100), [1]),
        (row("deformable_attention", 12, LATENCY, "detr_decoder"), [0]),
        (row("deformable_attention", 8.1, LATENCY, "detr_decoder", "float16"), [1]),
        (row("roi_align", 10, HOSTED, theirs=10), [0]),
        (row("roi_align", 11, HOSTED, theirs=10), [1]),
    ],
)
def test_targets(measured, misses):
    assert [each.misses for each in verdicts(results_of(measured)) if each.figures] == misses


def test_a_target_without_a_figure_is_not_said_to_be_met():
    decoder = row("deformable_attention", 1, LATENCY, "detr_decoder")
    text = report.summary(results_of(decoder, card="Orin"))
    assert "| detr_decoder, float32: 12 µs on an H100 | not measured |" in text
    assert "met in" not in text


def test_results_survive_their_file_and_show_what_went_wrong(tmp_path):
    wrong = replace(row("max_pool", 11), agrees_with_peer=False, tactics=[11.0, 12.0])
    results = results_of(replace(wrong, notes=["a | b\n<c>"]))
    results.add(row("max_pool", 11))  # a later, luckier run hides nothing
    results.write(tmp_path / "results.json")

    assert Results.read(tmp_path / "results.json") == results
    assert not results.is_correct
    assert "| 11.0 / 12.0 | 11.0 **wrong result** |" in report.markdown(results)
    assert "`a / b <c>`" in report.markdown(results)
    with pytest.raises(SystemExit, match="other kernels"):
        report.publish(tmp_path / "results.json")


def test_a_file_of_version_1_opens():
    results = Results.read(Path(__file__).with_name("gpu_results_version_1.json"))
    assert results.steps == [Step("tests", True, "3 passed", 1.5)]
    assert results.rows == [replace(row("max_pool", 11.0, PyTorch=12.0), shape=[4, 8, 9, 9])]
    assert "| max_pool: 90% of a copy's bandwidth | met in 1 | 90.9%" in report.markdown(results)


def test_jobs_that_fail_or_crash_lose_no_others(tmp_path):
    good = [row("max_pool", 11), row("max_pool", 12, COLD)]
    jobs = [
        Job("first", "max_pool", partial(list, good[:1])),
        Job("raises", "nms", partial(int, "x")),
        Job("crashes", "nms", partial(os._exit, 9)),
        Job("is given up", "nms", partial(list, [row("nms", 1)])),
        Job("last", "max_pool", partial(list, good[1:])),
    ]
    with closing(Run(results_of(), tmp_path, seconds=600)) as run:
        run.measure("stage", jobs)
    saved = Results.read(tmp_path / "results.json")
    assert saved.rows == good
    assert not saved.is_correct
    assert saved.steps[0].summary.startswith("2 of 5 done; raises: ValueError")
    assert saved.steps[0].summary.endswith("crashes: the process ended with status 9")


@pytest.mark.parametrize(
    ("seconds", "job_seconds", "passed"), [(0.1, 600, True), (600, 0.1, False)]
)
def test_a_hang_is_a_failure_and_the_deadline_is_not(tmp_path, seconds, job_seconds, passed):
    with closing(Run(results_of(), tmp_path, seconds)) as run:
        run.measure("stage", [Job("hangs", "nms", partial(time.sleep, 3600))] * 3, job_seconds)
    (step,) = Results.read(tmp_path / "results.json").steps
    assert (step.passed, step.is_finished) == (passed, False)


@pytest.mark.parametrize(
    ("edited", "changes"),
    [
        ("ops/roi_pool/cuda.cu", True),
        ("ops/roi_common/sampling.hpp", True),
        ("cpu/vector.hpp", False),
    ],
)
def test_the_hash_follows_what_the_cuda_kernels_are_made_of(tmp_path, edited, changes):
    native = shutil.copytree(ROOT / "native", tmp_path / "native")
    before = source_hash(native)
    (native / edited).write_text("")
    assert (source_hash(native) != before) == changes


@pytest.mark.parametrize(
    ("printed", "status", "passed"),
    [
        ("3 passed in 1.0s", 0, True),
        ("3 skipped in 1.0s", 0, False),
        ("3 passed in 1.0s\n========= ERROR SUMMARY: 2 errors", 1, False),
    ],
)
def test_a_step_passes_only_if_tests_ran_and_nothing_objected(tmp_path, printed, status, passed):
    command = [sys.executable, "-c", f"print({printed!r}); exit({status})"]
    assert checks.run_step("step", command, tmp_path).passed == passed


def test_a_missing_tool_is_a_step_that_failed(tmp_path):
    step = checks.run_step("memcheck", ["no-such-sanitizer"], tmp_path)
    assert not step.passed
    assert step.summary.startswith("not run")


@pytest.mark.parametrize(
    ("printed", "passed"),
    [
        ("...s", True),
        ("...\n========= ERROR SUMMARY: 0 errors", True),
        ("..F.", False),
        ("1 failed, 3 passed in 1.0s", False),
        ("...========= Invalid __global__ read of size 4 bytes", False),
    ],
)
def test_a_step_that_is_stopped_keeps_what_it_found(tmp_path, printed, passed):
    command = ["sh", "-c", 'echo "$0"; exec sleep 3600', printed]
    step = checks.run_step("step", command, tmp_path, seconds=0.5)
    assert (step.passed, step.is_finished) == (passed, False)


def test_the_checks_name_tests_that_exist():
    assert all((ROOT / path).exists() for _, paths in checks.TESTS.values() for path in paths)


def rehearse(workload):
    """Every job of a whole run, on the CPU."""
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    from benchmarks.gpu.measure import Device
    from benchmarks.gpu.schedule import stages

    jobs = [job for stage in stages([workload], Device("cpu", 3000), []) for job in stage.jobs]
    with torch.compiler.set_stance("force_eager"):
        rows = [row for job in jobs for row in job.measure()]
    assert rows[0].speedup is not None
    assert [row for row in rows if row.notes or not row.is_correct] == []
    return rows


REGIONS = {"output_size": (3, 2), "spatial_scale": 0.5}
SAMPLED = REGIONS | {"sampling_ratio": 2}
WINDOW = {"kernel": (3, 3), "stride": (2, 2), "padding": (1, 1, 1, 1)}


@pytest.mark.torch
@pytest.mark.parametrize(
    ("op", "shape", "attributes"),
    [
        ("max_pool", (1, 16, 9, 12), WINDOW),
        ("roi_align", (1, 16, 9, 12), SAMPLED | {"aligned": True, "mode": "avg"}),
        ("roi_pool", (1, 16, 9, 12), REGIONS),
        ("roi_align_grad", (1, 16, 9, 12), SAMPLED),
        ("skip_layer_norm", (4, 1, 32), {"epsilon": 1e-5}),
        ("skip_rms_norm", (4, 1, 32), {"epsilon": 1e-5, "return_sum": True}),
    ],
)
def test_the_benchmark_agrees_with_its_peers_on_the_cpu(op, shape, attributes):
    entry = {"name": op, "op": op, "x": shape, "attributes": attributes}
    rows = rehearse(workload_from(entry | {"boxes": 5, "box_side": (2, 6)}))

    assert {row.method for row in rows} == {LATENCY, COLD, BANDWIDTH}
    assert all((row.shape[0] > shape[0]) == (row.method == BANDWIDTH) for row in rows)


@pytest.mark.torch
@pytest.mark.parametrize("workload", BUILT_IN, ids=lambda workload: workload.name)
def test_each_built_in_workload_agrees_with_its_peers_on_the_cpu(workload):
    rehearse(workload.tiny())


@pytest.mark.torch
def test_another_library_is_run_under_the_host_and_a_broken_one_is_noted(tmp_path):
    from benchmarks.gpu.libraries import hosted

    (broken := tmp_path / "broken.so").write_text("not a library")
    attributes = SAMPLED | {"aligned": True, "mode": "avg"}
    entry = {"name": "net", "op": "roi_align", "x": (1, 16, 9, 12), "attributes": attributes}
    workload = workload_from(entry | {"boxes": 5, "box_side": (2, 6)})
    (found,) = hosted("float32", workload, [broken, hosts.path_of(hosts.SAFE)], gpu=False)

    assert list(found.microseconds) == [OURS, "libsafe_plugins_safety.so"]
    assert len(found.tactics) == 4
    assert found.notes[0].startswith("broken.so was not timed")
