"""The one list of cases in which ONNX Runtime is no guide to whether a node is valid.

It is consulted only at a shape where ONNX Runtime and the verdict differ.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx


@dataclass(frozen=True)
class Call:
    op_type: str
    attributes: dict
    inputs: list
    error: str

    def input(self, index):
        return self.inputs[index] if index < len(self.inputs) else None


@dataclass(frozen=True)
class Deviation:
    name: str
    operators: str
    error: str = ""
    """A pattern for ONNX Runtime's refusal. Empty if its fault is to run the node."""
    when: Callable = lambda call: True
    changes_shape: bool = False
    """Whether it gives an output of the wrong shape, so that a later node is the one to differ."""

    def covers(self, call):
        is_named = not self.operators or call.op_type in self.operators.split()
        ends_so = re.search(self.error, call.error) if self.error else not call.error
        return bool(is_named and ends_so and self.when(call))


def _has_empty_input(call):
    return any(array is not None and not array.size for array in call.inputs)


def _is_typed_for_a_later_opset(call):
    operator, name = re.search(r"Type '(\S+)' of input .* operator \((\w+)\)", call.error).group(
        2, 1
    )
    return onnx.defs.has(operator) and name in onnx.defs.get_schema(operator).inputs[0].types


def _window_exceeds_input(call):
    extents, stated = call.inputs[0].shape[2:], call.attributes
    kernel = stated.get("kernel_shape") or call.inputs[1].shape[2:]
    pads, dilations = stated.get("pads", [0] * 6), stated.get("dilations", [1] * 3)
    return not stated.get("auto_pad", b"").startswith(b"SAME") and any(
        extent + pads[axis] + pads[axis + len(kernel)] <= (kernel[axis] - 1) * dilations[axis]
        for axis, extent in enumerate(extents)
    )


def _has_dilated_same_pads(call):
    is_same = call.attributes.get("auto_pad", b"").startswith(b"SAME")
    return is_same and max(call.attributes.get("dilations", [1])) > 1


_POOLS = "MaxPool AveragePool LpPool"

DEVIATIONS = [
    # It runs what the specification forbids.
    Deviation("it passes over an empty input's shape", "Concat", when=_has_empty_input),
    Deviation(
        "it slides a window that is larger than the padded input",
        f"{_POOLS} DeformConv",
        when=_window_exceeds_input,
    ),
    Deviation(
        "it returns before its checks if an input is empty",
        "ArgMax ArgMin CumSum GatherND Hardmax LogSoftmax MultiHeadAttention RotaryEmbedding STFT"
        " Softmax",
        when=_has_empty_input,
    ),
    Deviation(
        "it rotates a head of odd size",
        "RotaryEmbedding",
        when=lambda call: call.inputs[0].shape[-1] % 2,
    ),
    Deviation(
        "it gives one side of a complex signal",
        "STFT",
        when=lambda call: call.inputs[0].shape[2:] == (2,) and call.attributes.get("onesided", 1),
    ),
    Deviation(
        "it passes over an axis that the input lacks",
        "MeanVarianceNormalization",
        when=lambda call: max(call.attributes.get("axes", [3])) >= call.inputs[0].ndim,
    ),
    Deviation(
        "it passes over further axes of the caches",
        "GroupQueryAttention",
        when=lambda call: call.input(7) is not None and call.input(7).ndim > 2,
    ),
    Deviation(
        "it takes an axis of a scalar",
        "",
        when=lambda call: re.match("Arg|Reduce", call.op_type) and not call.inputs[0].ndim,
    ),
    Deviation(
        "it broadcasts a scale or a bias of one value",
        "GroupNormalization",
        when=lambda call: any(array.size == 1 or array.ndim > 1 for array in call.inputs[1:]),
    ),
    Deviation(
        "it broadcasts the input to the slope",
        "PRelu",
        when=lambda call: np.broadcast(*call.inputs).shape != call.inputs[0].shape,
    ),
    Deviation("it takes a rank above 4", "ImageScaler", when=lambda call: call.inputs[0].ndim > 4),
    Deviation(
        "it reads the first of several limits",
        "NonMaxSuppression",
        when=lambda call: any(array.size > 1 for array in call.inputs[2:]),
    ),
    Deviation(
        "it takes a -1 beside a 0 that means zero",
        "Reshape",
        when=lambda call: call.attributes.get("allowzero") and {0, -1} <= set(call.inputs[1]),
    ),
    Deviation(
        "its SAME pads leave the dilations out",
        _POOLS,
        when=_has_dilated_same_pads,
        changes_shape=True,
    ),
    Deviation(
        "it pools an empty axis of an empty batch",
        _POOLS,
        when=lambda call: not len(call.inputs[0]) and not all(call.inputs[0].shape[2:]),
    ),
    Deviation(
        "it takes indices whose batch is a multiple of the data's",
        "GatherND",
        when=lambda call: "batch_dims" in call.attributes and len({*map(len, call.inputs)}) > 1,
    ),
    Deviation(
        "it passes over a negative size when it keeps the aspect ratio",
        "Resize",
        when=lambda call: "keep_aspect_ratio_policy" in call.attributes and min(call.inputs[3]) < 0,
    ),
    # It refuses what the specification allows.
    Deviation(
        "its inference takes an unknown hidden size of Attention for 0",
        "Split",
        r"split dimension of the input \(0\)",
        lambda call: call.inputs[0].size,
    ),
    Deviation(
        "its inference refuses an empty window, though its kernel makes one",
        "HannWindow HammingWindow BlackmanWindow",
        "size input must be greater than 0",
        lambda call: call.inputs[0] == 0,
    ),
    Deviation(
        "its SAME pads leave the dilations out",
        _POOLS,
        "output dimension is negative",
        _has_dilated_same_pads,
    ),
    Deviation(
        "it neither pads nor broadcasts a short mask",
        "Attention",
        "inconsistent (total|q)_sequence_length",
    ),
    Deviation("it has no real zero points for 8 bits", "MatMulNBits", "floating-point zero points"),
    Deviation("it continues only one sequence at a time", "GroupQueryAttention", "must be 1 when"),
    Deviation(
        "the function that it expands the node to reads an empty axis as one to copy",
        "GroupNormalization",
        "Reshape node",
        _has_empty_input,
    ),
    Deviation(
        "it crashes on an empty input",
        "GRU LSTM GroupQueryAttention InstanceNormalization MultiHeadAttention",
        "crashed",
        _has_empty_input,
    ),
    Deviation("it wants rank 4", "LRN", r"NumDimensions\(\) == 4"),
    Deviation("it does not pad a scalar", "Pad", "Input tensor has no dimensions"),
    Deviation("it has no SAME pads with dilations", "Conv", "Dilation not supported for AutoPad"),
    Deviation(
        "it wants output_padding below the stride, whatever the dilation",
        "ConvTranspose",
        "may be too large for stride",
        lambda call: max(call.attributes.get("dilations", [1])) > 1,
    ),
    Deviation(
        "it takes the scale of a single block for that of a whole tensor",
        "QuantizeLinear DequantizeLinear",
        "block_size must be 0 for per-tensor",
        lambda call: call.inputs[1].shape == (1,),
    ),
    Deviation(
        "it wants a row of the caches for each token, whatever the positions",
        "RotaryEmbedding",
        "Updating cos_cache and sin_cache",
    ),
    Deviation(
        "its inference loses count of sizes that are partly unknown",
        "Resize",
        r"Number of elements of input 'sizes' \(0\)",
        lambda call: call.inputs[3].size,
    ),
    Deviation("it infers the shapes of a branch that is not taken", "If", "inferencing failed"),
    Deviation(
        "it wants pads smaller than the kernel, whatever the dilation",
        _POOLS,
        "Pad should be smaller than kernel",
        lambda call: max(call.attributes.get("dilations", [1])) > 1,
    ),
    Deviation(
        "it makes SAME pads negative where the stride exceeds the kernel",
        _POOLS,
        "padding values must be non-negative",
        lambda call: call.attributes.get("auto_pad", b"").startswith(b"SAME"),
    ),
    Deviation(
        "it mixes types in the function that it expands the node to",
        "RMSNormalization",
        r"Optype \(Mul\) bound to different types",
    ),
    # It keeps to the specification, but TensorRT, which the verdict is for, goes beyond it.
    Deviation(
        "TensorRT takes the types of later opsets",
        "",
        "Type '.*' of input parameter",
        _is_typed_for_a_later_opset,
    ),
    Deviation(
        "TensorRT takes the right count of values in any rank",
        "Dropout QuantizeLinear DequantizeLinear SkipLayerNormalization"
        " SkipSimplifiedLayerNormalization",
        "must be a scalar|must be null or|scale must be|is expected to have 1 dimension",
    ),
    Deviation(
        "runtimes disagree on VALID pads in ceil mode, and the plugin refuses them",
        "MaxPool",
        when=lambda call: (
            call.attributes.get("auto_pad") == b"VALID" and "ceil_mode" in call.attributes
        ),
    ),
    Deviation(
        "the plugin that serves the node takes no empty image",
        "RoiAlign MaxRoiPool MaxPool",
        when=lambda call: not all(call.inputs[0].shape[1:]),
    ),
]
