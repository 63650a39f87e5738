"""Warnings: places where a spec says less than its plugin probably needs."""

from __future__ import annotations

from collections.abc import Iterator

from checkers.findings import Code, Finding
from checkers.lint.usage import Use, formulas, uses
from checkers.spec import Attribute, Input, Spec, bounds_at


def find_gaps(spec: Spec) -> Iterator[Finding]:
    yield from _untied_dimensions(spec)
    yield from _optional_in_rules(spec)
    if parts := [part for part, is_missing in _parts(spec).items() if is_missing]:
        message = f"Version {spec.version} does not specify {'; '.join(parts)}."
        fix = "Calls are not checked in these respects until it does."
        yield Finding(Code.UNSPECIFIED, message, fix=fix, place=spec.place)


def _untied_dimensions(spec: Spec) -> Iterator[Finding]:
    """The first input sets the sizes. Every other tensor should answer to something."""
    used = uses(spec)
    tensors: tuple[Input | Attribute, ...] = (*spec.inputs[1:], *spec.weights)
    for tensor in tensors:
        name = tensor.name
        if used & {Use(name, "shape"), Use(name, "size"), Use(name, "index")}:
            continue
        if isinstance(tensor, Input):
            rank = tensor.ranks[0] if tensor.ranks else 0
        else:
            rank = 0 if tensor.lengths else tensor.rank or 1
        untied = [
            f"{name}_{axis}"
            for axis in range(rank)
            if Use(name, "index", axis) not in used
            and not bounds_at(tensor.dim_ranges, axis).is_single
        ]
        if untied:
            message = f"No rule or output mentions {', '.join(untied)}, so any size passes."
            fix = "Add a constraint, if the plugin expects it to match another dimension."
            yield Finding(Code.UNTIED_DIMENSION, message, fix=fix, place=tensor.place)


def _optional_in_rules(spec: Spec) -> Iterator[Finding]:
    for formula in formulas(spec):
        for name in sorted((formula.reads - formula.guards) & spec.omissible):
            message = f"This rests on {name!r}, which is optional and has no default."
            fix = f"Require {name}, give it a default, or test present({name})."
            yield Finding(Code.OPTIONAL_IN_RULE, message, formula.text, {}, fix, formula.place)


def _parts(spec: Spec) -> dict[str, bool]:
    """Each part of a contract, and whether it is missing."""
    if not spec.describes_inputs:
        return {"its inputs": True, "its outputs": not spec.outputs}
    combinations = spec.type_combinations
    missing = {
        "the rank": [of.name for of in spec.inputs if of.ranks is None],
        "the type": [
            *(
                of.name
                for of in spec.inputs
                if not combinations or any(of.name not in one.dtypes for one in combinations)
            ),
            *(of.name for of in spec.outputs if of.like is None and of.dtype is None),
        ],
        "the shape": [of.name for of in spec.outputs if of.dims is None],
    }
    parts = {f"{part} of {', '.join(names)}": bool(names) for part, names in missing.items()}
    return parts | {"its outputs": not spec.outputs}
