"""Edits a call until a formula is true, or false, working back from its value to its operands.

z3 in its place was measured to give valid calls and near misses 2.5 to 5 times more slowly on
NVIDIA's specs and 9 to 11 times on ours, with the same variety, and it missed one rule's near miss.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

from checkers.calls import Call, Weights
from checkers.checking import call_operands
from checkers.evaluation import Evaluator, Variables, alternative, loop_variable
from checkers.formula_operators import EvaluationError, Value, as_dim, compare
from checkers.generation.arguments import Argument, Slot, integers, with_integers
from checkers.generation.sampling import Sampler
from checkers.spec import Formula, bounds_at
from checkers.tensors import TENSORRT_TYPES, DType, Format, Tensor

_Term: TypeAlias = tuple[ast.expr, Variables]

_MAX_STEPS = 200
_MAX_TERMS = 32  # of one `all`, `any` or `sum`
_TRIES = 4  # to meet one comparison: a sum of several terms may need each of them moved

NON_INTEGER = -1
"""The position of a slot that stands for all that is not an integer: type, rank and presence."""


class Repairer:
    """Keeps each argument within its own limits, and leaves alone the slots that are `pinned`."""

    def __init__(self, sampler: Sampler, call: Call, pinned: frozenset[Slot]) -> None:
        self._sampler, self._args, self._pinned = sampler, sampler.args, pinned
        self._definitions = self._args.spec.definitions
        self._defaults = self._args.spec.defaults
        self._steps = 0
        self._set_call(call)

    def force(self, formula: Formula, truth: bool) -> bool:
        """Whether `call` now gives the formula this truth."""
        return self._force(formula.tree, truth, {})

    def _set_call(self, call: Call) -> bool:
        self.call = call = self._sampler.with_values(call)
        operands = call_operands(self._args.spec, call, {**self._defaults, **call.attributes})
        self._evaluator = Evaluator(self._definitions, operands)
        return True

    def _value(self, tree: ast.expr, variables: Variables) -> Value:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise EvaluationError("the repair takes too many steps")
        return self._evaluator.term(tree, variables)

    def _force(self, tree: ast.expr, truth: bool, variables: Variables) -> bool:
        before = self.call
        with suppress(EvaluationError):
            for _ in range(_TRIES):
                if bool(self._value(tree, variables)) == truth:
                    return True
                if not self._edit_towards(tree, truth, variables):
                    break
            if bool(self._value(tree, variables)) == truth:
                return True
        self._set_call(before)
        return False

    def _edit_towards(self, tree: ast.expr, truth: bool, variables: Variables) -> bool:
        match tree:
            case ast.UnaryOp(ast.Not(), operand):
                return self._force(operand, not truth, variables)
            case ast.BoolOp(connective, parts):
                terms = [(part, variables) for part in parts]
                return self._force_terms(terms, truth, isinstance(connective, ast.And))
            case ast.Call(ast.Name("all" | "any" as quantifier), [ast.GeneratorExp(body, [loop])]):
                terms = self._terms(body, loop, variables)
                return self._force_terms(terms, truth, quantifier == "all")
            case ast.Compare(left, [sign], [right]):
                return self._force_comparison(left, type(sign), right, truth, variables)
            case ast.Compare(first, signs, rights):
                links = zip([first, *rights], signs, rights, strict=False)
                terms = [(ast.Compare(a, [sign], [b]), variables) for a, sign, b in links]
                return self._force_terms(terms, truth, is_conjunction=True)
        return self._move(tree, int(truth), variables)

    def _terms(self, body: ast.expr, loop: ast.comprehension, at: Variables) -> list[_Term]:
        count = min(_integer(self._value(loop.iter, at)), _MAX_TERMS)
        return [(body, {**at, loop_variable(loop): index}) for index in range(count)]

    def _force_terms(self, terms: Sequence[_Term], truth: bool, is_conjunction: bool) -> bool:
        if is_conjunction == truth:
            return all(self._force(tree, truth, variables) for tree, variables in terms)
        return any(self._force(tree, truth, at) for tree, at in self._sampler.shuffled(terms))

    def _force_comparison(
        self, left: ast.expr, sign: type[ast.AST], right: ast.expr, truth: bool, at: Variables
    ) -> bool:
        """Moves one side to a value, at or near the other's, that gives the wanted truth."""
        for is_left in self._sampler.shuffled([True, False]):
            moved, fixed = (left, right) if is_left else (right, left)
            other = self._value(fixed, at)
            for target in self._candidates(other):
                with suppress(EvaluationError):
                    pair = (target, other) if is_left else (other, target)
                    if compare(sign, *pair) == truth and self._move(moved, target, at):
                        return True
        return False

    def _candidates(self, value: Value) -> Sequence[Value]:
        pick, shuffled = self._sampler.pick, self._sampler.shuffled
        match value:
            case int():
                slack, times = pick(range(2, 12)), pick(range(2, 5))
                divisors = [divisor for divisor in range(2, 9) if value % divisor == 0]
                edge = [value, *shuffled([value + 1, value - 1])]
                inside = shuffled([value + slack, value - slack, value * times, *divisors[-1:]])
                return [*edge, *inside] if self._sampler.one_in(2) else [*inside, *edge]
            case float():
                return shuffled([value, value / 2, value * 2, value + 1, value - 1])
            case str():
                attributes = self._args.spec.attributes
                options = [option for attr in attributes for option in attr.options or ()]
                return [value, *shuffled([*map(str, (*TENSORRT_TYPES, *Format)), *options])]
            case tuple():
                grown = [
                    (*value[:index], item + 1, *value[index + 1 :])
                    for index, item in enumerate(value)
                    if isinstance(item, int)
                ]
                beside = [item + 1 for item in value if isinstance(item, int)]  # for `not in`
                return shuffled([value, value[::-1], *grown, *value, *beside])
        return []

    def _move(self, tree: ast.expr, target: Value, at: Variables) -> bool:
        """Whether an edit was made that takes the term to `target`, or towards it."""
        if self._value(tree, at) == target:
            return False
        match tree:
            case ast.Name(name) if name not in at:
                return self._put_value(name, target)
            case ast.Subscript(ast.Name(name), index) if isinstance(target, int):
                values = list(integers(self._current(name)))
                if not values:
                    return False
                values[_integer(self._value(index, at))] = target
                return self._put_integers(name, values)
            case ast.Subscript(ast.Name(name), index) if isinstance(target, float):
                return self._put_real(name, _integer(self._value(index, at)), target)
            case ast.Subscript(ast.Tuple(alternatives), index):
                return self._move(alternative(alternatives, self._value(index, at)), target, at)
            case ast.UnaryOp(ast.USub(), operand):
                return self._move(operand, -_integer(target), at)
            case ast.BinOp(left, sign, right):
                return self._move_any(list(self._inverses(left, sign, right, target, at)), at)
            case ast.IfExp(test, then, otherwise):
                is_taken = bool(self._value(test, at))
                return self._move(then if is_taken else otherwise, target, at)
            case ast.Tuple(parts) if isinstance(target, tuple) and len(target) == len(parts):
                return self._move_any(list(zip(parts, target, strict=True)), at)
            case ast.Call(ast.Name(name), args) if name in self._definitions:
                definition = self._definitions[name]
                values_given = [self._value(arg, at) for arg in args]
                inner = dict(zip(definition.parameters, values_given, strict=True))
                return self._move(definition.formula.tree, target, inner)
            case ast.Call(ast.Name("min" | "max"), args):
                return self._move_any([(arg, target) for arg in args], at)
            case ast.Call(ast.Name("ceil_div"), [left, right]):
                return self._move(left, _integer(target) * _integer(self._value(right, at)), at)
            case ast.Call(ast.Name("sum"), [ast.GeneratorExp(body, [loop])]):
                gap = _integer(target) - _integer(self._value(tree, at))
                return any(
                    self._move(term, _integer(self._value(term, inner)) + gap, inner)
                    for term, inner in self._sampler.shuffled(self._terms(body, loop, at))
                )
            case ast.Call(ast.Name("floor" | "float32"), [real]):
                return self._move(real, target, at)
            case ast.Call(ast.Name("count"), [_, *members]):
                return self._put_count(list(map(ast.unparse, members)), _integer(target))
            case ast.Call(ast.Name("value"), [ast.Name(name), index]):
                return self._put_content(name, _integer(self._value(index, at)), _integer(target))
            case ast.Call(ast.Name(function), [ast.Name(name)]):
                return self._put_property(function, name, target)
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp() | ast.Call() if target in (0, 1):
                return self._force(tree, bool(target), at)
        return False

    def _move_any(self, goals: Sequence[tuple[ast.expr, Value]], at: Variables) -> bool:
        return any(self._move(tree, goal, at) for tree, goal in self._sampler.shuffled(goals))

    def _inverses(
        self, left: ast.expr, sign: ast.operator, right: ast.expr, target: Value, at: Variables
    ) -> Iterator[tuple[ast.expr, Value]]:
        a, b, goal = map(_integer, (self._value(left, at), self._value(right, at), target))
        match sign:
            case ast.Add():
                yield from ((left, goal - b), (right, goal - a))
            case ast.Sub():
                yield from ((left, goal + b), (right, a - goal))
            case ast.Mult():
                yield from ((left, -(-goal // (b or 1))), (right, -(-goal // (a or 1))))
            case ast.FloorDiv():
                yield left, goal * b + (b - 1 if goal < a // (b or 1) else 0)
            case ast.Mod():
                yield left, a - a % (b or 1) + goal + (b if a < b else 0)

    def _current(self, name: str) -> Argument | None:
        return self._args.by_name(self.call).get(name, self._defaults.get(name))

    def _put(self, name: str, arg: Argument | None) -> bool:
        is_free = Slot(name, NON_INTEGER) not in self._pinned
        return is_free and self._set_call(self._args.put(self.call, name, arg))

    def _put_integers(self, name: str, values: Sequence[int]) -> bool:
        arg = self._current(name)
        old = integers(arg)
        if len(values) != len(old) and (
            not self._args.is_extent(name)
            or len(values) not in self._args.ranks(name)
            or any(slot.name == name for slot in self._pinned)
        ):
            return False
        for position, value in enumerate(values):
            slot, is_kept = Slot(name, position), old[position : position + 1] == (value,)
            if not is_kept and (slot in self._pinned or value not in self._args.allowed(slot)):
                return False
        if isinstance(arg, Tensor) and len(values) < arg.format.min_rank:
            arg = replace(arg, format=Format.LINEAR)
        return arg is not None and self._set_call(
            self._args.put(self.call, name, with_integers(arg, values))
        )

    def _put_count(self, members: Sequence[str], count: int) -> bool:
        before = len(self.call.inputs)
        if len(self._args.inputs) - len(members) + count not in self._args.spec.input_counts:
            return False
        for index, name in enumerate(members[: count + 1]):
            if not self._put_property("present", name, int(index < count)) and not self._current(
                name
            ):
                break
        return len(self.call.inputs) != before

    def _put_content(self, name: str, index: int, target: int) -> bool:
        position = list(self._args.inputs).index(name)
        old = self.call.values[position]
        values = {**self.call.values, position: (*old[:index], target, *old[index + 1 :])}
        return self._set_call(replace(self.call, values=values))

    def _put_value(self, name: str, target: Value) -> bool:
        described = self._args.attributes[name]
        if described.dtypes and not described.dtypes[0].is_float:
            items = target if isinstance(target, tuple) else (target,)
            return self._put_integers(name, list(map(_integer, items)))
        if described.dtypes and isinstance(target, int | float):
            is_allowed = all(bounds.holds(target) for bounds in described.value_ranges)
            return is_allowed and self._put(name, float(target))
        return isinstance(target, str) and self._put(name, target)

    def _put_real(self, name: str, index: int, target: float) -> bool:
        """Sets one element of a list of floats."""
        values, described = self._current(name), self._args.attributes.get(name)
        if not isinstance(values, tuple) or described is None or not described.dtypes[0].is_float:
            return False
        index %= len(values)
        edited = (*values[:index], target, *values[index + 1 :])
        is_allowed = bool(bounds_at(described.value_ranges, index).holds(target))
        return is_allowed and self._put(name, edited)

    def _put_property(self, function: str, name: str, target: Value) -> bool:
        arg, args = self._current(name), self._args
        shape = integers(arg)
        match function, arg, target:
            case "present", None, int() if target > 0:
                return self._put(name, self._sampler.argument(self.call, name))
            case "present", _, int() if target <= 0 and arg is not None:
                return name in args.spec.omissible and self._put(name, None)
            case "shape", _, tuple():
                return self._put_integers(name, list(map(_integer, target)))
            case "rank", _, int() if target in args.ranks(name):
                return self._put_integers(name, (*shape, *self._sampler.shape(name, 8))[:target])
            case "size", Tensor() | Weights(), int() if shape:
                return self._put_integers(name, (*[1] * (len(shape) - 1), target))
            case "type_code", _, int() if target in range(len(TENSORRT_TYPES)):
                return self._put_property("dtype", name, TENSORRT_TYPES[target].value)
            case "dtype", Weights(), str() if target in args.attributes[name].dtypes:
                return self._put(name, Weights(DType(target), shape))
            case "dtype", Tensor(), str() if target in TENSORRT_TYPES:
                is_free = not any(Slot(other, NON_INTEGER) in self._pinned for other in args.inputs)
                calls = args.retyped(self.call, name, DType(target))
                return is_free and any(map(self._set_call, calls))
            case "format", Tensor(dtype), str() if target in args.formats(name, dtype, len(shape)):
                return self._put(name, Tensor(dtype, shape, Format(target)))
        return False


def _integer(value: Value) -> int:
    integer = as_dim(value)
    assert isinstance(integer, int), "sampled calls are concrete"
    return integer
