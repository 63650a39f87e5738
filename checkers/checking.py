"""Checks a call against its contract, at concrete or symbolic shapes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from checkers.attributes import check_attributes
from checkers.calls import AttributeValue, Call, Weights
from checkers.data_ranges import ValueRange, value_ranges
from checkers.evaluation import Evaluator, Operand
from checkers.expressions import Dim, Expr, all_of, any_of, maximum, negation, product
from checkers.findings import Code, Finding, Place, Severity
from checkers.formula_operators import EvaluationError, UndecidedError, Value, as_dim
from checkers.inputs import check_count, check_format, check_rank, check_types
from checkers.registry import Registry, builtin_specs
from checkers.spec import Bounds, Formula, Hazard, Input, Output, Rule, Spec, bounds_at
from checkers.tensors import MAX_RANK, DType, Tensor

_MAX_ACTUAL_VALUES = 16


@dataclass(frozen=True, slots=True)
class Obligation:
    """A rule whose truth depends on symbols. `checkers.prove` decides it."""

    condition: Dim
    """Not zero exactly where the rule holds."""
    finding: Finding
    """What is wrong where it does not."""
    call: Call | None = None
    spec: Spec | None = None
    """With `call`, lets the concrete checker confirm a violation."""


@dataclass(frozen=True, slots=True)
class Checked:
    call: Call
    spec: Spec | None
    """None if the plugin is unknown."""
    findings: tuple[Finding, ...]
    obligations: tuple[Obligation, ...] = ()
    """The rules that are still open. A concrete call has none."""
    attributes: Mapping[str, AttributeValue] = field(default_factory=dict)
    """The valid attributes, with defaults filled in and floats rounded to their type."""
    outputs: tuple[Tensor, ...] = ()
    """Empty if the call is refused, or if the spec does not give every shape and type.

    A size that depends on data is at its largest, which is what TensorRT allocates.
    """
    output_shapes: tuple[tuple[Dim, ...] | None, ...] = ()
    """What is known even where types are not. Empty if the call is refused."""
    hazards: tuple[Obligation, ...] = ()
    """Warnings that depend on symbols. Each applies where its condition fails."""

    @property
    def ok(self) -> bool:
        """Whether the call is valid, provided that its `obligations` hold."""
        failures = (Severity.ERROR, Severity.UNPROVED)
        return not any(finding.severity in failures for finding in self.findings)

    def value_ranges(self, name: str) -> tuple[ValueRange, ...]:
        """How to fill an input or weights with test data. The call must be valid and concrete."""
        if self.spec is None or not self.ok or self.obligations:
            raise ValueError("only a valid, concrete call has test data")
        return value_ranges(self.spec, call_operands(self.spec, self.call, self.attributes), name)

    def outputs_at(self, data_sizes: Mapping[str, Dim]) -> tuple[Tensor, ...]:
        """`outputs`, with these values for the sizes that depend on data, each up to its most."""
        assert self.spec is not None
        operands = call_operands(self.spec, self.call, self.attributes)
        evaluator = Evaluator(self.spec.definitions, operands, data_sizes)
        return tuple(
            replace(tensor, shape=output_shape(evaluator, described.dims))
            for tensor, described in zip(self.outputs, self.spec.outputs, strict=False)
            if described.dims
        )


def check(call: Call, registry: Registry | None = None) -> Checked:
    """Every way in which `call` breaks its contract. The registry defaults to our own specs."""
    registry = builtin_specs() if registry is None else registry
    spec = registry.find(call.plugin, call.version, call.namespace)
    if spec is None:
        missing = registry.explain_missing(call.plugin, call.version, call.namespace)
        return Checked(call, None, (missing,))
    return check_against(spec, call)


def check_against(spec: Spec, call: Call) -> Checked:
    """As `check`, whatever identity the call gives."""
    return _Check(spec, call).result()


def attribute_operand(value: AttributeValue) -> Operand:
    if isinstance(value, Weights):
        return Operand(value.shape, value.dtype)
    if isinstance(value, tuple):
        return Operand((len(value),), elements=value)
    return Operand((), elements=(value,))


def call_operands(
    spec: Spec, call: Call, valid: Mapping[str, AttributeValue]
) -> dict[str, Operand]:
    return {name: attribute_operand(value) for name, value in valid.items()} | {
        name: Operand(tensor.shape, tensor.dtype, tensor.format, contents=call.values.get(position))
        for position, (name, tensor) in enumerate(spec.named_inputs(call).items())
    }


def shape_conditions(
    spec: Spec, name: str, shape: tuple[Dim, ...], ranges: tuple[Bounds, ...]
) -> Iterator[tuple[Dim, Code, str, str]]:
    """The limits on one tensor's shape: each truth, with its code, subject and text."""
    for axis, extent in enumerate(shape):
        bounds, subject, rule = _extent_limit(name, axis, bounds_at(ranges, axis), spec.max_extent)
        yield bounds.holds(extent), Code.DIMENSION_RANGE, subject, rule
    if spec.max_elements is not None:
        # An empty tensor's strides must not overflow either, so a zero counts as one.
        size, bounds = product(maximum(dim, 1) for dim in shape), Bounds(high=spec.max_elements)
        subject, rule = f"The size of {name!r}", bounds.format(f"size({name})")
        yield bounds.holds(size), Code.TENSOR_SIZE, subject, rule


@lru_cache(maxsize=1024)
def _extent_limit(
    name: str, axis: int, stated: Bounds, most: int | None
) -> tuple[Bounds, str, str]:
    bounds = Bounds(max(stated.low, 0), min(stated.high, most or math.inf))
    return bounds, f"Dimension {axis} of {name!r}", bounds.format(f"{name}_{axis}")


class _Check:
    def __init__(self, spec: Spec, call: Call) -> None:
        self._spec, self._call = spec, call
        self._inputs = spec.named_inputs(call)
        self._attributes, self._findings = check_attributes(spec, call.attributes)
        self._obligations: list[Obligation] = []
        self._hazards: list[Obligation] = []
        operands = call_operands(spec, call, self._attributes)
        self._evaluator = Evaluator(spec.definitions, operands)
        declared = {tensor.name for tensor in spec.inputs}
        declared |= {attr.name for attr in spec.attributes}
        self._absent = spec.omissible - operands.keys() - call.attributes.keys()
        # Rules are not applied to what is already refused: they would only repeat the finding.
        self._refused = declared - operands.keys() - self._absent

    def result(self) -> Checked:
        spec = self._spec
        for defect in spec.defects:
            message = f"The contract of {spec} has an error at {defect.place}: {defect.message}"
            self._findings.append(
                Finding(Code.DEFECTIVE_SPEC, message, fix=defect.fix, spec=defect.place)
            )
        self._check_inputs()
        for rule in spec.rules:
            self._check_rule(rule)
        described = [] if self._is_refused() else self._outputs_of_call()
        shapes = self._check_outputs(described)
        shapes = () if self._is_refused() else shapes
        for hazard in () if self._is_refused() else spec.hazards:
            self._check_hazard(hazard)
        outputs = [
            None if shape is None else output.tensor(self._inputs, shape)
            for output, shape in zip(described, shapes, strict=False)
        ]
        return Checked(
            self._call,
            spec,
            tuple(self._findings),
            tuple(self._obligations),
            self._attributes,
            () if None in outputs else tuple(filter(None, outputs)),
            shapes,
            tuple(self._hazards),
        )

    def _is_refused(self) -> bool:
        return any(finding.severity is Severity.ERROR for finding in self._findings)

    def _check_inputs(self) -> None:
        if not self._spec.describes_inputs:
            message = f"The contract of {self._spec} describes no inputs, so none was checked."
            fix = "Add them to the spec."
            self._findings.append(
                Finding(Code.UNSPECIFIED, message, fix=fix, spec=self._spec.place)
            )
        self._findings += check_count(self._spec, len(self._call.inputs))
        dtypes = {name: tensor.dtype for name, tensor in self._inputs.items()}
        self._findings += check_types(self._spec, dtypes)
        pairs = zip(self._spec.inputs, self._call.inputs, strict=False)
        for position, (described, tensor) in enumerate(pairs):
            self._findings += check_format(described, tensor)
            if wrong_rank := list(check_rank(described, tensor)):
                self._findings += wrong_rank
                self._refused.add(described.name)
            else:
                self._check_shape(described, tensor.shape)
            if described.is_shape and position not in self._call.values:
                message = f"The values of the shape input {described.name!r} are not known."
                self._findings.append(Finding(Code.UNPROVED, message, spec=described.place))

    def _check_shape(
        self, described: Input | Output, shape: tuple[Dim, ...], unless: Dim = 0
    ) -> None:
        name, ranges = described.name, described.dim_ranges
        for holds, code, subject, rule in shape_conditions(self._spec, name, shape, ranges):
            if holds != 1:
                actual, fix = {f"shape({name})": _format(shape)}, f"Use shapes for which {rule}."
                finding = Finding(code, f"{subject} is out of range.", rule, actual, fix)
                self._require(any_of((holds, unless)), finding, described.place)

    def _check_rule(self, rule: Rule) -> None:
        if not self._applies(rule.formula):
            return
        message = rule.message or f"The call breaks a rule of {self._spec}."
        try:
            for text, holds in self._evaluator.conditions(rule.formula):
                if holds != 1:
                    fix = rule.fix or "Change the shapes or attributes so that the rule holds."
                    finding = Finding(Code.CONSTRAINT, message, text, self._values_read(), fix)
                    self._require(holds, finding, rule.formula.place)
        except EvaluationError as error:
            self._report_undecided(rule.formula, error)

    def _check_hazard(self, hazard: Hazard) -> None:
        when, applies, actual = hazard.when, as_dim(1), {}
        try:
            if when is not None:
                applies = self._evaluator.holds_whatever_the_data(when)
                actual = self._values_read()
        except EvaluationError as error:
            # What may hold is warned of. What reads something absent does not hold.
            applies = isinstance(error, UndecidedError)
        rule = f"a warning is due where {when}" if when else ""
        finding = Finding(hazard.code, hazard.message, rule, actual, hazard.fix, spec=hazard.place)
        if isinstance(applies, Expr):
            self._hazards.append(Obligation(negation(applies), finding, self._call, self._spec))
        elif applies:
            self._findings.append(finding)

    def _values_read(self) -> dict[str, str]:
        read = list(self._evaluator.trace.items())[:_MAX_ACTUAL_VALUES]
        return {label: _format(value) for label, value in read}

    def _outputs_of_call(self) -> list[Output]:
        """Those that the call's attributes give it, with the types that they choose."""
        outputs = []
        try:
            for described in self._spec.outputs:
                if described.when and not self._evaluator.value(described.when):
                    break
                if choice := described.dtype_by_attributes:
                    outputs.append(
                        replace(described, dtype=DType(str(self._evaluator.value(choice))))
                    )
                else:
                    outputs.append(described)
        except EvaluationError as error:
            message = f"The outputs cannot be decided here: {error}."
            self._findings.append(Finding(Code.UNPROVED, message, spec=self._spec.place))
            return []
        return outputs

    def _check_outputs(self, outputs: list[Output]) -> tuple[tuple[Dim, ...] | None, ...]:
        # An output has a shape only where the inputs are valid.
        is_invalid = negation(all_of(obligation.condition for obligation in self._obligations))
        shapes = tuple(map(self._output_shape, outputs))
        for described, shape in zip(outputs, shapes, strict=True):
            if shape is not None:
                self._check_shape(described, shape, is_invalid)
        return shapes

    def _output_shape(self, described: Output) -> tuple[Dim, ...] | None:
        if described.dims is None or not self._applies(described.dims):
            return None
        try:
            return output_shape(self._evaluator, described.dims)
        except EvaluationError as error:
            self._report_undecided(described.dims, error)
            return None

    def _applies(self, formula: Formula) -> bool:
        if (formula.reads | formula.guards) & self._refused:
            return False
        missing = sorted((formula.reads - formula.guards) & self._absent)
        if missing:
            message = f"A rule was not applied, because the call has no {missing[0]!r}."
            fix = f"Give {missing[0]} in the call, or a default for it in the spec."
            self._findings.append(
                Finding(Code.RULE_SKIPPED, message, formula.text, fix=fix, spec=formula.place)
            )
        return not missing

    def _require(self, holds: Dim, finding: Finding, line: Place) -> None:
        finding = replace(finding, spec=line)
        if isinstance(holds, Expr):
            self._obligations.append(Obligation(holds, finding, self._call, self._spec))
        elif not holds:
            self._findings.append(finding)

    def _report_undecided(self, formula: Formula, error: EvaluationError) -> None:
        message = f"The rule at {formula.place} cannot be decided here: {error}."
        self._findings.append(Finding(Code.UNPROVED, message, formula.text, spec=formula.place))


def output_shape(evaluator: Evaluator, dims: Formula) -> tuple[Dim, ...]:
    value = evaluator.value(dims)
    if not isinstance(value, tuple) or len(value) > MAX_RANK:
        raise EvaluationError(f"a shape has at most {MAX_RANK} dimensions")
    return tuple(map(as_dim, value))


def _format(value: Value) -> str:
    return str(list(value) if isinstance(value, tuple) else value)
