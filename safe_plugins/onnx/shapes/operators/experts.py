"""Shape rules for mixtures of experts."""

from __future__ import annotations

from checkers.expressions import Dim, ceil_div, less_equal, product
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.requirements import (
    leave_unproved,
    positive,
    ranked,
    require_between,
    require_optional,
)
from safe_plugins.onnx.shapes.step import Rule, Step
from safe_plugins.onnx.shapes.values import Value


def _experts(step: Step) -> list[Value]:
    batch, length, hidden = ranked(step, 0, 3)
    chosen, (experts, _, inner) = (batch, length, ranked(step, 1, 3)[2]), ranked(step, 3, 3)
    for index in (1, 2):
        step.require_shape(index, chosen, "each token has its experts and their scores")
    require_between(step, 1, 0, experts - 1, "each chosen expert exists")
    for index, role, rows, columns in (
        (3, "gate", hidden, inner),
        (4, "up", hidden, inner),
        (5, "down", inner, hidden),
    ):
        step.require_shape(index, (experts, rows, columns), f"the {role} weights fit the input")
        if len(step.inputs) > 7:  # a seventh input alone is a scale
            require_optional(step, index + 3, (experts, columns), f"the {role} bias fits")
    return [step.like(step.shape())]


def _require_layer(step: Step, index: int, experts: Dim, rows: Dim, depth: Dim) -> None:
    """The packed weights at `index`, and the scales and the bias after them."""
    per_byte = 8 // step.node.integer("expert_weight_bits", 4)
    step.require_shape(index, (experts, rows, ceil_div(depth, per_byte)), "the weights fit")
    is_blocked = len(ranked(step, index + 1, 2, 3)) == 3
    blocks = [ceil_div(depth, positive(step, "block_size"))] if is_blocked else []
    step.require_shape(index + 1, (experts, rows, *blocks), "the scales fit the weights")
    require_optional(step, index + 2, (experts, rows), "the bias fits the weights")


def _quantised_experts(step: Step) -> list[Value]:
    leave_unproved(step, range(8, 14))
    node, (*tokens, hidden) = step.node, ranked(step, 0, 2, 3)
    if (bits := node.integer("expert_weight_bits", 4)) not in (2, 4, 8):
        raise InvalidNodeError("needs 2, 4 or 8 expert_weight_bits")
    experts, _, packed = ranked(step, 5, 3)
    inner = packed * (8 // bits)
    step.require_shape(1, (product(tokens), experts), "each token has a score for each expert")
    step.require(less_equal(positive(step, "k", 1), experts), "there are k experts or more")
    _require_layer(step, 2, experts, inner * (2 if node.integer("swiglu_fusion", 0) else 1), hidden)
    _require_layer(step, 5, experts, hidden, inner)
    return [step.like(step.shape())]


RULES: dict[str, Rule] = {"TRT_MoE": _experts, "QMoE": _quantised_experts}
