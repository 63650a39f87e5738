from pathlib import Path

import pytest

from benchmarks import report
from benchmarks.measure import BASE, COPY, ODD, OURS, TEN_TIMES, Row
from benchmarks.operators import KINDS
from benchmarks.targets import results

PAGE = Path(__file__).parents[2] / "docs" / "performance.md"


def row(op, ours, variant=BASE, copy=1.0, elements=2**21, **peers):
    return Row(KINDS[op]("w", op, (elements,), {}), variant, 1, {OURS: ours, COPY: copy, **peers})


@pytest.mark.parametrize(
    ("op", "ours", "peer", "is_met"),
    [
        ("max_pool", 2, 4, True),
        ("max_pool", 2, 3.9, False),
        ("skip_layer_norm", 1.25, 1, True),
        ("skip_layer_norm", 1.3, 1, False),
        ("roi_pool", 1, 8, True),
        ("roi_pool", 1, 7.9, False),
        ("roi_align_grad", 1, 69, False),
    ],
)
def test_a_target_is_judged_against_the_fastest_peer(op, ours, peer, is_met):
    (target,) = results([row(op, ours, PyTorch=100, OpenVINO=peer)], {})
    assert target.is_met == is_met


def test_the_worst_case_decides():
    rows = [row("roi_align", 1, PyTorch=40), row("roi_align", 8, ODD, PyTorch=40)]
    (target,) = results(rows, {})
    assert not target.is_met
    assert target.case == "w, odd shape, threads=1: 5.0x"


@pytest.mark.parametrize(
    ("variant", "ours", "elements", "expected"),
    [
        ("int8", 0.9, 2**21, [True]),
        ("float16", 1.1, 2**21, [False]),
        ("float16", 1.1, 2**10, []),
        (TEN_TIMES + "boxes", 10, 1, [True]),
        (TEN_TIMES + "boxes", 12, 1, [False]),
    ],
)
def test_variants_are_judged_against_float32(variant, ours, elements, expected):
    rows = [row("max_pool", 1, PyTorch=2), row("max_pool", ours, variant, elements=elements)]
    assert [target.is_met for target in results(rows, {})[1:]] == expected


@pytest.mark.parametrize(("ours", "is_met"), [(1, True), (1.1, False)])
def test_the_channels_last_backward_is_judged_against_the_planar_one(ours, is_met):
    rows = [row("roi_align_grad", 1, PyTorch=2), row("roi_align_grad", ours, "channels-last")]
    assert results(rows, {})[1].is_met == is_met


def test_the_table_has_milliseconds_ratios_and_misses():
    rows = [row("roi_pool", 0.004, copy=0.002, PyTorch=0.25, OpenVINO=0.03)]
    overheads = {"roi_pool": 21e-6}
    text = report.markdown(rows, overheads, results(rows, overheads))
    assert "| w | `roi_pool` | 4.00 ms (7.5x) |" in text
    assert "| roi_pool: 21.0 µs | **missed** |" in text


def test_the_csv_has_every_variant_and_library(tmp_path):
    rows = [
        row("roi_pool", 0.004, copy=0.002, PyTorch=0.25, OpenVINO=0.03),
        row("roi_pool", 0.001, "int8", copy=0.0005),
    ]
    report.write_csv(rows, path := tmp_path / "times.csv")
    assert path.read_text().splitlines()[1:] == [
        "roi_pool,w,float32,1,4.00,250,,30.0,2.00,7.5",
        "roi_pool,w,int8,1,1.00,,,,0.500,",
    ]


def test_publishing_replaces_only_the_results():
    page = PAGE.read_text("utf-8")
    twice = report.with_results(report.with_results(page, "first run"), "second run")
    assert twice == report.with_results(page, "second run")
    assert "second run" in twice
    assert twice.endswith(page.partition(report.END)[2])
    with pytest.raises(ValueError, match="needs the lines"):
        report.with_results("# No markers", "a run")
