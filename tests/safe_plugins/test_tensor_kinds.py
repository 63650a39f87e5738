"""Tensors that carry more than their bytes give the right result or a refusal."""

import contextlib

import numpy as np
import pytest

import safe_plugins as sp
from tests.safe_plugins.entries import SAME, VALUES, readers, weight_readers, writers

torch = pytest.importorskip("torch")
ops = pytest.importorskip("safe_plugins.torch")
forward_ad = torch.autograd.forward_ad
make_fx = pytest.importorskip("torch.fx.experimental.proxy_tensor").make_fx

pytestmark = [
    pytest.mark.torch,
    pytest.mark.filterwarnings("ignore:.*(prototype|deprecated)"),
]


class Labelled(torch.Tensor):
    pass


def negated(x):
    """Has the values and the strides of `x`, and the opposite bytes."""
    return torch._neg_view(-x)


def imaginary(x):
    """How such a view arises in practice."""
    return torch.complex(x, -x).conj().imag


def fake(x):
    return torch._subclasses.FakeTensorMode().from_tensor(x)


def freed(x):
    view = torch.stack([x, x])[1]  # its address will not be null
    view.untyped_storage().resize_(0)
    return view


LAZY = {
    "negated": negated,
    "imaginary": imaginary,
    "zero": lambda x: torch._efficientzerotensor(x.shape),
}
REFUSED = {
    "make it dense": torch.Tensor.to_sparse,
    "nested tensor": lambda x: torch.nested.nested_tensor([x, x]),
    "is a nested": lambda x: torch.nested.nested_tensor([x, x], layout=torch.jagged),
    "quantised": lambda x: torch.quantize_per_tensor(x, 0.1, 0, torch.qint8),
    "meta tensor": lambda x: x.to("meta"),
    "MaskedTensor": lambda x: torch.masked.masked_tensor(x, x > 0),
    "FakeTensor": fake,
    "storage freed": freed,
    "not a plain tensor": torch._to_functional_tensor,
}
TRANSFORMS = {
    "vmap": lambda f, x: torch.vmap(f)(x[None]),
    "grad": lambda f, x: torch.func.grad(f)(x),
    "jvp": lambda f, x: torch.func.jvp(f, (x,), (x,)),
    "jacfwd": lambda f, x: torch.func.jacfwd(f)(x),
    "functionalize": lambda f, x: torch.func.functionalize(f)(x),
}


@pytest.fixture(params=[np.array, torch.tensor], ids=["numpy", "torch"])
def plain(request):
    """Makes the other arrays of a call."""
    return request.param


def entries(plain, *, with_writers=False):
    """Each has been called with a plain tensor, so a plan is cached."""
    groups = [(readers, VALUES), (weight_readers, VALUES.ravel()[:8])]
    for group, values in groups + [(writers, VALUES)] * with_writers:
        for name, enter in group(plain).items():
            enter(x := torch.tensor(values))
            yield name, enter, x


@pytest.mark.parametrize("kind", LAZY.values(), ids=LAZY)
def test_a_lazy_tensor_is_read_wherever_a_copy_is_allowed(plain, kind):
    for name, read, x in entries(plain):
        if name.startswith("enqueue"):
            with pytest.raises(sp.ConsistencyError, match="never copies"):
                read(kind(x))
        else:
            expected = torch.zeros(x.shape) if kind is LAZY["zero"] else x
            assert np.array_equal(read(kind(x)), expected), name


def test_a_negated_view_in_channels_last():
    x = torch.tensor(VALUES).contiguous(memory_format=torch.channels_last)
    for given in (x, negated(x), x):
        assert torch.equal(sp.max_pool(given, kernel=2, stride=2), torch.max_pool2d(x, 2))


def test_a_negated_out_is_written_or_refused(plain):
    for name, write in writers(plain).items():
        write(torch.zeros(VALUES.shape))
        out = negated(torch.zeros(VALUES.shape))
        if plain is torch.tensor and name != "enqueue":
            write(out)
            assert torch.equal(out, torch.tensor(VALUES))
        else:
            with pytest.raises(sp.ConsistencyError, match="lazily negated"):
                write(out)


def test_a_zero_tensor_is_not_written(plain):
    for write in writers(plain).values():
        with pytest.raises(sp.ConsistencyError, match=r"read-only|zero tensor"):
            write(torch._efficientzerotensor(VALUES.shape))


@pytest.mark.parametrize("message", REFUSED)
def test_a_tensor_that_is_not_plain_memory_is_refused(plain, message):
    for _, enter, x in entries(plain, with_writers=True):
        with pytest.raises(sp.ConsistencyError, match=message):
            enter(REFUSED[message](x))


def test_a_conjugate_is_refused_for_its_type():
    with pytest.raises(sp.ConsistencyError, match="complex64"):
        sp.max_pool(torch.tensor(VALUES).cfloat().conj(), **SAME)


@pytest.mark.parametrize("kind", [lambda x: x.as_subclass(Labelled), torch.nn.Parameter])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_subclass_that_adds_nothing_is_used(plain, kind, mode):
    for name, read, x in entries(plain):
        with mode():
            assert np.array_equal(read(kind(x)), x), name


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.no_grad])
def test_a_tangent_is_not_dropped(plain, mode):
    for name, enter, x in entries(plain, with_writers=True):
        with forward_ad.dual_level(), mode():
            enter(x)
            if name != "load":  # which copies only the values of weights
                with pytest.raises(sp.ConsistencyError, match="tangent, which would be lost"):
                    enter(forward_ad.make_dual(x, torch.ones_like(x)))


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_a_transform_is_refused(plain, transform):
    for _, enter, x in entries(plain, with_writers=True):
        with pytest.raises(sp.ConsistencyError, match=r"transform.*; use safe_plugins\.torch"):
            transform(enter, x)


def test_a_constant_under_a_transform():
    x = torch.tensor(VALUES)

    def scaled(factor):
        return (sp.max_pool(x, **SAME) * factor).sum()

    assert torch.allclose(torch.vmap(scaled)(torch.ones(2)), x.sum())
    for name in ("grad", "jvp", "functionalize"):
        with pytest.raises(sp.ConsistencyError, match="tensors have no memory"):
            TRANSFORMS[name](scaled, torch.ones(()))


@pytest.mark.parametrize("pre_dispatch", [False, True])
def test_make_fx_records_the_custom_op_and_refuses_the_rest(plain, pre_dispatch):
    for _, enter, x in entries(plain, with_writers=True):
        with pytest.raises(sp.ConsistencyError, match="is being traced"):
            make_fx(enter, pre_dispatch=pre_dispatch)(x)
    graph = make_fx(lambda x: ops.max_pool(x, **SAME), pre_dispatch=pre_dispatch)(x)
    assert torch.equal(graph(x + 1), x + 1)


def test_a_mode_that_only_watches_is_allowed():
    x = torch.tensor(VALUES)
    with pytest.importorskip("torch.utils.flop_counter").FlopCounterMode(display=False):
        assert torch.equal(sp.max_pool(x, **SAME), x)
        assert torch.equal(ops.max_pool(x, **SAME), x)


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_the_compiler_leaves_an_array_function_to_run_eagerly():
    compiled = torch.compile(lambda x: sp.max_pool(x, **SAME) * 2, backend="aot_eager")
    for x in (torch.tensor(VALUES), torch.tensor(-VALUES), negated(torch.tensor(VALUES))):
        assert torch.equal(compiled(x), x * 2)


@pytest.mark.parametrize("module", [sp, ops])
def test_a_setting_does_not_lose_its_derivative(module):
    x, one = torch.ones(2, 2), torch.ones(2)
    for setting in ({"epsilon": torch.ones(())}, {"epsilon": 1.0, "scales": torch.ones(3)}):
        name, value = [*setting.items()][-1]
        with forward_ad.dual_level():
            for tracked in (value.clone().requires_grad_(), forward_ad.make_dual(value, value)):
                with pytest.raises(sp.ConsistencyError, match=f"{name} is a setting"):
                    module.skip_layer_norm(x, x, one, one, **setting | {name: tracked})


@pytest.mark.parametrize("kind", LAZY.values(), ids=LAZY)
def test_the_custom_ops_read_a_lazy_tensor(kind):
    x = kind(torch.tensor(VALUES))
    assert torch.equal(ops.max_pool(x, **SAME), torch.empty(x.shape).copy_(x))
