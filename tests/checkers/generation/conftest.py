from random import Random

import pytest

from checkers.generation.arguments import Arguments
from checkers.generation.sampling import Sampler


@pytest.fixture
def outcomes(toy_spec):
    """The distinct results of many calls to `draw(sampler)`, for the spec that a block states."""

    def collect(block, draw, count=400):
        sampler = Sampler(Arguments(toy_spec(block)), Random(0))
        return {draw(sampler) for _ in range(count)}

    return collect
