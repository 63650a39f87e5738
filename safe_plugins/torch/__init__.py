"""The operators as custom ops, for `torch.compile`, `torch.export`, `torch.func` and autograd.

The functions take the array functions' arguments, and run on the tensors' device and current
stream. The ops themselves are in `torch.ops.safe_plugins`. Average `roi_align` and
`roi_align_grad` are differentiable with respect to their first input. Any other derivative is
refused.
"""

from safe_plugins import ops
from safe_plugins._registry import OPERATORS
from safe_plugins.torch._custom_ops import define, export

__all__ = list(OPERATORS)

for _op in OPERATORS.values():
    define(_op)

max_pool = export(ops.max_pool.torch_max_pool)
roi_align = export(ops.roi_align.torch_roi_align)
roi_align_grad = export(ops.roi_align_grad.torch_roi_align_grad)
roi_pool = export(ops.roi_pool.torch_roi_pool)
skip_layer_norm = export(ops.skip_layer_norm.torch_skip_layer_norm)
