"""The Python side of tests/two_outputs, an operator with four inputs and two outputs."""

from safe_plugins._registry import OpDef
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.torch_ops import TORCH_OPS, Autocast, JoinAxis, Linear, TorchOp
from safe_plugins._runtime.arguments import integer
from safe_plugins._runtime.dispatch import run
from tests.support import two_outputs


def add_and_shift(a, b, c, keys, *, offset, out=None, threads=None, backend=None, stream=None):
    return run(OP, (a, b, c, keys, out), (integer("offset", offset),), threads, backend, stream)


def torch_add_and_shift(a, b, c, keys, *, offset):
    return TORCH_OPS["add_and_shift"](a, b, c, keys, integer("offset", offset))


def reference(a, b, c, keys, *, offset):
    return two_outputs.reference((a, b, c, keys), {"offset": offset})


OP = OpDef(
    function=add_and_shift,
    plugin="AddAndShift",
    version="1",
    inputs=("a", "b", "c", "keys"),
    fields=FieldMap({"offset": "offset"}),
    torch=TorchOp(
        "(Tensor a, Tensor b, Tensor c, Tensor keys, SymInt offset) -> (Tensor, Tensor)",
        Autocast(features=("a", "b")),
        vmap=(JoinAxis({"a": 0, "b": 0, "c": 0, "keys": 0}, outputs=(0, 0)),),
        derivative=Linear(lambda shape, grad_sum, grad_shifted, *others: grad_sum),  # if b + c is 0
    ),
)
