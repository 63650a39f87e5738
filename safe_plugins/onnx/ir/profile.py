"""Input shapes as trtexec spells them, and the ranges that they give a model's dimensions."""

from __future__ import annotations

import difflib
import math
import operator
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeAlias, TypeVar

from checkers.expressions import Dim, evaluate, symbol
from safe_plugins.onnx.ir.errors import ModelError

if TYPE_CHECKING:
    from safe_plugins.onnx.ir.graph import Input, Node

T = TypeVar("T")
Shapes: TypeAlias = Mapping[str, tuple[int, ...]]
Request: TypeAlias = Mapping[str, Shapes]
"""The shapes of one profile, by the option that gave them, such as "--minShapes"."""

MAX_EXTENT = 2**63 - 1

# A name may hold colons, and in quotes commas too.
_ENTRY = re.compile(
    r"\s*(?:'(?P<single>[^']+)'|\"(?P<double>[^\"]+)\"|(?P<bare>[^,]+?))\s*:\s*"
    r"(?P<shape>scalar|-?[0-9]{1,19}(?:\s*[xX]\s*-?[0-9]{1,19})*)?\s*(?:,\s*|$)"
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
            shapes[name] = tuple(map(int, re.findall("-?[0-9]+", entry["shape"] or "")))
            if any(abs(extent) > MAX_EXTENT for extent in shapes[name]):
                raise ModelError(f"{option}: a dimension of {name!r} does not fit 64 bits")
    return shapes


def format_shapes(shapes: Mapping[str, Sequence[int]]) -> str:
    """The inverse of `parse_shapes`."""
    return ",".join(f"{_quoted(name)}:{format_shape(shape)}" for name, shape in shapes.items())


def _quoted(name: str) -> str:
    if "," not in name and name == name.strip().lstrip("'\""):
        return name
    return f'"{name}"' if "'" in name else f"'{name}'"


def format_shape(shape: Iterable[object]) -> str:
    return "x".join("?" if extent is None else str(extent) for extent in shape) or "scalar"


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
    values: Mapping[str, tuple[Dim, ...]] = field(default_factory=dict)
    """The elements of each input that is a shape tensor, if the options give them."""
    run_at: Mapping[str, int] = field(default_factory=dict)
    """The varying dimensions that --shapes picks for a run, in place of their optimum."""
    declined: Mapping[Node, str] = field(default_factory=dict)
    """The nodes that stay as they are because of other shapes or profiles, with the reason."""

    def corner(self, which: int) -> dict[str, int]:
        """The varying dimensions at their minimum (0), optimum (1) or maximum (2)."""
        return {name: span[which] for name, span in self.spans.items()}

    def shapes_at(self, values: Mapping[str, int]) -> dict[str, tuple[int, ...]]:
        """The inputs as --shapes gives them: by their shapes, and shape tensors by their values.

        A dimension that `values` leaves out is at its minimum.
        """
        point = {**self.corner(0), **values}
        return {
            name: tuple(evaluate(dim, point) for dim in dims)
            for name, dims in {**self.inputs, **self.values}.items()
        }

    @property
    def corners(self) -> list[Shapes]:
        """`shapes_at` the minimum, the optimum and the maximum."""
        return [self.shapes_at(self.corner(which)) for which in range(3)]

    def at(self, values: Mapping[str, int]) -> Profile:
        return self.fixed(self.shapes_at(values))

    def fixed(self, shapes: Shapes) -> Profile:
        """The profile that holds only `shapes`, which `shapes_at` gave."""
        inputs = {name: shapes[name] for name in self.inputs if name not in self.values}
        values = {name: shapes[name] for name in self.values}
        return replace(self, inputs={**self.inputs, **inputs}, spans={}, values=values, run_at={})


def bind(request: Request, inputs: Sequence[Input], shape_tensors: Collection[str] = ()) -> Profile:
    """Applies the request to the declared inputs. Dimensions with one name are equal.

    As in trtexec, the options give the values of the `shape_tensors`, whose shapes are fixed.
    """
    names = [declared.name for declared in inputs]
    dynamic = [one.name for one in inputs if _is_dynamic(one) or one.name in shape_tensors]
    options = {
        option: _match_names(option, shapes, names, dynamic)
        for option, shapes in request.items()
        if shapes
    }
    taken = {dim for declared in inputs for dim in declared.shape or () if isinstance(dim, str)}
    spans, run_at = _Dimensions[Span](), _Dimensions[int]()
    layouts: dict[str, Sequence[int | str]] = {}
    elements: dict[str, Sequence[int | str]] = {}
    for declared in inputs:
        name = declared.name
        given = {option: shapes[name] for option, shapes in options.items() if name in shapes}
        if not given and declared.shape is None:
            raise _missing([declared])
        if name in shape_tensors and (count := _count_values(declared, given)):
            layouts[name] = [dim for dim in declared.shape or () if isinstance(dim, int)]
            layout = elements[name] = _named(name, (None,) * count, taken)
        else:
            layout = layouts[name] = _named(name, _declared_dims(declared, given), taken)
        if given:
            spans.add(name, layout, _spans(name, given, options))
            run_at.add(name, layout, given.get("--shapes", ()))

    unknown = taken - spans.known.keys()
    if unbound := [one for one in inputs if not unknown.isdisjoint(layouts[one.name])]:
        raise _missing(unbound)
    varying = {name: span for name, span in spans.known.items() if span.minimum < span.maximum}

    def extent(dim: int | str) -> Dim:
        if isinstance(dim, int):
            return dim
        return symbol(dim) if dim in varying else spans.known[dim].minimum

    return Profile(
        {name: tuple(map(extent, dims)) for name, dims in layouts.items()},
        varying,
        {name: tuple(map(extent, dims)) for name, dims in elements.items()},
        {name: value for name, value in run_at.known.items() if name in varying},
    )


class _Dimensions(Generic[T]):
    """What the inputs say of each named dimension. They must agree."""

    def __init__(self) -> None:
        self.known: dict[str, T] = {}
        self._sources: dict[str, str] = {}

    def add(self, source: str, dims: Iterable[int | str], values: Iterable[T]) -> None:
        for dim, value in zip(dims, values, strict=False):
            if isinstance(dim, str):
                first = self._sources.setdefault(dim, source)
                if self.known.setdefault(dim, value) != value:
                    raise ModelError(
                        f"the dimension {dim!r} is {self.known[dim]} in {first!r} but {value} in "
                        f"{source!r}; dimensions with one name are equal"
                    )


def _is_dynamic(declared: Input) -> bool:
    return declared.shape is None or not all(isinstance(dim, int) for dim in declared.shape)


def _match_names(
    option: str, shapes: Shapes, inputs: Sequence[str], dynamic: Sequence[str]
) -> Shapes:
    """As in trtexec, a name may hold one `*`, which yields to a name and skips static inputs."""
    matched = {name: shape for name, shape in shapes.items() if name in inputs}
    patterns: dict[str, str] = {}
    for name, shape in shapes.items():
        pattern = re.compile(".*".join(map(re.escape, name.split("*", 1))), re.DOTALL)
        if name in inputs:
            continue
        if not any(map(pattern.fullmatch, inputs)):
            near = difflib.get_close_matches(name, inputs, n=1)
            hint = f"did you mean {near[0]!r}?" if near else f"it has {list(inputs)}"
            raise ModelError(
                f"{option}: the model has no input {name!r}, or it has an initializer; {hint}"
            )
        for one in filter(pattern.fullmatch, dynamic):
            first = patterns.setdefault(one, name)
            # trtexec takes whichever of two patterns its hash table holds first.
            if matched.setdefault(one, shape) != shape and one not in shapes:
                raise ModelError(f"{option}: both {first!r} and {name!r} match {one!r}; name it")
    return matched


def _count_values(declared: Input, given: Shapes) -> int:
    """How many values the options give a shape tensor. Zero, if they only repeat its shape."""
    count = math.prod(dim for dim in declared.shape or () if isinstance(dim, int))
    if all(len(values) != count and values == declared.shape for values in given.values()):
        return 0
    for option, values in given.items():
        if len(values) != count:
            raise ModelError(
                f"{option}: {declared.name!r} is a shape tensor, so it takes its {count} "
                f"value(s), and {format_shape(values)} has {len(values)}"
            )
        low, high = declared.dtype.limits if declared.dtype else (-MAX_EXTENT, MAX_EXTENT)
        if not all(low <= value <= high for value in values):
            raise ModelError(f"{option}: a value of {declared.name!r} does not fit its type")
    return count


def _declared_dims(declared: Input, given: Shapes) -> tuple[int | str | None, ...]:
    """Refuses the shapes that do not fit them."""
    dims = declared.shape
    if dims is None:
        dims = (None,) * len(next(iter(given.values())))
    for option, shape in given.items():
        if len(shape) != len(dims) or any(
            extent < 0 or (isinstance(fixed, int) and fixed != extent)
            for fixed, extent in zip(dims, shape, strict=True)
        ):
            shown = " x ".join("?" if dim is None else str(dim) for dim in dims) or "a scalar"
            raise ModelError(
                f"{option}: {declared.name!r} is {shown}, so it cannot be {format_shape(shape)}"
            )
    return dims


def _spans(name: str, given: Shapes, options: Collection[str]) -> list[Span]:
    """`given` has the input's shape in each of the `options` that names it."""
    for option, other in (("--minShapes", "--maxShapes"), ("--maxShapes", "--minShapes")):
        if option in given and other in options and other not in given:
            raise ModelError(f"{option} has {name!r}, so {other} needs it too")

    def first(*preferred: str) -> tuple[int, ...]:
        return next(given[option] for option in (*preferred, "--shapes") if option in given)

    # These are trtexec's defaults.
    low = first("--minShapes", "--optShapes", "--maxShapes")
    middle = first("--optShapes", "--maxShapes", "--minShapes")
    high = first("--maxShapes", "--optShapes", "--minShapes")
    if any(map(operator.gt, low, high)):
        raise ModelError(
            f"the minimum {name}:{format_shape(low)} exceeds the maximum, {format_shape(high)}"
        )
    for option, shape in given.items():
        if not all(a <= b <= c for a, b, c in zip(low, shape, high, strict=True)):
            raise ModelError(
                f"{option}: {name}:{format_shape(shape)} is not between "
                f"{format_shape(low)} and {format_shape(high)}"
            )
    return list(map(Span, low, middle, high))


def _named(name: str, dims: Iterable[int | str | None], taken: set[str]) -> list[int | str]:
    return [
        _new_name(f"{name}[{axis}]", taken) if dim is None else dim for axis, dim in enumerate(dims)
    ]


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
        return f"{declared.name}:{format_shape(dims)}"

    return ModelError(
        f"the model has dynamic inputs: give --shapes={','.join(map(sketch, inputs))}, "
        "or a range with --minShapes, --optShapes and --maxShapes"
    )
