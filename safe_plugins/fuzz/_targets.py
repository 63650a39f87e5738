"""What a campaign needs of an implementation, and what it hears back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from checkers import Checked, Code, Tensor
from safe_plugins.fuzz._cases import Case, Kind


class Failure(NamedTuple):
    """Cases show the same fault when their symptoms have the same code and subject."""

    code: Code
    subject: str
    message: str


@dataclass(frozen=True)
class Answer:
    outputs: tuple[Tensor, ...] | None = None
    """None if the call was refused."""
    refusal: str = ""
    fields: Mapping[str, str] | None = None
    """The type of each field that the creator declares."""
    failure: Failure | None = None
    """What the target could judge for itself."""
    skip_reason: str = ""
    """Why the case did not reach the plugin, or says nothing about it."""
    runs: int = 0
    """Of kernels."""


class Target(Protocol):
    kinds: ClassVar[Sequence[Kind]]
    not_covered: ClassVar[Sequence[str]]
    """What no case exercises."""
    is_cheap: ClassVar[bool]
    """Whether to give it every call on the way to a valid one or a near miss, too."""

    def skip_reason(self, checked: Checked) -> str:
        """Why the call cannot be put to the plugin, if that is known without trying."""

    def answer(self, case: Case) -> Answer:
        """Runs in a process of its own, which it may end or never return to."""
