"""Shape rules for matrix products."""

from __future__ import annotations

import string

from checkers.expressions import equal
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.operators.elementwise import broadcast
from safe_plugins.onnx.shapes.step import Rule, Step
from safe_plugins.onnx.shapes.values import Shape, Value


def _matmul(step: Step) -> list[Value]:
    left, right = step.shape(0, min_rank=1), step.shape(1, min_rank=1)
    step.require(equal(left[-1], right[-min(len(right), 2)]), "the inner dimensions are equal")
    columns = right[-1:] if len(right) > 1 else ()
    return [step.like((*broadcast(step, left[:-2], right[:-2]), *left[-2:-1], *columns))]


def _gemm(step: Step) -> list[Value]:
    left, right = step.shape(0, min_rank=1), step.shape(1)
    if len(right) != 2 or (len(left) != 2 and step.node.opset < 29):
        raise InvalidNodeError("needs two matrices")
    *rows, inner = (*left[:-2], *left[:-3:-1]) if step.node.integer("transA", 0) else left
    depth, columns = right[::-1] if step.node.integer("transB", 0) else right
    step.require(equal(inner, depth), "the inner dimensions are equal")
    if step.has(2):
        step.require_broadcast(2, (*rows, columns), "C broadcasts to the product")
    return [step.like((*rows, columns))]


def _einsum(step: Step) -> list[Value]:
    """ONNX's inference takes each letter's first dimension, even a 1 that is broadcast."""
    stated = step.node.attributes.get("equation")
    equation = stated.s.decode(errors="replace") if stated else ""
    left, arrow, output = equation.replace(" ", "").replace("...", "*").partition("->")
    terms = left.split(",")
    if not arrow:
        once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
        output = "*" * ("*" in left) + "".join(once)
    letters = {"*", *"".join(terms)}
    is_well_formed = letters <= {"*", *string.ascii_letters} and len(set(output)) == len(output)
    if len(terms) != len(step.inputs) or not is_well_formed or not set(output) <= letters:
        raise InvalidNodeError(f"has the equation {equation!r} for {len(step.inputs)} input(s)")

    dims: dict[str, Shape] = {"*": ()}
    for index, term in enumerate(terms):
        shape, start = step.shape(index), 0
        spare = len(shape) - len(term) + term.count("*")
        if spare < 0 or term.count("*") > 1 or (spare and "*" not in term):
            raise InvalidNodeError(f"has the equation {equation!r} for a rank of {len(shape)}")
        own: dict[str, Shape] = {}
        for letter in term:
            end = start + (spare if letter == "*" else 1)
            for first, dim in zip(
                own.setdefault(letter, shape[start:end]), shape[start:end], strict=True
            ):
                step.require(equal(first, dim), "a diagonal's dimensions are equal")
            dims[letter], start = broadcast(step, dims.get(letter, ()), shape[start:end]), end
    return [step.like(dim for letter in output for dim in dims[letter])]


RULES: dict[str, Rule] = {"MatMul": _matmul, "Gemm": _gemm, "Einsum": _einsum}
