"""The half that TensorRT cannot drive without a GPU, in the order that its headers document."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

from checkers import Format, Tensor, builtin_specs
from safe_plugins import Error, Fault
from safe_plugins._runtime.host import Host
from tests.kernels import cases
from tests.safe_plugins.tensorrt import support
from tests.safe_plugins.tensorrt.drivers import DRIVERS, PythonDriver
from tests.safe_plugins.tensorrt.support import ADAPTERS, SAMPLES, Sample

NORM = Sample("CustomSkipLayerNormPluginDynamic", "6", "float16")
ALIGN = Sample("ROIAlign_TRT", "2", "float32")
SIZES = (1, 2, 4)


def fields_of(case):
    arrays = {name: np.atleast_1d(value) for name, value in case.attributes.items()}
    narrow = {"int64": "int32", "float64": "float32"}
    return {name: a.astype(narrow.get(a.dtype.name, a.dtype)) for name, a in arrays.items()}


def tensors_of(case):
    return [*case.inputs, *support.outputs_by_contract(case)]


def created(adapter, case, **options):
    driver = DRIVERS[adapter]
    return driver.create(case.plugin, case.version, fields_of(case), is_stored=False, **options)


def built(adapter, corners, **options):
    """What an engine keeps of a layer: its stored fields, and the size of its workspace."""
    original = created(adapter, corners[0], **options)
    plugin, ranges = original.clone(), list(map(tensors_of, corners))
    original.destroy()
    plugin.configure(ranges)
    size, stored = plugin.workspace_size(ranges), plugin.stored()
    plugin.destroy()
    return stored, size


def context_of(adapter, case, stored, **options):
    restored = DRIVERS[adapter].create(case.plugin, case.version, stored, is_stored=True, **options)
    attached = restored.attach(object())
    restored.destroy()
    attached.set_tactic(0)
    return attached


def formats_of(sample):
    described = builtin_specs().find(sample.plugin, sample.version).inputs[0]
    if (sample.plugin, sample.version) == (NORM.plugin, "6"):
        return [Format.LINEAR]  # the sample's rows are not on the channel axis
    formats = described.formats.get(sample.dtype, [Format.LINEAR])
    return [format for format in formats if format is not Format.NC1HWC0]


def run_everywhere(builder, runner, sample, **options):
    for format in formats_of(sample):
        corners = [sample.case(size).stored_as(format) for size in SIZES]
        stored, workspace_size = built(builder, corners, **options)
        context = context_of(runner, corners[0], stored, **options)
        for size in (2, 4, 3, 1):
            case = sample.case(size).stored_as(format)
            context.change_shapes(tensors_of(case))
            context.check(case, workspace_size, **options)
        context.destroy()


@pytest.mark.parametrize("runner", ADAPTERS)
@pytest.mark.parametrize("builder", ADAPTERS)
@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_either_adapter_runs_what_either_stored(builder, runner, sample):
    run_everywhere(builder, runner, sample)


@pytest.mark.gpu
@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_the_python_adapter_on_a_gpu(sample):
    run_everywhere("python", "python", sample, device="cuda")


@pytest.mark.parametrize("sample", [one for one in SAMPLES if "ROI" in one.plugin], ids=str)
def test_the_cuda_workspace_at_the_maximum_serves_every_smaller_shape(sample):
    support.require_builder()
    plugin = created("python", sample.case(1), device="cuda")
    sizes = [plugin.workspace_size([tensors_of(sample.case(size))] * 3) for size in range(1, 8)]
    assert sizes == sorted(sizes)
    assert sizes[0] > 0


def test_python_places_weights_once_for_each_context(monkeypatch):
    adapter = "python"
    case, placed, upload = NORM.case(1), [], Host.upload

    def watched(device, array):
        placed.append(array.dtype == np.float16 and array.shape == (24,))
        return upload(device, array)

    monkeypatch.setattr(Host, "upload", watched)
    stored, size = built(adapter, [case] * 3)
    assert not any(placed)
    contexts = [context_of(adapter, case, stored) for _ in range(2)]
    assert sum(placed) == 6
    for context, case in zip(contexts, map(NORM.case, (1, 3)), strict=True):
        context.change_shapes(tensors_of(case))
    for context, case in zip(contexts, map(NORM.case, (1, 3)), strict=True):
        context.check(case, size)
        context.destroy()
    assert sum(placed) == 6


def test_a_builder_may_time_a_plugin_that_it_never_attached(adapter):
    case = NORM.case(2)
    plugin = created(adapter, case)
    with pytest.raises(Error):
        plugin.check(case, 0)
    plugin.change_shapes(tensors_of(case))
    plugin.check(case, plugin.workspace_size([tensors_of(case)] * 3))
    plugin.destroy()


def test_shapes_are_checked_when_they_change_and_when_enqueued(adapter):
    case = ALIGN.case(2)
    stored, size = built(adapter, [ALIGN.case(size) for size in SIZES])
    context, good = context_of(adapter, case, stored), tensors_of(case)
    wrong_indices = [*good[:2], Tensor("int32", (2,)), good[3]]
    short_output = [*good[:3], replace(good[3], shape=(1, *good[3].shape[1:]))]
    for tensors in (wrong_indices, short_output):
        with pytest.raises(Error):
            context.change_shapes(tensors)
        context.change_shapes(good)
        with pytest.raises(Error):
            context.enqueue_without_data(tensors)
    context.check(ALIGN.case(1), size)  # the descriptors of the call are what counts
    with pytest.raises(Error):
        context.set_tactic(1)


def test_no_boxes_and_faulty_boxes(adapter):
    (x,), (rois, indices) = ALIGN.case(2).features, ALIGN.case(2).boxes
    arguments = {"output_size": (3, 2), "spatial_scale": 0.5, "sampling_ratio": 0, "aligned": False}
    empty = cases.roi_align(x, rois[:0], indices[:0], **arguments)
    faulty = cases.roi_align(x, rois, indices + 1, **arguments)
    assert faulty.faults == Fault.BATCH_INDEX
    stored, size = built(adapter, [empty, faulty, faulty])
    context = context_of(adapter, empty, stored)
    for case in (faulty, empty):
        context.change_shapes(tensors_of(case))
        context.check(case, size)


@pytest.mark.parametrize(
    ("version", "words"),
    [(None, "another library"), (0, "version 0 of the stored fields"), (2, "this release reads 1")],
)
def test_fields_of_another_format_are_refused(adapter, version, words):
    case = ALIGN.case(1)
    stored, _ = built(adapter, [case] * 3)
    del stored["safe_plugins_format"]
    if version is not None:
        stored["safe_plugins_format"] = np.int32([version])
    with pytest.raises(Error, match=words):
        context_of(adapter, case, stored)


def test_format_1_is_still_read(adapter):
    stored = {"safe_plugins_format": np.int32([1]), "size": np.int32([2, 3])}
    case = Sample("ROI_Pool", "1", "float32").case(1)
    context = context_of(adapter, case, {**stored, "scale": np.float32([0.5])})
    context.change_shapes(tensors_of(case))
    context.check(case, context.workspace_size([tensors_of(case)] * 3))


@pytest.mark.parametrize(("heights", "is_valid"), [((1, 1, 3), False), ((3, 4, 40), True)])
def test_python_proves_the_shapes_between_the_corners(heights, is_valid):
    """This window steps over an input of 2 rows, but not over 1 or 3."""
    fields = {"kernel_shape": [2, 1], "strides": [2, 1], "dilations": [3, 1], "pads": [3, 0, 1, 0]}
    arrays = {name: np.int32(value) for name, value in fields.items()}
    plugin = PythonDriver.create("MaxPoolPlugin", "1", arrays, is_stored=False)
    corners = [[Tensor("float32", (1, 1, height, 1))] * 2 for height in heights]
    for corner in corners:
        plugin.configure([corner] * 3)
    with contextlib.nullcontext() if is_valid else pytest.raises(Error, match="X_2 = 2"):
        plugin.configure(corners)
