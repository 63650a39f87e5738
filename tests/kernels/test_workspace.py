"""The workspace's size follows from the configuration, and its contents do not matter."""

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins._runtime.devices import open_device
from tests.kernels import tester
from tests.kernels.examples import BOXES, MAP, each_operator

pytestmark = pytest.mark.verifies("MEM-5")


def run_in_workspace(plugin, case, contents):
    place, (tensor,) = open_device(plugin.device), plugin.outputs
    blank = tester.filled(tensor.physical_shape, tensor.dtype.value, tester.SENTINEL)
    *inputs, output, workspace = (
        tester.GuardedBuffer(place, array, tester.SENTINEL)
        for array in (*tester.stored_inputs(case), blank, contents)
    )
    plugin.enqueue([x.address for x in inputs], [output.address], workspace=workspace.address)
    faults = plugin.take_faults()
    return output.read("the output"), faults, workspace.read("the workspace")


@pytest.mark.parametrize("format", ["linear", "HWC"])
def test_what_the_workspace_held_changes_nothing(device, rng, format):
    first, second = (each_operator(rng, MAP, rois) for rois in (BOXES, BOXES[::-1] // 2))
    for case, other in zip(first, second, strict=True):
        if "gamma" not in case.attributes:
            case, other = case.stored_as(format), other.stored_as(format)
        plugin, again = (
            sp.load(of.plugin, of.version, of.inputs, of.attributes, device=device)
            for of in (case, other)
        )
        assert plugin.workspace_size == again.workspace_size
        zeros = np.zeros(plugin.workspace_size, np.uint8)
        noise = rng.integers(0, 256, zeros.size, np.uint8)
        *_, used = run_in_workspace(again, other, zeros)
        outputs = set()
        for contents in zeros, ~zeros, noise, used:
            stored, faults, _ = run_in_workspace(plugin, case, contents)
            outputs.add(tester.verify(case, stored, faults, device).tobytes())
        assert len(outputs) == 1


@pytest.mark.parametrize("format", ["linear", "HWC"])
@pytest.mark.parametrize("plugin", ["ROIAlign_TRT", "ROI_Pool", "ROIAlignGrad"])
def test_a_box_adds_only_a_small_table_to_the_cpu_workspace(plugin, format):
    shape = (2, 256, 100, 152)
    version, attributes = {
        "ROIAlign_TRT": ("2", {"output_height": 7, "output_width": 7, "sampling_ratio": 2}),
        "ROI_Pool": ("1", {"size": (7, 7), "scale": 0.25}),
        "ROIAlignGrad": (
            "1",
            {"xdiff_shape": shape, "pooled_height": 7, "pooled_width": 7, "spatial_scale": 0.25},
        ),
    }[plugin]

    def workspace(count):
        features = (count, 256, 7, 7) if plugin == "ROIAlignGrad" else shape
        inputs = [sp.Tensor("float32", features, format), sp.Tensor("float32", (count, 5))]
        return sp.load(plugin, version, inputs, attributes, threads=2).workspace_size

    # One box's output is 50 kB.
    assert workspace(101_000) - workspace(1000) <= 100_000 * 1024
