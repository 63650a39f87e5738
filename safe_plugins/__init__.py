"""Allocation-free TensorRT plugins. Every call is checked before any native code is opened."""

from checkers import DType, Format, Tensor
from safe_plugins._registry import OPERATORS as _OPERATORS
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.layouts import Formatted
from safe_plugins._runtime.native import backends
from safe_plugins.errors import BackendError, ConsistencyError, DataFault, Error, Fault, StateError
from safe_plugins.formats import from_format, to_format
from safe_plugins.ops.deformable_attention import deformable_attention as deformable_attention
from safe_plugins.ops.max_pool import max_pool as max_pool
from safe_plugins.ops.nms import nms as nms
from safe_plugins.ops.roi_align import roi_align as roi_align
from safe_plugins.ops.roi_align_grad import roi_align_grad as roi_align_grad
from safe_plugins.ops.roi_pool import roi_pool as roi_pool
from safe_plugins.ops.skip_layer_norm import skip_layer_norm as skip_layer_norm
from safe_plugins.ops.skip_rms_norm import skip_rms_norm as skip_rms_norm
from safe_plugins.plugin import Plugin, load, restore

__all__ = [
    "Array",
    "BackendError",
    "ConsistencyError",
    "DType",
    "DataFault",
    "Error",
    "Fault",
    "Format",
    "Formatted",
    "Plugin",
    "StateError",
    "Tensor",
    "backends",
    "from_format",
    "load",
    "restore",
    "to_format",
]
__all__ += _OPERATORS
