"""The standard nodes that the parser gives to NVIDIA's plugins, and the calls that it makes.

InstanceNormalization is not one: with default flags it is a layer of TensorRT's own.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from checkers import AttributeValue, Code, DType, Finding, Tensor
from safe_plugins.onnx.ir.graph import Node


class PluginLayer(NamedTuple):
    inputs: Sequence[Tensor]
    """An integer one has the values of the node's input at its position."""
    fields: Mapping[str, AttributeValue]
    warnings: Sequence[Finding] = ()
    """Where the call does not mean what the node does."""


_Inputs = Mapping[int, Tensor]
_ONE_SAMPLE = Finding(
    Code.KNOWN_WRONG_RESULT,
    "Without sampling_ratio it takes one sample in each bin, while ONNX adapts them to the box.",
    fix="Give the node sampling_ratio = 0.",
)


class Importer(NamedTuple):
    plugin: str
    layer: Callable[[Node, _Inputs], PluginLayer | None]
    """Takes a node that meets ONNX's rules, and gives None if the plugin does not get it."""


def _roi_align(node: Node, inputs: _Inputs) -> PluginLayer | None:
    is_aligned = node.text("coordinate_transformation_mode", "half_pixel") == "half_pixel"
    fields: dict[str, AttributeValue] = {
        "coordinate_transformation_mode": int(node.opset >= 16 and is_aligned),
        "mode": int(node.text("mode", "avg") == "avg"),
        "output_height": node.integer("output_height", 1),
        "output_width": node.integer("output_width", 1),
        "sampling_ratio": node.integer("sampling_ratio", 1),
        "spatial_scale": node.real("spatial_scale", 1.0),
    }
    tensors = inputs[0], inputs[1], Tensor(DType.INT32, inputs[2].shape)
    return PluginLayer(
        tensors, fields, [] if "sampling_ratio" in node.attributes else [_ONE_SAMPLE]
    )


def _deform_conv(node: Node, inputs: _Inputs) -> PluginLayer | None:
    x, weight, offset, bias, mask = inputs[0], inputs[1], inputs[2], inputs.get(3), inputs.get(4)
    axes = len(x.shape) - 2
    if axes not in (1, 2):
        return None

    def planar(tensor: Tensor) -> Tensor:
        return Tensor(tensor.dtype, (*tensor.shape, 1)[:4])

    def pair(name: str, default: int) -> tuple[int, ...]:
        return (*node.integers(name, ())[:axes], default, default)[:2]

    batch, channels, *extents = offset.shape
    mask = mask or Tensor(x.dtype, (batch, channels // axes, *extents))  # the parser makes ones
    tensors = [*map(planar, (x, offset, mask, weight)), *filter(None, [bias])]
    fields: dict[str, AttributeValue] = {
        "group": node.integer("group", 1),
        "deformable_group": node.integer("offset_group", 1),
        "stride": pair("strides", 1),
        "padding": pair("pads", 0),
        "dilation": pair("dilations", 1),
    }
    return PluginLayer(tensors, fields)


def _scatter_elements(node: Node, inputs: _Inputs) -> PluginLayer | None:
    if (reduction := node.text("reduction", "none")) == "none":
        return None
    axis = node.integer("axis", 0) % len(inputs[0].shape)
    return PluginLayer([*inputs.values()], {"axis": axis, "reduction": reduction})


PLUGIN_LAYERS: Mapping[str, Importer] = {
    "DeformConv": Importer("ModulatedDeformConv2d", _deform_conv),
    "RoiAlign": Importer("ROIAlign_TRT", _roi_align),
    "ScatterElements": Importer("ScatterElements", _scatter_elements),
}
"""By `op_type`."""
