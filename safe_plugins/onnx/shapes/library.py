"""ONNX's own inference, one node at a time, for the standard operators that have no rule here.

It carries a symbolic dimension through by name, which is all that most operators need. A dimension
that it cannot tell becomes an unknown.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeGuard

import numpy as np
import onnx
from onnx import helper, numpy_helper

from checkers.expressions import Dim
from safe_plugins.onnx.constants import DTYPES, ELEMENT_TYPES
from safe_plugins.onnx.errors import UnknownShapeError
from safe_plugins.onnx.profile import MAX_EXTENT
from safe_plugins.onnx.shapes.schemas import schema_of
from safe_plugins.onnx.shapes.step import Step
from safe_plugins.onnx.values import INTEGER_RANGES, Value, is_concrete

_SAMPLE = 5040  # stands in for symbolic dimensions, and suits most rules on divisibility
_NO_RULE = "gives a size that has no rule, or depends on data"

TAKE_ANY_SIZES = frozenset({
    "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh",
    "BitwiseNot", "Erf", "Exp", "IsInf", "IsNaN", "Log", "Shrink", "Sign",
    "Celu", "Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Mish", "Selu", "Sigmoid",
    "Softplus", "Softsign", "Swish", "ThresholdedRelu",
    "Hardmax", "LogSoftmax", "Softmax", "LRN", "LpNormalization", "MeanVarianceNormalization",
    "GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool", "Constant", "CumSum", "Dropout", "Trilu",
})  # fmt: skip
"""Any other operator may need something of its inputs' sizes that ONNX's inference overlooks."""


def infer(step: Step) -> list[Value]:
    if step.node.bodies:
        raise UnknownShapeError(step.blame("has no shape rule"))
    shapes = [step.shape(index) for index in range(len(step.inputs)) if step.has(index)]
    symbolic = (dim for shape in shapes for dim in shape if not _is_extent(dim))
    names = {dim: f"d{index}" for index, dim in enumerate(dict.fromkeys(symbolic))}
    dims = {name: dim for dim, name in names.items()}
    outputs = [_value(step, inferred, dims) for inferred in _ask(step, names)]
    if not names or all(output.shape in shapes for output in outputs):
        return outputs

    # Some of ONNX's rules read a symbolic dimension as 0, and so state a constant that is none.
    try:
        sampled = _ask(step, dict.fromkeys(names, _SAMPLE))
    except UnknownShapeError:
        sampled = [onnx.TypeProto()] * len(outputs)
    return [_confirmed(step, *pair) for pair in zip(outputs, sampled, strict=True)]


def _is_extent(dim: Dim) -> TypeGuard[int]:
    return isinstance(dim, int) and 0 <= dim <= MAX_EXTENT


def _ask(step: Step, stand_ins: Mapping[Dim, int | str]) -> list[onnx.TypeProto]:
    node, types, data = step.node, {}, {}
    for name, value in zip(node.inputs, step.inputs, strict=True):
        if value is None:
            continue
        if value.dtype is None:
            raise UnknownShapeError(value.obstacle or step.blame("has an input of unusual type"))
        dims = [dim if _is_extent(dim) else stand_ins[dim] for dim in value.shape or ()]
        types[name] = helper.make_tensor_type_proto(ELEMENT_TYPES[value.dtype], dims)
        elements = value.elements
        if elements is not None and value.dtype in INTEGER_RANGES and is_concrete([*elements.flat]):
            data[name] = numpy_helper.from_array(np.asarray(elements).astype(value.dtype))

    proto = helper.make_node(node.op_type, node.inputs, node.outputs, domain=node.domain)
    for key, attribute in node.attributes.items():
        proto.attribute.append(attribute)
        proto.attribute[-1].name = key
    opsets = [helper.make_opsetid(node.domain, node.opset)]
    try:
        found = onnx.shape_inference.infer_node_outputs(
            schema_of(node), proto, types, data, opset_imports=opsets
        )
    except (
        onnx.shape_inference.InferenceError,
        onnx.checker.ValidationError,
        ValueError,
        IndexError,
        RuntimeError,
    ) as error:
        raise UnknownShapeError(step.blame(f"is refused by ONNX's inference: {error}")) from error
    return [found.get(name, onnx.TypeProto()) for name in node.outputs]


def _confirmed(step: Step, output: Value, sampled: onnx.TypeProto) -> Value:
    if output.shape is None:
        return output
    seen = dict(enumerate(dim.dim_value for dim in sampled.tensor_type.shape.dim))
    shape = tuple(
        step.unknown(_NO_RULE) if isinstance(dim, int) and seen.get(axis) != dim else dim
        for axis, dim in enumerate(output.shape)
    )
    return replace(output, shape=shape)


def _value(step: Step, inferred: onnx.TypeProto, named: dict[str, Dim]) -> Value:
    def extent(dim: onnx.TensorShapeProto.Dimension) -> Dim:
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return dim.dim_value
        if dim.dim_param in named:
            return named[dim.dim_param]
        return step.unknown(_NO_RULE)

    tensor = inferred.tensor_type
    dtype = DTYPES.get(tensor.elem_type)
    if not tensor.HasField("shape"):
        return Value(dtype, None, obstacle=step.blame("gives no tensor of known rank"))
    return step.output(dtype, map(extent, tensor.shape.dim))
