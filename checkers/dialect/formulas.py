"""Parses a spec's expressions: a small subset of Python's syntax, with NVIDIA's `name_N`.

The result holds only the forms listed in `_Resolver.resolve`, with every name declared.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field

from checkers.dialect.document import Log, Node
from checkers.findings import Code, SpecError, suggest
from checkers.spec import Attribute, Definition, Formula, Input, Use
from checkers.tensors import DType, Format

MAX_LENGTH = 1000
MAX_DEPTH = 40

PROPERTIES = ("present", "rank", "shape", "size", "dtype", "type_code", "format")
QUANTIFIERS = ("all", "any")
ARITIES = {"min": range(2, 100), "max": range(2, 100), "ceil_div": range(2, 3)}
RESERVED = frozenset((*PROPERTIES, *QUANTIFIERS, *ARITIES, "range"))

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.Div)
_INDEXED = re.compile(r"(.+)_([0-9]{1,9})")
_VOCABULARIES = {"dtype": tuple(map(str, DType)), "format": tuple(map(str, Format))}


@dataclass
class Names:
    """What the expressions of one version may mention."""

    operands: Mapping[str, Input | Attribute]
    definitions: dict[str, Definition] = field(default_factory=dict)

    def formula(self, node: Node, parameters: tuple[str, ...] = ()) -> Formula:
        return _Resolver(self, node).formula(_parse(node), parameters)

    def dims(self, node: Node) -> Formula:
        """A comma-separated list of expressions, in which `*shape(name)` stands for several."""
        if isinstance(node.value, tuple):
            node = Node(", ".join(item.text() for item in node.value), node.place)
        tree = _parse(node, "[{}]")
        if not isinstance(tree, ast.List):
            raise node.malformed("a comma-separated list of dimensions")
        return _Resolver(self, node).formula(ast.Tuple(tree.elts), ())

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
        if name in self.operands or name in self.definitions or name in RESERVED:
            raise SpecError(node.finding(Code.AMBIGUOUS_NAME, f"The name {name!r} is taken."))
        self.definitions[name] = Definition(name, parameters, self.formula(node, parameters))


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
        raise SpecError(node.finding(Code.BAD_EXPRESSION, message)) from None


class _Resolver:
    def __init__(self, names: Names, node: Node) -> None:
        self._names, self._node = names, node
        self._uses: set[Use] = set()

    def formula(self, tree: ast.expr, parameters: tuple[str, ...]) -> Formula:
        resolved = self.resolve(tree, frozenset(parameters), 0)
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
                starred = [isinstance(part, ast.Starred) for part in parts]
                values = [inner(p.value if isinstance(p, ast.Starred) else p) for p in parts]
                pairs = zip(values, starred, strict=True)
                return ast.Tuple([ast.Starred(value) if star else value for value, star in pairs])
            case ast.Call(ast.Name(function), [ast.Name(name)], []) if function in PROPERTIES:
                self._operand(name)
                self._uses.add(Use(name, function))
                return tree
            case ast.Call(ast.Name(function), [ast.GeneratorExp(body, [loop])], []) if (
                function in QUANTIFIERS
            ):
                variable, count = self._loop(loop)
                loop = ast.comprehension(ast.Name(variable), inner(count), [], 0)
                return ast.Call(tree.func, [ast.GeneratorExp(inner(body, variable), [loop])], [])
            case ast.Call(ast.Name(function), arguments, []):
                return self._call(function, list(map(inner, arguments)))
        raise self._error(Code.BAD_EXPRESSION, "The expression uses syntax that specs do not have.")

    def _loop(self, loop: ast.comprehension) -> tuple[str, ast.expr]:
        """In the resolved tree, the loop's `iter` is the count itself."""
        match loop:
            case ast.comprehension(ast.Name(name), ast.Call(ast.Name("range"), [count], []), [], 0):
                return name, count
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
        elif function in RESERVED:
            has_right_arity = len(arguments) in ARITIES.get(function, ())
        else:
            fix = suggest(function, [*RESERVED, *self._names.definitions])
            raise self._error(Code.UNDECLARED_NAME, f"There is no function {function!r}.", fix)
        if not has_right_arity:
            raise self._error(Code.BAD_EXPRESSION, f"{function!r} is given the wrong arguments.")
        return ast.Call(ast.Name(function), arguments, [])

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
            case ast.Call(ast.Name(function)):
                return _VOCABULARIES.get(function, ())
            case ast.Name(name) if isinstance(operand := self._names.operands.get(name), Attribute):
                return tuple(map(str, operand.options or ()))
        return ()

    def _error(self, code: Code, message: str, fix: str = "") -> SpecError:
        return SpecError(self._node.finding(code, message, fix))
