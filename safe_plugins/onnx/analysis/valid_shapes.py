"""Suggests the part of a refused profile in which a model holds, such as multiples of 32."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from checkers.expressions import Dim, all_of, evaluate, substitute, symbol
from checkers.intervals import Interval
from checkers.spec import Bounds
from checkers.value_tables import MAX_LENGTH, Tables
from safe_plugins.onnx.analysis.prover import ProfileProver
from safe_plugins.onnx.ir.profile import Profile, Span

_MAX_PERIOD = 1024


class Progression(NamedTuple):
    first: int
    last: int
    step: int = 1

    def format(self, name: str) -> str:
        if self.step == 1 or self.first == self.last:
            return Bounds(self.first, self.last).format(name)
        remainder = self.first % self.step
        pattern = f"{remainder} more than a multiple" if remainder else "a multiple"
        return f"{name} is {pattern} of {self.step} from {self.first} to {self.last}"


def suggest(prover: ProfileProver, conditions: Collection[Dim]) -> dict[str, Progression]:
    """A guess at the values of each dimension that meet `conditions`, which the caller proves.

    Each dimension is varied alone, from one point that meets them all.
    """
    profile, holds = prover.profile, all_of(conditions)
    if prover.sizes.reasons(holds):
        return {}
    corners = (point for which in (1, 2) if evaluate(holds, point := profile.corner(which)))
    start = next(corners, None) or prover.smallest([holds])
    if start is None:
        return {}
    found = {}
    for name, (low, _, high) in profile.spans.items():
        others = {other: value for other, value in start.items() if other != name}
        values = _along(substitute(holds, others), name, low, high, start[name])
        if values != Progression(low, high):
            found[name] = values
    return found


def _along(holds: Dim, name: str, low: int, high: int, start: int) -> Progression:
    if holds == 1:
        return Progression(low, high)
    seen = min(high, low + MAX_LENGTH - 1)
    table = Tables({name: Interval(low, seen)})[holds].table
    if table is None or not table.any():
        return Progression(start, start)
    valid = np.flatnonzero(table)
    inner, values = table[valid[0] : valid[-1] + 1], valid + low
    for step in range(1, min(max(inner.size, 2), _MAX_PERIOD + 1)):
        if np.array_equal(inner[step:], inner[:-step]):
            multiples = values[values % step == 0]
            if multiples.size > 1 or inner.size > 2 * step or step == 1:  # else it is by chance
                first = int(multiples[0] if multiples.size else values[0])
                end = high if values[-1] + step > seen else int(values[-1])
                return Progression(first, end - (end - first) % step, step)
    longest = max(np.split(values, np.flatnonzero(np.diff(values) > 1) + 1), key=len)
    return Progression(int(longest[0]), int(longest[-1]))


def restrict(profile: Profile, values: Mapping[str, Progression]) -> Profile:
    """The profile in which each of these dimensions counts the steps of its progression."""
    dims: dict[str, Dim] = {}
    spans = {name: span for name, span in profile.spans.items() if name not in values}
    for name, (first, last, step) in values.items():
        dims[name] = first
        if first < last:
            dims[name] = symbol(name) * step + first % step
            spans[name] = Span(first // step, first // step, last // step)
    inputs, elements = (
        {name: tuple(substitute(dim, dims) for dim in given) for name, given in tensors.items()}
        for tensors in (profile.inputs, profile.values)
    )
    return replace(profile, inputs=inputs, spans=spans, values=elements)
