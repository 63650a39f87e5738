"""Checks what is never symbolic about a call's inputs: their count, ranks, types and formats."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from checkers.findings import Code, Finding
from checkers.spec import Bounds, Input, Spec, TypeCombination
from checkers.tensors import MAX_RANK, DType, Format, Tensor


def check_count(spec: Spec, count: int) -> Iterator[Finding]:
    if spec.describes_inputs and count not in spec.input_counts:
        names = [tensor.name + " (optional)" * tensor.is_optional for tensor in spec.inputs]
        yield Finding(
            Code.INPUT_COUNT,
            f"{spec} cannot take {count} input(s).",
            Bounds(spec.input_counts[0], len(spec.inputs)).format("inputs"),
            {"inputs": str(count)},
            f"Pass, in this order: {', '.join(names) or 'nothing'}.",
            spec=spec.place,
        )


def check_rank(described: Input, tensor: Tensor) -> Iterator[Finding]:
    name, ranks = described.name, described.ranks or range(MAX_RANK + 1)
    if len(tensor.shape) not in ranks:
        rule = Bounds(ranks[0], ranks[-1]).format(f"rank({name})")
        message = f"The input {name!r} cannot have {len(tensor.shape)} dimension(s)."
        fix = f"Reshape it so that {rule}."
        yield Finding(
            Code.INPUT_RANK, message, rule, {name: str(tensor)}, fix, spec=described.place
        )


def formats_of(described: Input, dtype: DType) -> tuple[Format, ...]:
    """The formats in which an input of this type is accepted."""
    if described.formats is None:
        return tuple(format for format in Format if dtype in format.dtypes)
    return described.formats.get(dtype, (Format.LINEAR,))


def check_format(described: Input, tensor: Tensor) -> Iterator[Finding]:
    name, format = described.name, tensor.format
    accepted = formats_of(described, tensor.dtype)
    if format not in accepted:
        message = f"The input {name!r} cannot be {tensor.dtype} in the format {format}."
        rule = f"{tensor.dtype} {name} is {' or '.join(accepted)}"
    elif len(tensor.shape) < format.min_rank:
        message = f"The input {name!r} has too few dimensions for the format {format}."
        rule = f"{format} needs rank({name}) >= {format.min_rank}"
    else:
        return
    fitting = [other for other in accepted if other.min_rank <= len(tensor.shape)]
    fix = f"Convert it to {fitting[0]}." if fitting else f"Make it {accepted[0]}, of a higher rank."
    yield Finding(Code.INPUT_FORMAT, message, rule, {name: str(tensor)}, fix, spec=described.place)


def check_types(spec: Spec, dtypes: Mapping[str, DType]) -> Iterator[Finding]:
    """Reports the inputs that differ from the nearest combination. Earlier inputs break ties."""

    def wrong(combination: TypeCombination) -> list[bool]:
        return [not combination.allows(name, dtype) for name, dtype in dtypes.items()]

    if not spec.type_combinations:
        return
    nearest = min(spec.type_combinations, key=lambda types: (sum(wrong(types)), wrong(types)))
    rule = "one of " + "; ".join(f"({combination})" for combination in spec.type_combinations)
    for (name, dtype), is_wrong in zip(dtypes.items(), wrong(nearest), strict=True):
        if is_wrong:
            wanted = " or ".join(nearest.dtypes[name])
            message = f"The input {name!r} is {dtype}, where {wanted} is needed."
            actual = {other: str(given) for other, given in dtypes.items()}
            fix = f"Cast {name} to {wanted}."
            yield Finding(Code.INPUT_TYPE, message, rule, actual, fix, spec=nearest.place)
