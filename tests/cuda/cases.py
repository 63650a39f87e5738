"""The groups of cases for the CUDA kernels, on the host executor and on a GPU."""

import importlib
import pkgutil
import zlib

import numpy as np
import pytest
from hypothesis import given, seed, settings

from checkers import builtin_specs
from tests.conftest import SHARED
from tests.cuda import sweeps
from tests.kernels import cases, spec_cases, vectors
from tests.kernels.strategies import FEATURE_STORAGE, NORM_STORAGE, VARIANTS


def public_vectors(_):
    for path in sorted(SHARED.glob("vectors/*.json")) or pytest.skip(f"{SHARED} has no vectors"):
        vector = vectors.read(path)
        case = getattr(cases, vector.operator)(**vector.arguments)
        storage = NORM_STORAGE if vector.operator == "skip_layer_norm" else FEATURE_STORAGE
        yield from (case.stored_as(to) for dtype, to in storage if dtype == vector.expected.dtype)


def random_cases(_):
    drawn = []
    for name, strategy in VARIANTS.items():

        @seed(zlib.crc32(name.encode()))
        @settings(max_examples=settings.default.max_examples // 50)
        @given(strategy)
        def draw(case):
            drawn.append(case)

        draw()
        yield from drawn
        drawn.clear()


def from_the_specs(_):
    for spec in builtin_specs():
        yield from spec_cases.cases_from(spec, settings.default.max_examples // 20)


SWEEPS = [
    sweep
    for module in pkgutil.iter_modules(sweeps.__path__, f"{sweeps.__name__}.")
    for sweep in importlib.import_module(module.name).SWEEPS
]
"""These alone must cover the source, since the vectors may be absent and the draws may change."""


def cases_of(group):
    return group(np.random.default_rng(zlib.crc32(group.__name__.encode())))
