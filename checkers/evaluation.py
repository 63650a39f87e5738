"""Interprets a spec's formulas. On symbolic operands, the result is an expression."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from checkers import expressions as ex
from checkers.expressions import Dim, Expr
from checkers.formula_operators import (
    FUNCTIONS,
    REAL_FUNCTIONS,
    DataError,
    EvaluationError,
    Scalar,
    UndecidedError,
    Value,
    as_dim,
    calculate,
    call_function,
    compare,
)
from checkers.intervals import enclose
from checkers.spec import Definition, Formula
from checkers.tensors import TENSORRT_TYPES, DType, Format

MAX_STEPS = 200_000  # for all the formulas of one call
MAX_DEPTH = 100  # through definitions
MAX_BITS = 512
MAX_ITERATIONS = 4096

T = TypeVar("T")
Variables: TypeAlias = Mapping[str, Value | DataError]
"""An argument that reads data fails only where it is used."""
_Truth: TypeAlias = Callable[[ast.expr, Variables], Dim]


@dataclass(frozen=True, slots=True)
class Operand:
    """An input or attribute as formulas see it. A property that is None is not known."""

    shape: tuple[Dim, ...] | None
    dtype: DType | None = None
    format: Format | None = None
    elements: tuple[Scalar | None, ...] | None = None
    """An attribute's values. `name_N` is an extent where there are none."""
    contents: tuple[Dim, ...] | None = None
    """An input's values, unless it is data."""


class Evaluator:
    """A size that depends on data is at its largest, unless `data_sizes` has a smaller value."""

    def __init__(
        self,
        definitions: Mapping[str, Definition],
        operands: Mapping[str, Operand],
        data_sizes: Mapping[str, Dim] | None = None,
    ) -> None:
        self._definitions, self._operands = definitions, operands
        self._data_sizes = data_sizes or {}
        self._steps = self._depth = 0
        self._expansions: dict[tuple[object, ...], tuple[Value, dict[str, Value]]] = {}
        self.trace: dict[str, Value] = {}
        """What the latest formula read, by name."""

    def value(self, formula: Formula) -> Value:
        return self.term(formula.tree, {})

    def term(self, tree: ast.expr, variables: Variables) -> Value:
        """The value of a part of a formula, given the parameters and loop variables around it."""
        self.trace, self._depth = {}, 0
        return self._value(tree, variables)

    def conditions(self, formula: Formula) -> Iterator[tuple[str, Dim]]:
        """A rule's truth, with its text. An outermost `all` is one rule for each of its cases.

        A comparison that reads data counts as met, and the rest of the rule still applies.
        """
        self.trace, self._depth = {}, 0
        truth = self._granting_data if formula.values else self._truth
        match formula.tree:
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(body, [loop])]):
                with suppress(DataError):  # the number of cases is data
                    for variables, applies in self._iterations(loop, {}):
                        self.trace = {}
                        holds = ex.any_of((ex.negation(applies), truth(body, variables)))
                        [(name, index)] = variables.items()
                        yield f"{formula.text}, at {name} = {index}", holds
            case tree:
                yield formula.text, truth(tree, {})

    def holds_whatever_the_data(self, formula: Formula) -> Dim:
        """Its truth, where a comparison that reads data counts against it."""
        self.trace, self._depth = {}, 0
        if formula.values:
            return self._granting_data(formula.tree, {}, wanted=0)
        return self._truth(formula.tree, {})

    def _granting_data(self, tree: ast.expr, variables: Variables, wanted: int = 1) -> Dim:
        """As `_truth`, but a condition that reads data has the truth that is `wanted`."""
        depth = self._depth

        def truth(part: ast.expr, at: Variables) -> Dim:
            return self._granting_data(part, at, wanted)

        try:
            self._descend()
            match tree:
                case ast.UnaryOp(ast.Not(), operand):
                    return ex.negation(self._granting_data(operand, variables, 1 - wanted))
                case ast.Call(ast.Name(name), arguments) if name in self._definitions:
                    definition = self._definitions[name]
                    given = [self._argument(argument, variables) for argument in arguments]
                    inner = dict(zip(definition.parameters, given, strict=True))
                    return truth(definition.formula.tree, inner)
                case ast.IfExp(test, then, otherwise):
                    branches = [test, then], [ast.UnaryOp(ast.Not(), test), otherwise]
                    taken = (ex.all_of(truth(one, variables) for one in pair) for pair in branches)
                    return ex.any_of(taken)
                case ast.Compare(left, [_, _, *_] as signs, rights):
                    links = zip((left, *rights), signs, rights, strict=False)
                    pairs = (ast.Compare(first, [sign], [second]) for first, sign, second in links)
                    return ex.all_of(truth(pair, variables) for pair in pairs)
            connected = self._connect(tree, variables, truth)
            return self._truth(tree, variables) if connected is None else connected
        except DataError:
            return wanted
        finally:
            self._depth = depth

    def _argument(self, tree: ast.expr, variables: Variables) -> Value | DataError:
        depth = self._depth
        try:
            return self._value(tree, variables)
        except DataError as error:
            self._depth = depth
            return error

    def _connect(self, tree: ast.expr, variables: Variables, truth: _Truth) -> Dim | None:
        """The truth of `and`, `or`, `all` or `any` from its parts. None for any other form."""
        match tree:
            case ast.BoolOp(connective, parts):
                truths = (truth(part, variables) for part in parts)
                return ex.all_of(truths) if isinstance(connective, ast.And) else ex.any_of(truths)
            case ast.Call(ast.Name("any"), [ast.GeneratorExp(body, [loop])]):
                cases = self._iterations(loop, variables)
                return ex.any_of(ex.all_of((on, truth(body, at))) for at, on in cases)
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(body, [loop])]):
                cases = self._iterations(loop, variables)
                return ex.all_of(ex.any_of((ex.negation(on), truth(body, at))) for at, on in cases)
        return None

    def _descend(self) -> None:
        self._steps += 1
        self._depth += 1
        if self._steps > MAX_STEPS or self._depth > MAX_DEPTH:
            raise UndecidedError(f"it takes over {MAX_STEPS} steps or {MAX_DEPTH} levels")

    def _value(self, tree: ast.expr, variables: Variables) -> Value:
        self._descend()
        value = self._interpret(tree, variables)
        if isinstance(value, int) and value.bit_length() > MAX_BITS:
            raise EvaluationError(f"a number has more than {MAX_BITS} bits")
        if isinstance(value, float) and not math.isfinite(value):
            raise EvaluationError("a number is not finite")
        self._depth -= 1
        return value

    def _truth(self, tree: ast.expr, variables: Variables) -> Dim:
        return ex.truth(as_dim(self._value(tree, variables)))

    def _interpret(self, tree: ast.expr, at: Variables) -> Value:
        # The commonest forms come first, and without subpatterns, which are slow.
        value = self._value
        match tree:
            case ast.Name():
                found = at[tree.id] if tree.id in at else self._attribute(tree.id)
                if isinstance(found, DataError):
                    raise found
                return found
            case ast.Constant() if isinstance(tree.value, (int, float, str)):
                return tree.value
            case ast.Subscript() if isinstance(tree.value, ast.Name):
                return self._element(tree.value.id, value(tree.slice, at))
            case ast.Call() if isinstance(tree.func, ast.Name):
                return self._call(tree.func.id, tree, at)
            case ast.BinOp():
                return calculate(type(tree.op), value(tree.left, at), value(tree.right, at))
            case ast.Compare():
                sides = [value(side, at) for side in (tree.left, *tree.comparators)]
                return ex.all_of(map(compare, map(type, tree.ops), sides, sides[1:]))
            case ast.BoolOp():
                return self._connected(tree, at)
            case ast.Subscript(ast.Tuple(alternatives), index):
                return value(alternative(alternatives, value(index, at)), at)
            case ast.NamedExpr(ast.Name(name), most):
                largest = as_dim(value(most, at))
                return ex.minimum(self._data_sizes.get(name, largest), largest)
            case ast.UnaryOp(ast.USub(), operand):
                return calculate(ast.Sub, 0, value(operand, at))
            case ast.UnaryOp(ast.Not(), operand):
                return ex.negation(self._truth(operand, at))
            case ast.IfExp(test, then, otherwise):
                condition = self._truth(test, at)
                if isinstance(condition, int):
                    return value(then if condition else otherwise, at)
                return ex.choose(condition, as_dim(value(then, at)), as_dim(value(otherwise, at)))
            case ast.Tuple(parts):
                return tuple(item for part in parts for item in self._unpack(part, at))
            case ast.GeneratorExp(body, [loop]):
                return tuple(self._items(body, loop, at))
        raise AssertionError(f"the parser let {ast.dump(tree)} through")

    def _call(self, function: str, tree: ast.Call, variables: Variables) -> Value:
        match function, tree.args:
            case "all" | "any", _:
                return self._connected(tree, variables)
            case "sum", [ast.GeneratorExp(body, [loop])]:
                cases = self._iterations(loop, variables)
                terms = (ex.choose(on, as_dim(self._value(body, at)), 0) for at, on in cases)
                return sum(terms, start=as_dim(0))
            case _, arguments if function in self._definitions:
                given = [self._value(argument, variables) for argument in arguments]
                return self._expand(self._definitions[function], given)
            case _, arguments if function in FUNCTIONS or function in REAL_FUNCTIONS:
                given = [self._value(argument, variables) for argument in arguments]
                return call_function(function, given)
            case "value", [ast.Name(name), index]:
                return self._content(name, index, variables)
            case "dynamic", [extent]:
                return int(isinstance(self._value(extent, variables), Expr))
            case "count", [ast.Name(group), *members]:
                count = sum(ast.unparse(member) in self._operands for member in members)
                return self._record(f"count({group})", count)
            case _, [ast.Name(name)]:
                return self._record(f"{function}({name})", self._property(function, name))
        raise AssertionError(f"the parser let {ast.dump(tree)} through")

    def _connected(self, tree: ast.expr, variables: Variables) -> Dim:
        connected = self._connect(tree, variables, self._truth)
        assert connected is not None
        return connected

    def _unpack(self, part: ast.expr, variables: Variables) -> tuple[Scalar, ...]:
        value = self._value(part.value if isinstance(part, ast.Starred) else part, variables)
        if isinstance(value, tuple) != isinstance(part, ast.Starred):
            raise EvaluationError("a list inside a list, and nothing else, takes a *")
        if isinstance(value, tuple) and len(value) > MAX_ITERATIONS:
            raise EvaluationError(f"a list has more than {MAX_ITERATIONS} items")
        return value if isinstance(value, tuple) else (value,)

    def _items(
        self, body: ast.expr, loop: ast.comprehension, variables: Variables
    ) -> Iterator[Dim]:
        for at, applies in self._iterations(loop, variables):
            if applies != 1:
                raise UndecidedError("the length of a list is symbolic")
            yield as_dim(self._value(body, at))

    def _iterations(
        self, loop: ast.comprehension, variables: Variables
    ) -> Iterator[tuple[Variables, Dim]]:
        """Each value that the loop's variable may take, and the condition that it does."""
        count = as_dim(self._value(loop.iter, variables))
        most = _upper_bound(count)
        if most > MAX_ITERATIONS:
            raise UndecidedError(f"range({count}) is not bounded by {MAX_ITERATIONS}")
        name = loop_variable(loop)
        for index in range(int(most)):
            yield {**variables, name: index}, ex.less(index, count)

    def _expand(self, definition: Definition, arguments: list[Value]) -> Value:
        key = (definition.name, *arguments, *map(type, arguments))
        if key not in self._expansions:
            variables = dict(zip(definition.parameters, arguments, strict=True))
            outer, self.trace = self.trace, {}
            value = self._value(definition.formula.tree, variables)
            # A reader wants the operands and the rule's own terms, not every step between them.
            read = {
                label: term
                for label, term in self.trace.items()
                if label.partition("(")[0] not in self._definitions
            }
            listed = f"({', '.join(map(str, arguments))})" if arguments else ""
            self._expansions[key] = value, {**read, definition.name + listed: value}
            self.trace = outer
        value, read = self._expansions[key]
        self.trace |= read
        return value

    def _operand(self, name: str) -> Operand:
        if name not in self._operands:
            raise EvaluationError(f"{name} is absent")
        return self._operands[name]

    def _attribute(self, name: str) -> Value:
        elements = tuple(_known(item, name) for item in _known(self._operand(name).elements, name))
        return self._record(name, elements[0] if self._operand(name).shape == () else elements)

    def _element(self, name: str, index: Value) -> Value:
        operand, position = self._operand(name), as_dim(index)
        items = _known(operand.shape, name) if operand.elements is None else operand.elements
        if isinstance(position, Expr):
            raise UndecidedError(f"the index of {name} is symbolic")
        if not -len(items) <= position < len(items):
            raise EvaluationError(f"{name} has no index {position}")
        return self._record(f"{name}_{position % len(items)}", _known(items[position], name))

    def _content(self, name: str, index: ast.expr, variables: Variables) -> Value:
        contents = self._operand(name).contents
        if contents is None:
            raise DataError(f"the values of {name} are not known")
        position = as_dim(self._value(index, variables))
        if isinstance(position, Expr):
            raise UndecidedError(f"the index of {name} is symbolic")
        if not 0 <= position < len(contents):
            raise EvaluationError(f"{name} has no element {position}")
        return self._record(f"value({name}, {position})", contents[position])

    def _property(self, function: str, name: str) -> Value:
        if function == "present":
            return int(name in self._operands)
        operand = self._operand(name)
        match function:
            case "shape":
                return _known(operand.shape, name)
            case "rank":
                return len(_known(operand.shape, name))
            case "size":
                return ex.product(_known(operand.shape, name))
            case "format":
                return _known(operand.format, name).value
            case "dtype":
                return _known(operand.dtype, name).value
        dtype = _known(operand.dtype, name)
        return dtype.code if dtype in TENSORRT_TYPES else -1

    def _record(self, label: str, value: Value) -> Value:
        self.trace[label] = value
        return value


def alternative(alternatives: list[ast.expr], index: Value) -> ast.expr:
    """Of a term that is written out for each of a repeated input's tensors."""
    position = as_dim(index)
    if isinstance(position, Expr):
        raise UndecidedError("the index of a repeated input is symbolic")
    if not 0 <= position < len(alternatives):
        raise EvaluationError(f"a repeated input has no tensor {position}")
    return alternatives[position]


def loop_variable(loop: ast.comprehension) -> str:
    assert isinstance(loop.target, ast.Name), "the parser allows no other target"
    return loop.target.id


def _upper_bound(count: Dim) -> int | float:
    match count:
        case int():
            return count
        case ex.Compound(ex.Operation.MIN, _, int(most)) if most <= MAX_ITERATIONS:
            return most  # avoids traversing all the layers behind `count`
    return enclose(count, {}).high


def _known(value: T | None, name: str) -> T:
    if value is None:
        raise UndecidedError(f"too little is known of {name}")
    return value
