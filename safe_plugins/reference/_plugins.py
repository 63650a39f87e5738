"""Finds a plugin's reference, and renames its fields to the reference's arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from numpy.typing import ArrayLike

from safe_plugins._runtime.arguments import ALIGN_MODES
from safe_plugins.errors import refusal
from safe_plugins.reference._common import Doubles
from safe_plugins.reference._max_pool import max_pool
from safe_plugins.reference._roi_align import roi_align, roi_align_grad
from safe_plugins.reference._roi_pool import roi_pool
from safe_plugins.reference._skip_layer_norm import skip_layer_norm

_Fields: TypeAlias = Mapping[str, Any]


def evaluate(
    plugin: str, inputs: Sequence[ArrayLike], attributes: Mapping[str, object]
) -> tuple[Doubles, ...]:
    """A plugin's outputs, for inputs of logical shape.

    `attributes` are those of a checked call, with defaults filled in and arrays for weights.
    """
    if plugin not in _REFERENCES:
        raise refusal(f"{plugin!r} has no reference; these have: {', '.join(_REFERENCES)}")
    return (_REFERENCES[plugin](attributes, *inputs),)


def _max_pool(fields: _Fields, x: ArrayLike) -> Doubles:
    return max_pool(
        x,
        kernel=fields["kernel_shape"],
        stride=fields["strides"],
        padding=fields["pads"],
        dilation=fields["dilations"],
        ceil_mode=fields["ceil_mode"],
    )


def _roi_align(
    fields: _Fields, x: ArrayLike, rois: ArrayLike, batch_indices: ArrayLike | None = None
) -> Doubles:
    return roi_align(
        x,
        rois,
        batch_indices,
        output_size=(fields["output_height"], fields["output_width"]),
        spatial_scale=fields["spatial_scale"],
        sampling_ratio=fields["sampling_ratio"],
        aligned=fields["coordinate_transformation_mode"],
        mode=ALIGN_MODES[fields["mode"]],
    )


def _roi_pool(
    fields: _Fields, x: ArrayLike, rois: ArrayLike, batch_indices: ArrayLike | None = None
) -> Doubles:
    return roi_pool(
        x, rois, batch_indices, output_size=fields["size"], spatial_scale=fields["scale"]
    )


def _roi_align_grad(
    fields: _Fields, grad: ArrayLike, rois: ArrayLike, batch_indices: ArrayLike | None = None
) -> Doubles:
    return roi_align_grad(
        grad,
        rois,
        batch_indices,
        input_shape=fields["xdiff_shape"],
        spatial_scale=fields["spatial_scale"],
        sampling_ratio=fields["sample_num"],
        roi_end_mode=fields["roi_end_mode"],
    )


def _skip_layer_norm(fields: _Fields, x: ArrayLike, skip: ArrayLike) -> Doubles:
    names = ("input_scale", "skip_scale", "output_scale")
    return skip_layer_norm(
        x,
        skip,
        fields["gamma"],
        fields["beta"],
        bias=fields.get("bias"),
        epsilon=fields["epsilon"],
        scales=[fields[name] for name in names if name in fields] or None,
    )


_REFERENCES: Mapping[str, Callable[..., Doubles]] = {
    "MaxPoolPlugin": _max_pool,
    "ROIAlign_TRT": _roi_align,
    "ROI_Pool": _roi_pool,
    "ROIAlignGrad": _roi_align_grad,
    "CustomSkipLayerNormPluginDynamic": _skip_layer_norm,
}
