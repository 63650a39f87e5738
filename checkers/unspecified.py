"""What a contract leaves out. It proves nothing about those parts."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from checkers.checking import Checked
from checkers.findings import Code, Finding
from checkers.spec import Input, Output, Spec, TypeCombination


def contract_gaps(checked: Checked) -> list[Finding]:
    """One finding that lists all that the contract lacks for a proof of this call, if anything.

    `check` passes such a call, since a partial contract is still of use for finding violations.
    """
    spec, call = checked.spec, checked.call
    if spec is None:
        return []
    given = spec.named_inputs(call)
    matching = [
        combination
        for combination in spec.type_combinations
        if all(combination.allows(name, tensor.dtype) for name, tensor in given.items())
    ]
    most_complete = max(
        matching or spec.type_combinations,
        key=lambda combination: len(given.keys() & combination.dtypes.keys()),
        default=None,
    )
    parts = missing_parts(spec, spec.inputs[: len(given)], [most_complete] if most_complete else [])

    absent = spec.omissible - given.keys() - call.attributes.keys()
    lacking = [output.dims for output in spec.outputs[len(checked.output_shapes) :] if output.when]
    formulas = [formula for formula in spec.formulas if formula not in lacking]
    needed = {name for rule in formulas for name in (rule.reads - rule.guards) & absent}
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
    unranked = [tensor for tensor in inputs if tensor.ranks is None or tensor.is_rank_unbounded]
    untyped = [
        tensor
        for tensor in inputs
        if not combinations or any(tensor.name not in types.dtypes for types in combinations)
    ]
    untyped_outputs = [
        output
        for output in spec.outputs
        if not (output.like or output.dtype or output.dtype_by_attributes)
    ]
    missing: dict[str, dict[str, Sequence[Input | Output]]] = {
        "rank": {"input_dims": unranked},
        "type": {"supported_input_types": untyped, "output_types": untyped_outputs},
        "shape": {"output_dims": [output for output in spec.outputs if output.dims is None]},
    }
    parts = {}
    for aspect, by_key in missing.items():
        if names := ", ".join(tensor.name for tensor in chain(*by_key.values())):
            parts[f"the {aspect} of {names}"] = ", ".join(key for key in by_key if by_key[key])
    return parts if spec.outputs else parts | {"its outputs": "outputs"}
