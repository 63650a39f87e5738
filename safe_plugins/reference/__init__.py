"""The operators in float64 NumPy, written from their formulas.

Each function takes its array function's arguments, and assumes that the checker accepts them.
Float attributes are first rounded to float32, as a plugin's fields are.
"""

from safe_plugins.reference._max_pool import max_pool
from safe_plugins.reference._plugins import evaluate
from safe_plugins.reference._roi_align import roi_align, roi_align_grad
from safe_plugins.reference._roi_pool import roi_pool
from safe_plugins.reference._skip_layer_norm import skip_layer_norm

__all__ = [
    "evaluate",
    "max_pool",
    "roi_align",
    "roi_align_grad",
    "roi_pool",
    "skip_layer_norm",
]
