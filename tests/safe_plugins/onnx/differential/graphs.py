"""The random graph of each seed. ONNX Runtime gives the generator each node's sample shape."""

import random

from tests.safe_plugins.onnx.differential import flow_makers, network_makers  # noqa: F401
from tests.safe_plugins.onnx.differential.builder import (
    F32,
    I32,
    I64,
    MAKERS,
    OPSETS,
    Builder,
    Tensor,
)
from tests.safe_plugins.onnx.differential.runtime import RunError

# The operators whose sizes are hardest to get right come up more often.
_OFTEN = [
    "AveragePool", "Concat", "Conv", "ConvTranspose", "Expand", "Gather", "If", "Loop", "MaxPool",
    "Pad", "Range", "Reshape", "Resize", "Slice", "Split", "TopK",
]  # fmt: skip
_OPERATORS = sorted(MAKERS)
_MAX_ELEMENTS = 5000


def random_graph(seed, runtime):
    """Consecutive seeds begin with each operator in turn."""
    rng, first = random.Random(seed), _OPERATORS[seed % len(_OPERATORS)]
    while True:
        g = Builder(rng, rng.choice([opset for opset in OPSETS if opset in MAKERS[first][1]]))
        choices = [name for name in _OPERATORS + _OFTEN * 8 if g.opset in MAKERS[name][1]]
        later = rng.choices(choices, k=rng.choice((0, 0, 1, 1, 2, 3)))
        try:
            if all(_extend(g, operator, runtime) for operator in (first, *later)):
                _probe(g)
        except _NoKernelError:
            continue
        return g


class _NoKernelError(Exception):
    """ONNX Runtime lacks this operator for these types, and so has no opinion on the graph."""


def _extend(g, operator, runtime):
    """Whether the graph still runs at the sample point."""
    made = MAKERS[operator][0](g, operator)
    try:
        arrays = runtime.run(g.model().SerializeToString(), g.feeds_at(g.sample))
    except RunError as error:
        if error.lacks_kernel:
            raise _NoKernelError from error
        return False
    names = made if isinstance(made, list) else [made]
    g.rng.shuffle(names)
    for name in names:
        if (array := arrays[name]) is None or array.size > _MAX_ELEMENTS or array.ndim > 6:
            return False
        g.tensors.append(Tensor(name, array.dtype, array.shape))
    return True


def _probe(g):
    """Makes the verdict depend on one of the last result's dimensions, or on its type."""
    last = g.tensors[-1]
    if not last.rank or last.dtype not in (F32, I64, I32):
        return
    if g.chance(0.4):
        axis = g.rng.randrange(last.rank)
        g.add_with("Split", 13, last, lists={"split": [last.shape[axis]]}, axis=axis)
    elif g.chance(0.3):
        g.add("Add", last, g.filled([], last.dtype))
