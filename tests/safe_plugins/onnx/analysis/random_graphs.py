"""Random graphs, each with a NumPy twin that tells by running it which shapes it accepts.

The twin shares nothing with the shape rules or the specs: it counts windows one by one, and leaves
slicing, broadcasting and reshaping to NumPy.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from tests.support.models import floats, ints

WIDTH = 2  # of the rows that are normalised


@dataclass
class Layer:
    text: str
    run: object
    reads: tuple
    is_site: bool = False


class BroadcastError(Exception):
    """The layer is valid, but no plugin may serve it."""


def _need(condition):
    if not condition:
        raise ValueError


def _starts(extent, kernel, stride, dilation, before, after, ceil_mode=False):
    reach, found = (kernel - 1) * dilation + 1, []
    for start in itertools.count(-before, stride):
        overrun = start + reach - (extent + after)
        if (overrun >= stride or start >= extent) if ceil_mode else overrun > 0:
            break
        found.append(start)
    return found


def _window(rng):
    kernel, stride, dilation = (
        [rng.choice(pool) for _ in "hw"] for pool in ((1, 2, 3), (1, 2, 3), (1, 1, 2))
    )
    pads = [rng.randrange(kernel[axis % 2]) for axis in range(4)]
    text = f"strides = {stride}, dilations = {dilation}, pads = {pads}"
    return kernel, text, list(zip(kernel, stride, dilation, pads[:2], pads[2:], strict=True))


def max_pool(rng, out, x, _):
    (kernel, text, axes), ceil_mode = _window(rng), rng.randrange(2)

    def run(a):
        counts = []
        for extent, axis in zip(a.shape[2:], axes, strict=True):
            starts = _starts(extent, *axis, ceil_mode)
            taps = [[start + tap * axis[2] for tap in range(axis[0])] for start in starts]
            _need(taps and all(any(0 <= tap < extent for tap in window) for window in taps))
            counts.append(len(starts))
        return np.zeros((*a.shape[:2], *counts))

    line = f"{out} = MaxPool <kernel_shape = {kernel}, ceil_mode = {ceil_mode}, {text}> ({x})"
    return Layer(line, run, (x,), is_site=True)


def conv(rng, out, x, _):
    kernel, text, axes = _window(rng)

    def run(a):
        counts = [len(_starts(n, *axis)) for n, axis in zip(a.shape[2:], axes, strict=True)]
        _need(a.shape[1] == 1 and all(counts))
        return np.zeros((a.shape[0], 1, *counts))

    weights = floats(f"{out}w", (1, 1, *kernel))
    return Layer(f"{weights} {out} = Conv <{text}> ({x}, {out}w)", run, (x,))


def skip_norm(rng, out, x, y):
    def run(a, b):
        total = a + b
        if a.shape != b.shape:
            raise BroadcastError(total)
        return total

    text = ints(f"{out}a", 4) + ints(f"{out}r", 1, 1, 1, 1, WIDTH) + floats(f"{out}g", [WIDTH])
    for side, name in (("x", x), ("y", y)):
        text += (
            f"{out}u{side} = Unsqueeze ({name}, {out}a) {out}{side} = Tile ({out}u{side}, {out}r)\n"
        )
    text += f"{out}s = Add ({out}x, {out}y) [{out}] {out}n = LayerNormalization ({out}s, {out}g)\n"
    return Layer(f"{text} {out} = ReduceSum <keepdims = 0> ({out}n, {out}a)", run, (x, y), True)


def add(rng, out, x, y):
    return Layer(f"{out} = Add ({x}, {y})", np.add, (x, y))


def matmul(rng, out, x, y):
    return Layer(f"{out} = MatMul ({x}, {y})", np.matmul, (x, y))


def concat(rng, out, x, y):
    axis = rng.choice((2, 3, -1))
    line = f"{out} = Concat <axis = {axis}> ({x}, {y})"
    return Layer(line, lambda *parts: np.concatenate(parts, axis), (x, y))


def transpose(rng, out, x, _):
    order = rng.choice(([0, 1, 3, 2], [2, 1, 0, 3]))
    return Layer(f"{out} = Transpose <perm = {order}> ({x})", lambda a: a.transpose(order), (x,))


def cut(rng, out, x, _):
    axis, step = rng.choice((2, 3)), rng.choice((1, 1, 2, 3, -1, -2))
    start = rng.choice((0, 1, 2, -3, -5) if step > 0 else (-1, 4, 100, -3))
    end = rng.choice((-1, 4, 7, 2**63 - 1) if step > 0 else (0, -100, -6))

    def run(a):
        # Going backwards from before the front, ONNX starts at the front where NumPy gives nothing.
        first = max(start, -a.shape[axis]) if step < 0 else start
        return a[(slice(None),) * axis + (slice(first, end, step),)]

    text = "".join(map(ints, (f"{out}{part}" for part in "seax"), (start, end, axis, step)))
    return Layer(f"{text} {out} = Slice ({x}, {out}s, {out}e, {out}a, {out}x)", run, (x,))


def pad(rng, out, x, _):
    pads = [
        0,
        0,
        rng.randint(-2, 2),
        rng.randint(0, 2),
        0,
        0,
        rng.randint(0, 2),
        rng.randint(-2, 2),
    ]

    def run(a):
        return np.zeros(np.add(a.shape, pads[:4]) + pads[4:])

    return Layer(f"{ints(f'{out}p', *pads)} {out} = Pad ({x}, {out}p)", run, (x,))


def resize(rng, out, x, _):
    scales = [1.0, 1.0, rng.choice((0.5, 1.5, 2.0)), rng.choice((0.75, 1.0, 2.0))]
    text = f"{out}s = Constant <value_floats = {scales}> () {out} = Resize ({x}, , {out}s)"
    return Layer(text, lambda a: np.zeros(np.multiply(a.shape, scales).astype(int)), (x,))


def _reshape(a, target):
    _need(min(target) >= -1)
    return a.reshape([a.shape[axis] if dim == 0 else dim for axis, dim in enumerate(target)])


def reshape(rng, out, x, _):
    target = rng.choice(([0, 0, -1, 2], [0, 1, 3, -1], [1, 1, -1, 0], [-1, 1, 0, 0], [0, 0, 0, 4]))
    text = f"{ints(f'{out}t', *target)} {out} = Reshape ({x}, {out}t)"
    return Layer(text, lambda a: _reshape(a, target), (x,))


def _size_from(rng, out, y):
    """A one-element tensor `{out}n`, computed from a dimension of `y`."""
    axis, operand = rng.choice((2, 3)), rng.choice((2, 3))
    name, function = rng.choice(
        [
            ("Sub", lambda n: n - operand),
            ("Div", lambda n: n // operand),
            ("Mod", lambda n: n % operand),
            ("Min", lambda n: min(n, operand)),
            ("Max", lambda n: max(n, operand)),
        ]
    )
    text = f"{out}d = Shape <start = {axis}, end = {axis + 1}> ({y}) {ints(f'{out}k', operand)}"
    return f"{text} {out}n = {name} ({out}d, {out}k)\n", lambda b: function(b.shape[axis])


def computed_reshape(rng, out, x, y):
    text, size = _size_from(rng, out, y)
    text += f"{ints(f'{out}h', 0, 0, 0)} {out}t = Concat <axis = 0> ({out}h, {out}n)\n"
    text += f"{out} = Reshape ({x}, {out}t)"
    return Layer(text, lambda a, b: _reshape(a, [0, 0, 0, size(b)]), (x, y))


def computed_cut(rng, out, x, y):
    text, size = _size_from(rng, out, y)
    text += f"{ints(f'{out}s', 0)} {ints(f'{out}a', 2)} {out} = Slice ({x}, {out}s, {out}n, {out}a)"
    return Layer(text, lambda a, b: a[:, :, : size(b)], (x, y))


def expand(rng, out, x, y):
    text, size = _size_from(rng, out, y)
    return Layer(f"{text} {out} = Expand ({x}, {out}n)", lambda a, b: a * np.ones(size(b)), (x, y))


def branch(rng, out, x, y):
    text, size = _size_from(rng, out, y)
    inner = rng.choice((pad, cut, conv, reshape))(rng, f"{out}i", x, y)
    text += ints(f"{out}l", 2)
    text += f"""{out}c = Less ({out}n, {out}l) {out} = If <
        then_branch = then () => ({out}i) {{ {inner.text} }},
        else_branch = otherwise () => ({out}j) {{ {out}j = Identity ({x}) }}> ({out}c)"""
    return Layer(text, lambda a, b: inner.run(a) if size(b) < 2 else a, (x, y))


def total(rng, out, x, _):
    axis = rng.choice((2, 3))
    text = f"{ints(f'{out}a', axis)} {out} = ReduceSum ({x}, {out}a)"
    return Layer(text, lambda a: a.sum(axis, keepdims=True), (x,))


_SITES = [max_pool, max_pool, skip_norm]
_OTHERS = [conv, add, matmul, concat, transpose, cut, pad, resize, reshape, total]
_COMPUTED = [computed_reshape, computed_cut, expand, branch]


def random_graph(rng):
    """Layers by the name of their output, from the input `x` to a match."""
    layers, names = {}, ["x"]
    for left in reversed(range(rng.randint(2, 5))):
        kind = rng.choice(_SITES + _OTHERS + _COMPUTED if left else _SITES)
        name = f"v{left}"
        layers[name] = kind(rng, name, rng.choice(names[-2:]), rng.choice(names))
        names.append(name)
    return layers


def run_twin(layers, shape):
    """Whether each layer "holds", "broadcasts", "fails" or is "unreached", and the shapes."""
    arrays, outcomes = {"x": np.zeros(shape)}, {}
    for name, layer in layers.items():
        if not all(read in arrays for read in layer.reads):
            outcomes[name] = "unreached"
            continue
        try:
            arrays[name], outcomes[name] = layer.run(*map(arrays.get, layer.reads)), "holds"
        except BroadcastError as error:
            arrays[name], outcomes[name] = error.args[0], "broadcasts"
        except ValueError:
            outcomes[name] = "fails"
    return outcomes, {name: array.shape for name, array in arrays.items()}
