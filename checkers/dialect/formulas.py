"""Parses a spec's expressions: a small subset of Python's syntax, with NVIDIA's `name_N`.

The result holds only the forms listed in `_Resolver.resolve`, with every name declared.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from checkers.dialect.document import Log, Node
from checkers.findings import Code, SpecError, suggest
from checkers.spec import Attribute, DataSize, Definition, Formula, Input, Use
from checkers.tensors import DType, Format

MAX_LENGTH = 1000
MAX_DEPTH = 40

PROPERTIES = ("present", "rank", "shape", "size", "dtype", "type_code", "format")
QUANTIFIERS = ("all", "any")
ARITIES = {
    **{"min": range(2, 100), "max": range(2, 100)},
    **{"ceil_div": range(2, 3), "floor": range(1, 2), "float32": range(1, 2)},
}
REDEFINABLE = frozenset(("sum", "floor", "float32", "count", "value", "dynamic"))
"""Functions whose names a definition may take, as long as nothing before it calls them."""
FUNCTIONS = frozenset((*PROPERTIES, *QUANTIFIERS, *ARITIES, *REDEFINABLE, "range"))

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.Div)
_INDEXED = re.compile(r"(.+)_([0-9]{1,9})")
_VOCABULARIES = {"dtype": tuple(map(str, DType)), "format": tuple(map(str, Format))}


@dataclass
class Names:
    """What the expressions of one version may mention."""

    operands: Mapping[str, Input | Attribute]
    definitions: dict[str, Definition] = field(default_factory=dict)
    called: set[str] = field(default_factory=set)
    """The functions that its expressions have called so far."""

    def members(self, group: str) -> list[str]:
        """The tensors of a repeated input. Empty for any other name."""
        inputs = (operand for operand in self.operands.values() if isinstance(operand, Input))
        return [described.name for described in inputs if described.group == group]

    def formula(self, node: Node, parameters: tuple[str, ...] = ()) -> Formula:
        return _Resolver(self, node).formula(_parse(node), parameters)

    def warning_condition(self, node: Node) -> Formula:
        """It alone may ask about the profile. Any other formula is about one call."""
        return _Resolver(self, node, is_warning=True).formula(_parse(node), ())

    def dims(self, node: Node, data_sizes: Sequence[DataSize] = ()) -> Formula:
        """A comma-separated list of expressions, in which `*shape(name)` stands for several."""
        if isinstance(node.value, tuple):
            node = Node(", ".join(item.text() for item in node.value), node.place)
        tree = _parse(node, "[{}]")
        if not isinstance(tree, ast.List):
            raise node.malformed("a comma-separated list of dimensions")
        return _Resolver(self, node).dims(tree.elts, {size.name: size for size in data_sizes})

    def attribute_constraint(self, node: Node, log: Log) -> Formula:
        """As `formula`, but `a * k == b` with an undeclared k says that b is a multiple of a."""
        tree = _parse(node)
        if isinstance(tree, ast.Compare) and [type(sign) for sign in tree.ops] == [ast.Eq]:
            for side, other in (tree.left, *tree.comparators), (*tree.comparators, tree.left):
                if not (isinstance(side, ast.BinOp) and isinstance(side.op, ast.Mult)):
                    continue
                for free, factor in (side.left, side.right), (side.right, side.left):
                    if isinstance(free, ast.Name) and self._is_free(free.id):
                        multiple = ast.Compare(other, [ast.Is()], [factor])
                        formula = _Resolver(self, node).formula(multiple, ())
                        message = f"{free.id!r} is not declared, and is read as any integer."
                        fix = f"Write '{ast.unparse(other)} MULTIPLE_OF {ast.unparse(factor)}'."
                        log.append(node.finding(Code.FREE_NAME, message, fix))
                        return formula
        return self.formula(node)

    def _is_free(self, name: str) -> bool:
        return not (name in self.operands or name in self.definitions or _INDEXED.fullmatch(name))

    def define(self, head: str, node: Node) -> None:
        """Adds `name` or `name(a, b)`. It sees only earlier definitions, so none can recurse."""
        match = re.fullmatch(r"(\w+)(?:\s*\(([\w\s,]+)\))?", head)
        name = match[1] if match else ""
        parameters = tuple(map(str.strip, match[2].split(","))) if match and match[2] else ()
        if not all(word.isidentifier() for word in (name, *parameters)):
            raise Node(head, node.place).malformed("a name, with any parameters in parentheses")
        formula = self.formula(node, parameters)
        self.require_free(name, node)
        self.definitions[name] = Definition(name, parameters, formula)

    def require_free(self, name: str, node: Node) -> None:
        is_function = name in FUNCTIONS - REDEFINABLE or name in self.called
        if is_function or name in self.operands or name in self.definitions or self.members(name):
            raise SpecError(node.finding(Code.AMBIGUOUS_NAME, f"The name {name!r} is taken."))


def _parse(node: Node, template: str = "{}") -> ast.expr:
    text = " ".join(node.text().split())
    if len(text) > MAX_LENGTH:
        message = f"The expression is longer than {MAX_LENGTH} characters."
        raise SpecError(node.finding(Code.SPEC_LIMIT, message, "Split it into definitions."))
    # MULTIPLE_OF is parsed as Python's `is`, which has no other use here.
    source = re.sub(r"\bMULTIPLE_OF\b", "is", text)
    try:
        if stray := re.search(r"#|\bis\b", text):
            raise SyntaxError(f"unexpected {stray[0]!r}")
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return ast.parse(template.format(source), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else "it is too complex"
        message = f"Cannot parse {text[:80]!r}: {reason}."
        is_cpp = re.search(r"&&|\|\||!(?!=)", text)
        fix = "Write and, or and not, as in Python." if is_cpp else ""
        raise SpecError(node.finding(Code.BAD_EXPRESSION, message, fix)) from None


class _Resolver:
    def __init__(self, names: Names, node: Node, *, is_warning: bool = False) -> None:
        self._names, self._node, self._is_warning = names, node, is_warning
        self._uses: set[Use] = set()

    def formula(self, tree: ast.expr, parameters: tuple[str, ...]) -> Formula:
        return self._finish(self.resolve(tree, frozenset(parameters), 0))

    def dims(self, parts: list[ast.expr], data_sizes: Mapping[str, DataSize]) -> Formula:
        """A size that depends on data is a whole dimension, and becomes `(name := its most)`."""
        resolved: list[ast.expr] = []
        for part in parts:
            if isinstance(part, ast.Name) and (size := data_sizes.get(part.id)):
                self._uses |= size.most.uses
                resolved.append(ast.NamedExpr(part, size.most.tree))
                continue
            for inner in ast.walk(part):
                if isinstance(inner, ast.Name) and inner.id in data_sizes:
                    message = f"{inner.id!r} depends on data, so it must be a whole dimension."
                    raise self._error(Code.BAD_EXPRESSION, message)
            resolved.append(self._item(part, frozenset(), 1))
        return self._finish(ast.Tuple(resolved))

    def _finish(self, resolved: ast.expr) -> Formula:
        text = " ".join(self._node.text().split())
        reads = frozenset(use.name for use in self._uses if use.aspect != "present")
        guards = frozenset(use.name for use in self._uses if use.aspect == "present")
        return Formula(text, resolved, self._node.place, frozenset(self._uses), reads, guards)

    def resolve(self, tree: ast.expr, local: frozenset[str], depth: int) -> ast.expr:
        if depth > MAX_DEPTH:
            raise self._error(Code.SPEC_LIMIT, f"The expression is over {MAX_DEPTH} levels deep.")

        def inner(part: ast.expr, *variables: str) -> ast.expr:
            return self.resolve(part, local.union(variables), depth + 1)

        match tree:
            case ast.Constant(int() | float() | str()):
                return tree
            case ast.Name(name):
                return tree if name in local else self._name(name)
            case ast.Subscript(ast.Subscript(ast.Name(group), which), index):
                axis = inner(index)
                return self._each(group, inner(which), lambda name: self._element(name, axis))
            case ast.Subscript(ast.Name(name), index):
                return self._element(name, inner(index))
            case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
                return ast.UnaryOp(sign, inner(operand))
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                return ast.BinOp(inner(left), operator, inner(right))
            case ast.BoolOp(connective, parts):
                return ast.BoolOp(connective, list(map(inner, parts)))
            case ast.Compare(left, signs, rights):
                comparison = ast.Compare(inner(left), signs, list(map(inner, rights)))
                self._check_vocabulary(comparison)
                return comparison
            case ast.IfExp(test, then, otherwise):
                return ast.IfExp(inner(test), inner(then), inner(otherwise))
            case ast.Tuple(parts):
                return ast.Tuple([self._item(part, local, depth + 1) for part in parts])
            case ast.Call(ast.Name(name), arguments, []) if name in self._names.definitions:
                return self._call(name, list(map(inner, arguments)))
            case ast.Call(ast.Name(function), [ast.Name(name)], []) if function in PROPERTIES:
                return self._property(function, name)
            case ast.Call(ast.Name(function), [ast.Subscript(ast.Name(group), which)], []) if (
                function in PROPERTIES
            ):
                return self._each(group, inner(which), lambda name: self._property(function, name))
            case ast.Call(ast.Name("count"), [ast.Name(group)], []):
                members = self._members(group)
                self._uses |= {Use(name, "present") for name in members}
                return self._function("count", list(map(ast.Name, (group, *members))))
            case ast.Call(ast.Name("dynamic"), [ast.Name() | ast.Subscript() as tensor, axis], []):
                if not self._is_warning:
                    raise self._error(Code.BAD_EXPRESSION, "Only a warning may use dynamic().")
                return self._function("dynamic", [inner(ast.Subscript(tensor, axis))])
            case ast.Call(ast.Name("value"), [ast.Name(name), index], []):
                if not isinstance(self._operand(name), Input):
                    message, fix = f"{name!r} is not an input.", f"Write {name}[i]."
                    raise self._error(Code.BAD_EXPRESSION, message, fix)
                self._uses.add(Use(name, "contents"))
                return self._function("value", [ast.Name(name), inner(index)])
            case ast.Call(ast.Name(function), [ast.GeneratorExp() as cases], []) if function in (
                *QUANTIFIERS,
                "sum",
            ):
                return self._function(function, [self._loop(cases, local, depth)])
            case ast.Call(ast.Name(function), arguments, []):
                return self._call(function, list(map(inner, arguments)))
            case ast.Attribute(ast.Name(name)) | ast.Subscript(ast.Attribute(ast.Name(name))):
                fix = f"Write {name}_0, shape({name}), rank({name}) or size({name})."
                raise self._error(Code.BAD_EXPRESSION, "A name has no members in a spec.", fix)
        raise self._error(Code.BAD_EXPRESSION, "The expression uses syntax that specs do not have.")

    def _item(self, part: ast.expr, local: frozenset[str], depth: int) -> ast.expr:
        """Of a list."""
        match part:
            case ast.Starred(ast.GeneratorExp() as items):
                return ast.Starred(self._loop(items, local, depth))
            case ast.Starred(items):
                return ast.Starred(self.resolve(items, local, depth))
        return self.resolve(part, local, depth)

    def _property(self, function: str, name: str) -> ast.expr:
        self._operand(name)
        self._uses.add(Use(name, function))
        return self._function(function, [ast.Name(name)])

    def _function(self, function: str, arguments: list[ast.expr]) -> ast.expr:
        self._names.called.add(function)
        return ast.Call(ast.Name(function), arguments, [])

    def _members(self, group: str) -> list[str]:
        if members := self._names.members(group):
            return members
        raise self._error(Code.BAD_EXPRESSION, f"{group!r} is not a repeated input.")

    def _each(self, group: str, which: ast.expr, term: Callable[[str], ast.expr]) -> ast.expr:
        """`(term(x0), term(x1), ...)[which]`, of which only the chosen one is evaluated."""
        members = self._members(group)
        match which:
            case ast.Constant(int(position)) if position < len(members):
                return term(members[position])
        self._uses |= {Use(name, "present") for name in members}
        return ast.Subscript(ast.Tuple(list(map(term, members))), which)

    def _loop(self, cases: ast.GeneratorExp, local: frozenset[str], depth: int) -> ast.expr:
        """In the resolved tree, the loop's `iter` is the count itself."""
        match cases.generators:
            case [ast.comprehension(ast.Name(name), ast.Call(ast.Name("range"), [end], []), [], 0)]:
                loop = ast.comprehension(ast.Name(name), self.resolve(end, local, depth + 1), [], 0)
                return ast.GeneratorExp(self.resolve(cases.elt, local | {name}, depth + 1), [loop])
        raise self._error(Code.BAD_EXPRESSION, "A loop must read 'for NAME in range(COUNT)'.")

    def _name(self, name: str) -> ast.expr:
        operands, definitions = self._names.operands, self._names.definitions
        indexed = _INDEXED.fullmatch(name)
        if indexed and indexed[1] in operands:
            if name in operands or name in definitions:
                message = f"{name!r} is both a name and element {indexed[2]} of {indexed[1]!r}."
                raise self._error(Code.AMBIGUOUS_NAME, message, "Rename one of the two.")
            return self._element(indexed[1], ast.Constant(int(indexed[2])))
        if name in definitions:
            return self._call(name, [])
        operand = self._operand(indexed[1] if indexed and name not in operands else name)
        if isinstance(operand, Input) or operand.is_weights:
            fix = f"Write {name}_0 for a dimension, or shape({name})."
            raise self._error(Code.BAD_EXPRESSION, f"{name!r} is a tensor, not a value.", fix)
        self._uses.add(Use(name, "value"))
        return ast.Name(name)

    def _operand(self, name: str) -> Input | Attribute:
        if self._names.members(name):
            fix = f"Write {name}[i][0] for a dimension of one, or count({name})."
            raise self._error(Code.BAD_EXPRESSION, f"{name!r} is several tensors.", fix)
        if name not in self._names.operands:
            fix = suggest(name, [*self._names.operands, *self._names.definitions])
            message = f"{name!r} is not a declared input or attribute."
            raise self._error(Code.UNDECLARED_NAME, message, fix)
        return self._names.operands[name]

    def _element(self, name: str, index: ast.expr) -> ast.expr:
        operand = self._operand(name)
        if isinstance(operand, Input):
            count = operand.ranks[-1] if operand.ranks else None
        else:
            count = operand.rank if operand.is_weights else max(operand.lengths or [0]) or None
        constant = index.value if isinstance(index, ast.Constant) else None
        position = constant if isinstance(constant, int) else None
        if position is not None and count is not None and position >= count:
            message = f"{name}_{position} does not exist: {name!r} has only {count}."
            raise self._error(Code.RANK_MISMATCH, message, "Indices start at zero.")
        self._uses.add(Use(name, "index", position))
        return ast.Subscript(ast.Name(name), index)

    def _call(self, function: str, arguments: list[ast.expr]) -> ast.expr:
        definition = self._names.definitions.get(function)
        if definition is not None:
            self._uses |= definition.formula.uses
            has_right_arity = len(arguments) == len(definition.parameters)
        elif function in FUNCTIONS:
            has_right_arity = len(arguments) in ARITIES.get(function, ())
        else:
            fix = suggest(function, [*FUNCTIONS, *self._names.definitions])
            raise self._error(Code.UNDECLARED_NAME, f"There is no function {function!r}.", fix)
        if not has_right_arity:
            raise self._error(Code.BAD_EXPRESSION, f"{function!r} is given the wrong arguments.")
        return self._function(function, arguments)

    def _check_vocabulary(self, comparison: ast.Compare) -> None:
        """A misspelt type, format or option would make the comparison quietly false."""
        sides = [comparison.left, *comparison.comparators]
        texts = [
            part.value
            for side in sides
            for part in (side.elts if isinstance(side, ast.Tuple) else [side])
            if isinstance(part, ast.Constant) and isinstance(part.value, str)
        ]
        for side in sides:
            known = self._vocabulary(side)
            for text in texts:
                if known and text not in known:
                    message = f"{ast.unparse(side)} is never {text!r}."
                    raise self._error(Code.UNDECLARED_NAME, message, suggest(text, known))

    def _vocabulary(self, tree: ast.expr) -> tuple[str, ...]:
        match tree:
            case ast.Subscript(ast.Tuple([first, *_])):
                return self._vocabulary(first)
            case ast.Call(ast.Name(function)):
                return _VOCABULARIES.get(function, ())
            case ast.Name(name) if isinstance(operand := self._names.operands.get(name), Attribute):
                return tuple(map(str, operand.options or ()))
        return ()

    def _error(self, code: Code, message: str, fix: str = "") -> SpecError:
        return SpecError(self._node.finding(code, message, fix))
