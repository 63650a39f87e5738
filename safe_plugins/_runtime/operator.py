"""What the runtime needs to know of an operator."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from checkers import Call, Tensor, Weights


@dataclass(frozen=True, eq=False)
class Operator:
    """How an array function's arguments make a call."""

    plugin: str
    version: str
    inputs: tuple[str, ...]
    fields: Callable[..., Mapping[str, Any]]
    """The attributes other than weights, from the first input's descriptor and the settings."""
    weights: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    can_fault: bool = False
    faults_show: bool = False
    """Whether a fault also spoils the result visibly, so that a captured call may ignore it."""

    def call(self, tensors: Mapping[str, Tensor], settings: Sequence[object]) -> Call:
        inputs = tuple(tensors[name] for name in self.inputs if name in tensors)
        weights = {
            name: Weights(tensors[name].dtype, tensors[name].extents)
            for name in self.weights
            if name in tensors
        }
        attributes = {**self.fields(inputs[0], *settings), **weights}
        return Call(self.plugin, self.version, inputs, attributes)
