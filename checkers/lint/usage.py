"""Which properties of its inputs and attributes a spec's rules and outputs mention."""

from __future__ import annotations

import ast
from typing import NamedTuple

from checkers.dialect.formulas import PROPERTIES
from checkers.spec import Spec


class Use(NamedTuple):
    name: str
    aspect: str
    """A function such as "rank", or "index" for `name_N`."""
    position: int | None = None
    """None where the index is computed."""


def uses(spec: Spec) -> set[Use]:
    found, unvisited = set(), dict(spec.definitions)
    pending = spec.formulas
    while pending:
        for part in ast.walk(pending.pop().tree):
            match part:
                case ast.Subscript(ast.Name(name), ast.Constant(int(index))):
                    found.add(Use(name, "index", index))
                case ast.Subscript(ast.Name(name)):
                    found.add(Use(name, "index"))
                case ast.Call(ast.Name(function), [ast.Name(name)]) if function in PROPERTIES:
                    found.add(Use(name, function))
                case ast.Call(ast.Name(function)) if function in unvisited:
                    pending.append(unvisited.pop(function).formula)
    return found
