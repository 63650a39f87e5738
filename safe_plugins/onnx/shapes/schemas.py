"""What ONNX's schemas say of a node."""

from __future__ import annotations

import onnx

from safe_plugins.onnx.graph import Node


def schema_of(node: Node) -> onnx.defs.OpSchema:
    """ONNX Runtime's optimiser writes some operators into models of an opset that lacks them."""
    if onnx.defs.has(node.op_type, node.opset, node.domain):
        return onnx.defs.get_schema(node.op_type, node.opset, node.domain)
    return onnx.defs.get_schema(node.op_type, domain=node.domain)
