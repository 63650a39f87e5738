"""Deformable attention's data and cases."""

from itertools import product

import numpy as np

from checkers import Tensor
from evidence import bounds
from safe_plugins import Fault, reference
from safe_plugins.ops.deformable_attention import OP
from tests.kernels.cases import GeneralCase, Output

DTYPES = "float32", "float16", "bfloat16"


def arrays(rng, dtype="float32", *, levels=((5, 7), (3, 2)), channels=8, points=2, **sizes):
    """The function's arguments. Some samples lie outside, and some partly so."""
    images, queries, heads = ({"images": 2, "queries": 3, "heads": 2} | sizes).values()
    shapes = np.array(levels, np.int32)
    ends = shapes.prod(1).cumsum(dtype=np.int32)
    samples = images, queries, heads, len(levels), points
    return [
        rng.standard_normal((images, ends[-1], heads, channels)).astype(dtype),
        shapes,
        ends - shapes.prod(1, np.int32),
        rng.uniform(-0.3, 1.3, (*samples, 2)).astype(np.float32),
        rng.standard_normal(samples, np.float32),
    ]


def case(inputs, faults=0, misalignment=0):
    """Held to the derived bound."""
    expected, dtype = reference.deformable_attention(*inputs), inputs[0].dtype.name
    bound = bounds.once_stored(bounds.deformable_attention(*inputs).bound, expected, dtype)
    output = Output(Tensor(dtype, expected.shape), expected, lambda device: bound)
    tensors = tuple(Tensor(array.dtype.name, array.shape) for array in inputs)
    return GeneralCase(
        OP.plugin, OP.version, tensors, tuple(inputs), {}, (output,), Fault(faults), misalignment
    )


def sizes(rng):
    """Channels around every vector width, and rows that fill a tile or a block, or leave a gap."""
    for dtype in DTYPES:
        for channels in 1, 3, 4, 7, 8, 15, 16, 17, 31, 32, 40, 48, 64, 65, 100, 1032:
            yield case(arrays(rng, dtype, channels=channels, queries=2 if channels > 99 else 5))
    for levels, points in (1, 1), (1, 4), (3, 4), (4, 4), (5, 13), (1, 96), (32, 3):
        shapes = rng.integers(1, 9, (levels, 2))
        yield case(arrays(rng, levels=shapes, points=points, queries=37, channels=4))
    yield case(arrays(rng, levels=[(2, 2)], points=1, queries=70, channels=129))


def types(rng):
    for dtype in DTYPES:
        for narrow in (), (3,), (4,), (3, 4):
            inputs = arrays(rng, dtype, queries=5)
            for position in narrow:
                inputs[position] = inputs[position].astype(dtype)
                inputs[position - 2] = inputs[position - 2].astype(np.int64)
            yield case(inputs, misalignment=len(narrow) % 2)


def bad_levels(rng):
    """The second level of 41 positions is wrong, and the first still counts."""
    big = 2**31 - 1
    tables = [(3, 2, 36), (7, 6, 0), (3, 2, -1), (0, 2, 35), (3, 0, 35), (-3, -2, 35), (3, 2, big)]
    tables += [(big, big, 0), (2**16, 2**16, 0), (3, 2, -big - 1)]
    wide = [(2**32 + 3, 2, 35), (3, 2, 2**32 + 35), (2**62, 4, 0), (3, 2, 2**63 - 1)]
    for dtype, entries in (np.int32, tables), (np.int64, tables + wide):
        for height, width, start in entries:
            value, _, _, *samples = arrays(rng)
            table = np.array([(5, 7), (height, width)], dtype), np.array([0, start], dtype)
            yield case([value, *table, *samples], Fault.LEVEL)
    value, *others = arrays(rng)
    yield case([value[:, :0], *others], Fault.LEVEL)


def bad_numbers(rng):
    for dtype in DTYPES:
        for position in 0, 3, 4:
            inputs = arrays(rng, dtype, channels=5 + position, queries=9)
            spoilt = inputs[position]
            mask = rng.random(spoilt.shape) < 0.1
            spoilt[mask] = rng.choice([np.nan, np.inf, -np.inf], mask.sum())
            yield case(inputs, Fault.VALUE_NOT_FINITE)


def results_at_the_limit_of_their_type(rng):
    """One element's sum is the last that rounds to a finite number, or the first that does not."""
    for dtype, limit in ("float16", 65520), ("bfloat16", float.fromhex("0x1.ffp127")):
        for channels, sign, overflows in product((3, 40), (1, -1), (False, True)):
            inputs = arrays(rng, dtype, levels=[(1, 1)], points=1, channels=channels)
            value, _, _, locations, weights = inputs
            value[:], locations[:] = 0.5, 0.5
            value[1, 0, 0, 1] = sign
            weights[1, 2, 0] = np.nextafter(np.float32(limit), limit if overflows else 0)
            one = case(inputs, Fault.OVERFLOW * overflows)
            one.outputs[0].expected[1, 2, 0, 1] *= np.inf if overflows else 1
            yield one


def edges(rng):
    """Far away, and on or next to each centre and border of the pixels. No fault is set."""
    exact = np.float32(np.arange(-3, 18) / 14)
    places = [exact, np.nextafter(exact, np.float32(9)), np.nextafter(exact, np.float32(-9))]
    places = np.concatenate([*places, np.float32([1e-45, -1, 2, 1e9, -1e9, 3.4e38, -3.4e38])])
    inputs = arrays(rng, levels=[(7, 7), (1, 1)], queries=len(places), images=1, points=3)
    inputs[3][0, :, 0, :, :, 0] = inputs[3][0, :, 1, :, :, 1] = places[:, None, None]
    yield case(inputs)


GROUPS = [sizes, types, bad_levels, bad_numbers, results_at_the_limit_of_their_type, edges]
