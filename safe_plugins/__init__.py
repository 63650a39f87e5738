"""Allocation-free TensorRT plugins. Every call is checked before any native code is opened."""

from checkers import DType, Format, Tensor
from safe_plugins._runtime.arrays import Array
from safe_plugins._runtime.native import backends
from safe_plugins.errors import BackendError, ConsistencyError, DataFault, Error, Fault, StateError
from safe_plugins.formats import Formatted, from_format, to_format
from safe_plugins.functions import max_pool, roi_align, roi_align_grad, roi_pool, skip_layer_norm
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
    "max_pool",
    "restore",
    "roi_align",
    "roi_align_grad",
    "roi_pool",
    "skip_layer_norm",
    "to_format",
]
