"""Searches for a valid call: by backtracking over ranks, types and presence, and z3 for integers.

A rule that has no symbolic form counts as met. The search may thus miss a contradiction, but
never reports one that is not there.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from checkers.calls import AttributeValue
from checkers.checking import attribute_operand, output_shape, shape_conditions
from checkers.evaluation import Evaluator, Operand
from checkers.expressions import Dim, all_of, any_of, equal, product, symbol
from checkers.findings import Code
from checkers.formula_operators import EvaluationError, Scalar, UndecidedError
from checkers.inputs import formats_of
from checkers.solver import Solver, SolverGaveUpError
from checkers.spec import Attribute, Bounds, Formula, Input, Spec, bounds_at
from checkers.tensors import MAX_RANK, DType, Format

_MAX_SYMBOLIC_LENGTH = 64
_MAX_TRIED_OPTIONS = 4


@dataclass(frozen=True)
class Goal:
    """What the call must have."""

    dtypes: Mapping[str, Sequence[DType]] = field(default_factory=dict)
    formats: Mapping[str, Format] = field(default_factory=dict)
    attributes: Mapping[str, AttributeValue] = field(default_factory=dict)
    present: frozenset[str] = frozenset()


class _Choice(NamedTuple):
    """One form that an input or attribute can take, with the limits on its symbols."""

    operand: Operand | None
    condition: Dim = 1


_Chosen: TypeAlias = Mapping[str, _Choice]


class Search:
    def __init__(self, spec: Spec, deadline: float) -> None:
        self._spec, self._deadline = spec, deadline
        arguments: tuple[Input | Attribute, ...] = (*spec.attributes, *spec.inputs)
        self._declared = {declared.name: declared for declared in arguments}
        self._uses = spec.uses
        self._solver = Solver()
        self._answers: dict[frozenset[Dim], bool] = {}
        self.errors: dict[Formula, str] = {}
        """Why a formula could not be evaluated, for some choice."""

    def exists(self, formulas: Sequence[Formula], goal: Goal) -> bool:
        """Whether a call meets the goal and these of `Spec.formulas`. Raises SolverGaveUpError."""
        if not self._has_types(goal, {}):
            return False
        pending: list[Iterator[tuple[_Chosen, tuple[Dim, ...]]]] = [iter([({}, ())])]
        while pending:
            state = next(pending[-1], None)
            if state is None:
                pending.pop()
            elif len(pending) <= len(formulas):
                pending.append(self._extend(*state, formulas[len(pending) - 1], goal))
            elif self._is_satisfiable(*state):
                return True
        return False

    def _extend(
        self, chosen: _Chosen, conditions: tuple[Dim, ...], formula: Formula, goal: Goal
    ) -> Iterator[tuple[_Chosen, tuple[Dim, ...]]]:
        """The choices for what `formula` reads, but for those that break it at every size."""
        names = sorted((formula.reads | formula.guards) - chosen.keys())
        for extended in self._completions(chosen, names, goal):
            if (holds := self._holds(formula, extended)) != 0:
                yield extended, (*conditions, holds)

    def _completions(self, chosen: _Chosen, names: Sequence[str], goal: Goal) -> Iterator[_Chosen]:
        if time.monotonic() > self._deadline:
            raise SolverGaveUpError("the time limit was reached")
        if not names:
            yield chosen
            return
        for choice in self._choices(names[0], goal):
            extended = {**chosen, names[0]: choice}
            if self._has_no_gap(extended) and self._has_types(goal, extended):
                yield from self._completions(extended, names[1:], goal)

    def _has_no_gap(self, chosen: _Chosen) -> bool:
        """A call can leave out only its last inputs."""
        given = [bool(chosen[one.name].operand) for one in self._spec.inputs if one.name in chosen]
        return given == sorted(given, reverse=True)

    def _holds(self, formula: Formula, chosen: _Chosen) -> Dim:
        operands = {name: choice.operand for name, choice in chosen.items() if choice.operand}
        if formula.reads - formula.guards - operands.keys():
            return 1
        evaluator = Evaluator(self._spec.definitions, operands)
        try:
            for output in self._spec.outputs:
                if output.dims is formula:
                    if output.when:  # a call that cannot have the output may be without it
                        return 1
                    return self._in_range(output_shape(evaluator, formula), output.dim_ranges)
            return all_of(holds for _, holds in evaluator.conditions(formula))
        except UndecidedError:
            return 1
        except EvaluationError as error:
            self.errors[formula] = str(error)
            return 0

    def _is_satisfiable(self, chosen: _Chosen, conditions: tuple[Dim, ...]) -> bool:
        question = [*conditions, *(choice.condition for choice in chosen.values())]
        key = frozenset(question)
        if key not in self._answers:
            self._answers[key] = self._solver.solve(question, {}, self._deadline) is not None
        return self._answers[key]

    def _has_types(self, goal: Goal, chosen: _Chosen) -> bool:
        wanted = dict(goal.dtypes)
        for name, (operand, _) in chosen.items():
            if operand and operand.dtype:
                wanted[name] = [operand.dtype]
        return not self._spec.type_combinations or any(
            all(any(types.allows(name, dtype) for dtype in wanted[name]) for name in wanted)
            for types in self._spec.type_combinations
        )

    def _choices(self, name: str, goal: Goal) -> Iterator[_Choice]:
        described = self._declared[name]
        if name in goal.attributes:
            yield _Choice(attribute_operand(goal.attributes[name]))
            return
        if isinstance(described, Input):
            yield from self._input_choices(described, goal)
        elif described.is_weights:
            yield from self._weights_choices(described)
        else:
            yield from _value_choices(described)
        if name in self._spec.omissible and name not in goal.present:
            yield _Choice(None)

    def _input_choices(self, described: Input, goal: Goal) -> Iterator[_Choice]:
        name = described.name
        storage: list[tuple[DType | None, Format | None]] = []
        aspects = {use.aspect for use in self._uses if use.name == name}
        is_typed = aspects & {"dtype", "type_code", "format"}
        for dtype in (goal.dtypes.get(name) or self._listed_dtypes(name)) if is_typed else ():
            formats = [goal.formats[name]] if name in goal.formats else formats_of(described, dtype)
            is_read = "format" in aspects
            storage += [(dtype, format) for format in formats] if is_read else [(dtype, None)]
        contents = _symbols(f"value({name})", _MAX_SYMBOLIC_LENGTH) if described.is_shape else None
        for stored, format in storage or [(None, None)]:
            for rank in described.ranks or range(MAX_RANK + 1):
                if format is None or rank >= format.min_rank:
                    shape = _symbols(name, rank)
                    limits = self._in_range(shape, described.dim_ranges)
                    yield _Choice(Operand(shape, stored, format, contents=contents), limits)

    def _listed_dtypes(self, name: str) -> list[DType]:
        """Empty if the input may have any type."""
        listed = [types.dtypes.get(name, ()) for types in self._spec.type_combinations]
        return list(dict.fromkeys(itertools.chain(*listed))) if all(listed) else []

    def _weights_choices(self, described: Attribute) -> Iterator[_Choice]:
        aspects = {use.aspect for use in self._uses if use.name == described.name}
        any_rank = range(MAX_RANK + 1) if aspects & {"index", "rank", "shape"} else [1]
        for rank in any_rank if described.rank is None else [described.rank]:
            shape = _symbols(described.name, rank)
            limits = [
                bounds.holds(extent)
                for axis, extent in enumerate(shape)
                for bounds in (Bounds(low=0), bounds_at(described.dim_ranges, axis))
            ]
            if described.lengths:
                limits.append(any_of(equal(product(shape), size) for size in described.lengths))
            for dtype in described.dtypes:
                yield _Choice(Operand(shape, dtype), all_of(limits))

    def _in_range(self, shape: tuple[Dim, ...], ranges: tuple[Bounds, ...]) -> Dim:
        conditions = shape_conditions(self._spec, "", shape, ranges)
        return all_of(holds for holds, code, *_ in conditions if code is Code.DIMENSION_RANGE)


def _value_choices(described: Attribute) -> Iterator[_Choice]:
    is_integer = bool(described.dtypes) and not described.dtypes[0].is_float
    # A few options are tried one by one, which refutes most dead ends without the solver.
    is_short = 0 < len(described.options or ()) <= _MAX_TRIED_OPTIONS
    if described.is_scalar and (is_short or not is_integer):
        options: Sequence[Scalar | None] = described.options or [None]
        yield from (_Choice(Operand((), elements=(option,))) for option in options)
    elif not is_integer or not described.lengths or max(described.lengths) > _MAX_SYMBOLIC_LENGTH:
        yield _Choice(Operand(None))
    else:
        for length in described.lengths:
            elements = _symbols(described.name, length)
            limits = all_of(_allows(described, *indexed) for indexed in enumerate(elements))
            yield _Choice(
                Operand(() if described.is_scalar else (length,), elements=elements), limits
            )


def _allows(described: Attribute, index: int, element: Dim) -> Dim:
    if described.options is not None:
        return any_of(equal(element, int(option)) for option in described.options)
    storable = Bounds(*described.dtypes[0].limits)
    return all_of(
        (storable.holds(element), bounds_at(described.value_ranges, index).holds(element))
    )


def _symbols(name: str, count: int) -> tuple[Dim, ...]:
    return tuple(symbol(f"{name}_{index}") for index in range(count))
