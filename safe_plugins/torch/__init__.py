"""The operators as custom ops, for `torch.compile`, `torch.export`, `torch.func` and autograd.

The functions take the array functions' arguments, and run on the tensors' device and current
stream. The ops themselves are in `torch.ops.safe_plugins`. Average `roi_align` and
`roi_align_grad` are differentiable with respect to their first input. Any other derivative is
refused.
"""

# Type checkers and linters cannot read this `__all__`.
# mypy: implicit-reexport
# ruff: noqa: F401

from safe_plugins._registry import OPERATORS, PLUGINS
from safe_plugins.ops.deformable_attention import torch_deformable_attention as deformable_attention
from safe_plugins.ops.max_pool import torch_max_pool as max_pool
from safe_plugins.ops.nms import torch_nms as nms
from safe_plugins.ops.roi_align import torch_roi_align as roi_align
from safe_plugins.ops.roi_align_grad import torch_roi_align_grad as roi_align_grad
from safe_plugins.ops.roi_pool import torch_roi_pool as roi_pool
from safe_plugins.ops.skip_layer_norm import torch_skip_layer_norm as skip_layer_norm
from safe_plugins.ops.skip_rms_norm import torch_skip_rms_norm as skip_rms_norm
from safe_plugins.torch._custom_ops import define

__all__ = list(OPERATORS)

for _op in PLUGINS.values():
    define(_op, globals()[_op.function.__name__])
