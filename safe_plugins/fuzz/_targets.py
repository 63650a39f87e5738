"""The interface between a campaign and the implementation that it tests."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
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
    fix: str = ""
    """In the place of the usual one for its code."""


def without_values(message: str) -> str:
    """What stays the same in a plugin's message while its case shrinks."""
    return re.sub(r"\[.*?\]|0x\w+|-?\d[\d.e+-]*", "", message)


@dataclass(frozen=True)
class Answer:
    outputs: tuple[Tensor, ...] | None = None
    """None if the call was refused."""
    refusal: str = ""
    fields: Mapping[str, str] | None = None
    """The type of each field that the creator declares."""
    failure: Failure | None = None
    """One that the target found by itself, such as a wrong result."""
    failures: tuple[Failure, ...] = ()
    """Those beside which the outputs still count."""
    notes: tuple[str, ...] = ()
    """The parts of the case that were left out."""
    suits_builder: bool = True
    """False if TensorRT's builder could not give a fair second opinion."""
    skip_reason: str = ""
    """Why the case did not reach the plugin, or says nothing about it."""
    runs: int = 0
    """The number of kernel runs."""


class Target(Protocol):
    @property
    def kinds(self) -> Sequence[Kind]: ...

    @property
    def not_covered(self) -> Sequence[str]:
        """What no case exercises."""

    life_cycle_steps: ClassVar[Sequence[str]]
    """Those to draw a life cycle from. None if the target follows its own order."""
    is_cheap: ClassVar[bool]
    """Whether to give it every call that the generator tries, and not only the results."""

    def skip_reason(self, checked: Checked) -> str:
        """Why the call cannot be passed to the plugin, if that is known without trying."""


class Runner(Protocol):
    """Answers cases in another process, so that a campaign survives a crash or a hang."""

    slowest: float
    """The longest that an answer has taken."""
    seconds_hung: float

    def answers(self, cases: Sequence[Case], timeout: float) -> Iterator[Answer]:
        """One for each case. The caller must take them all before it asks again."""

    def close(self) -> object:
        """Ends that process. The next case gets a new one."""
