"""What holds of every operator's custom op."""

import itertools
import pickle

import numpy as np
import pytest

from safe_plugins import reference
from tests.support.operators import outputs_of, parameters_of, samples

torch = pytest.importorskip("torch")
ops = pytest.importorskip("safe_plugins.torch")

pytestmark = pytest.mark.torch


def tensor(array):
    """PyTorch does not read NumPy's bfloat16."""
    values = torch.from_numpy(array.astype(np.float32) if array.dtype.kind == "V" else array.copy())
    return values.to(getattr(torch, array.dtype.name))


def array(tensor):
    name = str(tensor.dtype).removeprefix("torch.")
    return (tensor.float() if name == "bfloat16" else tensor).numpy().astype(name)


def split(sample):
    """The tensors that a sample has, and the function of those alone."""
    given = sample.arguments
    tensors = {name: tensor(x) for name, x in given.items() if isinstance(x, np.ndarray)}

    def function(*values):
        named = given | dict(zip(tensors, values, strict=True))
        return outputs_of(getattr(ops, sample.op.function.__name__)(**named))

    return tensors, function


def op_arguments(sample):
    """As the public function passes them to the op."""
    calls = []

    class Recorder(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            calls.append(args)
            return function(*args, **kwargs or {})

    tensors, function = split(sample)
    with Recorder():
        function(*tensors.values())
    return calls[-1]


def test_the_function_and_the_schema_take_the_declared_parameters(op):
    function = getattr(ops, op.function.__name__)
    schema = getattr(torch.ops.safe_plugins, op.name).default._schema
    assert parameters_of(function) == parameters_of(getattr(reference, op.function.__name__))
    assert tuple(argument.name for argument in schema.arguments) == op.parameters
    assert len(schema.returns) == len(op.spec.outputs)
    assert function.__name__ == op.function.__name__
    assert pickle.loads(pickle.dumps(function)) is function


def test_it_agrees_with_the_reference(op):
    for sample in samples(op):
        tensors, function = split(sample)
        sample.assert_right([array(y) for y in function(*tensors.values())])


def test_opcheck(op):
    for sample in samples(op)[0], samples(op)[-1]:
        overload = getattr(torch.ops.safe_plugins, op.name).default
        assert set(torch.library.opcheck(overload, op_arguments(sample)).values()) == {"SUCCESS"}


def test_vmap_equals_a_loop_whichever_inputs_vary(op):
    for sample in samples(op)[0], samples(op)[-1]:
        (first, function), (second, _) = split(sample), split(sample.reseeded(1))
        pairs = [*zip(first.values(), second.values(), strict=True)]
        for axes in itertools.product([-1, None], repeat=len(pairs)):
            if -1 in axes:
                chosen = [*zip(pairs, axes, strict=True)]
                stacked = [torch.stack(pair, -1) if axis else pair[0] for pair, axis in chosen]
                other = [pair[1] if axis else pair[0] for pair, axis in chosen]
                loop = zip(function(*first.values()), function(*other), strict=True)
                expected = tuple(map(torch.stack, loop))
                result = torch.vmap(function, axes)(*stacked)
                torch.testing.assert_close(result, expected, rtol=0, atol=0)


def test_under_autocast_any_mix_of_floats_gives_the_float32_result_rounded(op):
    sample = next(one for one in samples(op) if one.inputs[0].dtype == np.float32)
    tensors, function = split(sample)
    floats = (torch.float32, torch.float16, torch.bfloat16)
    choices = [floats if x.is_floating_point() else [x.dtype] for x in tensors.values()]
    for types in itertools.product(*choices):
        mixed = [x.to(dtype) for x, dtype in zip(tensors.values(), types, strict=True)]
        wide = function(*(x.float() if x.is_floating_point() else x for x in mixed))
        with torch.autocast("cpu"):
            result = function(*mixed)
        for y, expected in zip(result, wide, strict=True):
            torch.testing.assert_close(y, expected.to(y.dtype))


def terms(*shape, keys):
    return torch.randn(shape), torch.zeros(shape), torch.zeros(shape), torch.arange(keys).int()


def test_one_compiled_graph_gives_each_output_its_own_shape_and_type(two_output_op):
    def model(*tensors):
        outputs = ops.add_and_shift(*tensors, offset=3)
        return [y + torch.ones(y.shape, dtype=y.dtype) for y in outputs]

    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    compiled(*terms(2, 3, 4, keys=5))
    with torch.compiler.set_stance("fail_on_recompile"):
        tensors = terms(5, 6, 7, keys=9)
        torch.testing.assert_close(compiled(*tensors), [tensors[0] + 1, torch.arange(9) + 4])


def test_an_integer_output_does_not_stop_the_derivatives_of_a_float_one(two_output_op):
    a, *others = terms(1, 2, 3, keys=5)
    for derive in torch.func.jacfwd, torch.func.jacrev:
        jacobian = derive(lambda a: ops.add_and_shift(a, *others, offset=0)[0])(a)
        assert torch.equal(jacobian.view(6, 6), torch.eye(6))


def test_vmap_splits_each_output_of_a_joined_call(two_output_op):
    a, b, c, keys = terms(2, 3, 4, keys=2)
    examples = torch.stack([a, -a, 2 * a])
    total, shifted = torch.vmap(lambda a: ops.add_and_shift(a, b, c, keys, offset=7))(examples)
    assert torch.equal(total, examples)
    assert shifted.tolist() == [[7, 8]] * 3


def test_under_autocast_only_the_outputs_like_a_feature_are_cast_back(two_output_op):
    a, b, c, keys = terms(2, 3, 4, keys=5)
    with torch.autocast("cpu"):
        total, shifted = ops.add_and_shift(a.half(), b.half(), c.half(), keys, offset=0)
    assert (total.dtype, shifted.dtype) == (torch.float16, torch.int64)
