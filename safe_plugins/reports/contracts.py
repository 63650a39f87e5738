"""Contracts, for `list` and `describe`. The text is laid out from the same facts as the JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from checkers import DType, Spec, builtin_specs
from checkers.spec import Attribute, Bounds, Input, Output
from safe_plugins.reports.terminal import columns, styled

_WIDTH = 96


class _Entry(NamedTuple):
    """One part of a contract. The remark is prose, and the terms are what a call must meet."""

    name: str = ""
    remark: str = ""
    terms: Sequence[str] = ()


def summary(spec: Spec) -> dict[str, object]:
    return {
        "name": spec.name,
        "version": spec.version,
        "namespaces": spec.namespaces,
        "types": _types(spec),
        "description": spec.description,
        "file": spec.place.file,
    }


def facts(spec: Spec) -> dict[str, object]:
    return {
        **summary(spec),
        "inputs": [
            {
                "name": tensor.name,
                "description": tensor.description,
                "optional": tensor.is_optional,
                "ranks": None if tensor.ranks is None else list(tensor.ranks),
                "limits": _limits(tensor.name, tensor.dim_ranges),
                "formats": tensor.formats,
            }
            for tensor in spec.inputs
        ],
        "outputs": [
            {
                "name": output.name,
                "description": output.description,
                "shape": output.dims and output.dims.text,
                "like": output.like,
                "dtype": output.dtype,
            }
            for output in spec.outputs
        ],
        "attributes": [
            {
                "name": attr.name,
                "description": attr.description,
                "dtypes": attr.dtypes,
                "weights": attr.is_weights,
                "required": attr.is_required,
                "default": attr.default,
                "lengths": attr.lengths,
                "values": _values(attr),
            }
            for attr in spec.attributes
        ],
        "type_combinations": [combination.dtypes for combination in spec.type_combinations],
        "definitions": list(map(str, spec.definitions.values())),
        "rules": [term for rule in _rules(spec) for term in rule.terms],
        "tolerances": {
            dtype: {"absolute": tol.absolute, "relative": tol.relative, "reason": tol.reason}
            for dtype, tol in spec.tolerances.items()
        },
    }


def listing(specs: Iterable[Spec]) -> Iterator[Text]:
    rows = [[styled(title, "dim") for title in ("Plugin", "Version", "Types", "Tensors")]]
    for spec in specs:
        sides = (
            ", ".join(tensor.name for tensor in side) or "?" for side in (spec.inputs, spec.outputs)
        )
        types = styled(", ".join(_types(spec)), "cyan")
        tensors = styled(" -> ".join(sides))
        if spec not in builtin_specs():
            tensors += styled(f"  from {spec.place.file}", "dim")
        rows.append([styled(spec.name, "bold"), styled(spec.version), types, tensors])
    return columns(rows, indent=0)


def _sections(spec: Spec) -> dict[str, list[_Entry]]:
    """The contract in words, by heading."""
    found = {
        "Inputs": list(map(_input, spec.inputs)),
        "Outputs": list(map(_output, spec.outputs)),
        "Types": [_Entry(types.label, terms=[str(types)]) for types in spec.type_combinations],
        "Attributes": list(map(_attribute, spec.attributes)),
        "Rules": _rules(spec),
        "Where": [_Entry(terms=[str(term)]) for term in spec.definitions.values()],
        "Tolerances": [
            _Entry(dtype, tol.reason, [f"{tol.absolute:g} + {tol.relative:g} * |reference|"])
            for dtype, tol in spec.tolerances.items()
        ],
    }
    return {title: entries for title, entries in found.items() if entries}


def description(spec: Spec) -> Iterator[Text]:
    yield styled(spec, "bold green")
    yield from map(styled, textwrap.wrap(spec.description, _WIDTH))
    yield styled(f"Namespaces: {', '.join(map(repr, spec.namespaces))}", "dim")
    yield styled(f"Spec: {spec.place}", "dim")
    for title, entries in _sections(spec).items():
        yield Text()
        yield styled(title, "bold")
        yield from columns([row for entry in entries for row in _rows(entry)])


def _rows(entry: _Entry) -> list[list[Text]]:
    if not entry.name:
        lines = textwrap.wrap(" ".join(entry.terms), _WIDTH, subsequent_indent="    ")
        return [[styled(line)] for line in lines]
    first, *others = [line for line in (entry.remark, *entry.terms) if line] or [""]
    return [
        [styled(entry.name, "cyan"), styled(first)],
        *([Text(), styled(line)] for line in others),
    ]


def _input(tensor: Input) -> _Entry:
    notes = ["optional"] if tensor.is_optional else []
    if tensor.ranks:
        notes.append("rank " + " to ".join(map(str, sorted({tensor.ranks[0], tensor.ranks[-1]}))))
    formats = (f"{dtype}: {', '.join(named)}" for dtype, named in (tensor.formats or {}).items())
    shape = ", ".join(notes + _limits(tensor.name, tensor.dim_ranges))
    return _Entry(tensor.name, tensor.description, [shape, *formats])


def _output(output: Output) -> _Entry:
    kind = f"type and format of {output.like}" if output.like else output.dtype
    notes = (f"shape [{output.dims}]" if output.dims else None, kind)
    return _Entry(output.name, output.description, [", ".join(filter(None, notes))])


def _attribute(attr: Attribute) -> _Entry:
    kind = " or ".join(attr.dtypes) or "string"
    if not attr.is_scalar:
        kind += f"[{' or '.join(map(str, attr.lengths or ()))}]"
    presence = "required" if attr.is_required else "optional"
    if attr.default is not None:
        presence = f"default {attr.default:{'g' if isinstance(attr.default, float) else ''}}"
    return _Entry(attr.name, attr.description, [", ".join([kind, presence, *_values(attr)])])


def _types(spec: Spec) -> list[DType]:
    """The types of the first input."""
    first = spec.inputs[0].name if spec.inputs else ""
    found = (dtype for types in spec.type_combinations for dtype in types.dtypes.get(first, ()))
    return list(dict.fromkeys(found))


def _limits(name: str, ranges: Sequence[Bounds]) -> list[str]:
    return [
        bounds.format(f"{name}_{axis}" if len(ranges) > 1 else f"each dimension of {name}")
        for axis, bounds in enumerate(ranges)
        if bounds not in (Bounds(), Bounds(0))
    ]


def _values(attr: Attribute) -> list[str]:
    if attr.options is not None:
        return [f"one of {list(attr.options)}"]
    return [
        bounds.format(f"{attr.name}_{index}" if len(attr.value_ranges) > 1 else attr.name)
        for index, bounds in enumerate(attr.value_ranges)
    ]


def _rules(spec: Spec) -> list[_Entry]:
    limits = {"every dimension": spec.max_extent, "the size of every tensor": spec.max_elements}
    sizes = [f"{subject} <= {limit}" for subject, limit in limits.items() if limit is not None]
    stated = [_Entry(remark=rule.message, terms=[str(rule)]) for rule in spec.rules]
    return stated + [_Entry(terms=[size]) for size in sizes]
