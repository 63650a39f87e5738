"""What the parser refuses in a node that no plugin serves.

Attributes are read as the parser reads them: one of the wrong type counts as zero or empty.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from onnx import AttributeProto, TensorProto

from checkers import Code, DType, Finding
from checkers.tensors import MAX_RANK
from safe_plugins.onnx.ir.constant_folding import Constants
from safe_plugins.onnx.ir.constants import Array
from safe_plugins.onnx.ir.graph import Graph, Node
from safe_plugins.onnx.parser.importers import IMPORTERS, names
from safe_plugins.onnx.parser.tensors import KNOWN_TYPES, too_many_dimensions, unknown_type
from safe_plugins.onnx.shapes.values import Value, is_concrete

_ABSENT = AttributeProto()
_UNKNOWN = Value(None, None)
_LOOP_LIMITS = ("trip count", "condition")


@dataclass(frozen=True)
class _Use:
    """A node, with what is known of its inputs."""

    node: Node
    inputs: Sequence[Value | None]
    graph: Graph
    constants: Constants

    def attribute(self, name: str) -> AttributeProto:
        return self.node.attributes.get(name, _ABSENT)

    def name(self, index: int) -> str:
        return self.node.inputs[index] if index < len(self.node.inputs) else ""

    def value(self, index: int) -> Value:
        return (self.inputs[index] if index < len(self.inputs) else None) or _UNKNOWN

    def array(self, index: int) -> Array | None:
        """An input's values, if it is a constant that can be read."""
        constant = self.constants.get(self.name(index))
        return constant.try_read() if constant else None


_Check: TypeAlias = Callable[[_Use], Iterator[Finding]]
_CHECKS: dict[str, list[_Check]] = defaultdict(list)


def node_findings(
    node: Node,
    inputs: Sequence[Value | None],
    outputs: Sequence[Value],
    graph: Graph,
    constants: Constants,
) -> Iterator[Finding]:
    """At most one finding, which has no place yet. What is not known of a value refuses nothing."""
    if node.op_type not in IMPORTERS:
        yield Finding(
            Code.NO_IMPORTER,
            f"No supported TensorRT is known to have an importer for {node.op_type}.",
            "TensorRT's parser has an importer or a plugin for each node",
            fix="Replace the node. For a plugin, give it plugin_namespace, and add a --spec.",
        )
        return
    use = _Use(node, inputs, graph, constants)
    checks = (check(use) for check in _CHECKS.get(node.op_type, ()))
    yield from itertools.islice(itertools.chain(*checks, _refused_outputs(use, outputs)), 1)


def _refused(message: str, fix: str, **actual: object) -> Finding:
    values = {name: str(value) for name, value in actual.items()}
    return Finding(Code.PARSER_REFUSAL, message, "", values, fix)


def _refused_outputs(use: _Use, outputs: Sequence[Value]) -> Iterator[Finding]:
    """Only the node that brings the fault in is named, not those that pass it on."""
    for name, output in zip(use.node.outputs, outputs, strict=False):
        if (rank := len(output.shape or ())) > MAX_RANK and all(
            len(value.shape or ()) <= MAX_RANK for value in use.inputs if value
        ):
            yield too_many_dimensions(f"The output {name!r}", rank)
        is_inner = output.dtype is DType.UINT8 and name and name not in use.graph.declared
        if is_inner and (use.node.op_type == "Cast" or _reads_uint8_input(use)):
            yield _uint8(use)


def _checks(operators: str) -> Callable[[_Check], _Check]:
    def register(check: _Check) -> _Check:
        for operator in names(operators):
            _CHECKS[operator].append(check)
        return check

    return register


# Outputs


@_checks("MaxPool")
def _indices(use: _Use) -> Iterator[Finding]:
    if any(use.node.outputs[1:]):
        message = "TensorRT has no indices output for MaxPool."
        yield _refused(message, "Export the pool without its indices.")


@_checks("Attention BatchNormalization LayerNormalization")
def _one_output(use: _Use) -> Iterator[Finding]:
    if any(use.node.outputs[1:]):
        message = f"TensorRT gives only the first output of {use.node.op_type}."
        yield _refused(message, "Remove the other outputs, even if nothing reads them.")


# Types


def _reads_uint8_input(use: _Use) -> bool:
    """A constant does not count, since the parser turns it into int32."""
    return any(
        value and value.dtype is DType.UINT8 and name in use.graph.inputs
        for name, value in zip(use.node.inputs, use.inputs, strict=False)
    )


def _uint8(use: _Use) -> Finding:
    operator = use.node.op_type
    message = f"TensorRT has uint8 only for a model's inputs and outputs, not for this {operator}."
    return _refused(message, "Cast from uint8 first, and to uint8 last.")


@_checks("""
    Abs Add ArgMax ArgMin Clip Concat DepthToSpace Div Expand EyeLike Gather GatherElements GatherND
    Greater GreaterOrEqual Less LessOrEqual MaxPool Mod Mul Pad ReduceMax ReduceMin Resize Sign
    Slice SpaceToDepth Split Sub Tile TopK Transpose Trilu Where
""")
def _no_uint8(use: _Use) -> Iterator[Finding]:
    if _reads_uint8_input(use):
        yield _uint8(use)


@_checks("Max Min")
def _no_uint8_pair(use: _Use) -> Iterator[Finding]:
    if use.name(1):
        yield from _no_uint8(use)


def _refuse_types(operators: str, *dtypes: DType) -> None:
    @_checks(operators)
    def check(use: _Use) -> Iterator[Finding]:
        if (dtype := use.value(0).dtype) in dtypes:
            message = f"TensorRT has no {use.node.op_type} of {dtype}."
            yield _refused(message, "Cast its inputs to float32, and its result back.")


_refuse_types("Gemm MatMul PRelu", DType.INT32, DType.INT64)
_refuse_types("DepthToSpace Resize SpaceToDepth", DType.BOOL)
_refuse_types("Range", DType.FLOAT16, DType.BFLOAT16)


@_checks("Mod")
def _integer_remainder(use: _Use) -> Iterator[Finding]:
    dtype = use.value(0).dtype
    if dtype and (dtype.is_float or dtype is DType.INT8) and not use.attribute("fmod").i:
        message = f"TensorRT has no Mod of {dtype} with fmod = 0."
        yield _refused(message, "Use int32, or set fmod = 1 if no input is negative.")


@_checks("Cast")
def _cast(use: _Use) -> Iterator[Finding]:
    if (target := use.attribute("to").i) and target not in KNOWN_TYPES:
        yield unknown_type(target, "this Cast's output")


@_checks("RandomNormal RandomNormalLike RandomUniform RandomUniformLike")
def _random(use: _Use) -> Iterator[Finding]:
    if use.attribute("dtype").i == TensorProto.DOUBLE:
        yield _refused("TensorRT draws no float64 numbers.", "Set dtype to float32.")


@_checks("DequantizeLinear QuantizeLinear")
def _zero_point(use: _Use) -> Iterator[Finding]:
    if (point := use.array(2)) is not None and np.any(point.astype(np.float32)):
        message = "TensorRT's quantisation on a GPU is symmetric, and this zero point is not 0."
        yield _refused(message, "Quantise the model symmetrically, to int8.")
    elif use.value(0).dtype is DType.UINT8 and _is_stored_or_given(use, use.name(0)):
        yield _refused("TensorRT on a GPU does not dequantise uint8.", "Quantise to int8.")


def _is_stored_or_given(use: _Use, name: str) -> bool:
    """Where QuantizeLinear would give uint8, the parser makes it give int8."""
    return bool(use.constants.get(name)) or name in use.graph.inputs


# Attributes


def _refuse_attribute(operators: str, name: str, fix: str, *accepted: float | str) -> None:
    @_checks(operators)
    def check(use: _Use) -> Iterator[Finding]:
        if name in use.node.attributes:
            attribute = use.attribute(name)
            value = use.node.text(name) or attribute.f or attribute.i
            if value not in accepted:
                message = f"TensorRT has no {use.node.op_type} with {name} = {value!r}."
                rule = f"{name} in {list(accepted)}" if accepted else f"{name} is left out"
                yield Finding(Code.PARSER_REFUSAL, message, rule, fix=fix)


_refuse_attribute("Attention", "softcap", "Export the attention as separate nodes.", 0)
_refuse_attribute("Attention", "softmax_precision", "Remove the attribute.")
_refuse_attribute("BatchNormalization", "training_mode", "Export the model for inference.", 0)
_refuse_attribute("LpNormalization LpPool", "p", "Write the norm with Pow.", 1, 2)
_refuse_attribute("LSTM", "input_forget", "Give the forget gate weights of its own.", 0)
_refuse_attribute("Resize", "antialias", "Export the model without antialiasing.", 0)
_refuse_attribute("Resize", "keep_aspect_ratio_policy", "Give the exact sizes.", "stretch")
_refuse_attribute(
    "Resize",
    "coordinate_transformation_mode",
    "Use one of those modes.",
    *("align_corners", "asymmetric", "half_pixel", "pytorch_half_pixel", "tf_half_pixel_for_nn"),
)
_refuse_attribute("ScatterND", "reduction", "Use ScatterElements, which can reduce.", "none")
_refuse_attribute(
    "ScatterElements", "reduction", "Add, then divide.", "none", "add", "mul", "max", "min"
)
_refuse_attribute("TensorScatter", "mode", "Wrap the indices with Mod.", "linear")


@_checks("AveragePool LpPool MaxPool")
def _dilations(use: _Use) -> Iterator[Finding]:
    if set(dilations := list(use.attribute("dilations").ints)) - {1}:
        message = "TensorRT's own pooling has no dilation."
        yield _refused(message, "Pool without dilation.", dilations=dilations)


@_checks("Einsum")
def _equation(use: _Use) -> Iterator[Finding]:
    if (equation := use.node.text("equation")) != equation.lower():
        message = "TensorRT takes only lower-case letters in an equation."
        yield _refused(message, "Rename the capitals.", equation=repr(equation))


@_checks("GRU LSTM RNN")
def _directions(use: _Use) -> Iterator[Finding]:
    activations = list(use.attribute("activations").strings)
    half = len(activations) // 2
    if use.node.text("direction") == "bidirectional" and activations[:half] != activations[half:]:
        message = "TensorRT needs the same activations in both directions."
        yield _refused(message, "Use one node for each direction.")


# Inputs


@_checks("AveragePool Conv ConvTranspose LpPool MaxPool")
def _spatial_axes(use: _Use) -> Iterator[Finding]:
    if (count := len(use.value(0).shape or ()) - 2) > 3:
        message = f"TensorRT's {use.node.op_type} has at most 3 spatial axes, not {count}."
        yield _refused(message, "Move the other axes into the batch.")


@_checks("Attention")
def _past(use: _Use) -> Iterator[Finding]:
    if use.name(4) or use.name(5):
        message = "TensorRT's Attention takes no past keys or values."
        yield _refused(message, "Join them to the keys and values with Concat.")


@_checks("Dropout")
def _training(use: _Use) -> Iterator[Finding]:
    mode = use.array(2)
    is_computed = use.name(2) and not use.constants.get(use.name(2))
    if is_computed or (mode is not None and mode.any()):
        message = "TensorRT needs Dropout's training_mode to be a constant, and false."
        yield _refused(message, "Export the model for inference.")


@_checks("EyeLike")
def _fixed_size(use: _Use) -> Iterator[Finding]:
    if not is_concrete(use.value(0).shape or ()):
        message = "TensorRT's EyeLike needs an input of a fixed shape."
        yield _refused(message, "Compare two Ranges with Equal instead.")


@_checks("""
    ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare
""")
def _literal_axes(use: _Use) -> Iterator[Finding]:
    """The newest parser sees through Cast and Identity, and through nothing else."""
    name, producers = use.name(1), use.graph.producers
    while (source := producers.get(name)) and source.op_type in ("Cast", "Identity"):
        name = "".join(source.inputs[:1])
    is_computed = source.op_type != "Constant" if source else name in use.graph.inputs
    if is_computed:
        message = f"TensorRT needs the axes of {use.node.op_type} to be stored, not computed."
        yield _refused(message, "Fold the model's constants.", axes=repr(use.name(1)))


@_checks("Squeeze Unsqueeze")
def _given_axes(use: _Use) -> Iterator[Finding]:
    if use.name(1) in use.graph.inputs:
        message = f"TensorRT must know the axes of {use.node.op_type} when it builds."
        yield _refused(message, "Make them a constant.", axes=repr(use.name(1)))


def _refuse_ranks(operator: str, rank: int) -> None:
    @_checks(operator)
    def check(use: _Use) -> Iterator[Finding]:
        if (shape := use.value(0).shape) and len(shape) != rank:
            message = f"TensorRT's {operator} takes {rank} dimensions, not {len(shape)}."
            yield _refused(message, "Reshape its first input.")


_refuse_ranks("Gemm", 2)
_refuse_ranks("TensorScatter", 4)


@_checks("DeformConv")
def _deformable_window(use: _Use) -> Iterator[Finding]:
    if (shape := use.value(0).shape) and len(shape) > 4:
        message = f"TensorRT's DeformConv takes 3 or 4 dimensions, not {len(shape)}."
        yield _refused(message, "Fold the depth into the batch.")
    pads = list(use.attribute("pads").ints)
    if pads[: len(pads) // 2] != pads[len(pads) // 2 :]:
        message = "TensorRT's DeformConv pads both ends of an axis alike."
        yield _refused(message, "Pad the input with a node of its own.", pads=str(pads))


@_checks("Resize")
def _interpolated_axes(use: _Use) -> Iterator[Finding]:
    mode = use.node.text("mode")
    last = {"linear": 3, "cubic": 2}.get(mode)
    if last and "axes" not in use.node.attributes and not use.name(3):
        scales = use.array(1 if len(use.node.inputs) == 2 else 2)
        if scales is not None and np.any(scales.ravel()[:-last] != 1):
            message = f"TensorRT's {mode} Resize scales only the last {last} axes."
            yield _refused(message, "Transpose the other axes to the end first.")


@_checks("Slice")
def _sliced_axes(use: _Use) -> Iterator[Finding]:
    """Where `axes` is left out, the parser takes it for every axis."""
    shape, starts = use.value(0).shape, use.value(1)
    if len(use.node.inputs) == 3 and starts.dtype is DType.INT64 and shape and starts.shape:
        count = starts.shape[0]
        if isinstance(count, int) and count < len(shape):
            message = "TensorRT needs a start for every axis if a Slice has no axes."
            yield _refused(message, f"Give it the axes {list(range(count))}.")


@_checks("Loop")
def _omitted_limit(use: _Use) -> Iterator[Finding]:
    if (body := use.node.bodies.get("body")) is None:
        return
    for name, given, limit in zip(body.inputs, use.node.inputs, _LOOP_LIMITS, strict=False):
        if not given and name in body.consumers:
            message = f"TensorRT gives the body {name!r} only if the Loop has a {limit}."
            yield _refused(message, f"Give the Loop a {limit}.")
