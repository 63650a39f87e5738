"""What sp_enqueue refuses."""

import numpy as np
import pytest

from tests.native.interface import NORM, Plugin, c, ffi, moved, tensor

NULL = ffi.NULL
MAP, BOXES = (1, 32, 20, 20), np.float32([[0, 1, 1, 18, 18]] * 50)


@pytest.fixture
def plugin():
    return Plugin()


@pytest.fixture
def align(plugin):
    """A configured plugin that needs a workspace."""
    plugin.create(b"ROIAlign_TRT", b"2", {"output_height": 7, "output_width": 7})
    assert plugin.configure(tensor(*MAP), tensor(*BOXES.shape)) == c.SP_OK
    return plugin


def align_launch(align):
    return align.launch([np.ones(MAP, np.float32), BOXES], np.zeros(50 * 32 * 49, np.float32))


def test_running_comes_after_configuring(plugin):
    plugin.create()
    launch = plugin.launch([np.zeros(16, np.float32)], np.zeros(4, np.float32))
    for ask in (
        lambda: plugin.enqueue(launch),
        lambda: c.sp_output_tensor(plugin.handle, 0, ffi.new("sp_tensor*")),
        lambda: c.sp_workspace_size(plugin.handle, ffi.new("size_t*")),
    ):
        plugin.reports.clear()
        plugin.assert_refused(ask(), c.SP_NOT_CONFIGURED, "sp_configure")


@pytest.mark.verifies("API-1")
@pytest.mark.parametrize(
    ("target", "value", "words"),
    [
        ("inputs", lambda _: NULL, "list of pointers"),
        ("outputs", lambda run: moved(run.pointers, 1), "list of pointers"),
        ("input_count", lambda _: 1, "needs 2 inputs"),
        ("weight_count", lambda _: 1, "0 weights"),
        ("output_count", lambda _: 0, "1 output"),
        ("workspace", lambda _: NULL, "workspace is null"),
        ("workspace", lambda run: moved(run.struct.workspace, 32), "workspace is not aligned"),
        ("workspace_bytes", lambda run: run.struct.workspace_bytes - 1, "workspace needs"),
        ("fault_word", lambda _: NULL, "fault word is null"),
        ("fault_word", lambda run: moved(run.fault_word, 2), "fault word is not aligned"),
        ("fault_word", lambda run: moved(run.pointers[2], 8), "overlaps Y"),
        ("fault_word", lambda run: run.struct.workspace, "overlaps the workspace"),
        ("parallel_for", lambda run: run.struct.workspace, "parallel_for"),
        ("parallel_for", lambda run: moved(run.pointers[0], 1), "parallel_for"),
        (0, lambda _: NULL, "X is null"),
        (1, lambda run: moved(run.pointers[1], 2), "rois is not aligned"),
        (1, lambda run: run.struct.workspace, "rois overlaps the workspace"),
        (1, lambda run: moved(run.pointers[2], 4 - BOXES.nbytes), "rois overlaps Y"),
        (1, lambda run: moved(run.pointers[2], run.arrays[2].nbytes - 4), "overlaps Y"),
        (2, lambda _: NULL, "Y is null"),
        (2, lambda run: moved(run.pointers[2], 1), "Y is not aligned"),
    ],
)
def test_a_bad_launch_writes_nothing(align, target, value, words):
    run = align_launch(align)
    if isinstance(target, int):
        run.pointers[target] = value(run)
    else:
        setattr(run.struct, target, value(run))
    align.assert_refused(align.enqueue(run), c.SP_BAD_ARGUMENT, words)
    assert not run.arrays[2].any()
    assert not run.workspace.any()
    assert align.enqueue(align_launch(align)) == c.SP_OK


def test_buffers_may_touch_and_inputs_may_overlap(plugin):
    plugin.create(NORM, b"6", {"type_id": 0, "gamma": [0.0] * 2, "beta": [0.0] * 2})
    plugin.configure(tensor(2), tensor(2))
    x, y, weights = np.float32([[1, 3], [0, 0], [1, 1]])
    run = plugin.launch([x, x], y, [weights, weights])
    assert plugin.enqueue(run) == c.SP_OK
    assert y.tolist() == pytest.approx([0, 2], abs=1e-6)
    run.pointers[2] = NULL
    plugin.assert_refused(plugin.enqueue(run), c.SP_BAD_ARGUMENT, "is null")
    run.struct.weights = NULL
    plugin.assert_refused(plugin.enqueue(run), c.SP_BAD_ARGUMENT, "list of pointers")


@pytest.mark.verifies("API-6")
def test_a_back_ends_reason_for_refusing_a_launch_is_passed_on(plugin):
    reason = ffi.new("char[]", b"the device is lost")
    refuse = ffi.callback("const char*(void*, void*)", lambda *_: reason)
    # As in core/backend.hpp: a signature, a name, a device, then max-pool's size and run.
    backend = ffi.new("void*[]", ffi.unpack(ffi.cast("void**", c.sp_cpu_backend(0)), 5))
    backend[4] = refuse
    plugin.create()
    assert c.sp_configure(plugin.handle, [tensor(1, 1, 4, 4)], 1, moved(backend, 0), 1) == c.SP_OK
    run = plugin.launch([np.zeros(16, np.float32)], np.zeros(4, np.float32))
    plugin.assert_refused(plugin.enqueue(run), c.SP_DEVICE_ERROR, "the device is lost")


@pytest.mark.parametrize(
    ("column", "value", "errors"), [(1, 1, 0), (0, 9, 0b100), (1, np.nan, 0b11), (4, np.inf, 0b11)]
)
def test_faults_in_the_numbering_of_the_safe_runtime(align, column, value, errors):
    boxes = BOXES.copy()
    boxes[3, column] = value
    run = align.launch([np.ones(MAP, np.float32), boxes], np.zeros(50 * 32 * 49, np.float32))
    run.fault_word[0] = 32  # which another layer set
    assert c.sp_enqueue_with_runtime_errors(align.handle, run.struct) == c.SP_OK
    assert list(run.fault_word) == [32 | errors, 0]
