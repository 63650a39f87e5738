import numpy as np
import pytest

import safe_plugins as sp

torch = pytest.importorskip("torch")
ops = pytest.importorskip("safe_plugins.torch")

pytestmark = pytest.mark.torch

SHAPE = (2, 19, 17, 23)
SAMPLING = {"spatial_scale": 0.5, "sampling_ratio": 2}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def vision():
    return pytest.importorskip("torchvision.ops")


def boxes(count, device="cpu", reach=46):
    near = torch.rand(count, 2) * reach - 4
    corners = torch.cat([near, near + torch.rand(count, 2) * reach], dim=1)
    return torch.cat([torch.randint(0, 2, (count, 1)), corners], dim=1).to(device)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize(
    "name", ["max_pool", "roi_align", "roi_pool", "roi_align_grad", "skip_layer_norm"]
)
def test_opcheck(name, layout, device):
    def features(*shape):
        return torch.randn(shape, device=device).contiguous(memory_format=layout)

    x, rois, (gamma, beta) = features(*SHAPE), boxes(5, device), torch.randn(2, 23, device=device)
    split = rois[:, 1:].contiguous(), rois[:, 0].long()
    arguments = {
        "max_pool": (x, (3, 2), (2, 2), (1, 0, 1, 1), (1, 2), True),
        "roi_align": (features(*SHAPE).requires_grad_(), *split, (3, 2), 0.5, 2, True, "avg"),
        "roi_pool": (x, rois, None, (3, 2), 0.5),
        "roi_align_grad": (features(5, 19, 3, 2), rois, None, SHAPE, 0.5, 0, 1),
        "skip_layer_norm": (x, features(*SHAPE), gamma.clone(), beta.clone(), None, 1e-5, None),
    }[name]
    results = torch.library.opcheck(getattr(torch.ops.safe_plugins, name).default, arguments)
    assert set(results.values()) == {"SUCCESS"}


@pytest.mark.parametrize("size", [(7, 7), (3, 5), (1, 9)])
@pytest.mark.parametrize("scale", [1.0, 0.5, 0.3])
def test_roi_pool_equals_torchvision(vision, size, scale, device):
    x, rois = torch.randn(2, 5, 61, 67), boxes(200, reach=70 / scale)
    rois[::2] = rois[::2].round()  # ties in the rounding
    y = ops.roi_pool(x.to(device), rois.to(device), None, output_size=size, spatial_scale=scale)
    assert torch.equal(y.cpu(), vision.roi_pool(x, rois, size, scale))


@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align_and_its_gradient_match_torchvision(vision, aligned, ratio, device):
    x, rois, grad = torch.randn(SHAPE), boxes(30), torch.randn(30, SHAPE[1], 5, 3)
    theirs, ours = x.double().requires_grad_(), x.to(device).requires_grad_()
    expected = vision.roi_align(theirs, rois.double(), (5, 3), 0.5, ratio, aligned)
    expected.backward(grad.double())
    arguments = {"spatial_scale": 0.5, "sampling_ratio": ratio, "aligned": aligned}
    y = ops.roi_align(ours, rois.to(device), None, output_size=(5, 3), **arguments)
    y.backward(grad.to(device))
    torch.testing.assert_close(y.cpu(), expected.float())
    torch.testing.assert_close(ours.grad.cpu(), theirs.grad.float())


@pytest.mark.parametrize("ceil_mode", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_max_pool_equals_pytorch(dtype, ceil_mode, device):
    x = torch.randn(SHAPE, dtype=dtype, device=device)
    y = ops.max_pool(x, kernel=(3, 4), stride=3, padding=1, dilation=(2, 1), ceil_mode=ceil_mode)
    assert torch.equal(y, torch.max_pool2d(x, (3, 4), 3, 1, (2, 1), ceil_mode))


def test_skip_layer_norm_matches_pytorch(device):
    (x, skip), (gamma, beta, bias) = torch.randn(2, 7, 96).to(device), torch.randn(3, 96).to(device)
    y = ops.skip_layer_norm(x, skip, gamma, beta, bias=bias, epsilon=1e-5)
    torch.testing.assert_close(y, torch.layer_norm(x + skip + bias, (96,), gamma, beta, 1e-5))


def test_a_result_may_be_changed_in_place_and_differentiated():
    x = torch.randn(SHAPE).contiguous(memory_format=torch.channels_last).requires_grad_()
    ops.roi_align(
        x, boxes(4), None, output_size=2, aligned=True, **SAMPLING
    ).relu_().sum().backward()
    assert x.grad.any()


def test_a_maximum_has_no_gradient():
    x = torch.randn(SHAPE, requires_grad=True)
    y = ops.roi_align(x, boxes(4), None, output_size=2, aligned=True, mode="max", **SAMPLING)
    with pytest.raises(sp.ConsistencyError, match="only in mode 'avg'"):
        y.sum().backward()


def test_one_compiled_graph_serves_every_size():
    def head(x, rois):
        pooled = ops.max_pool(x, kernel=1, stride=(2, 3), ceil_mode=True)
        y = ops.roi_align(pooled, rois, None, output_size=(3, 2), aligned=True, **SAMPLING)
        dx = ops.roi_align_grad(y, rois, None, input_shape=pooled.shape, roi_end_mode=2, **SAMPLING)
        return dx, torch.zeros(pooled.shape)

    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    compiled = torch.compile(head, backend=backend, fullgraph=True, dynamic=True)
    for height, width, count in [(17, 23, 6), (18, 24, 7), (31, 25, 9)]:
        x, rois = torch.randn(2, 4, height, width), boxes(count)
        torch.testing.assert_close(compiled(x, rois), head(x, rois), rtol=0, atol=0)
    assert len(graphs) == 1


def test_a_fake_call_is_checked():
    with pytest.raises(sp.ConsistencyError):
        ops.max_pool(torch.empty(SHAPE, device="meta"), kernel=30, stride=1)


@pytest.mark.parametrize(
    "layout",
    [
        lambda x: x,
        lambda x: x.contiguous(memory_format=torch.channels_last),
        lambda x: x.transpose(2, 3),
        lambda x: x[:1].expand(3, -1, -1, -1),
    ],
)
def test_array_functions_return_tensors_for_tensors(layout):
    x, rois = layout(torch.randn(SHAPE)), boxes(4).numpy()[::-1]
    y = sp.roi_pool(x, rois, None, output_size=3, spatial_scale=0.5)
    expected = sp.roi_pool(x.numpy(), rois, None, output_size=3, spatial_scale=0.5)
    assert type(y) is torch.Tensor
    assert np.array_equal(y, expected)
    assert y.numpy().strides == expected.strides


@pytest.mark.parametrize("make", [torch.zeros, lambda shape: np.zeros(shape, np.float32)])
@pytest.mark.parametrize("view", [np.s_[:2], np.s_[::2]])
def test_array_functions_write_to_either_library(make, view):
    x, out = torch.randn(SHAPE), make((4, *SHAPE[1:]))[view]
    assert sp.max_pool(x, kernel=1, stride=1, out=out) is out
    assert np.array_equal(out, x)


def test_an_out_that_pytorch_cannot_view_is_refused():
    x, out = torch.randn(SHAPE), np.zeros(SHAPE, np.float32)[::-1]
    with pytest.raises(sp.ConsistencyError, match="read-only, reversed"):
        sp.max_pool(x, kernel=1, stride=1, out=out)


def test_array_functions_do_not_lose_a_gradient_silently():
    x, norm = torch.randn(3, 8), torch.nn.LayerNorm(8)
    with torch.no_grad():
        y = sp.skip_layer_norm(x, x, norm.weight, norm.bias, epsilon=norm.eps)
        torch.testing.assert_close(y, norm(x + x))
    with pytest.raises(sp.ConsistencyError, match="gamma requires a gradient"):
        sp.skip_layer_norm(x, x, norm.weight, norm.bias, epsilon=norm.eps)


@pytest.mark.parametrize(
    ("change", "message"),
    [("to_sparse", "make it dense"), ("short", "int16"), ("double", "float64")],
)
def test_tensors_that_no_kernel_takes(change, message):
    with pytest.raises(sp.ConsistencyError, match=message):
        sp.max_pool(getattr(torch.zeros(1, 1, 2, 2), change)(), kernel=1, stride=1)


def test_a_module_lends_its_parameters_to_a_plugin():
    x, y, norm = torch.randn(3, 8), torch.empty(3, 8), torch.nn.LayerNorm(8)
    fields = {"type_id": 0, "gamma": norm.weight, "beta": norm.bias, "epsilon": norm.eps}
    plugin = sp.load(
        "CustomSkipLayerNormPluginDynamic", "6", [sp.Tensor(x.dtype, x.shape)] * 2, fields
    )
    plugin.enqueue([x, x], [y])
    torch.testing.assert_close(y, norm(x + x))


def test_settings_may_be_tensors():
    x, size = torch.randn(SHAPE), torch.tensor([3, 2])
    y = sp.max_pool(x, kernel=size, stride=tuple(size), padding=size[1] // 2)
    assert torch.equal(y, torch.max_pool2d(x, (3, 2), (3, 2), 1))


@pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")
def test_a_trace_records_the_custom_op_and_refuses_the_array_function():
    example, x = torch.randn(2, *SHAPE)
    traced = torch.jit.trace(lambda x: ops.max_pool(x, kernel=2, stride=2), example)
    assert torch.equal(traced(x), torch.max_pool2d(x, 2))
    with pytest.raises(sp.ConsistencyError, match="x is being traced"):
        torch.jit.trace(lambda x: sp.max_pool(x, kernel=2, stride=2), example, check_trace=False)


@pytest.mark.parametrize("writer", ["tensor", "array", "plugin"])
def test_autograd_learns_that_out_was_overwritten(writer):
    x, out = torch.randn(SHAPE), torch.ones(SHAPE)
    fields = {"kernel_shape": (1, 1), "strides": (1, 1), "pads": (0, 0)}
    plugin = sp.load("MaxPoolPlugin", "1", [sp.Tensor(x.dtype, SHAPE)], fields)
    write = {
        "tensor": lambda: sp.max_pool(x, kernel=1, stride=1, out=out),
        "array": lambda: sp.max_pool(x.numpy(), kernel=1, stride=1, out=out),
        "plugin": lambda: plugin.enqueue([x], [out]),
    }[writer]
    for _ in range(2):  # a repeated call takes a shorter path
        loss = (torch.ones(SHAPE, requires_grad=True) * out).sum()
        write()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with torch.inference_mode():
        out = torch.ones(SHAPE)
        write()
    assert torch.equal(out, x)


@pytest.mark.parametrize("name", ops.__all__)
def test_the_compiler_keeps_ops_that_wait_for_faults_out_of_cuda_graphs(name):
    tags = getattr(torch.ops.safe_plugins, name).default.tags
    assert (torch.Tag.cudagraph_unsafe in tags) == name.startswith(("roi_", "nms", "deformable_"))
