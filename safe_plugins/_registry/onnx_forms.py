"""What an operator may ask about an ONNX node. `onnx.match.standard_nodes` gives the answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, Protocol, TypeAlias

from checkers import Finding
from checkers.expressions import Dim
from safe_plugins._registry.windows import Window


class OnnxNode(Protocol):
    """Its attributes have passed the checks of the operator's schema."""

    @property
    def opset(self) -> int: ...

    def integer(self, name: str, default: int | None = None) -> int: ...

    def integers(self, name: str, default: Iterable[int] | None = None) -> tuple[int, ...]: ...

    def real(self, name: str, default: float) -> float: ...

    def choice(self, name: str, *options: str) -> str:
        """A string attribute, whose default is the first of its options."""


class OnnxContext(Protocol):
    """The graph around the node, and the report on it."""

    def input_shape(self, index: int) -> tuple[Dim, ...]: ...

    def is_output_used(self, index: int) -> bool: ...

    def windows(self) -> Sequence[Window]:
        """One for each axis of the node's `kernel_shape`."""

    def warn(self, finding: Finding, *, unless: Dim) -> None:
        """The warning is left out if `unless` holds at every shape."""

    def decline_if_quantised(self) -> None:
        """For a pooling node, which TensorRT may run in int8 where a plugin would get floats."""

    def decline(self, reason: str) -> NoReturn:
        """The node is valid, but stays standard since the plugin would change its meaning."""

    def refuse(self, problem: Finding | str) -> NoReturn:
        """The node is wrong. A string completes "The node ..."."""


OnnxForm: TypeAlias = Callable[[OnnxNode, OnnxContext], Mapping[str, Any]]
"""The settings with which the operator computes a node, whose inputs and outputs it takes over."""
