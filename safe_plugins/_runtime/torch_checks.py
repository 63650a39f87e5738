"""Finds what a PyTorch tensor carries besides its bytes, which a kernel would not see.

PyTorch marks most of it with dispatch keys, on the tensor or on the thread. A tensor with a key
that is not known here is refused, so a new kind of tensor cannot be misread.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from typing import Any

from checkers import Code
from safe_plugins.errors import ConsistencyError, refusal

_USUAL_KEYS = (
    *("CPU", "AutogradCPU", "AutocastCPU", "CUDA", "AutogradCUDA", "AutocastCUDA"),
    *("ADInplaceOrView", "BackendSelect"),
)
_LAZY_KEYS = ("Negative", "Conjugate", "ZeroTensor")  # a copy of such a tensor has its values
_LARGEST_STORAGE = 2**44  # bytes; most real addresses are higher
_USE_OPS = "use safe_plugins.torch"

LARGEST_ITEM = 8  # bytes: an address modulo this says whether an array of any type is aligned


class TensorChecks:
    def __init__(self) -> None:
        self._torch = sys.modules["torch"]
        self._usual, self._lazy = self._mask(*_USUAL_KEYS), self._mask(*_LAZY_KEYS)

    def signature(self) -> Callable[[Any], Hashable]:
        """As `NumPy.signature`. A tensor that is refused gives (), which no plan has."""
        torch, unusual, problem = self._torch, ~self._usual, self._problem
        keys_of, thread_keys = torch._C._dispatch_keys, torch._C._dispatch_tls_local_include_set
        forward_ad, is_grad_enabled = torch.autograd.forward_ad, torch.is_grad_enabled

        def signature(tensor: Any) -> Hashable:
            keys = keys_of(tensor).raw_repr()
            if (
                (keys | thread_keys().raw_repr()) & unusual
                or forward_ad._current_level >= 0
                or (tensor.requires_grad and is_grad_enabled())
            ) and problem("", tensor):
                return ()
            address = tensor.data_ptr()
            # Freed storage starts at 0, which leaves the tensor's offset as its address.
            if (
                address < _LARGEST_STORAGE
                and not tensor.untyped_storage().nbytes()
                and problem("", tensor)
            ):
                return ()
            # The keys name the kind of device, and its index is quicker to compare than itself.
            offset = address % LARGEST_ITEM
            return tensor.dtype, tensor.shape, tensor.stride(), tensor.get_device(), keys, offset

        return signature

    def require_readable(self, name: str, tensor: Any) -> None:
        if problem := self._problem(name, tensor):
            raise problem

    def copy_reason(self, tensor: Any) -> str:
        """Why the tensor's bytes are not its values, if they are not."""
        if tensor._is_zerotensor():
            return "a zero tensor without memory"
        return "a lazily negated view" if tensor.is_neg() else ""

    def _problem(self, name: str, tensor: Any) -> ConsistencyError | None:
        if storage := self._storage_problem(tensor):
            return refusal(f"{name} {storage}", Code.INPUT_FORMAT)
        tracking = self._tracing_problem() or self._derivative_problem(tensor)
        return refusal(f"{name} {tracking}") if tracking else None

    def _storage_problem(self, tensor: Any) -> str:
        torch = self._torch
        if tensor.is_nested:
            return "is a nested tensor; pad it, or pass its parts one by one"
        if tensor.layout is not torch.strided:
            return f"has the layout {tensor.layout}; make it dense"
        if tensor.is_quantized:
            return "is quantised, and its scale would be lost; pass dequantize() or int_repr()"
        if tensor.is_meta:
            return f"is a meta tensor, which has no values; {_USE_OPS}"
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            return f"belongs to vmap or another transform of torch.func; {_USE_OPS}"
        keys = torch._C._dispatch_keys(tensor)
        if keys.has(torch._C.DispatchKey.Python):
            return (
                f"is a {type(tensor).__name__}, which defines its own operations; pass a plain "
                f"tensor, or {_USE_OPS}"
            )
        # Any other device is refused by name, later.
        if (tensor.is_cpu or tensor.is_cuda) and keys.raw_repr() & ~(self._usual | self._lazy):
            return f"is not a plain tensor: it has {keys}"
        if tensor.numel() and not (tensor._is_zerotensor() or tensor.untyped_storage().nbytes()):
            return "has had its storage freed, as a sharded parameter has between uses"
        return ""

    def _tracing_problem(self) -> str:
        torch = self._torch
        recorder = torch._C._TorchDispatchModeKey.PROXY
        if (
            torch.jit.is_tracing()
            or torch._C._get_dispatch_mode(recorder)
            or torch._ops._get_dispatch_mode_pre_dispatch(recorder)
        ):
            return (
                "is being traced, and the trace would hold an unwritten tensor in place of this "
                f"call; {_USE_OPS}"
            )
        is_usual = not torch._C._dispatch_tls_local_include_set().raw_repr() & ~self._usual
        if not is_usual and self._storage_problem(torch.empty(0, device="cpu")):
            return f"is used under a transform or a mode whose tensors have no memory; {_USE_OPS}"
        return ""

    def _derivative_problem(self, tensor: Any) -> str:
        torch = self._torch
        if tensor.requires_grad and torch.is_grad_enabled():
            return (
                "requires a gradient, which would be lost; detach it, call under "
                f"torch.no_grad(), or {_USE_OPS}"
            )
        if has_tangent(tensor):
            return f"has a forward-mode tangent, which would be lost; detach it, or {_USE_OPS}"
        return ""

    def _mask(self, *names: str) -> int:
        core, mask = self._torch._C, 0
        for name in names:
            mask |= core.DispatchKeySet(getattr(core.DispatchKey, name)).raw_repr()
        return mask


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def has_tangent(tensor: Any) -> bool:
    torch = sys.modules["torch"]
    is_enabled = torch._C._is_fwd_grad_enabled()
    return is_enabled and torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None


def has_derivative(tensor: Any) -> bool:
    """Whether autograd follows the tensor, in either direction."""
    return (tensor.requires_grad and sys.modules["torch"].is_grad_enabled()) or has_tangent(tensor)
