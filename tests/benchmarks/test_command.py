import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.measure import DisagreementError, require_agreement

PEERS = "torch", "torchvision", "onnxruntime", "openvino", "matplotlib"
REGIONS = {"x": [2, 4, 12, 14], "boxes": 5, "box_side": [2, 6]}
BINS = {"output_size": [2, 3], "spatial_scale": 0.5}
WINDOW = {"kernel": [3, 3], "stride": [2, 2], "padding": [1, 1, 1, 1]}
SMALL = {
    "max_pool": {"x": [1, 4, 8, 8], "attributes": WINDOW},
    "roi_pool": {**REGIONS, "attributes": BINS},
    "roi_align": {
        **REGIONS,
        "attributes": {**BINS, "sampling_ratio": 0, "aligned": True, "mode": "avg"},
    },
    "roi_align_grad": {**REGIONS, "attributes": {**BINS, "sampling_ratio": 2}},
    "skip_layer_norm": {"x": [4, 1, 16], "attributes": {"epsilon": 1e-5}},
    "skip_rms_norm": {"x": [4, 1, 16], "attributes": {"epsilon": 1e-5, "return_sum": True}},
}


def benchmark(*arguments):
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.mark.skipif(not all(map(importlib.util.find_spec, PEERS)), reason="needs the peers")
def test_every_peer_agrees_on_every_operator(tmp_path):
    path = tmp_path / "small.json"
    entries = [{"name": f"small_{op}", "op": op, **entry} for op, entry in SMALL.items()]
    path.write_text(json.dumps({"workloads": entries}))
    done = benchmark(path, "--threads=1", "--rounds=1", f"--output={tmp_path}")
    assert done.returncode == ("**missed**" in done.stdout), done.stderr
    table = (tmp_path / "performance.csv").read_text("utf-8")
    assert all(f",small_{op},odd shape," in table for op in SMALL)
    assert (tmp_path / "performance.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (None, "cannot read"),
        ("{", "does not list workloads"),
        ('{"workloads": [{}]}', "does not list workloads"),
        ('{"workloads": []}', "has no workload"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, text, reason):
    path = tmp_path / "workloads.json"
    if text is not None:
        path.write_text(text)
    done = benchmark(path)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert reason in line


@pytest.mark.parametrize("theirs", [[1, 2.01], [1, np.nan], [[1, 2]]])
def test_a_peer_that_computes_something_else_is_refused(theirs):
    require_agreement("peer", np.array([1, 2.0001]), np.array([1, 2.0]))
    with pytest.raises(DisagreementError):
        require_agreement("peer", np.array(theirs), np.array([1, 2.0]))
