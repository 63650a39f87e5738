"""What each operator needs of its inputs, and its outputs as expressions of their shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from safe_plugins.onnx.ir.errors import NoRuleError
from safe_plugins.onnx.shapes.inference_context import RULES, InferenceContext
from safe_plugins.onnx.shapes.operators import (  # noqa: F401 (each registers its rules)
    argmax_and_masks,
    attention,
    elementwise,
    experts,
    indexing,
    layout,
    matmul,
    norms,
    quantisation,
    random,
    recurrent,
    regions,
    resize,
    signals,
    slice_concat_pad,
    tensor_creation,
    tensorrt_layers,
    top_k_and_nms,
    windows,
)
from safe_plugins.onnx.shapes.schema_check import check_schema, opset_of
from safe_plugins.onnx.shapes.values import Value

OPERATORS = frozenset(RULES)
"""The names that `infer` has a rule for."""


def infer(ctx: InferenceContext, *, checks_schema: bool = True) -> Sequence[Value]:
    """Adds to `ctx.requirements`. Raises InvalidNodeError, RefusedError or UnknownShapeError."""
    node = ctx.node
    # TensorRT's parser ignores the domain.
    rule = RULES.get(node.operator) or RULES.get(node.op_type)
    if rule is None:
        raise NoRuleError(ctx.describe("has no shape rule"))
    if checks_schema:
        check_schema(ctx)
    if node.domain:
        ctx = replace(ctx, node=replace(node, opset=opset_of(node)))
    return rule(ctx)
