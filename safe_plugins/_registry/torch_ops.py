"""How an operator declares its PyTorch op, without PyTorch. `safe_plugins.torch` registers it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

TORCH_OPS: dict[str, Any] = {}
"""The custom ops by name, once `safe_plugins.torch` has been imported."""


class Linear(NamedTuple):
    """The derivatives of an op whose float outputs are linear in its first input."""

    transpose: Callable[..., Any]
    """From the first input's shape, each output's gradient or None, and the other arguments."""
    require: Callable[..., None] = lambda *settings: None
    """Refuses the settings with which the op is not linear."""


class JoinAxis(NamedTuple):
    """Under `vmap`, the examples are laid end to end along an axis that the arguments have."""

    arguments: Mapping[str, int]
    """The axis in each tensor, or in a setting that is a shape. The examples share the others."""
    outputs: tuple[int, ...]


class NewAxis(NamedTuple):
    """Under `vmap`, the examples become a leading axis of these arguments and of each output."""

    arguments: tuple[str, ...]
    applies: Callable[[Sequence[int]], bool] = lambda shape: True
    """To an example whose first argument has this shape."""


class Autocast(NamedTuple):
    """Under autocast, the features take the widest of their types, and other floats float32.

    Outputs that are `like` a feature have that type, even if the kernel must run in float32.
    """

    features: tuple[str, ...]
    float32_on: tuple[str, ...] = ()
    """The device types on which the features become float32 too."""


class TorchOp(NamedTuple):
    schema: str
    """In PyTorch's notation, without the name: the inputs, then the weights, then the settings."""
    autocast: Autocast
    vmap: tuple[JoinAxis | NewAxis, ...] = ()
    """The first that applies serves all examples in one call. Otherwise each gets its own."""
    derivative: Linear | None = None
    """Without one, asking for a derivative is an error."""
