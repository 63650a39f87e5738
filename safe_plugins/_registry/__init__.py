"""The table of operators. Each module of `safe_plugins.ops` adds its own when it is imported."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any

from checkers import Spec, builtin_specs
from safe_plugins._registry.fields import FieldMap
from safe_plugins._registry.onnx_forms import OnnxForm
from safe_plugins._registry.torch_ops import TorchOp
from safe_plugins._registry.vendor_forms import VendorForm
from safe_plugins._runtime.operator import Operator


@dataclass(frozen=True, eq=False, kw_only=True)
class OpDef(Operator):
    """Its inputs, weights and settings are named as the array function's parameters are."""

    function: Callable[..., Any]
    fields: FieldMap
    torch: TorchOp
    onnx: Mapping[str, OnnxForm] = field(default_factory=dict)
    """By the ONNX operator, after its domain unless that is ONNX's own."""
    serves: Sequence[VendorForm] = ()
    """The plugins of other vendors whose nodes `rewrite` moves to this one."""
    flag: str = ""
    """The function's argument that, when true, selects this plugin instead of its usual one."""

    @cached_property
    def name(self) -> str:
        """Of the PyTorch op. Without a flag, also of the array function and the reference."""
        return "_".join(filter(None, (self.function.__name__, self.flag)))

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The inputs, weights and settings, in the order of the PyTorch op's arguments."""
        return (*self.inputs, *self.weights, *self.fields.settings)

    @cached_property
    def spec(self) -> Spec:
        spec = builtin_specs().find(self.plugin, self.version)
        assert spec is not None
        return spec

    def arguments(self, inputs: Sequence[object], attributes: Mapping[str, Any]) -> dict[str, Any]:
        """The function's arguments for a call of the plugin, whose weights are arrays."""
        weights = {name: attributes.get(name) for name in self.weights}
        settings = self.fields.to_settings(attributes)
        return dict(zip_longest(self.inputs, inputs)) | weights | settings | self.flags

    @property
    def flags(self) -> dict[str, bool]:
        return {self.flag: True} if self.flag else {}


OPERATORS: dict[str, OpDef] = {}
"""One for each array function, by its name."""
PLUGINS: dict[str, OpDef] = {}
"""Those, and the ones that a flag selects, by the plugin's name."""


def register(op: OpDef) -> OpDef:
    PLUGINS[op.plugin] = op
    if not op.flag:
        OPERATORS[op.name] = op
    return op
