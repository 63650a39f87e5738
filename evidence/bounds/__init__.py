"""How far each element of a kernel's output can be from the exact result.

docs/accuracy.md derives these bounds, and uses the same letters. Each function takes the arguments
of its array function, and a `device`, "cpu" or "cuda". The bound for CUDA holds on the CPU too.
"""

from evidence.bounds.attention import deformable_attention
from evidence.bounds.norm import norm_sum, skip_layer_norm, skip_rms_norm, unrounded_norm
from evidence.bounds.regions import roi_align, roi_align_grad
from evidence.bounds.rounding import once_stored

__all__ = [
    "deformable_attention",
    "norm_sum",
    "once_stored",
    "roi_align",
    "roi_align_grad",
    "skip_layer_norm",
    "skip_rms_norm",
    "unrounded_norm",
]
