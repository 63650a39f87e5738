"""What a campaign has run and found so far."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from checkers import Finding
from checkers.generation.requirements import Requirement
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._targets import FaultKey


@dataclass
class Statistics:
    cases: Counter[Kind] = field(default_factory=Counter)
    """The cases that reached the plugin."""
    valid: int = 0
    """How many of the shape cases were valid calls."""
    runs: int = 0
    seconds: float = 0
    broken: Counter[Requirement] = field(default_factory=Counter)
    broken_alone: Counter[Requirement] = field(default_factory=Counter)
    met: Counter[Requirement] = field(default_factory=Counter)
    """Counts the valid calls to which each requirement applied."""
    skipped: Counter[str] = field(default_factory=Counter)
    known: Counter[str] = field(default_factory=Counter)
    """The cases that show each fault which the spec already lists."""
    suits_builder: bool = True
    builds: int = 0
    """The shape cases of the builder's second opinion."""
    not_covered: tuple[str, ...] = ()
    faults: dict[FaultKey, tuple[Finding, Case]] = field(default_factory=dict)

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
            self.known + other.known,
            self.suits_builder and other.suits_builder,
            self.builds + other.builds,
            self.not_covered or other.not_covered,
            self.faults | other.faults | self.faults,  # the first worker's case and order win
        )
