"""What a step finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

Cell = str | int | float


class NotRunError(Exception):
    """The step lacks a tool, a device or its data. The message says which."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Outcome:
    passed: bool
    summary: str  # one sentence, with the headline figures
    figures: Mapping[str, Cell] = field(default_factory=dict)  # the same, for programs
    tables: Sequence[Table] = ()
    left_out: Sequence[str] = ()  # the parts that did not run, each with its reason
