"""Shape rules for matrix products."""

from __future__ import annotations

import string

from checkers.expressions import equal
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.operators.elementwise import broadcast
from safe_plugins.onnx.shapes.values import Shape, Value


@shape_rule("MatMul")
def _matmul(ctx: InferenceContext) -> list[Value]:
    left, right = ctx.shape(0, min_rank=1), ctx.shape(1, min_rank=1)
    ctx.require(equal(left[-1], right[-min(len(right), 2)]), "the inner dimensions are equal")
    columns = right[-1:] if len(right) > 1 else ()
    return [ctx.like((*broadcast(ctx, left[:-2], right[:-2]), *left[-2:-1], *columns))]


@shape_rule("Gemm")
def _gemm(ctx: InferenceContext) -> list[Value]:
    left, right = ctx.shape(0, min_rank=1), ctx.shape(1)
    if len(right) != 2 or (len(left) != 2 and ctx.node.opset < 29):
        raise InvalidNodeError("needs two matrices")
    *rows, inner = (*left[:-2], *left[:-3:-1]) if ctx.node.integer("transA", 0) else left
    depth, columns = right[::-1] if ctx.node.integer("transB", 0) else right
    ctx.require(equal(inner, depth), "the inner dimensions are equal")
    if ctx.has(2):
        ctx.require_broadcast(2, (*rows, columns), "C broadcasts to the product")
    return [ctx.like((*rows, columns))]


@shape_rule("Einsum")
def _einsum(ctx: InferenceContext) -> list[Value]:
    """ONNX's inference takes each letter's first dimension, even a 1 that is broadcast."""
    equation = ctx.node.text("equation")
    left, arrow, output = equation.replace(" ", "").replace("...", "*").partition("->")
    terms = left.split(",")
    if not arrow:
        once = sorted(letter for letter in left if letter.isalpha() and left.count(letter) == 1)
        output = "*" * ("*" in left) + "".join(once)
    letters = {"*", *"".join(terms)}
    is_well_formed = letters <= {"*", *string.ascii_letters} and len(set(output)) == len(output)
    if len(terms) != len(ctx.inputs) or not is_well_formed or not set(output) <= letters:
        raise InvalidNodeError(f"has the equation {equation!r} for {len(ctx.inputs)} input(s)")

    dims: dict[str, Shape] = {"*": ()}
    for index, term in enumerate(terms):
        shape, start = ctx.shape(index), 0
        spare = len(shape) - len(term) + term.count("*")
        if spare < 0 or term.count("*") > 1 or (spare and "*" not in term):
            raise InvalidNodeError(f"has the equation {equation!r} for a rank of {len(shape)}")
        own: dict[str, Shape] = {}
        for letter in term:
            covered = shape[start : start + (spare if letter == "*" else 1)]
            for first, dim in zip(own.setdefault(letter, covered), covered, strict=True):
                ctx.require(equal(first, dim), "a diagonal's dimensions are equal")
            dims[letter] = broadcast(ctx, dims.get(letter, ()), covered)
            start += len(covered)
    return [ctx.like(dim for letter in output for dim in dims[letter])]
