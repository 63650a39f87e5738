"""The CUDA back end is configured without a GPU, so its workspace can be checked anywhere."""

import pytest

from checkers import Tensor
from safe_plugins._runtime.library import CUDA, DIRECTORY
from safe_plugins._runtime.native import NativePlugin

pytestmark = pytest.mark.skipif(not (DIRECTORY / CUDA).exists(), reason=f"{CUDA} is not built")

HEIGHT, WIDTH, BINS = 100, 152, 7


def bytes_per_box(plugin, version, fields, features):
    def workspace(count):
        native = NativePlugin(plugin, version, fields)
        inputs = [Tensor("float32", features(count)), Tensor("float32", (count, 5))]
        native.configure(inputs, "cuda", 1)
        return native.workspace_size()

    return (workspace(2000) - workspace(1000)) / 1000


@pytest.mark.verifies("MEM-5")
@pytest.mark.parametrize("channels", [1, 256])
@pytest.mark.parametrize(("ratio", "forward", "backward"), [(2, 580, 3044), (0, 2372, 6628)])
def test_a_box_adds_only_the_table_that_the_manual_states(channels, ratio, forward, backward):
    shape = (2, channels, HEIGHT, WIDTH)
    align = {"output_height": BINS, "output_width": BINS, "sampling_ratio": ratio}
    grad = {"xdiff_shape": shape, "pooled_height": BINS, "pooled_width": BINS}
    grad |= {"spatial_scale": 1.0, "sample_num": ratio}
    pool = {"size": (BINS, BINS), "scale": 1.0}

    assert bytes_per_box("ROI_Pool", "1", pool, lambda _: shape) == 132
    assert bytes_per_box("ROIAlign_TRT", "2", align, lambda _: shape) == forward
    assert bytes_per_box("ROIAlignGrad", "1", grad, lambda n: (n, channels, BINS, BINS)) == backward
