"""Hypothesis strategies for the calls to any spec, and for their data.

Each raises SpecError for a spec that has errors or describes no inputs.
"""

from __future__ import annotations

from random import Random

from hypothesis import strategies as st

from checkers.calls import Call
from checkers.checking import check_against
from checkers.findings import Code, Finding, SpecError
from checkers.generation.arguments import Arguments
from checkers.generation.generator import Generator, require_usable
from checkers.generation.requirements import broken_by
from checkers.generation.sampling import Sampler
from checkers.generation.tensor_data import DATA_KINDS, Values, call_data
from checkers.spec import Spec

__all__ = ["near_misses", "tensor_data", "valid_calls"]

_SEEDS = st.integers(0, 2**32 - 1)
_MAX_ATTEMPTS = 200


def valid_calls(spec: Spec, *, small: bool = False) -> st.SearchStrategy[Call]:
    """Calls that the checker accepts. Unless `small`, some have a boundary value."""
    require_usable(spec)

    def construct(sample: Call, is_boundary: bool, seed: int) -> Call:
        generator = Generator(spec, Random(seed))
        *_, valid = generator.valid_call(sample)
        tried = [valid, *(generator.boundary_call(valid.call) if is_boundary else ())]
        return tried[-1].call if tried[-1].ok else valid.call

    samples = st.randoms().map(lambda random: Sampler(Arguments(spec), random).call())
    return st.builds(construct, samples, st.just(False) if small else st.booleans(), _SEEDS)


def near_misses(spec: Spec) -> st.SearchStrategy[Call]:
    """Calls that break exactly one rule, by as little as they can."""

    def construct(valid: Call, seed: int) -> Call:
        generator = Generator(spec, Random(seed))
        for _ in range(_MAX_ATTEMPTS):
            requirement = generator.sampler.pick(generator.requirements)
            for checked in generator.near_miss(valid, requirement):
                if len(broken_by(checked)) == 1:
                    return checked.call
        message = f"No rule of {spec} can be broken alone."
        raise SpecError(Finding(Code.UNSATISFIABLE, message, place=spec.place))

    return st.builds(construct, valid_calls(spec, small=True), _SEEDS)


def tensor_data(spec: Spec, call: Call) -> st.SearchStrategy[dict[str, Values]]:
    """An array for each input and weight of a valid call, by name and in logical shape.

    They hold the spec's test values. Some also hold NaN, infinities, subnormals, large means,
    constant rows, degenerate boxes or stray indices.
    """
    checked = check_against(spec, call)
    if not checked.ok:
        raise ValueError(f"only a valid call has test data: {checked.findings[0].message}")
    return st.builds(call_data, st.just(checked), _SEEDS, st.sampled_from(DATA_KINDS))
