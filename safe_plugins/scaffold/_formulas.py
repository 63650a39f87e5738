"""Translates a spec's expressions into C++ over native/scaffold's Scope, which is named `s`.

It follows `checkers.evaluation`, form by form.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import TypeAlias

from checkers import Format, Spec
from checkers.evaluation import loop_variable
from checkers.spec import Attribute, Formula
from checkers.tensors import TENSORRT_TYPES
from safe_plugins.scaffold._cpp import value

_Variables: TypeAlias = Mapping[str, str]

_ARITHMETIC: Mapping[type[ast.AST], str] = {
    ast.Add: "({} + {})",
    ast.Sub: "({} - {})",
    ast.Mult: "({} * {})",
    ast.Div: "({} / {})",
    ast.Mod: "({} % {})",
    ast.FloorDiv: "floor_div({}, {})",
}
_COMPARISONS: Mapping[type[ast.AST], str] = {
    ast.Eq: "equal({0}, {1})",
    ast.NotEq: "negation(equal({0}, {1}))",
    ast.Lt: "less({0}, {1})",
    ast.LtE: "less_equal({0}, {1})",
    ast.Gt: "less({1}, {0})",
    ast.GtE: "less_equal({1}, {0})",
    ast.In: "is_in({0}, {1})",
    ast.NotIn: "negation(is_in({0}, {1}))",
    ast.Is: "multiple_of({0}, {1})",
}
_FUNCTIONS = {"min": "minimum", "max": "maximum", "ceil_div": "ceil_div"}
_UNDEFINED = "Value{}"

HELPERS = f"""\
[[maybe_unused]] Value type_name(const Value& code) {{
  return alternative(code, {{{", ".join(value(str(dtype)) for dtype in TENSORRT_TYPES)}}});
}}

[[maybe_unused]] Storage linear_of(const Value& name) {{
  sp_type code = 0;
  while (equal(type_name(integer(code)), name).fails()) ++code;
  return {{code, SP_LINEAR}};
}}

[[maybe_unused]] Value format_name(const Value& code) {{
{chr(10).join(f"  if (equal(code, {value(of.code)}).holds()) return {value(str(of))};" for of in Format)}
  return {{}};
}}
"""  # noqa: E501


def later(code: str) -> str:
    return f"[&] {{ return {code}; }}"


def connect(function: str, parts: Iterable[str]) -> str:
    """`function` is both or either."""
    first, *others = parts
    return reduce(lambda left, right: f"{function}({left}, {later(right)})", others, first)


def listed(constants: Iterable[int | float | str]) -> str:
    return f"listed({{{', '.join(map(value, constants))}}})"


def is_flat(weights: Attribute) -> bool:
    """Whether their length gives their shape. TensorRT passes nothing else."""
    leading = weights.dim_ranges[:-1]
    return weights.rank in (0, 1) or (bool(leading) and all(of.high == 1 for of in leading))


class Translator:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._inputs = {of.name: index for index, of in enumerate(spec.inputs)}
        self._fields = {of.name: index for index, of in enumerate(spec.attributes)}
        self._functions: dict[tuple[str, int | None], str] = {}
        self.functions: list[str] = []
        """The definitions that were needed, each after those that it calls."""

    def expression(self, formula: Formula) -> str:
        return self._value(formula.tree, {})

    def rule(self, formula: Formula) -> str:
        """It holds if it reads something absent, and so does each part that reads data."""
        needed = sorted((formula.reads - formula.guards) & self._spec.omissible)
        absences = [f"integer(!{self.presence(name)})" for name in needed]
        return connect("either", [*absences, f"truth({self._granting(formula.tree, {}, 1)})"])

    def presence(self, name: str) -> str:
        if name in self._inputs:
            return f"s.has_input({self._inputs[name]})"
        return f"s.has_field({self._fields[name]})"

    def shape(self, name: str) -> str:
        if name in self._inputs:
            return f"s.shape({self._inputs[name]})"
        index = self._fields[name]
        attribute = self._spec.attributes[index]
        rank = (attribute.rank or 0) if attribute.is_weights else int(not attribute.is_scalar)
        extents = [value(1)] * (rank - 1) + [f"s.field_length({index})"] * (rank > 0)
        return f"s.tuple({{{', '.join(f'{{{extent}}}' for extent in extents)}}})"

    def _value(self, tree: ast.expr, variables: _Variables) -> str:
        def code(part: ast.expr) -> str:
            return self._value(part, variables)

        match tree:
            case ast.Constant(int() | float() | str() as constant):
                return value(constant)
            case ast.Name(name):
                return variables.get(name) or self._attribute(name)
            case ast.Subscript(ast.Tuple(parts), index):
                return f"alternative({code(index)}, {{{', '.join(map(code, parts))}}})"
            case ast.Subscript(ast.Name(name), index):
                return f"at({self._items(name)}, {code(index)})"
            case ast.BinOp(left, sign, right):
                return _ARITHMETIC[type(sign)].format(code(left), code(right))
            case ast.UnaryOp(ast.USub(), operand):
                return f"({value(0)} - {code(operand)})"
            case ast.UnaryOp(ast.Not(), operand):
                return f"negation({code(operand)})"
            case ast.BoolOp(sign, parts):
                return connect("both" if isinstance(sign, ast.And) else "either", map(code, parts))
            case ast.Compare(left, signs, rights):
                return _comparison(signs, list(map(code, (left, *rights))))
            case ast.IfExp(test, then, otherwise):
                return f"choose({code(test)}, {later(code(then))}, {later(code(otherwise))})"
            case ast.Tuple(parts):
                members = (
                    f"{{{code(of.value)}, true}}"
                    if isinstance(of, ast.Starred)
                    else f"{{{code(of)}}}"
                    for of in parts
                )
                return f"s.tuple({{{', '.join(members)}}})"
            case ast.GeneratorExp():
                return self._loop("collect", tree, variables)
            case ast.Call(ast.Name(name), [ast.GeneratorExp() as cases]):
                return self._loop(name, cases, variables)
            case ast.Call(ast.Name(name), arguments) if name in self._spec.definitions:
                return f"{self._function(name)}({', '.join(['s', *map(code, arguments)])})"
            case ast.Call(ast.Name(name), arguments) if name in _FUNCTIONS:
                return reduce(f"{_FUNCTIONS[name]}({{}}, {{}})".format, map(code, arguments))
            case ast.Call(ast.Name("floor" | "float32" as name), [argument]):
                return f"{name}({code(argument)})"
            case ast.Call(ast.Name("dynamic")):
                return value(0)  # a plugin is configured for one shape
            case ast.Call(ast.Name("count"), [_, *members]):
                return f"integer({' + '.join(self.presence(ast.unparse(of)) for of in members)})"
            case ast.Call(ast.Name("value")):
                return _UNDEFINED
            case ast.Call(ast.Name(function), [ast.Name(name)]):
                return self._property(function, name)
        raise AssertionError(f"there is no C++ for {ast.dump(tree)}")

    def _granting(self, tree: ast.expr, variables: _Variables, wanted: int) -> str:
        """A condition that reads data, which a plugin does not see, has the `wanted` truth."""
        if not self._reads_data(tree):
            return self._value(tree, variables)
        match tree:
            case ast.UnaryOp(ast.Not(), operand):
                return f"negation({self._granting(operand, variables, 1 - wanted)})"
            case ast.BoolOp(sign, parts):
                truths = (self._granting(part, variables, wanted) for part in parts)
                return connect("both" if isinstance(sign, ast.And) else "either", truths)
            case ast.Call(ast.Name("all" | "any" as name), [ast.GeneratorExp(_, [loop]) as cases]):
                if not self._reads_data(loop.iter):
                    return self._loop(name, cases, variables, wanted)
            case ast.Call(ast.Name(name), arguments) if name in self._spec.definitions:
                if not any(map(self._reads_data, arguments)):
                    given = (self._value(argument, variables) for argument in arguments)
                    return f"{self._function(name, wanted)}({', '.join(['s', *given])})"
        return value(wanted)

    def _reads_data(self, tree: ast.expr) -> bool:
        calls = (part.func for part in ast.walk(tree) if isinstance(part, ast.Call))
        definitions = self._spec.definitions
        return any(
            definitions[name].formula.values if name in definitions else name == "value"
            for name in map(ast.unparse, calls)
        )

    def _body(self, tree: ast.expr, variables: _Variables, wanted: int | None) -> str:
        if wanted is None:
            return self._value(tree, variables)
        return self._granting(tree, variables, wanted)

    def _loop(
        self, kind: str, cases: ast.GeneratorExp, variables: _Variables, wanted: int | None = None
    ) -> str:
        [loop] = cases.generators
        index = f"i{1 + max((int(of[1:]) for of in variables.values()), default=0)}"
        body = self._body(cases.elt, {**variables, loop_variable(loop): index}, wanted)
        count = self._value(loop.iter, variables)
        return f"s.{kind}({count}, [&](const Value& {index}) {{ return {body}; }})"

    def _function(self, name: str, wanted: int | None = None) -> str:
        if (name, wanted) not in self._functions:
            definition = self._spec.definitions[name]
            names = [f"p{index}" for index in range(len(definition.parameters))]
            variables = dict(zip(definition.parameters, names, strict=True))
            body = self._body(definition.formula.tree, variables, wanted)
            function = self._functions[name, wanted] = f"definition_{len(self.functions)}"
            parameters = ", ".join(["Scope& s", *(f"const Value& {of}" for of in names)])
            statement = f"return s.take_step() ? {body} : {_UNDEFINED};"
            self.functions.append(f"Value {function}({parameters}) {{\n  {statement}\n}}")
        return self._functions[name, wanted]

    def _attribute(self, name: str) -> str:
        is_scalar = self._spec.attributes[self._fields[name]].is_scalar
        return f"at({self._items(name)}, {value(0)})" if is_scalar else self._items(name)

    def _items(self, name: str) -> str:
        if name in self._inputs or self._spec.attributes[self._fields[name]].is_weights:
            return self.shape(name)
        return f"s.elements({self._fields[name]})"

    def _property(self, function: str, name: str) -> str:
        index, is_input = self._inputs.get(name, self._fields.get(name)), name in self._inputs
        is_weights = not is_input and self._spec.attributes[self._fields[name]].is_weights
        type_code = f"s.field_type_code({index})" if is_weights else _UNDEFINED
        type_code = f"s.type_code({index})" if is_input else type_code
        return {
            "present": f"integer({self.presence(name)})",
            "shape": self.shape(name),
            "rank": f"length({self.shape(name)})",
            "size": f"s.field_length({index})" if is_weights else f"product({self.shape(name)})",
            "type_code": type_code,
            "dtype": f"type_name({type_code})",
            "format": f"format_name(s.format_code({index}))" if is_input else _UNDEFINED,
        }[function]


def _comparison(signs: list[ast.cmpop], sides: list[str]) -> str:
    if len(signs) == 1:
        return _COMPARISONS[type(signs[0])].format(*sides)
    names = [f"side{index}" for index in range(len(sides))]
    links = zip(signs, names, names[1:], strict=False)
    chain = connect("both", (_COMPARISONS[type(sign)].format(*pair) for sign, *pair in links))
    parameters = ", ".join(f"const Value& {name}" for name in names)
    return f"[]({parameters}) {{ return {chain}; }}({', '.join(sides)})"
