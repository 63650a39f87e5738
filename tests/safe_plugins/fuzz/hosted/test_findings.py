"""Each fault of scale.hpp must be found, and no other, then shrunk, saved and replayed."""

from contextlib import closing
from pathlib import Path

import pytest

from checkers import Code
from safe_plugins.fuzz import _case_files
from safe_plugins.fuzz._campaign import Campaign
from safe_plugins.fuzz._cases import Kind
from safe_plugins.fuzz._hosted.target import HostTarget
from safe_plugins.fuzz._settings import PluginUnderTest, Settings

SPEC = Path(__file__).with_name("Scale.yaml")
INTERFACES = "v3", "safe", "dynamic"

# Name: the code, words of the message, and the smallest input, gain and bias.
THREE_ROWS = (3, 1), 1, 0
IN_EVERY_INTERFACE = {
    "new": (Code.ALLOCATION_IN_ENQUEUE, "3 bytes of host memory", THREE_ROWS),
    "cudaMalloc": (Code.ALLOCATION_IN_ENQUEUE, "cudaMalloc (4 bytes)", THREE_ROWS),
    "wait": (Code.WAIT_IN_ENQUEUE, "cudaStreamSynchronize", THREE_ROWS),
    "copy": (Code.BLOCKING_COPY, "from the workspace to host memory", THREE_ROWS),
    "default stream": (Code.WRONG_STREAM, "scale on the default stream", THREE_ROWS),
    "empty launch": (Code.INVALID_LAUNCH, "scale with no blocks", ((0, 1), 1, 0)),
    "long fill": (Code.OUT_OF_BOUNDS, "13 bytes at output 0, which has 12", THREE_ROWS),
    "long copy": (Code.OUT_OF_BOUNDS, "at the workspace, which has 64", None),
    "argument lost": (Code.STATE_LOST, "A restored plugin runs scale", ((1, 1), 2, 0)),
    "weights lost": (Code.STATE_LOST, "A restored plugin runs scale", ((1, 1), 1, 1)),
    "lost in a clone": (Code.STATE_LOST, "A clone", (None, 2, 0)),
    "leak": (Code.DEVICE_LEAK, "bytes of device memory", ((1, 1), 1, 0)),
    "crash": (Code.CRASH, "in enqueue: Segmentation fault", THREE_ROWS),
    "exit": (Code.CRASH, "exit status 0. Last output: giving up", THREE_ROWS),
    "hang": (Code.HANG, "does not return from enqueue", None),
}
IN_ONE_INTERFACE = {
    ("v3", "lazy cudaMalloc"): (Code.ALLOCATION_IN_ENQUEUE, "cudaMalloc", THREE_ROWS),
    ("v3", "pageable copy"): (Code.BLOCKING_COPY, "cudaMemcpyAsync", THREE_ROWS),
    ("v3", "driver wait"): (Code.WAIT_IN_ENQUEUE, "cuCtxSynchronize", THREE_ROWS),
    ("v3", "per-thread stream"): (Code.WRONG_STREAM, "cudaMemsetAsync on the default", THREE_ROWS),
    ("v3", "cublas without a stream"): (Code.WRONG_STREAM, "cublasSscal on the", THREE_ROWS),
    ("v3", "unjoined stream"): (Code.WRONG_STREAM, "on another stream", THREE_ROWS),
    ("v3", "tall grid"): (Code.INVALID_LAUNCH, "too many blocks", ((65536, 1), 1, 0)),
    ("v3", "aborts on an error"): (Code.INVALID_LAUNCH, "no blocks", ((0, 1), 1, 0)),
    ("v3", "unknown call"): (Code.UNSEEN_CALLS, "cudaGraphUpload", THREE_ROWS),
    ("v3", "cublas"): (Code.UNSEEN_CALLS, "cublasSscal's arguments", THREE_ROWS),
    ("v3", "no layout"): (Code.UNSEEN_CALLS, "no layout for a ? in scale", ((1, 1), 1, 0)),
    ("v3", "stale shape"): (Code.STATE_LOST, "After a change of shapes", ((1, 1), 1, 0)),
    ("v3", "static shape"): (Code.OUTPUT_SHAPE, "to [2, 1]", ((1, 1), 1, 0)),
    ("safe", "bad tactic"): (Code.WRONGLY_REFUSED, "given the tactic 7", ((1, 1), 1, 0)),
    ("dynamic", "long state"): (Code.WRONGLY_REFUSED, "getSerializationSize", ((1, 1), 1, 0)),
    ("io", "long fill"): IN_EVERY_INTERFACE["long fill"],
    ("ext", "argument lost"): IN_EVERY_INTERFACE["argument lost"],
}
ON_A_GPU = {
    "overrun": (Code.STRAY_WRITE, "past the end of output 0", None),
    "unwritten": (Code.UNWRITTEN_OUTPUT, "1 of the ", None),
    "other bits": (Code.DIFFERENT_BITS, "A second run", None),
}
ON_A_GPU_IN_ONE = {
    ("v3", "underrun"): (Code.STRAY_WRITE, "before the start of output 0", None),
    ("v3", "input written"): (Code.STRAY_WRITE, "to input 0", None),
    ("v3", "no capture"): (Code.NOT_CAPTURABLE, "cannot be captured", THREE_ROWS),
}


def in_each(faults):
    return {(version, name): faults[name] for version in INTERFACES for name in faults}


def start(plugin, cases=0):
    spec = plugin.spec()
    target = HostTarget(spec, plugin.library, [""])
    return Campaign(spec, target, target, Settings(cases=cases, timeout=0.3), 0), closing(target)


def planted(stats, code):
    """A cuBLAS routine is unproved, whatever else is wrong with it."""
    unproved = (Code.UNSEEN_CALLS, "routine") if code is Code.WRONG_STREAM else None
    return [fault for key, fault in stats.faults.items() if key != unproved]


def assert_found(library, version, expected, folder):
    code, words, smallest = expected
    plugin = PluginUnderTest("Scale", version, "", SPEC, library)
    campaign, target = start(plugin, cases=300)
    with target:
        stats = next(stats for stats in campaign.run() if stats.faults)
    (finding, case), *others = planted(stats, code)
    assert not others, "\n".join(str(one) for one, _ in stats.faults.values())
    assert (finding.code, words in finding.message) == (code, True), finding
    shape, *attributes = smallest or (None, 1, 0)
    if code is not Code.HANG:  # which has only a few attempts to shrink in
        assert list(case.call.attributes.values()) == attributes
    # A life cycle also runs the call with each extent one longer.
    grown = 1 if case.kind is Kind.LIFE_CYCLE and "range of shapes" in finding.message else 0
    assert shape is None or 0 <= shape[0] - case.call.inputs[0].shape[0] <= grown, case
    assert shape is None or shape[1] == case.call.inputs[0].shape[1]

    plugin, case = _case_files.load(_case_files.save(plugin, case, folder, code))
    campaign, target = start(plugin)
    with target:
        campaign.replay(case)
    assert [again.message for again, _ in planted(campaign.stats, code)] == [finding.message]


@pytest.mark.verifies("TOOL-5")
@pytest.mark.parametrize(("version", "fault"), in_each(IN_EVERY_INTERFACE) | IN_ONE_INTERFACE)
def test_a_fault_is_found_without_a_gpu(library, version, fault, monkeypatch, tmp_path):
    monkeypatch.setenv("FAULT", fault)
    expected = IN_ONE_INTERFACE.get((version, fault)) or IN_EVERY_INTERFACE[fault]
    assert_found(library, version, expected, tmp_path)


@pytest.mark.parametrize(("version", "fault"), in_each(ON_A_GPU) | ON_A_GPU_IN_ONE)
def test_a_fault_is_found_when_kernels_run(library, gpu, version, fault, monkeypatch, tmp_path):
    monkeypatch.setenv("FAULT", fault)
    expected = ON_A_GPU_IN_ONE.get((version, fault)) or ON_A_GPU[fault]
    assert_found(library, version, expected, tmp_path)


def finished(library, version, cases):
    campaign, target = start(PluginUnderTest("Scale", version, "", SPEC, library), cases)
    with target:
        *_, stats = campaign.run()
    assert [str(finding) for finding, _ in stats.faults.values()] == []
    return stats


@pytest.mark.parametrize("version", [*INTERFACES, "io", "ext"])
def test_the_clean_plugin_has_no_finding(library, gpu, version):
    stats = finished(library, version, cases=100)
    assert min(stats.valid, stats.cases[Kind.LIFE_CYCLE], stats.cases[Kind.KERNELS]) >= 10
    assert len(stats.broken) >= 8


@pytest.mark.parametrize("habit", ["joined stream", "cublas"])
def test_work_that_is_ordered_on_the_stream_is_no_finding(library, gpu, habit, monkeypatch):
    monkeypatch.setenv("FAULT", habit)
    assert finished(library, "v3", cases=30).runs > 30


def test_every_copy_gets_a_workspace_of_the_same_alignment(library, monkeypatch):
    monkeypatch.setenv("FAULT", "aligned by address")
    assert finished(library, "v3", cases=30).runs > 30
