"""Which plugin serves each array function, and with which fields."""

from __future__ import annotations

from typing import TypeAlias

from checkers import AttributeValue, DType, Tensor
from checkers.expressions import Dim
from safe_plugins._runtime.operator import Operator

_Fields: TypeAlias = dict[str, AttributeValue | Dim]  # symbolic only while PyTorch traces
_Extents: TypeAlias = tuple[int, ...]

_NORM_TYPE_IDS = {DType.FLOAT32: 0, DType.FLOAT16: 1, DType.INT8: 2}


def _max_pool(
    x: Tensor, kernel: _Extents, stride: _Extents, pads: _Extents, dilation: _Extents, ceil: bool
) -> _Fields:
    return {
        "kernel_shape": kernel,
        "strides": stride,
        "pads": pads,
        "dilations": dilation,
        "ceil_mode": int(ceil),
    }


def _roi_align(
    x: Tensor, size: _Extents, scale: float, ratio: int, aligned: bool, mode: int
) -> _Fields:
    return {
        "output_height": size[0],
        "output_width": size[1],
        "spatial_scale": scale,
        "sampling_ratio": ratio,
        "coordinate_transformation_mode": int(aligned),
        "mode": mode,
    }


def _roi_pool(x: Tensor, size: _Extents, scale: float) -> _Fields:
    return {"size": size, "scale": scale}


def _roi_align_grad(
    grad: Tensor, input_shape: _Extents, scale: float, ratio: int, end_mode: int
) -> _Fields:
    # A gradient of another rank is for the checker to refuse.
    height, width = grad.shape[2:] if len(grad.shape) == 4 else (0, 0)
    return {
        "xdiff_shape": input_shape,
        "pooled_height": height,
        "pooled_width": width,
        "spatial_scale": scale,
        "sample_num": ratio,
        "roi_end_mode": end_mode,
    }


def _skip_layer_norm(x: Tensor, epsilon: float, scales: tuple[float, ...]) -> _Fields:
    names = ("input_scale", "skip_scale", "output_scale")
    # So is an input of another type.
    type_id = _NORM_TYPE_IDS.get(x.dtype, 0)
    return {"type_id": type_id, "epsilon": epsilon, **dict(zip(names, scales, strict=False))}


_BOXES, _INDICES = ("rois", "batch_indices"), ("batch_indices",)

MAX_POOL = Operator("MaxPoolPlugin", "1", ("x",), _max_pool)
ROI_ALIGN = Operator(
    "ROIAlign_TRT", "2", ("x", *_BOXES), _roi_align, optional=_INDICES, can_fault=True
)
ROI_POOL = Operator("ROI_Pool", "1", ("x", *_BOXES), _roi_pool, optional=_INDICES, can_fault=True)
ROI_ALIGN_GRAD = Operator(
    "ROIAlignGrad", "1", ("grad", *_BOXES), _roi_align_grad, optional=_INDICES, can_fault=True
)
SKIP_LAYER_NORM = Operator(
    "CustomSkipLayerNormPluginDynamic",
    "6",
    ("x", "skip"),
    _skip_layer_norm,
    weights=("gamma", "beta", "bias"),
    optional=("bias",),
)
