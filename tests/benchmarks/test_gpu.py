"""A rehearsal of `make gpu`, as far as it goes without one."""

import shutil
import sys
from dataclasses import replace

import pytest

from benchmarks.gpu import report, sanitizer_runs
from benchmarks.gpu.results import COPY, OURS, ROOT, Results, Row, Step, source_hash
from benchmarks.operators import BUILT_IN, workload_from


def row(op, ours, copy=10.0, **peers):
    return Row("net", op, "float32", [4, 8], 0, True, {OURS: ours, COPY: copy, **peers})


@pytest.mark.parametrize(
    ("measured", "is_met"),
    [
        (row("max_pool", 11, PyTorch=12), True),
        (row("max_pool", 11), True),
        (row("max_pool", 12, PyTorch=30), False),
        (row("skip_layer_norm", 11, PyTorch=30, **{"torch.compile": 10.5}), False),
        (row("roi_align", 50, torchvision=100), True),
        (row("roi_pool", 51, torchvision=100), False),
        (row("roi_align_grad", 100, torchvision=100), True),
        (row("roi_align_grad", 101, torchvision=100), False),
    ],
)
def test_targets(measured, is_met):
    assert measured.meets_target == is_met


def test_results_survive_their_file_and_show_what_went_wrong(tmp_path):
    wrong = replace(row("max_pool", 11), agrees_with_peer=False)
    results = Results("A card", {"CUDA": "13"}, "ab" * 32, [Step("tests", True, "", 1)], [wrong])
    results.write(tmp_path / "results.json")

    assert Results.read(tmp_path / "results.json") == results
    assert not results.is_correct
    assert "**wrong result**" in report.markdown(results)
    with pytest.raises(SystemExit, match="other kernels"):
        report.publish(tmp_path / "results.json")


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
    assert sanitizer_runs.run_step("step", command, tmp_path).passed == passed


def test_a_missing_tool_is_a_step_that_failed(tmp_path):
    step = sanitizer_runs.run_step("memcheck", ["no-such-sanitizer"], tmp_path)
    assert not step.passed
    assert step.summary.startswith("not run")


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
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    from benchmarks.gpu.measure import measure

    entry = {"name": op, "op": op, "x": shape, "attributes": attributes}
    workload = workload_from(entry | {"boxes": 5, "box_side": (2, 6)})
    with torch.compiler.set_stance("force_eager"):
        rows = list(measure([workload], "cpu", min_bytes=20_000))

    assert rows[0].speedup is not None
    assert all(each.agrees_with_peer and each.shape[0] > shape[0] for each in rows)


@pytest.mark.torch
@pytest.mark.parametrize("workload", BUILT_IN, ids=lambda workload: workload.name)
def test_each_built_in_workload_agrees_with_its_peers_on_the_cpu(workload):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("torchvision")
    from benchmarks.gpu.measure import measure

    with torch.compiler.set_stance("force_eager"):
        rows = list(measure([workload.tiny()], "cpu", min_bytes=20_000))

    assert rows[0].speedup is not None
    assert all(each.agrees_with_peer for each in rows)
