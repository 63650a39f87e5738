"""The contract of one version of one plugin, as read from a spec file.

`None` stands for a part that the file leaves unspecified, which constrains nothing.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from checkers.calls import AttributeValue, Call
from checkers.expressions import Dim, Expr, all_of, less_equal
from checkers.findings import Code, Finding, Place
from checkers.provenance import Releases, Source
from checkers.tensors import DType, Format, Tensor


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


class Use(NamedTuple):
    """A property of an input or attribute that a formula mentions."""

    name: str
    aspect: str
    """A function such as "rank", "index" for `name_N`, or "value" for the bare name.

    The function `value` is "contents".
    """
    position: int | None = None
    """None where the index is computed."""


@dataclass(frozen=True, slots=True)
class Formula:
    """A parsed expression. `checkers.evaluation` interprets its tree; nothing executes it."""

    text: str
    tree: ast.expr = field(repr=False, compare=False)
    place: Place
    uses: frozenset[Use]
    """Through definitions too."""
    reads: frozenset[str]
    """The inputs and attributes that it needs."""
    guards: frozenset[str]
    """The names that it tests with `present`."""

    @property
    def values(self) -> frozenset[str]:
        """The inputs whose elements it reads."""
        return frozenset(use.name for use in self.uses if use.aspect == "contents")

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
    is_unchecked: bool = False
    """Whether the plugin needs it without checking it."""

    def __str__(self) -> str:
        return self.formula.text


@dataclass(frozen=True, slots=True)
class Hazard:
    """A way in which the plugin is unsafe for valid calls, which the user is warned of."""

    code: Code
    message: str
    fix: str
    when: Formula | None
    place: Place


@dataclass(frozen=True, slots=True)
class KnownFault:
    """A way in which the plugin is known to depart from its contract."""

    codes: tuple[Code, ...]
    """What fuzzing reports."""
    message: str
    breaks: tuple[Code, ...] = ()
    """What is wrong with the calls that show it. Empty if they are valid."""
    when: Formula | None = None


@dataclass(frozen=True, slots=True)
class DataSize:
    """An extent of outputs that depends on data, from 0 to `most`."""

    name: str
    most: Formula
    output: str | None = None
    """The scalar output that holds it."""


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
    is_shape: bool = False
    """Whether the plugin gets its values while it works out shapes, and not in enqueue."""
    group: str = ""
    """The repeated input of which it is one."""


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
    dtype_by_attributes: Formula | None = None
    """In the place of `dtype`, where attributes choose it."""
    when: Formula | None = None
    """The condition on which it, and any output after it, exists."""

    def tensor(self, inputs: Mapping[str, Tensor], shape: tuple[Dim, ...]) -> Tensor | None:
        """The output with this shape, or None if the spec does not give its type."""
        if self.like is not None:
            return replace(inputs[self.like], shape=shape)
        return None if self.dtype is None else Tensor(self.dtype, shape)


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

    def allows(self, name: str, dtype: DType) -> bool:
        return dtype in self.dtypes.get(name, [dtype])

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
    data_sizes: tuple[DataSize, ...] = ()
    ignored_attributes: tuple[str, ...] = ()
    """Exporters write them, but the creator does not declare them, so the parser drops them."""
    hazards: tuple[Hazard, ...] = ()
    known_faults: tuple[KnownFault, ...] = ()
    source: Source | None = None
    releases: Releases = field(default_factory=Releases)
    domains: tuple[str, ...] = ()
    """The ONNX domains in which exporters write its nodes."""
    vendor: str = ""
    """Whose plugin it is, if the contract is one of `vendor_specs`."""
    defects: tuple[Finding, ...] = ()
    """Errors found while reading it. No call is proved against a contract that has any."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    def __repr__(self) -> str:
        return f"<Spec {self}>"

    def named_inputs(self, call: Call) -> dict[str, Tensor]:
        """Leaves out the inputs that the call lacks, and those that the spec does not declare."""
        pairs = zip(self.inputs, call.inputs, strict=False)
        return {described.name: tensor for described, tensor in pairs}

    @property
    def input_counts(self) -> range:
        return range(sum(not tensor.is_optional for tensor in self.inputs), len(self.inputs) + 1)

    @property
    def output_counts(self) -> range:
        return range(sum(output.when is None for output in self.outputs), len(self.outputs) + 1)

    @property
    def defaults(self) -> dict[str, AttributeValue]:
        return {attr.name: attr.default for attr in self.attributes if attr.default is not None}

    @property
    def weights(self) -> tuple[Attribute, ...]:
        return tuple(attribute for attribute in self.attributes if attribute.is_weights)

    @property
    def formulas(self) -> list[Formula]:
        """The rules, and the shapes of the outputs."""
        shapes = [output.dims for output in self.outputs if output.dims]
        return [rule.formula for rule in self.rules] + shapes

    @property
    def uses(self) -> frozenset[Use]:
        return frozenset(use for formula in self.formulas for use in formula.uses)

    @property
    def value_reads(self) -> frozenset[str]:
        """The inputs whose elements a rule or a warning reads."""
        conditions = (hazard.when for hazard in self.hazards if hazard.when)
        return frozenset().union(*(formula.values for formula in (*self.formulas, *conditions)))

    @property
    def omissible(self) -> frozenset[str]:
        """The inputs and attributes that a valid call may lack, with no default in their place."""
        inputs = (tensor.name for tensor in self.inputs if tensor.is_optional)
        others = (attr.name for attr in self.attributes if not attr.is_required)
        return frozenset((*inputs, *others)).difference(self.defaults)
