"""Builds one random graph, and its profile. Nothing here uses the shape rules.

A maker adds a node that usually fits its inputs at one sample point of the profile. Sizes are
sometimes fixed at their sample values, and now and then a size, a rank or a type is simply wrong.
"""

import itertools
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

F32, F16, F64, I64, I32, I8, U8, BOOL = map(
    np.dtype, ("float32", "float16", "float64", "int64", "int32", "int8", "uint8", "bool")
)
MICROSOFT = "com.microsoft"
OPSETS = (9, 10, 11, 13, 13, 14, 16, 17, 17, 18, 18, 19, 20, 21, 22, 23, 24, 25)
MAX_POINTS = 36
MISTAKES = 0.02

MAKERS = {}
"""For each operator, the function that adds it and the opsets in which it can."""


def makes(names, since=0, until=OPSETS[-1]):
    def register(maker):
        for name in names.split():
            bare = name.removeprefix(f"{MICROSOFT}.")
            schemas = _SINCE.get(bare) if bare == name and not since else None
            MAKERS[name] = maker, range(schemas or since, until + 1)
        return maker

    return register


_SINCE = {
    schema.name: schema.since_version
    for schema in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda s: -s.since_version)
}


def code_of(dtype):
    return helper.np_dtype_to_tensor_dtype(dtype)


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: np.dtype
    shape: tuple
    """At the sample point."""

    @property
    def rank(self):
        return len(self.shape)


@dataclass(frozen=True)
class Size:
    """An int64 tensor of shape [1] that the graph computes. A plain `int` is a fixed size."""

    graph: "Builder"
    name: str

    def apply(self, op_type, *others, **attributes):
        inputs = (self.graph.ints([other]) for other in others)
        return Size(self.graph, self.graph.add(op_type, self, *inputs, **attributes))

    def __add__(self, other):
        return self if other == 0 else self.apply("Add", other)

    def __sub__(self, other):
        return self if other == 0 else self.apply("Sub", other)

    def __mul__(self, other):
        return self if other == 1 else self.apply("Mul", other)

    def __floordiv__(self, other):
        return self if other == 1 else self.apply("Div", other)

    def __neg__(self):
        return self.apply("Neg")

    __radd__, __rmul__ = __add__, __mul__


class Builder:
    def __init__(self, rng, opset):
        self.rng, self.opset = rng, opset
        self.nodes, self.constants, self.tensors = [], [], []
        self.inputs = {}
        """Each with its type, and its dimensions as numbers or names."""
        self.ranges, self.sample = {}, {}
        self._names = (f"v{index}" for index in itertools.count())

    # Chance

    def chance(self, probability):
        return self.rng.random() < probability

    def one_of(self, *choices):
        return self.rng.choice(choices)

    def maybe(self, value, probability=0.5):
        """Calls `value` if it is a function, so that nothing is added in vain."""
        if not self.chance(probability):
            return None
        return value() if callable(value) else value

    def axis(self, rank):
        if self.chance(MISTAKES) or not rank:
            return self.one_of(rank, -rank - 1)
        return self.rng.randrange(-rank if self.opset >= 11 else 0, rank)

    def axes(self, rank, count=None):
        count = self.rng.randint(1, max(rank, 1)) if count is None else count
        chosen = self.rng.sample(range(max(rank, count)), count)
        return [axis - rank * (self.opset >= 11 and self.chance(0.3)) for axis in chosen]

    # Nodes

    def name(self):
        return next(self._names)

    def add(self, operator, *inputs, outputs=None, **attributes):
        """The output's name, or a list of them if a count is given."""
        domain, _, op_type = operator.rpartition(".")
        names = [self.name() for _ in range(outputs or 1)]
        given = [getattr(one, "name", one) or "" for one in inputs]
        while given and not given[-1]:
            given.pop()
        node = helper.make_node(op_type, given, names, names[0], domain=domain, **attributes)
        self.nodes.append(node)
        return names if outputs else names[0]

    def add_with(self, operator, since, *inputs, outputs=None, lists, **attributes):
        """`lists` of integers are inputs from the opset `since`, and attributes before it."""
        if self.opset >= since:
            inputs += tuple(None if one is None else self.ints(one) for one in lists.values())
        else:
            for name, one in lists.items():
                attributes[name] = [n if isinstance(n, int) else 1 for n in one or ()] or None
        return self.add(operator, *inputs, outputs=outputs, **attributes)

    @contextmanager
    def body(self):
        """Collects the nodes that are added meanwhile, in place of the graph."""
        outer, self.nodes = self.nodes, []
        yield self.nodes
        self.nodes = outer

    # Tensors

    def constant(self, values, dtype=I64):
        tensor = numpy_helper.from_array(np.array(values, dtype), self.name())
        self.constants.append(tensor)
        return tensor.name

    def ints(self, sizes):
        if all(isinstance(size, int) for size in sizes):
            return self.constant(sizes)
        parts = [self.constant([size]) if isinstance(size, int) else size for size in sizes]
        return parts[0].name if len(parts) == 1 else self.add("Concat", *parts, axis=0)

    def scalar(self, size, dtype=I64):
        if isinstance(size, int):
            return self.constant(size, dtype)
        return self.cast(self.add_with("Squeeze", 13, size, lists={"axes": [0]}), dtype)

    def cast(self, tensor, dtype):
        """From int64."""
        return tensor if dtype == I64 else self.add("Cast", tensor, to=code_of(dtype))

    def dim(self, tensor, axis, fixed=0.2):
        axis %= max(tensor.rank, 1)
        if not tensor.rank or self.chance(fixed):
            return tensor.shape[axis] if tensor.rank else 1
        if self.opset >= 15 and self.chance(0.5):
            return Size(self, self.add("Shape", tensor, start=axis, end=axis + 1))
        return Size(self, self.add("Gather", self.add("Shape", tensor), self.constant([axis])))

    def dims(self, tensor):
        return [self.dim(tensor, axis, 0.15) for axis in range(tensor.rank)]

    def filled(self, sizes, dtype=F32, value=1):
        sizes = list(sizes)
        if self.chance(MISTAKES):
            dtype = self.one_of(F32, F16, I64, I32)
        if self.chance(MISTAKES):
            sizes = self.one_of(sizes[1:], [1, *sizes], [*sizes, 2])
        if sizes and self.chance(2 * MISTAKES):
            sizes[self.rng.randrange(len(sizes))] += 1
        if all(isinstance(size, int) for size in sizes):
            return self.constant(np.full(np.maximum(sizes, 0).astype(int), value), dtype)
        fill = numpy_helper.from_array(np.array([value], dtype))
        return self.add("ConstantOfShape", self.ints(sizes), value=fill)

    def tensor(self, *ranks, dtypes=(F32, F32, F32, F32, F16, F64), last=()):
        """The newest that fits, or else a new input, whose last dimensions may be given."""
        ranks = ranks or (1, 2, 2, 3, 3, 4)
        if self.chance(MISTAKES):
            ranks = (max(min(ranks) - 1, 0), max(ranks) + 1)
        if self.chance(MISTAKES):
            dtypes = (I64, I32, BOOL)
        fitting = [one for one in self.tensors if one.rank in ranks and one.dtype in dtypes]
        if fitting and not last and self.chance(0.9):
            return fitting[-1] if self.chance(0.8) else self.rng.choice(fitting)
        dims = [self._dimension() for _ in range(self.rng.choice(ranks) - len(last))] + list(last)
        name, dtype = f"x{len(self.inputs)}", self.rng.choice(dtypes)
        self.inputs[name] = dtype, dims
        self.tensors.append(Tensor(name, dtype, self.shapes_at(self.sample)[name]))
        return self.tensors[-1]

    def any_tensor(self, *ranks):
        return self.tensor(*ranks, dtypes=(F32, F32, F32, F16, I64, I32, BOOL))

    def _dimension(self):
        width = self.one_of(2, 2, 3, 3, 4, 6)
        if self.chance(0.6) and len(self.points()) * width <= MAX_POINTS:
            name, low = f"d{len(self.ranges)}", self.one_of(0, 1, 1, 1, 2, 2, 3, 4, 5)
            self.ranges[name] = range(low, low + width)
            self.sample[name] = low if low and self.chance(0.6) else low + width - 1
            return name
        if self.ranges and self.chance(0.2):
            return self.rng.choice(list(self.ranges))
        return 0 if self.chance(MISTAKES) else self.one_of(1, 2, 2, 3, 4, 4, 6)

    # The result

    def points(self):
        """Of the profile, smallest first."""
        product = itertools.product(*self.ranges.values())
        return [dict(zip(self.ranges, values, strict=True)) for values in product]

    def shapes_at(self, point):
        return {
            name: tuple(point.get(dim, dim) for dim in dims)
            for name, (_, dims) in self.inputs.items()
        }

    def feeds_at(self, point):
        return {
            name: (np.arange(int(np.prod(shape))) % 3 + 1).reshape(shape).astype(dtype)
            for name, shape in self.shapes_at(point).items()
            for dtype in self.inputs[name][:1]
        }

    def model(self, count=None):
        """Of the first `count` nodes. Each of their results is an output, so that each runs."""
        nodes = self.nodes[:count]
        inputs = [
            helper.make_tensor_value_info(name, code_of(dtype), dims)
            for name, (dtype, dims) in self.inputs.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for node in nodes for name in node.output]
        graph = helper.make_graph(nodes, "random", inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)
