"""Warnings: places where a spec says less than its plugin probably needs."""

from __future__ import annotations

from collections.abc import Iterator

from checkers.findings import Code, Finding
from checkers.spec import Attribute, Input, Spec, Use, bounds_at
from checkers.unspecified import missing_parts


def find_gaps(spec: Spec) -> Iterator[Finding]:
    yield from _untied_dimensions(spec)
    yield from _optional_in_rules(spec)
    if parts := missing_parts(spec, spec.inputs, spec.type_combinations):
        message = f"Version {spec.version} does not specify {'; '.join(parts)}."
        fix = "No node is proved against it until it does."
        yield Finding(Code.UNSPECIFIED, message, fix=fix, place=spec.place)


def _untied_dimensions(spec: Spec) -> Iterator[Finding]:
    """The first input sets the sizes. Those of every other tensor should be constrained."""
    used = spec.uses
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
    conditional = [output.dims for output in spec.outputs if output.when]
    for formula in (one for one in spec.formulas if one not in conditional):
        for name in sorted((formula.reads - formula.guards) & spec.omissible):
            message = f"This rests on {name!r}, which is optional and has no default."
            fix = f"Require {name}, give it a default, or test present({name})."
            yield Finding(Code.OPTIONAL_IN_RULE, message, formula.text, {}, fix, formula.place)
