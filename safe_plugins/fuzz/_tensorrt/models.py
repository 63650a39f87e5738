"""Writes a call as a model of one node, since ONNX is the only way into TensorRT-RTX's builder."""

from __future__ import annotations

import math

import onnx
from onnx import helper

from checkers import AttributeValue, Call, DType, Weights
from checkers.generation.arguments import integers, with_linear_inputs
from safe_plugins.onnx.ir.constants import ELEMENT_TYPES

_MAX_WEIGHTS = 1 << 20
# The parser mislabels weights of other types, or narrows them.
_WEIGHT_TYPES = (DType.FLOAT32, DType.FLOAT16, DType.INT32, DType.INT8)


def why_unwritable(call: Call) -> str:
    """Empty if the parser would hand the plugin this very call."""
    values = call.attributes.values()
    weights = [value for value in values if isinstance(value, Weights)]
    numbers = [number for value in values for number in integers(value)]
    dims = [extent for tensor in call.inputs for extent in tensor.extents]
    reasons = {
        "the builder chooses formats itself": call.inputs != with_linear_inputs(call).inputs,
        "a model cannot state the extent": any(not 0 <= extent < 2**63 for extent in dims),
        "a model cannot state the type": any(x.dtype not in ELEMENT_TYPES for x in call.inputs),
        "the parser passes only 32-bit integers": any(not -(2**31) <= n < 2**31 for n in numbers),
        "the parser drops an empty attribute": () in values,
        "the weights are too large, or empty": any(
            min(w.shape, default=1) < 1 or math.prod(w.shape) > _MAX_WEIGHTS for w in weights
        ),
        "the parser mislabels such weights": any(w.dtype not in _WEIGHT_TYPES for w in weights),
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def model_of(call: Call, output_count: int) -> bytes:
    inputs = [
        helper.make_tensor_value_info(f"x{index}", ELEMENT_TYPES[tensor.dtype], tensor.extents)
        for index, tensor in enumerate(call.inputs)
    ]
    outputs = [f"y{index}" for index in range(output_count)]
    node = helper.make_node(call.plugin, [value.name for value in inputs], outputs, "plugin")
    node.domain = "trt.plugins"
    identity = {"plugin_version": call.version, "plugin_namespace": call.namespace}
    node.attribute.extend(_attribute(*pair) for pair in {**call.attributes, **identity}.items())
    graph = helper.make_graph([node], "case", inputs, [])
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(node.domain, 1)]
    # Outputs are marked after parsing: the parser would cast them to a type that the model states.
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def _attribute(name: str, value: AttributeValue) -> onnx.AttributeProto:
    if not isinstance(value, Weights):
        return helper.make_attribute(name, value)
    zeros = bytes(math.prod(value.shape) * value.dtype.bits // 8)
    tensor = helper.make_tensor(name, ELEMENT_TYPES[value.dtype], value.shape, zeros, raw=True)
    return helper.make_attribute(name, tensor)
