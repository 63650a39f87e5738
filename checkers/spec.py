"""The contract of one version of one plugin, as read from a spec file.

`None` stands for a part that the file leaves unspecified, which constrains nothing.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from checkers.calls import AttributeValue
from checkers.expressions import Dim, Expr, all_of, less_equal
from checkers.findings import Finding, Place
from checkers.tensors import DType, Format


@dataclass(frozen=True, slots=True)
class Bounds:
    """A range of numbers. Ranges of integers are always inclusive."""

    low: int | float = -math.inf
    high: int | float = math.inf
    includes_low: bool = True
    includes_high: bool = True

    def holds(self, value: Dim | float) -> Dim:
        if isinstance(value, Expr):
            above = less_equal(self.low, value) if isinstance(self.low, int) else 1
            below = less_equal(value, self.high) if isinstance(self.high, int) else 1
            return all_of((above, below))
        return int(
            (self.low < value or (self.includes_low and self.low == value))
            and (value < self.high or (self.includes_high and value == self.high))
        )

    @property
    def is_single(self) -> bool:
        return self.low == self.high

    def format(self, name: str) -> str:
        """The range as a condition on `name`."""
        low, high = (
            f"{end:.7g}" if isinstance(end, float) else end for end in (self.low, self.high)
        )
        if self.is_single:
            return f"{name} == {low}"
        if self.high == math.inf:
            sign = ">=" if self.includes_low else ">"
            return f"{name} is finite" if self.low == -math.inf else f"{name} {sign} {low}"
        above = "" if self.low == -math.inf else f"{low} {'<=' if self.includes_low else '<'} "
        return f"{above}{name} {'<=' if self.includes_high else '<'} {high}"


def bounds_at(ranges: tuple[Bounds, ...], index: int) -> Bounds:
    """A list of ranges has one for each position, or one for all."""
    if len(ranges) == 1:
        return ranges[0]
    return ranges[index] if index < len(ranges) else Bounds()


@dataclass(frozen=True, slots=True)
class Formula:
    """A parsed expression. `checkers.evaluation` interprets its tree; nothing executes it."""

    text: str
    tree: ast.expr = field(repr=False, compare=False)
    place: Place
    reads: frozenset[str]
    """The inputs and attributes that it needs, through definitions too."""
    guards: frozenset[str]
    """The names that it tests with `present`."""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Definition:
    """A named sub-expression."""

    name: str
    parameters: tuple[str, ...]
    formula: Formula

    def __str__(self) -> str:
        parameters = f"({', '.join(self.parameters)})" if self.parameters else ""
        return f"{self.name}{parameters} = {self.formula}"


@dataclass(frozen=True, slots=True)
class Rule:
    formula: Formula
    message: str = ""
    fix: str = ""

    def __str__(self) -> str:
        return self.formula.text


@dataclass(frozen=True, slots=True)
class Input:
    name: str
    place: Place
    description: str = ""
    is_optional: bool = False
    ranks: range | None = None
    dim_ranges: tuple[Bounds, ...] = ()
    formats: Mapping[DType, tuple[Format, ...]] | None = None
    """By type. A type that is not listed is linear."""
    is_rank_unbounded: bool = False
    """Whether `ranks` comes from a range with no limit at either end, which says nothing."""


@dataclass(frozen=True, slots=True)
class Output:
    name: str
    place: Place
    description: str = ""
    dims: Formula | None = None
    dim_ranges: tuple[Bounds, ...] = ()
    like: str | None = None
    """The input whose type and format it has. Otherwise it is linear, of type `dtype`."""
    dtype: DType | None = None


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    place: Place
    description: str = ""
    dtypes: tuple[DType, ...] = ()
    """Empty for a string. Only weights have more than one."""
    is_weights: bool = False
    is_required: bool = False
    default: AttributeValue | None = None
    lengths: tuple[int, ...] | None = None
    rank: int | None = None
    dim_ranges: tuple[Bounds, ...] = ()
    options: tuple[int | float | str, ...] | None = None
    options_place: Place | None = None
    value_ranges: tuple[Bounds, ...] = ()

    @property
    def is_scalar(self) -> bool:
        return not self.dtypes or (self.lengths == (1,) and not self.is_weights)


@dataclass(frozen=True, slots=True)
class TypeCombination:
    label: str
    place: Place
    dtypes: Mapping[str, tuple[DType, ...]]
    """By input. An input that is not listed may have any type."""

    def __str__(self) -> str:
        return ", ".join(f"{name} {'|'.join(dtypes)}" for name, dtypes in self.dtypes.items())


@dataclass(frozen=True, slots=True)
class Tolerance:
    """A result passes if |result - reference| <= absolute + relative * |reference|."""

    absolute: float
    relative: float
    reason: str = ""


@dataclass(frozen=True, slots=True)
class ValueRule:
    """Where meaningful test data for a tensor lies. `Checked.value_ranges` works it out."""

    low: Formula
    high: Formula
    when: Formula | None = None
    columns: tuple[int, ...] | None = None
    is_whole: bool = False
    is_ascending: bool = False


@dataclass(frozen=True, slots=True)
class Config:
    """A partial test case."""

    label: str
    place: Place
    input_types: Mapping[str, DType]
    output_types: Mapping[str, DType]
    attributes: Mapping[str, tuple[AttributeValue, ...]]
    """The alternatives to sweep, by attribute."""


@dataclass(frozen=True, slots=True, eq=False)
class Spec:
    name: str
    version: str
    place: Place
    namespaces: tuple[str, ...] = ("",)
    interface: str = ""
    description: str = ""
    inputs: tuple[Input, ...] = ()
    outputs: tuple[Output, ...] = ()
    describes_inputs: bool = True
    """False where the file has no `inputs` key, so that any inputs pass."""
    attributes: tuple[Attribute, ...] = ()
    type_combinations: tuple[TypeCombination, ...] = ()
    definitions: Mapping[str, Definition] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    max_extent: int | None = None
    max_elements: int | None = None
    tolerances: Mapping[DType, Tolerance] = field(default_factory=dict)
    """By the type of the output."""
    test_values: Mapping[str, tuple[ValueRule, ...]] = field(default_factory=dict)
    configs: tuple[Config, ...] = ()
    defects: tuple[Finding, ...] = ()
    """Errors met in reading it. No call is proved against a contract that has any."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    def __repr__(self) -> str:
        return f"<Spec {self}>"

    @property
    def weights(self) -> tuple[Attribute, ...]:
        return tuple(attribute for attribute in self.attributes if attribute.is_weights)

    @property
    def formulas(self) -> list[Formula]:
        """The rules, and the shapes of the outputs."""
        return [rule.formula for rule in self.rules] + [of.dims for of in self.outputs if of.dims]

    @property
    def omissible(self) -> frozenset[str]:
        """The inputs and attributes that a valid call may lack, with no default in their place."""
        inputs = (of.name for of in self.inputs if of.is_optional)
        others = (of.name for of in self.attributes if not of.is_required and of.default is None)
        return frozenset((*inputs, *others))
