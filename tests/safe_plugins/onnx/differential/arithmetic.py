"""Sizes, conditions and indices that a graph computes from its inputs' shapes."""

from tests.safe_plugins.onnx.differential.builder import F16, F32, F64, I8, I32, I64, Size, code_of


def some_dim(g):
    tensor = g.one_of(*[one for one in g.tensors if one.rank] or [g.tensor(2, 3)])
    dim = g.dim(tensor, g.rng.randrange(tensor.rank or 1), fixed=0)
    return dim if isinstance(dim, Size) else Size(g, g.constant([dim]))


def some_size(g, fixed=0.3):
    """Small, and usually positive."""
    if g.chance(fixed):
        return g.one_of(1, 1, 2, 2, 3, 4)
    size = some_dim(g)
    for _ in range(g.one_of(0, 0, 1, 1, 2)):
        size = g.one_of(*_STEPS if g.opset >= 13 else _STEPS[:3])(g, size)
    return size


def near(g, size):
    """`size`, or now and then something close to it."""
    return g.one_of(*[lambda: size] * 5, lambda: size + g.one_of(1, -1), lambda: some_size(g))()


def condition(g):
    """A bool tensor of shape [1]."""
    newer = ("LessOrEqual", "GreaterOrEqual") * (g.opset >= 12)
    compare = g.one_of("Less", "Greater", "Equal", *newer)
    result = g.add(compare, some_size(g, fixed=0), g.constant([g.rng.randint(1, 5)]))
    if g.chance(0.2):
        result = g.add(g.one_of("And", "Or", "Xor"), result, condition(g))
    return g.add("Not", result) if g.chance(0.2) else result


def indices(g, count, extent, dtype=I64):
    """A vector of `count` indices, which usually lie inside `extent`."""
    kind = g.one_of("range", "range", "fill", "sums") if g.opset >= 11 else "fill"
    if kind == "range":
        start = g.one_of(0, 0, 0, 1, -1, -2)
        found = g.add("Range", g.scalar(start), g.scalar(count + start), g.scalar(1))
        if g.chance(0.3):
            found = g.add(g.one_of("Add", "Mul", "Div", "Mod"), found, g.constant(g.one_of(1, 2)))
        if g.opset >= 12 and g.chance(0.3):
            found = g.add("Min", found, g.ints([extent - 1]))
    elif kind == "sums":
        ones = g.add("Expand", g.constant(1), g.ints([count]))
        found = g.add("Sub", g.add("CumSum", ones, g.constant(0)), g.constant(1))
    else:
        index = g.one_of(lambda: 0, lambda: -1, lambda: extent - 1, lambda: some_size(g))()
        found = g.add("Expand", g.ints([index]), g.ints([count]))
    return g.cast(found, dtype)


def _arithmetic(g, size):
    other = g.one_of(1, 2, 2, 3) if g.chance(0.7) else some_dim(g)
    return size.apply(g.one_of("Add", "Sub", "Mul", "Div"), other)


def _narrowed(g, size):
    return Size(g, g.add("Cast", g.cast(size, g.one_of(I32, I32, I8, F32)), to=code_of(I64)))


def _through_reals(g, size):
    dtype = g.one_of(F32, F32, F32, F64, F16)
    real = g.cast(size, dtype)
    operator = g.one_of("Mul", "Mul", "Div", "Add", "Pow", "Sqrt")
    factor = g.one_of(0.5, 2.0) if operator == "Pow" else g.one_of(0.5, 2.0, 1.5, 0.3, 3.0)
    real = g.add(operator, real, None if operator == "Sqrt" else g.constant(factor, dtype))
    if g.chance(0.7):
        real = g.add(g.one_of("Floor", "Ceil", *["Round"] * (g.opset >= 11)), real)
    return Size(g, g.add("Cast", real, to=code_of(I64)))


def _bounded(g, size):
    if g.chance(0.5):
        return size.apply(g.one_of("Min", "Max"), some_size(g, fixed=0.7))
    low, high = (g.maybe(lambda n=n: g.constant(g.rng.randint(n, n + 2)), 0.7) for n in (1, 2))
    return Size(g, g.add("Clip", size, low, high))


def _remainder(g, size):
    return (size - g.one_of(0, 0, 3)).apply("Mod", g.one_of(2, 3, 4), fmod=g.maybe(1, 0.2))


def _signed(g, size):
    return (size - g.one_of(1, 2, 3)).apply(g.one_of("Abs", "Neg", "Sign", "Identity"))


def _chosen(g, size):
    return Size(g, g.add("Where", condition(g), size, g.ints([some_size(g, fixed=0.7)])))


def _reduced(g, size):
    operator = g.one_of("ReduceSum", "ReduceProd", "ReduceMin", "ReduceMax")
    return Size(g, g.add(operator, g.ints([size, some_size(g, fixed=0.7)])))


def _counted(g, size):
    count = g.add("Size", g.add("Expand", g.constant([[1], [1]]), size))
    return Size(g, g.add("Reshape", count, g.constant([g.one_of(1, -1)])))


_STEPS = (
    *(_arithmetic, _narrowed, _through_reals),
    *(_arithmetic, _bounded, _bounded, _remainder, _signed, _chosen, _reduced, _counted),
)
