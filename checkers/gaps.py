"""What a contract leaves out. It proves nothing about those parts."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from checkers.checking import Checked
from checkers.findings import Code, Finding
from checkers.spec import Input, Spec, TypeCombination


def contract_gaps(checked: Checked) -> list[Finding]:
    """One finding that lists all that the contract lacks for a proof of this call, if anything.

    `check` passes such a call, since a partial contract is still of use for finding violations.
    """
    spec, call = checked.spec, checked.call
    if spec is None:
        return []
    given = list(zip(spec.inputs, call.inputs, strict=False))
    fitting = [
        combination
        for combination in spec.type_combinations
        if all(one.dtype in combination.dtypes.get(of.name, [one.dtype]) for of, one in given)
    ]
    fullest = max(
        fitting or spec.type_combinations,
        key=lambda combination: sum(of.name in combination.dtypes for of, _ in given),
        default=None,
    )
    parts = missing_parts(spec, [of for of, _ in given], [fullest] if fullest else [])

    absent = spec.omissible - {of.name for of, _ in given} - call.attributes.keys()
    needed = {name for one in spec.formulas for name in (one.reads - one.guards) & absent}
    if needed:
        names = ", ".join(sorted(needed))
        parts[f"what holds without {names}"] = "attribute_defaults or a test with present()"
    if not parts:
        return []
    return [
        Finding(
            Code.INCOMPLETE_CONTRACT,
            f"The contract of {spec} does not specify {'; '.join(parts)}.",
            fix=f"Complete the spec with {', '.join(parts.values())}.",
            spec=spec.place,
        )
    ]


def missing_parts(
    spec: Spec, inputs: Sequence[Input], combinations: Sequence[TypeCombination]
) -> dict[str, str]:
    """Each part that is missing for these inputs and the outputs, with the keys for it."""
    if not spec.describes_inputs:
        return {"its inputs": "inputs"} | ({} if spec.outputs else {"its outputs": "outputs"})
    unranked = [of.name for of in inputs if of.ranks is None or of.is_rank_unbounded]
    untyped = [
        of.name
        for of in inputs
        if not combinations or any(of.name not in one.dtypes for one in combinations)
    ]
    untyped_outputs = [of.name for of in spec.outputs if of.like is None and of.dtype is None]
    missing = {
        "rank": {"input_dims": unranked},
        "type": {"supported_input_types": untyped, "output_types": untyped_outputs},
        "shape": {"output_dims": [of.name for of in spec.outputs if of.dims is None]},
    }
    parts = {
        f"the {aspect} of {', '.join(chain(*by_key.values()))}": ", ".join(keys)
        for aspect, by_key in missing.items()
        if (keys := [key for key, names in by_key.items() if names])
    }
    return parts if spec.outputs else parts | {"its outputs": "outputs"}
