"""The custom ops under `torch.autocast`, beside the ops that they replace."""

import contextlib
import itertools

import pytest

import safe_plugins as sp

torch = pytest.importorskip("torch")
ops = pytest.importorskip("safe_plugins.torch")

pytestmark = pytest.mark.torch

FLOATS = (torch.float32, torch.float16, torch.bfloat16)
ALIGN = {"output_size": 2, "spatial_scale": 1.0, "sampling_ratio": 2, "aligned": True}
# In either 16-bit type these corners would move by a large part of a pixel, or by several.
ROIS = torch.tensor([[0, 1500.4, 0.3, 1503.3, 2.6]])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def vision():
    return pytest.importorskip("torchvision.ops")


@contextlib.contextmanager
def fake_autocast(device):
    """Fake tensors need no device, but `torch.autocast` turns itself off without one."""
    with torch._subclasses.FakeTensorMode():
        torch.set_autocast_enabled(device, True)
        try:
            yield
        finally:
            torch.set_autocast_enabled(device, False)


@pytest.mark.parametrize("where", ["cpu", "cuda"])
def test_results_have_the_types_that_pytorch_and_torchvision_give(vision, where):
    for first, second in itertools.product(FLOATS, repeat=2):
        with fake_autocast(where):
            x, skip = (torch.ones(1, 2, 4, 4, dtype=t, device=where) for t in (first, second))
            rois, weight = torch.ones(1, 5, dtype=second, device=where), torch.ones(4, device=where)
            pooled = torch.ops.torchvision.roi_align(x, rois, 1.0, 2, 2, 2, True)
            assert ops.roi_align(x, rois, None, **ALIGN).dtype == pooled.dtype == first
            assert ops.roi_pool(x, rois, None, output_size=2, spatial_scale=1).dtype == first
            assert ops.max_pool(x, kernel=2, stride=2).dtype == torch.max_pool2d(x, 2).dtype
            normed = ops.skip_layer_norm(x, skip, weight, weight, epsilon=1e-5)
            assert normed.dtype == torch.layer_norm(x + skip, (4,), weight, weight).dtype


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_boxes_keep_their_precision_forwards_and_backwards(vision, dtype, device):
    x, rois = torch.randn(1, 3, 4, 1600).to(device, dtype), ROIS.to(device)
    ours, theirs = x.clone().requires_grad_(), x.clone().requires_grad_()
    with torch.autocast(device, dtype):
        y = ops.roi_align(ours, rois, None, **ALIGN)
        expected = vision.roi_align(theirs, rois, 2, 1.0, 2, True)
        maxima = ops.roi_pool(x, rois, None, output_size=2, spatial_scale=1)
    (y.sum() + expected.sum()).backward()
    torch.testing.assert_close(y, expected, atol=1e-3, rtol=1e-2)
    torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-3, rtol=1e-2)
    assert torch.equal(maxima, vision.roi_pool(x.float(), rois, 2).to(dtype))


def test_a_map_that_the_kernel_takes_is_not_copied():
    seen = []

    class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **kwargs or {})

    x = torch.randn(1, 3, 4, 1600).half()
    with torch.autocast("cpu", torch.float16), Recorder():
        ops.roi_align(x, ROIS, None, **ALIGN)
    assert seen == [torch.ops.safe_plugins.roi_align.default]


def test_integers_and_float64_are_not_cast():
    x, weight = torch.randint(-99, 99, (2, 8), dtype=torch.int8), torch.randn(8).bfloat16()
    settings = {"epsilon": 1e-5, "scales": (0.1, 0.1, 0.05)}
    expected = ops.skip_layer_norm(x, x, weight.float(), weight.float(), **settings)
    with torch.autocast("cpu"):
        y = ops.skip_layer_norm(x, x, weight, weight, **settings)
        with pytest.raises(sp.ConsistencyError, match="float64"):
            ops.roi_align(torch.ones(1, 1, 4, 4), ROIS.double(), None, **ALIGN)
    torch.testing.assert_close(y, expected, rtol=0, atol=0)


def test_nothing_is_cast_outside_autocast():
    with pytest.raises(sp.ConsistencyError, match="bfloat16"):
        ops.roi_align(torch.ones(1, 1, 4, 4).bfloat16(), ROIS, None, **ALIGN)


@pytest.mark.parametrize(
    "transform",
    [
        lambda model: torch.compile(model, backend="aot_eager", fullgraph=True),
        lambda model: lambda x: torch.vmap(model)(x[None])[0],
    ],
    ids=["compile", "vmap"],
)
def test_a_mixed_precision_model_under_a_transform(transform):
    x, mixer, weight = torch.randn(1, 3, 4, 1600), torch.eye(2), torch.randn(2)

    def model(x):
        pooled = ops.roi_align(ops.max_pool(x.bfloat16(), kernel=1, stride=1), ROIS, None, **ALIGN)
        return ops.skip_layer_norm(pooled @ mixer, pooled.float(), weight, weight, epsilon=1.0)

    with torch.autocast("cpu"):
        torch.testing.assert_close(transform(model)(x), model(x), rtol=0, atol=0)
