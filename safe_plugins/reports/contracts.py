"""Contracts, for `list` and `describe`. The text is laid out from the same facts as the JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.text import Text

from checkers import DType, Spec, builtin_specs
from checkers.spec import Attribute, Bounds, Formula, Input, Output, TypeCombination
from safe_plugins._registry.stand_ins import stand_in
from safe_plugins.reports.terminal import columns, styled

_WIDTH = 96
_REMARK_WIDTH = 74  # beside a finding's code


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
        "vendor": spec.vendor or None,
        "has_kernels": _has_kernels(spec),
        "stand_in": _stand_in(spec) or None,
        "source": spec.source
        and {
            "library": spec.source.library,
            "release": spec.source.release,
            "files": spec.source.files,
            "fuzzed": spec.source.is_fuzzed,
        },
        "releases": {
            "added": spec.releases.added and str(spec.releases.added),
            "deprecated": spec.releases.deprecated and str(spec.releases.deprecated),
            "removed": spec.releases.removed and str(spec.releases.removed),
            "replacement": spec.releases.replacement or None,
        },
    }


def _has_kernels(spec: Spec) -> bool:
    return builtin_specs().find(spec.name, spec.version) is spec


def _stand_in(spec: Spec) -> str:
    found = stand_in(spec)
    return str(found[0]) if found else ""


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
                "shape_input": tensor.is_shape,
                "repeats": tensor.group or None,
            }
            for tensor in spec.inputs
        ],
        "outputs": [
            {
                "name": output.name,
                "description": output.description,
                "shape": output.dims and output.dims.text,
                "like": output.like,
                "dtype": _dtype(output),
                "when": output.when and output.when.text,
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
        "interface": spec.interface or None,
        "domains": spec.domains,
        "ignored_attributes": spec.ignored_attributes,
        "data_sizes": {size.name: size.most.text for size in spec.data_sizes},
        "unchecked_rules": [str(rule) for rule in spec.rules if rule.is_unchecked],
        "warnings": [
            {"code": one.code, "message": one.message, "when": one.when and one.when.text}
            for one in spec.hazards
        ],
        "known_faults": [
            {"codes": one.codes, "message": one.message, "when": one.when and one.when.text}
            for one in spec.known_faults
        ],
        "tolerances": {
            dtype: {"absolute": tol.absolute, "relative": tol.relative, "reason": tol.reason}
            for dtype, tol in spec.tolerances.items()
        },
    }


def listing(specs: Iterable[Spec]) -> Iterator[Text]:
    """Ours, then each vendor's, then the user's."""
    groups: dict[str, list[Spec]] = {}
    for spec in sorted(
        specs, key=lambda spec: (not _has_kernels(spec), not spec.vendor, spec.vendor, spec.name)
    ):
        owner = f"{spec.vendor}'s" if spec.vendor else "Yours"
        title = "Ours, with kernels" if _has_kernels(spec) else f"{owner}, contracts only"
        groups.setdefault(title, []).append(spec)
    for index, (title, members) in enumerate(groups.items()):
        yield from [Text()] * bool(index)
        yield styled(title, "bold")
        last = "Notes" if members[0].vendor else "Tensors"
        headings = [styled(heading, "dim") for heading in ("Plugin", "Version", "Types", last)]
        yield from columns([headings, *map(_listed, members)])


def _listed(spec: Spec) -> list[Text]:
    if spec.vendor:
        releases, ours = spec.releases, _stand_in(spec)
        end = f"removed in {releases.removed}" if releases.removed else ""
        notes = end or (releases.deprecated and "deprecated"), ours and "rewrite can serve it"
        last = styled(", ".join(filter(None, notes)), "dim")
    else:
        sides = _distinct(spec), [output.name for output in spec.outputs]
        last = styled(" -> ".join(", ".join(side) or "?" for side in sides))
        if not _has_kernels(spec):
            last += styled(f"  from {spec.place.file}", "dim")
    types = styled(", ".join(_types(spec)), "cyan")
    return [styled(spec.name, "bold"), styled(spec.version), types, last]


def _sections(spec: Spec) -> dict[str, list[_Entry]]:
    """The contract in words, by heading."""
    unchecked = {str(rule) for rule in spec.rules if rule.is_unchecked}
    sizes = [f"{size.name} depends on data, from 0 to {size.most}" for size in spec.data_sizes]
    found = {
        "Inputs": list(_inputs(spec)),
        "Outputs": list(map(_output, spec.outputs)),
        "Types": [
            _Entry(types.label, terms=[_combination(spec, types)])
            for types in spec.type_combinations
        ],
        "Attributes": [
            *map(_attribute, spec.attributes),
            *(_Entry(name, "The parser drops it.") for name in spec.ignored_attributes),
        ],
        "Rules": [one for one in _rules(spec) if one.terms[0] not in unchecked],
        "Rules that the plugin never checks": [
            one for one in _rules(spec) if one.terms[0] in unchecked
        ],
        "Where": [_Entry(terms=[term]) for term in (*map(str, spec.definitions.values()), *sizes)],
        "Warnings": [_remark(one.code, one.message, one.when) for one in spec.hazards],
        "Known faults": [_remark(one.codes[0], one.message, one.when) for one in spec.known_faults],
        "Tolerances": [
            _Entry(dtype, tol.reason, [f"{tol.absolute:g} + {tol.relative:g} * |reference|"])
            for dtype, tol in spec.tolerances.items()
        ],
    }
    return {title: entries for title, entries in found.items() if entries}


def description(spec: Spec) -> Iterator[Text]:
    yield styled(f"{spec} ({spec.vendor}'s)" if spec.vendor else spec, "bold green")
    for paragraph in (spec.description, *_provenance(spec)):
        yield from map(
            styled, textwrap.wrap(paragraph, _WIDTH, break_on_hyphens=False, break_long_words=False)
        )
    yield styled(f"Namespaces: {', '.join(map(repr, spec.namespaces))}", "dim")
    yield styled(f"Spec: {spec.place}", "dim")
    for title, entries in _sections(spec).items():
        yield Text()
        yield styled(title, "bold")
        yield from columns([row for entry in entries for row in _rows(entry)])


def _provenance(spec: Spec) -> Iterator[str]:
    if not _has_kernels(spec):
        ours = _stand_in(spec)
        yield f"No kernels here{f', but rewrite can give its nodes to our {ours}' if ours else ''}."
    if spec.source:
        yield str(spec.source)
    if events := str(spec.releases):
        yield f"TensorRT: {events}. {spec.releases.replacement}"


def _remark(code: str, message: str, when: Formula | None) -> _Entry:
    lines = textwrap.wrap(message, _REMARK_WIDTH)
    return _Entry(code, terms=lines + textwrap.wrap(f"when {when}" if when else "", _REMARK_WIDTH))


def _rows(entry: _Entry) -> list[list[Text]]:
    if not entry.name:
        lines = textwrap.wrap(" ".join(entry.terms), _WIDTH, subsequent_indent="    ")
        return [[styled(line)] for line in lines]
    first, *others = [line for line in (entry.remark, *entry.terms) if line] or [""]
    return [
        [styled(entry.name, "cyan"), styled(first)],
        *([Text(), styled(line)] for line in others),
    ]


def _distinct(spec: Spec) -> dict[str, Input]:
    """The inputs by the names that the spec gives them. A repeated one is its first tensor."""
    inputs: dict[str, Input] = {}
    for tensor in spec.inputs:
        inputs.setdefault(tensor.group or tensor.name, tensor)
    return inputs


def _combination(spec: Spec, types: TypeCombination) -> str:
    listed = ((name, types.dtypes.get(tensor.name)) for name, tensor in _distinct(spec).items())
    return ", ".join(f"{name} {'|'.join(dtypes)}" for name, dtypes in listed if dtypes)


def _inputs(spec: Spec) -> Iterator[_Entry]:
    for name, tensor in _distinct(spec).items():
        notes = ["a shape input"] if tensor.is_shape else []
        if tensor.group:
            required = [not one.is_optional for one in spec.inputs if one.group]
            notes.append(f"{sum(required)} to {len(required)} tensors")
        elif tensor.is_optional:
            notes.append("optional")
        yield _input(replace(tensor, name=name), notes)


def _input(tensor: Input, notes: list[str]) -> _Entry:
    if tensor.ranks:
        notes.append("rank " + " to ".join(map(str, sorted({tensor.ranks[0], tensor.ranks[-1]}))))
    formats = (f"{dtype}: {', '.join(named)}" for dtype, named in (tensor.formats or {}).items())
    shape = ", ".join(notes + _limits(tensor.name, tensor.dim_ranges))
    return _Entry(tensor.name, tensor.description, [shape, *formats])


def _output(output: Output) -> _Entry:
    kind = f"type and format of {output.like}" if output.like else _dtype(output)
    shape = f"shape [{output.dims}]" if output.dims else None
    notes = shape, kind, f"if {output.when}" if output.when else None
    return _Entry(output.name, output.description, [", ".join(filter(None, notes))])


def _dtype(output: Output) -> str | None:
    return str(output.dtype_by_attributes) if output.dtype_by_attributes else output.dtype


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
