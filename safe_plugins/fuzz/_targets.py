"""The interface between a campaign and the implementation that it tests."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from checkers import Checked, Code, Place, Tensor
from safe_plugins.fuzz._cases import Case, Kind

FaultKey = tuple[Code, str]
"""Cases show the same fault when their failures have the same code and subject."""


class Failure(NamedTuple):
    code: Code
    subject: str
    message: str
    rule: str = ""
    place: Place | None = None


@dataclass(frozen=True)
class Answer:
    outputs: tuple[Tensor, ...] | None = None
    """None if the call was refused."""
    refusal: str = ""
    fields: Mapping[str, str] | None = None
    """The type of each field that the creator declares."""
    failure: Failure | None = None
    """One that the target found by itself, such as a wrong result."""
    skip_reason: str = ""
    """Why the case did not reach the plugin, or says nothing about it."""
    runs: int = 0
    """The number of kernel runs."""


class Target(Protocol):
    kinds: ClassVar[Sequence[Kind]]
    not_covered: Sequence[str]
    """What no case exercises."""
    is_cheap: ClassVar[bool]
    """Whether to give it every call that the generator tries, and not only the results."""

    def skip_reason(self, checked: Checked) -> str:
        """Why the call cannot be passed to the plugin, if that is known without trying."""

    def answer(self, case: Case) -> Answer:
        """Runs in a process of its own, so it may crash or hang."""
