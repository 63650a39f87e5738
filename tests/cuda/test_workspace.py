"""The CUDA back end is configured without a GPU, so its workspace can be checked anywhere."""

import pytest

from checkers import Call, Tensor
from safe_plugins._runtime.library import CUDA, DIRECTORY
from safe_plugins._runtime.native import NativePlugin

pytestmark = pytest.mark.skipif(not (DIRECTORY / CUDA).exists(), reason=f"{CUDA} is not built")

HEIGHT, WIDTH, BINS = 100, 152, 7


def workspace(plugin, version, fields, shape, count):
    native = NativePlugin().create(Call(plugin, version, (), fields))
    native.configure([Tensor("float32", shape), Tensor("float32", (count, 5))], "cuda", 1)
    return native.workspace_size()


def bytes_per_box(plugin, version, fields, features):
    few, more = (workspace(plugin, version, fields, features(n), n) for n in (1000, 2000))
    return (more - few) / 1000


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


@pytest.mark.verifies("MEM-5")
@pytest.mark.parametrize(("side", "bins", "ratio"), [(1, 1, 0), (32768, 256, 0), (500, 256, 1024)])
def test_the_workspace_is_bounded_and_never_falls_as_boxes_are_added(side, bins, ratio):
    shape, counts = (1, 1, side, side), [2**power - 1 for power in range(1, 32)]
    align = {"output_height": bins, "output_width": bins, "sampling_ratio": ratio}
    grad = {"xdiff_shape": shape, "pooled_height": bins, "pooled_width": bins}
    grad |= {"spatial_scale": 1.0, "sample_num": ratio}
    for plugin, version, fields, most in [
        ("ROI_Pool", "1", {"size": (bins, bins), "scale": 1.0}, 2**28),
        ("ROIAlign_TRT", "2", align, 2**28),
        ("ROIAlign_TRT", "2", align | {"mode": 0}, 2**28),
        ("ROIAlignGrad", "1", grad, 2**29),
    ]:
        sizes = [
            workspace(plugin, version, fields, (n, 1, bins, bins) if fields is grad else shape, n)
            for n in counts
        ]
        assert sizes == sorted(sizes)
        assert sizes[-1] <= most


@pytest.mark.verifies("MEM-5")
@pytest.mark.parametrize("count", [20_480, 40_448, 40_960, 61_440, 81_920, 204_800])
def test_the_backward_fits_what_a_version_1_engine_reserved(count):
    """That was the tables of all the boxes."""
    grad = {"xdiff_shape": (8, 256, HEIGHT, WIDTH), "pooled_height": BINS, "pooled_width": BINS}
    grad |= {"spatial_scale": 1.0, "sample_num": 0}
    size = workspace("ROIAlignGrad", "1", grad, (count, 256, BINS, BINS), count)
    assert size == min(6628 * count, 2**29)


@pytest.mark.verifies("MEM-5")
def test_the_workspace_of_nms_is_bounded_and_never_falls_as_a_shape_grows():
    fields = {"score_threshold": 0.5, "iou_threshold": 0.5, "max_output_boxes": 100}

    def size(images, anchors):
        native = NativePlugin().create(Call("EfficientNMS_TRT", "1", (), fields))
        inputs = [Tensor("float32", (images, anchors, last)) for last in (4, 100)]
        return native.configure(inputs, "cuda", 1).workspace_size()

    anchor_counts = 0, 1, 8400, 100_000, 200_000, 400_000, 670_000
    table = [[size(images, anchors) for anchors in anchor_counts] for images in (1, 2, 3, 64, 9999)]
    for line in *table, *zip(*table, strict=True):
        assert list(line) == sorted(line)
    assert table[-1][-1] <= 2**29
