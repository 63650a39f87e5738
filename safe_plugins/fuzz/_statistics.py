"""A campaign's settings, and what it has done so far."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from checkers import Code, Finding
from checkers.generation.requirements import Requirement
from safe_plugins.fuzz._cases import Case, Kind


@dataclass(frozen=True)
class Settings:
    """A campaign ends when either budget is spent."""

    seed: int = 0
    seconds: float | None = None
    cases: int | None = None
    """Of shapes. The other kinds come with them."""
    workers: int = 1
    timeout: float = 2.0


@dataclass
class Statistics:
    cases: Counter[Kind] = field(default_factory=Counter)
    """Those that reached the plugin."""
    valid: int = 0
    """Of the shape cases."""
    runs: int = 0
    seconds: float = 0
    broken: Counter[Requirement] = field(default_factory=Counter)
    broken_alone: Counter[Requirement] = field(default_factory=Counter)
    met: Counter[Requirement] = field(default_factory=Counter)
    """By a valid call to which it applied."""
    skipped: Counter[str] = field(default_factory=Counter)
    not_covered: tuple[str, ...] = ()
    faults: dict[tuple[Code, str], tuple[Finding, Case]] = field(default_factory=dict)

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(
            self.cases + other.cases,
            self.valid + other.valid,
            self.runs + other.runs,
            max(self.seconds, other.seconds),
            self.broken + other.broken,
            self.broken_alone + other.broken_alone,
            self.met + other.met,
            self.skipped + other.skipped,
            self.not_covered or other.not_covered,
            self.faults | {key: of for key, of in other.faults.items() if key not in self.faults},
        )
