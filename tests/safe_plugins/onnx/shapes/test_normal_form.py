import random

import numpy as np
import pytest

from checkers.expressions import Operation, apply, ceil_div, evaluate, maximum, symbol
from checkers.value_tables import MAX_LENGTH
from safe_plugins.onnx.shapes.sizes import Sizes
from tests.checkers.programs import MEANINGS

n, h, w = map(symbol, "nhw")
COMMON = [Operation.SUM, Operation.SUB, Operation.PROD, Operation.PROD, Operation.FLOOR_DIV]


@pytest.mark.verifies("CHK-4")
@pytest.mark.parametrize("width", [9, 2 * MAX_LENGTH], ids=["with tables", "without"])
def test_the_normal_form_keeps_every_value(width):
    for seed in range(100):
        rng = random.Random(seed)
        lows = {name: rng.choice([-3, 0, 1, 1, 4]) for name in "nhw"}
        sizes = Sizes({name: (low, low + width) for name, low in lows.items()})
        points = [
            {name: low + rng.choice([0, width, rng.randint(0, 9)]) for name, low in lows.items()}
            for _ in range(8)
        ]
        pool = [(symbol(name), [point[name] for point in points]) for name in lows]
        memos = [{} for _ in points]
        for _ in range(40):
            constant = rng.choice([-2, 0, 1, 2, 2, 3, 4, 7])
            operands = [rng.choice(pool), rng.choice([*pool, *[(constant, [constant] * 8)] * 9])]
            (left, lefts), (right, rights) = operands[:: rng.choice([1, 1, -1])]
            operation = rng.choice([*Operation, *COMMON])
            expected = list(map(MEANINGS[operation], lefts, rights))
            normal = sizes.simplify(apply(operation, left, right))
            assert list(map(evaluate, [normal] * 8, points, memos)) == expected, seed
            low, high = sizes.bounds(normal)
            assert all(low <= value <= high for value in expected), seed
            if max(map(abs, expected)) < 2**100:
                pool.append((normal, expected))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (h + (7 - h % 7) % 7, ceil_div(h, 7) * 7),
        (n * (h + -h % 7) * (w + -w % 7) // 49, ceil_div(w, 7) * n * ceil_div(h, 7)),
        (((h - 1) // 2 + 1 - 1) // 2 + 1, ceil_div(h, 4)),
        (n * (h * w + 1) - n, w * h * n),
        (n * h * 96 // (n * 8), 12 * h),
        (maximum(maximum(h, w), w), maximum(w, h)),
    ],
)
def test_equal_sizes_are_written_alike(first, second):
    sizes = Sizes({"n": (1, 64), "h": (1, 4096), "w": (1, 4096)})
    assert sizes.simplify(first) is sizes.simplify(second)


@pytest.mark.parametrize(
    "function", [lambda x: x * 3 // 10, lambda x: 5 - 2 * x, lambda x: np.sqrt(x).astype(int)]
)
def test_a_table_becomes_an_expression(function):
    heights = np.arange(1, 4001)
    dim = Sizes({"h": (1, 4000)}).with_table(h, function(heights))
    assert [evaluate(dim, {"h": int(at)}) for at in heights[::37]] == [*function(heights[::37])]
