"""Shape rules for mixtures of experts."""

from __future__ import annotations

from checkers.expressions import Dim, ceil_div, less_equal, product
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.index_ranges import require_between
from safe_plugins.onnx.shapes.inference_context import InferenceContext, shape_rule
from safe_plugins.onnx.shapes.values import Value


@shape_rule("TRT_MoE")
def _experts(ctx: InferenceContext) -> list[Value]:
    batch, length, hidden = ctx.ranked(0, 3)
    chosen, (experts, _, inner) = (batch, length, ctx.ranked(1, 3)[2]), ctx.ranked(3, 3)
    for index in (1, 2):
        ctx.require_shape(index, chosen, "each token has its experts and their scores")
    require_between(ctx, 1, 0, experts - 1, "each chosen expert exists")
    for index, role, rows, columns in (
        (3, "gate", hidden, inner),
        (4, "up", hidden, inner),
        (5, "down", inner, hidden),
    ):
        ctx.require_shape(index, (experts, rows, columns), f"the {role} weights fit the input")
        if len(ctx.inputs) > 7:  # a seventh input alone is a scale
            ctx.require_optional(index + 3, (experts, columns), f"the {role} bias fits")
    return [ctx.like(ctx.shape())]


def _require_layer(ctx: InferenceContext, index: int, experts: Dim, rows: Dim, depth: Dim) -> None:
    """The packed weights at `index`, and the scales and the bias after them."""
    per_byte = 8 // ctx.node.integer("expert_weight_bits", 4)
    ctx.require_shape(index, (experts, rows, ceil_div(depth, per_byte)), "the weights fit")
    is_blocked = len(ctx.ranked(index + 1, 2, 3)) == 3
    blocks = [ceil_div(depth, ctx.positive("block_size"))] if is_blocked else []
    ctx.require_shape(index + 1, (experts, rows, *blocks), "the scales fit the weights")
    ctx.require_optional(index + 2, (experts, rows), "the bias fits the weights")


@shape_rule("QMoE")
def _quantised_experts(ctx: InferenceContext) -> list[Value]:
    ctx.leave_unproved_if_given(range(8, 14))
    node, (*tokens, hidden) = ctx.node, ctx.ranked(0, 2, 3)
    if (bits := node.integer("expert_weight_bits", 4)) not in (2, 4, 8):
        raise InvalidNodeError("needs 2, 4 or 8 expert_weight_bits")
    experts, _, packed = ctx.ranked(5, 3)
    inner = packed * (8 // bits)
    ctx.require_shape(1, (product(tokens), experts), "each token has a score for each expert")
    ctx.require(less_equal(ctx.positive("k", 1), experts), "there are k experts or more")
    _require_layer(ctx, 2, experts, inner * (2 if node.integer("swiglu_fusion", 0) else 1), hidden)
    _require_layer(ctx, 5, experts, hidden, inner)
    return [ctx.like(ctx.shape())]
