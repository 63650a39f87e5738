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


class Entry(NamedTuple):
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
                "name": of.name,
                "description": of.description,
                "optional": of.is_optional,
                "ranks": None if of.ranks is None else list(of.ranks),
                "limits": _limits(of.name, of.dim_ranges),
                "formats": of.formats,
            }
            for of in spec.inputs
        ],
        "outputs": [
            {
                "name": of.name,
                "description": of.description,
                "shape": of.dims and of.dims.text,
                "like": of.like,
                "dtype": of.dtype,
            }
            for of in spec.outputs
        ],
        "attributes": [
            {
                "name": of.name,
                "description": of.description,
                "dtypes": of.dtypes,
                "weights": of.is_weights,
                "required": of.is_required,
                "default": of.default,
                "lengths": of.lengths,
                "values": _values(of),
            }
            for of in spec.attributes
        ],
        "type_combinations": [combination.dtypes for combination in spec.type_combinations],
        "definitions": list(map(str, spec.definitions.values())),
        "rules": [term for rule in _rules(spec) for term in rule.terms],
        "tolerances": {
            dtype: {"absolute": of.absolute, "relative": of.relative, "reason": of.reason}
            for dtype, of in spec.tolerances.items()
        },
    }


def listing(specs: Iterable[Spec]) -> Iterator[Text]:
    rows = [[styled(title, "dim") for title in ("Plugin", "Version", "Types", "Tensors")]]
    for spec in specs:
        sides = (", ".join(of.name for of in side) or "?" for side in (spec.inputs, spec.outputs))
        types = styled(", ".join(_types(spec)), "cyan")
        tensors = styled(" -> ".join(sides))
        if spec not in builtin_specs():
            tensors += styled(f"  from {spec.place.file}", "dim")
        rows.append([styled(spec.name, "bold"), styled(spec.version), types, tensors])
    return columns(rows, indent=0)


def sections(spec: Spec) -> dict[str, list[Entry]]:
    """The contract in words, by heading. The manual's plugin pages print the same."""
    found = {
        "Inputs": list(map(_input, spec.inputs)),
        "Outputs": list(map(_output, spec.outputs)),
        "Types": [Entry(of.label, terms=[str(of)]) for of in spec.type_combinations],
        "Attributes": list(map(_attribute, spec.attributes)),
        "Rules": _rules(spec),
        "Where": [Entry(terms=[str(of)]) for of in spec.definitions.values()],
        "Tolerances": [
            Entry(dtype, of.reason, [f"{of.absolute:g} + {of.relative:g} * |reference|"])
            for dtype, of in spec.tolerances.items()
        ],
    }
    return {title: entries for title, entries in found.items() if entries}


def description(spec: Spec) -> Iterator[Text]:
    yield styled(spec, "bold green")
    yield from map(styled, textwrap.wrap(spec.description, _WIDTH))
    yield styled(f"Namespaces: {', '.join(map(repr, spec.namespaces))}", "dim")
    yield styled(f"Spec: {spec.place}", "dim")
    for title, entries in sections(spec).items():
        yield Text()
        yield styled(title, "bold")
        yield from columns([row for entry in entries for row in _rows(entry)])


def _rows(entry: Entry) -> list[list[Text]]:
    if not entry.name:
        lines = textwrap.wrap(" ".join(entry.terms), _WIDTH, subsequent_indent="    ")
        return [[styled(line)] for line in lines]
    first, *others = [line for line in (entry.remark, *entry.terms) if line] or [""]
    return [[styled(entry.name, "cyan"), styled(first)], *([Text(), styled(of)] for of in others)]


def _input(of: Input) -> Entry:
    notes = ["optional"] if of.is_optional else []
    if of.ranks:
        notes.append("rank " + " to ".join(map(str, sorted({of.ranks[0], of.ranks[-1]}))))
    formats = (f"{dtype}: {', '.join(named)}" for dtype, named in (of.formats or {}).items())
    shape = ", ".join(notes + _limits(of.name, of.dim_ranges))
    return Entry(of.name, of.description, [shape, *formats])


def _output(of: Output) -> Entry:
    kind = f"type and format of {of.like}" if of.like else of.dtype
    notes = (f"shape [{of.dims}]" if of.dims else None, kind)
    return Entry(of.name, of.description, [", ".join(filter(None, notes))])


def _attribute(of: Attribute) -> Entry:
    kind = " or ".join(of.dtypes) or "string"
    if not of.is_scalar:
        kind += f"[{' or '.join(map(str, of.lengths or ()))}]"
    presence = "required" if of.is_required else "optional"
    if of.default is not None:
        presence = (
            f"default {of.default:g}" if isinstance(of.default, float) else f"default {of.default}"
        )
    return Entry(of.name, of.description, [", ".join([kind, presence, *_values(of)])])


def _types(spec: Spec) -> list[DType]:
    """Those of the first input."""
    first = spec.inputs[0].name if spec.inputs else ""
    found = (dtype for one in spec.type_combinations for dtype in one.dtypes.get(first, ()))
    return list(dict.fromkeys(found))


def _limits(name: str, ranges: Sequence[Bounds]) -> list[str]:
    return [
        bounds.format(f"{name}_{axis}" if len(ranges) > 1 else f"each dimension of {name}")
        for axis, bounds in enumerate(ranges)
        if bounds not in (Bounds(), Bounds(0))
    ]


def _values(of: Attribute) -> list[str]:
    if of.options is not None:
        return [f"one of {list(of.options)}"]
    labels = (
        f"{of.name}_{i}" if of.value_ranges[1:] else of.name for i in range(len(of.value_ranges))
    )
    return [bounds.format(label) for bounds, label in zip(of.value_ranges, labels, strict=True)]


def _rules(spec: Spec) -> list[Entry]:
    limits = {"every dimension": spec.max_extent, "the size of every tensor": spec.max_elements}
    sizes = [f"{subject} <= {limit}" for subject, limit in limits.items() if limit is not None]
    stated = [Entry(remark=rule.message, terms=[str(rule)]) for rule in spec.rules]
    return stated + [Entry(terms=[size]) for size in sizes]
