"""The standard operators that one plugin serves alone, with their meaning at the model's opset."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import SupportsInt, cast

from checkers import Code, DType, Finding
from checkers.expressions import Dim, any_of, negation
from checkers.findings import suggest
from safe_plugins.onnx.ir.errors import DeclinedError, InvalidNodeError, RefusedError
from safe_plugins.onnx.ir.graph import Graph, Node, type_name
from safe_plugins.onnx.match.plugin_args import Match, PluginArgs, Values, tensor_of
from safe_plugins.onnx.match.quantisation import dequantisers_before, quantisers_after
from safe_plugins.onnx.shapes.operators.windows import AUTO_PADS, Window, windows_of
from safe_plugins.onnx.shapes.schemas import schema_of


def _max_pool(node: Node, graph: Graph, values: Values) -> PluginArgs:
    kernel, auto_pad = node.integers("kernel_shape"), node.choice("auto_pad", *AUTO_PADS)
    windows, ceil_mode = windows_of(node, kernel), node.integer("ceil_mode", 0)
    _keep_quantised(node, graph, values)
    extents = tensor_of(values, node.inputs[0]).shape[2:]
    if len(extents) != len(kernel):
        raise InvalidNodeError(f"slides a {len(kernel)}-D window over {len(extents)} axes")
    if len(kernel) != 2:
        raise DeclinedError(f"it pools over {len(kernel)} axes, and the plugin over 2")
    if any(name and graph.is_used(name) for name in node.outputs[1:]):
        raise DeclinedError("its Indices output is used, which the plugin lacks")
    if auto_pad == "VALID" and ceil_mode and any(window.stride > 1 for window in windows):
        raise RefusedError(_AMBIGUOUS_PADS)
    if auto_pad.startswith("SAME"):
        windows = [_same(*axis, auto_pad) for axis in zip(windows, extents, strict=True)]
        ceil_mode = 0  # these pads leave no partial window

    fields = {
        "kernel_shape": kernel,
        "strides": tuple(window.stride for window in windows),
        "pads": (*(window.before for window in windows), *(window.after for window in windows)),
        "dilations": tuple(window.dilation for window in windows),
    }
    overhangs = any_of(map(Window.overhangs, windows, extents)) if ceil_mode else 0
    caution = (negation(overhangs), _last_window(node))
    return PluginArgs(
        node.inputs, {**fields, "ceil_mode": ceil_mode, "pType": 0}, warnings=[caution]
    )


def _keep_quantised(node: Node, graph: Graph, values: Values) -> None:
    """A plugin would be given floats where TensorRT's own pooling is not."""
    if values[node.inputs[0]].dtype is DType.INT8:
        return
    if name := dequantisers_before(graph).get(node.inputs[0]):
        raise DeclinedError(f"TensorRT pools it quantised, as its input comes from {name!r}")
    if name := quantisers_after(graph).get(node.outputs[0]):
        raise DeclinedError(f"TensorRT pools it quantised, as its output goes to {name!r}")


def _same(window: Window, extent: Dim, auto_pad: str) -> Window:
    is_unpadded = window.reach == 1 and window.stride <= 2
    total = 0 if is_unpadded else window.reach - 1 - (extent - 1) % window.stride
    if not isinstance(total, int):
        raise DeclinedError(f"its {auto_pad} pads vary with the input's size; give explicit pads")
    # ONNX Runtime pads as if there were no dilation, and crops the input where pads are negative.
    if total < -1 or (window.dilation > 1 and window.reach != 1):
        raise DeclinedError(f"runtimes disagree on its {auto_pad} pads; give explicit pads")
    smaller, larger = max(total, 0) // 2, (max(total, 0) + 1) // 2
    before, after = (smaller, larger) if auto_pad == "SAME_UPPER" else (larger, smaller)
    return replace(window, before=before, after=after)


_AMBIGUOUS_PADS = Finding(
    Code.AMBIGUOUS_PADS,
    "Runtimes disagree on the output size of auto_pad VALID in ceil mode.",
    "auto_pad != 'VALID' or ceil_mode == 0",
    {"auto_pad": "'VALID'", "ceil_mode": "1"},
    "Remove auto_pad, and give explicit pads.",
)


def _last_window(node: Node) -> Finding:
    others = "TensorRT's own pooling keeps"
    if node.opset < 22:
        others = f"TensorRT's own pooling and ONNX's shape inference at opset {node.opset} keep"
    return Finding(
        Code.LAST_WINDOW,
        f"The plugin drops a last window that starts beyond the input; {others} it.",
        "the last window of ceil mode starts inside the input",
        fix="Check that the layers after it expect the smaller output.",
    )


def _roi_align(node: Node, graph: Graph, values: Values) -> PluginArgs:
    transformation = node.choice(
        "coordinate_transformation_mode", "half_pixel", "output_half_pixel"
    )
    is_aligned = node.opset >= 16 and transformation == "half_pixel"
    return PluginArgs(
        node.inputs,
        {
            "coordinate_transformation_mode": int(is_aligned),
            "mode": int(node.choice("mode", "avg", "max") == "avg"),
            "output_height": node.integer("output_height", 1),
            "output_width": node.integer("output_width", 1),
            "sampling_ratio": node.integer("sampling_ratio", 0),
            "spatial_scale": node.real("spatial_scale", 1.0),
        },
    )


def _max_roi_pool(node: Node, graph: Graph, values: Values) -> PluginArgs:
    scale = node.real("spatial_scale", 1.0)
    if scale > 1:
        raise DeclinedError(f"its spatial_scale is {scale:g}, and the plugin's is at most 1")
    return PluginArgs(node.inputs, {"size": node.integers("pooled_shape"), "scale": scale})


_Translator = Callable[[Node, Graph, Values], PluginArgs]

_TRANSLATORS: dict[str, tuple[str, str, _Translator]] = {
    "MaxPool": ("MaxPoolPlugin", "1", _max_pool),
    "RoiAlign": ("ROIAlign_TRT", "2", _roi_align),
    "MaxRoiPool": ("ROI_Pool", "1", _max_roi_pool),
}


def standard_match(node: Node, graph: Graph) -> Match | None:
    if node.operator not in _TRANSLATORS:
        return None
    plugin, version, translate = _TRANSLATORS[node.operator]
    return Match([node], plugin, version, partial(_bind, translate, node, graph))


def _bind(translate: _Translator, node: Node, graph: Graph, values: Values) -> PluginArgs:
    if faults := list(_schema_faults(node)):
        raise RefusedError(*faults)
    return translate(node, graph, values)


def _schema_faults(node: Node) -> Iterator[Finding]:
    schema, operator = schema_of(node), f"{node.op_type} at opset {node.opset}"
    declared = schema.attributes
    if len(node.inputs) != schema.min_input or not all(node.inputs):
        yield Finding(Code.INPUT_COUNT, f"{operator} takes {schema.min_input} input(s).")
    if not schema.min_output <= len(node.outputs) <= schema.max_output:
        yield Finding(Code.OUTPUT_COUNT, f"{operator} does not have {len(node.outputs)} outputs.")
    for name, attribute in node.attributes.items():
        if name not in declared:
            message = f"{operator} has no attribute {name!r}."
            yield Finding(Code.UNKNOWN_ATTRIBUTE, message, fix=suggest(name, declared))
        elif attribute.type != (kind := int(cast(SupportsInt, declared[name].type))):
            given = type_name(attribute.type)
            message = f"The attribute {name!r} must be {type_name(kind)}, not {given}."
            yield Finding(Code.ATTRIBUTE_TYPE, message, fix=f"Give {name} as {type_name(kind)}.")
    for name, described in declared.items():
        if described.required and name not in node.attributes:
            message = f"The required attribute {name!r} is missing."
            yield Finding(Code.MISSING_ATTRIBUTE, message, fix=f"Set {name}.")
