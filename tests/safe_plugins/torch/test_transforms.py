"""The custom ops under `vmap`, forward-mode autograd and the rest of `torch.func`."""

import itertools

import pytest

import safe_plugins as sp

torch = pytest.importorskip("torch")
ops = pytest.importorskip("safe_plugins.torch")
forward_ad, func = torch.autograd.forward_ad, torch.func

pytestmark = pytest.mark.torch

SHAPE, POOLED = (2, 3, 5, 6), (4, 3, 2, 3)
SAMPLING = {"spatial_scale": 0.5, "sampling_ratio": 2}
ALIGN = {"output_size": POOLED[2:], "aligned": True, **SAMPLING}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def boxes():
    near = torch.rand(4, 2) * 8 - 1
    return torch.cat([near, near + torch.rand(4, 2) * 8], 1), torch.randint(0, 2, (4,))


def indexed_boxes():
    rois, indices = boxes()
    return torch.cat([indices[:, None], rois], 1)


def norm(x, skip, gamma, beta, bias):
    return ops.skip_layer_norm(x, skip, gamma, beta, bias=bias, epsilon=1e-5)


def norm_inputs(*shape):
    return lambda: (*torch.randn(2, *shape), *torch.randn(3, shape[-1]))


CALLS = {
    "max_pool": (lambda x: ops.max_pool(x, kernel=2, stride=1), lambda: (torch.randn(SHAPE),)),
    "roi_align": (
        lambda *tensors: ops.roi_align(*tensors, **ALIGN),
        lambda: (torch.randn(SHAPE), *boxes()),
    ),
    "roi_pool": (
        lambda x, rois: ops.roi_pool(x, rois, None, output_size=2, spatial_scale=0.5),
        lambda: (torch.randn(SHAPE), indexed_boxes()),
    ),
    "roi_align_grad": (
        lambda *tensors: ops.roi_align_grad(
            *tensors, input_shape=SHAPE, roi_end_mode=2, **SAMPLING
        ),
        lambda: (torch.randn(POOLED), *boxes()),
    ),
    "norm": (norm, norm_inputs(4, 6)),
    "norm of one value": (norm, norm_inputs(1)),
    "norm of rank 8": (norm, norm_inputs(2, 1, 1, 1, 1, 1, 2, 6)),
}
LINEAR = ["roi_align", "roi_align_grad"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("name", CALLS)
def test_vmap_equals_a_loop_whichever_inputs_vary(name, axis):
    op, make = CALLS[name]
    columns = list(zip(*(make() for _ in range(3)), strict=True))
    for axes in itertools.product([axis, None], repeat=len(columns)):
        if axis in axes:
            given = [[c[0]] * 3 if a is None else c for c, a in zip(columns, axes, strict=True)]
            stacked = [
                c[0] if a is None else torch.stack(c, a) for c, a in zip(given, axes, strict=True)
            ]
            assert torch.equal(torch.vmap(op, axes)(*stacked), torch.stack([*map(op, *given)]))


def test_vmap_within_vmap():
    op, x = CALLS["max_pool"][0], torch.randn(2, 3, *SHAPE)
    expected = torch.max_pool2d(x.flatten(0, 2), 2, 1).unflatten(0, (2, 3, 2))
    assert torch.equal(torch.vmap(torch.vmap(op))(x), expected)


@pytest.mark.parametrize("maps_axis", [0, None])
def test_under_vmap_a_stray_index_does_not_reach_another_example(maps_axis):
    x, (rois, indices) = torch.randn(2, *SHAPE), boxes()
    stray = torch.stack([indices + 2, indices])
    with pytest.raises(sp.DataFault, match="batch index"):
        torch.vmap(CALLS["roi_align"][0], (maps_axis, None, 0))(
            x[0] if maps_axis is None else x, rois, stray
        )


def test_under_vmap_the_examples_are_not_mistaken_for_an_axis():
    with pytest.raises(sp.ConsistencyError, match="rank"):
        torch.vmap(CALLS["max_pool"][0])(torch.randn(SHAPE))
    x, weights = torch.randn(3, 1), torch.ones(3)
    with pytest.raises(sp.ConsistencyError):
        torch.vmap(lambda x: norm(x, x, weights, weights, None))(x)


def with_matrix(name):
    """A linear op of its first input, a value of that, and the op's matrix, column by column."""
    op, make = CALLS[name]
    x, *rest = make()
    columns = [op(unit.view(x.shape), *rest) for unit in torch.eye(x.numel())]
    return lambda x: op(x, *rest), x, torch.stack(columns, -1).unflatten(-1, x.shape)


@pytest.mark.parametrize("name", LINEAR)
def test_every_kind_of_derivative_agrees_with_the_ops_matrix(name):
    op, x, matrix = with_matrix(name)
    torch.testing.assert_close(func.jacfwd(op)(x), matrix)
    torch.testing.assert_close(func.jacrev(op)(x), matrix)
    torch.testing.assert_close(torch.autograd.functional.jacobian(op, x), matrix)
    with forward_ad.dual_level():
        tangent = torch.randn_like(x)
        y = forward_ad.unpack_dual(op(forward_ad.make_dual(x, tangent)))
        assert forward_ad.unpack_dual(op(x)).tangent is None
    assert torch.equal(y.primal, op(x))
    torch.testing.assert_close(y.tangent, torch.tensordot(matrix, tangent, 4))


@pytest.mark.parametrize("outer", [func.jacfwd, func.jacrev])
@pytest.mark.parametrize("inner", [func.jacfwd, func.jacrev])
def test_second_derivatives(outer, inner):
    op, x, matrix = with_matrix("roi_align")
    x, matrix = x[0, 0], matrix[..., 0, 0, :, :]

    def loss(plane):
        return (
            op(torch.nn.functional.pad(plane[None, None], (0, 0, 0, 0, 0, 2, 0, 1))).square().sum()
        )

    expected = 2 * torch.einsum("kcyxab,kcyxde->abde", matrix, matrix)
    assert expected.any()
    torch.testing.assert_close(outer(inner(loss))(x), expected)


def test_autograd_sees_through_a_transform():
    op, x, matrix = with_matrix("roi_align")
    func.jvp(op, (x.requires_grad_(),), (torch.ones(SHAPE),))[0].sum().backward()
    torch.testing.assert_close(x.grad, matrix.sum((0, 1, 2, 3)))


@pytest.mark.parametrize("end_mode", [0, 1, 3])
def test_the_gradient_of_the_gradient_in_each_end_mode(end_mode):
    grad, tangent, weights = torch.randn(POOLED), torch.randn(POOLED), torch.randn(SHAPE)
    arguments = {"input_shape": SHAPE, "roi_end_mode": end_mode, **SAMPLING}
    rois = indexed_boxes()

    def loss(grad):
        return (ops.roi_align_grad(grad, rois, None, **arguments) * weights).sum()

    torch.testing.assert_close(func.jvp(loss, (grad,), (tangent,))[1], loss(tangent))
    if end_mode == 1:
        with pytest.raises(sp.ConsistencyError, match="no gradient with roi_end_mode 1"):
            func.grad(loss)(grad)
    else:
        torch.testing.assert_close((func.grad(loss)(grad) * tangent).sum(), loss(tangent))


def dual(op, x):
    with forward_ad.dual_level():
        op(forward_ad.make_dual(x, torch.ones_like(x)))


DERIVATIVES = {
    "backward": lambda op, x: op(x.clone().requires_grad_()).sum().backward(),
    "dual": dual,
    "jvp": lambda op, x: func.jvp(op, (x,), (x,)),
    "jacfwd": lambda op, x: func.jacfwd(op)(x),
    "grad": lambda op, x: func.grad(lambda x: op(x).sum())(x),
}


@pytest.mark.parametrize("derive", DERIVATIVES.values(), ids=DERIVATIVES)
def test_every_other_derivative_is_refused(derive):
    for name, (op, make) in CALLS.items():
        tensors = make()
        for index, x in enumerate(tensors):
            if x.is_floating_point() and (index or name not in LINEAR):
                before, after = tensors[:index], tensors[index + 1 :]
                with pytest.raises(sp.ConsistencyError, match=r"gradient.*; detach"):
                    derive(lambda x, f=op, a=before, b=after: f(*a, x, *b), x)
    rois = indexed_boxes()
    with pytest.raises(sp.ConsistencyError, match="only in mode 'avg'"):
        derive(lambda x: ops.roi_align(x, rois, None, **ALIGN, mode="max"), torch.randn(SHAPE))


@pytest.mark.parametrize("name", CALLS)
def test_an_op_on_constants_runs_under_any_transform(name):
    op, make = CALLS[name]
    tensors, one = make(), torch.ones(())
    expected = op(*tensors)
    assert torch.equal(func.functionalize(op)(*tensors), expected)
    assert torch.equal(func.jvp(lambda t: op(*tensors) * t, (one,), (one,))[1], expected)
    torch.testing.assert_close(func.grad(lambda t: (op(*tensors) * t).sum())(one), expected.sum())


def test_a_compiled_transform():
    op, make = CALLS["roi_align"]
    x, (_, *rest) = torch.randn(3, *SHAPE), make()
    per_example = torch.vmap(func.grad(lambda x: op(x, *rest).square().sum()))
    compiled = torch.compile(per_example, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(x), per_example(x))
