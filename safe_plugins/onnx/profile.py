"""Input shapes as trtexec spells them, and the ranges that they give a model's dimensions."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from checkers.expressions import Dim, evaluate, symbol
from safe_plugins.onnx.errors import ModelError

if TYPE_CHECKING:
    from safe_plugins.onnx.graph import Input

Shapes: TypeAlias = Mapping[str, tuple[int, ...]]

MAX_EXTENT = 2**63 - 1

# A name may hold colons, and in quotes commas too.
_ENTRY = re.compile(
    r"\s*(?:'(?P<single>[^']+)'|\"(?P<double>[^\"]+)\"|(?P<bare>[^,]+?))\s*:\s*"
    r"(?P<shape>scalar|[0-9]{1,19}(?:\s*[xX]\s*[0-9]{1,19})*)?\s*(?:,\s*|$)"
)


def parse_shapes(option: str, texts: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """Reads lists such as `images:1x3x224x224,'boxes:0':9x5`. `option` is for messages."""
    shapes: dict[str, tuple[int, ...]] = {}
    for text in texts:
        position = 0
        while position < len(text):
            entry = _ENTRY.match(text, position)
            if not entry:
                wrong = text[position:].split(",")[0]
                raise ModelError(f"{option}: {wrong!r} is not NAME:SHAPE, as in images:1x3x224x224")
            name, position = entry["single"] or entry["double"] or entry["bare"], entry.end()
            if name in shapes:
                raise ModelError(f"{option}: {name!r} is given twice")
            shapes[name] = tuple(map(int, re.findall("[0-9]+", entry["shape"] or "")))
            if any(extent > MAX_EXTENT for extent in shapes[name]):
                raise ModelError(f"{option}: a dimension of {name!r} does not fit 64 bits")
    return shapes


def spell_shapes(shapes: Shapes) -> str:
    """The inverse of `parse_shapes`."""
    return ",".join(f"{_quoted(name)}:{spell_shape(shape)}" for name, shape in shapes.items())


def _quoted(name: str) -> str:
    if "," not in name and name == name.strip().lstrip("'\""):
        return name
    return f'"{name}"' if "'" in name else f"'{name}'"


def spell_shape(shape: Iterable[object]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape) or "scalar"


@dataclass(frozen=True)
class Request:
    """The four shape options, as the user gave them."""

    shapes: Shapes = field(default_factory=dict)
    minimum: Shapes = field(default_factory=dict)
    optimum: Shapes = field(default_factory=dict)
    maximum: Shapes = field(default_factory=dict)


class Span(NamedTuple):
    minimum: int
    optimum: int
    maximum: int

    def __str__(self) -> str:
        return str(self.minimum) if len(set(self)) == 1 else "/".join(map(str, self))


@dataclass(frozen=True)
class Profile:
    """Every input's shape, in terms of the dimensions that vary."""

    inputs: Mapping[str, tuple[Dim, ...]]
    spans: Mapping[str, Span]

    def corner(self, which: int) -> dict[str, int]:
        """The varying dimensions at their minimum (0), optimum (1) or maximum (2)."""
        return {name: span[which] for name, span in self.spans.items()}

    def shapes_at(self, values: Mapping[str, int]) -> dict[str, tuple[int, ...]]:
        """The input shapes. A dimension that `values` leaves out is at its minimum."""
        point = {**self.corner(0), **values}
        return {
            name: tuple(evaluate(dim, point) for dim in shape)
            for name, shape in self.inputs.items()
        }

    @property
    def corners(self) -> list[Shapes]:
        """The input shapes at the minimum, the optimum and the maximum."""
        return [self.shapes_at(self.corner(which)) for which in range(3)]

    def at(self, values: Mapping[str, int]) -> Profile:
        return Profile(self.shapes_at(values), {})


def bind(request: Request, inputs: Sequence[Input]) -> Profile:
    """Holds the request against the declared inputs. Dimensions with one name are equal."""
    names = [declared.name for declared in inputs]
    options = {
        option: _match_names(option, shapes, names)
        for option, shapes in (
            ("--shapes", request.shapes),
            ("--minShapes", request.minimum),
            ("--optShapes", request.optimum),
            ("--maxShapes", request.maximum),
        )
    }
    taken = {dim for declared in inputs for dim in declared.shape or () if isinstance(dim, str)}
    spans: dict[str, Span] = {}
    sources: dict[str, str] = {}
    layouts: dict[str, list[int | str]] = {}
    for declared in inputs:
        given = _spans(declared, options)
        if given is None and declared.shape is None:
            raise _missing([declared])
        dims = declared.shape if declared.shape is not None else (None,) * len(given or ())
        layout = layouts[declared.name] = [
            _new_name(f"{declared.name}[{axis}]", taken) if dim is None else dim
            for axis, dim in enumerate(dims)
        ]
        for dim, span in zip(layout, given or (), strict=False):
            if isinstance(dim, str) and spans.setdefault(dim, span) != span:
                raise ModelError(
                    f"the dimension {dim!r} is {spans[dim]} in {sources[dim]!r} but {span} in "
                    f"{declared.name!r}; dimensions with one name are equal"
                )
            sources.setdefault(str(dim), declared.name)

    def is_open(declared: Input) -> bool:
        return any(isinstance(dim, str) and dim not in spans for dim in layouts[declared.name])

    if unbound := list(filter(is_open, inputs)):
        raise _missing(unbound)
    varying = {name: span for name, span in spans.items() if span.minimum < span.maximum}

    def extent(dim: int | str) -> Dim:
        if isinstance(dim, int):
            return dim
        return symbol(dim) if dim in varying else spans[dim].minimum

    return Profile({name: tuple(map(extent, dims)) for name, dims in layouts.items()}, varying)


def _match_names(option: str, shapes: Shapes, inputs: Sequence[str]) -> Shapes:
    """As in trtexec, a name may hold one `*`, and an exact name comes before a pattern."""
    matched: dict[str, tuple[int, ...]] = {}
    for name, shape in shapes.items():
        pattern = ".*".join(map(re.escape, name.split("*", 1)))
        found = [name] if name in inputs else [one for one in inputs if re.fullmatch(pattern, one)]
        if not found:
            near = difflib.get_close_matches(name, inputs, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"it has {list(inputs)}"
            raise ModelError(f"{option}: the model has no input {name!r}; {hint}")
        matched |= {one: shape for one in found if one == name or one not in shapes}
    return matched


def _spans(declared: Input, options: Mapping[str, Shapes]) -> list[Span] | None:
    name = declared.name
    given = {option: shapes[name] for option, shapes in options.items() if name in shapes}
    if not given:
        return None
    for option, shape in given.items():
        expected = declared.shape
        if expected is None:
            expected = (None,) * len(next(iter(given.values())))
        if len(shape) != len(expected) or any(
            isinstance(fixed, int) and fixed != extent
            for fixed, extent in zip(expected, shape, strict=True)
        ):
            shown = " x ".join("?" if dim is None else str(dim) for dim in expected) or "a scalar"
            raise ModelError(f"{option}: {name!r} is {shown}, so it cannot be {spell_shape(shape)}")

    low, high = given.get("--minShapes"), given.get("--maxShapes")
    if (low is None) != (high is None):
        raise ModelError(f"{name!r} needs both --minShapes and --maxShapes, or neither")
    if low is None or high is None:
        low = high = given.get("--optShapes", given.get("--shapes", ()))
    for option, shape in given.items():
        if not all(a <= b <= c for a, b, c in zip(low, shape, high, strict=True)):
            if option == "--minShapes":
                problem = f"exceeds the maximum, {spell_shape(high)}"
            else:
                problem = f"is not between {spell_shape(low)} and {spell_shape(high)}"
            raise ModelError(f"{option}: {name}:{spell_shape(shape)} {problem}")
    middle = given.get("--shapes", given.get("--optShapes", low))
    return list(map(Span, low, middle, high))


def _new_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "'"
    taken.add(name)
    return name


def _missing(inputs: Iterable[Input]) -> ModelError:
    def sketch(declared: Input) -> str:
        if declared.shape is None:
            return f"{declared.name}:<shape>"
        dims = (dim if isinstance(dim, int) else f"<{dim or 'size'}>" for dim in declared.shape)
        return f"{declared.name}:{spell_shape(dims)}"

    return ModelError(
        f"the model has dynamic inputs: give --shapes={','.join(map(sketch, inputs))}, "
        "or a range with --minShapes, --optShapes and --maxShapes"
    )
