"""Reads the conditions of a program from `llvm-cov export`, and merges their compiled copies."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

# llvm::coverage::CounterMappingRegion::RegionKind
_EXPANSION, _CONDITION_OF_COMPOUND = 1, 6


class Span(NamedTuple):
    file: Path
    start: tuple[int, int]  # line and column, from 1
    end: tuple[int, int]

    def contains(self, other: "Span") -> bool:
        return self.file == other.file and self.start <= other.start and other.end <= self.end

    def line(self) -> str:
        return self.file.read_text().splitlines()[self.start[0] - 1].strip()

    def text(self) -> str:
        lines = self.file.read_text().splitlines()[self.start[0] - 1 : self.end[0]]
        lines[-1] = lines[-1][: self.end[1] - 1]
        lines[0] = lines[0][self.start[1] - 1 :]
        return " ".join(" ".join(lines).split())


class Copy(NamedTuple):
    """A condition as it was compiled into one function."""

    was_true: bool
    was_false: bool
    is_covered: bool


@dataclass
class Condition:
    place: Span
    site: Span  # where the macro that holds it is used, or else `place` again
    is_in_compound: bool  # whether its decision has other conditions
    copies: list[Copy] = field(default_factory=list)

    @property
    def is_covered(self) -> bool:
        return any(copy.is_covered for copy in self.copies)

    @property
    def gap(self) -> str:
        was_true = any(copy.was_true for copy in self.copies)
        was_false = any(copy.was_false for copy in self.copies)
        if was_true and was_false:
            return "no independence pair" if self.is_in_compound else "not both ways in one copy"
        return "never false" if was_true else "never true" if was_false else "never reached"


@dataclass(frozen=True)
class Coverage:
    conditions: Sequence[Condition]
    constant_decisions: Sequence[Span]  # with a condition that is constant in every copy
    unexecuted_functions: Sequence[Span]  # of which no copy ran

    def within(self, is_wanted: Callable[[Path], bool]) -> "Coverage":
        return Coverage(
            [condition for condition in self.conditions if is_wanted(condition.site.file)],
            [span for span in self.constant_decisions if is_wanted(span.file)],
            [span for span in self.unexecuted_functions if is_wanted(span.file)],
        )


def read(export: str) -> Coverage:
    conditions: dict[tuple[Span, Span], Condition] = {}
    sizes: dict[Span, int] = {}
    has_run: dict[Span, bool] = {}
    for record in json.loads(export)["data"][0]["functions"]:
        function = _Function(record)
        has_run[function.body] = has_run.get(function.body, False) or record["count"] > 0
        sizes |= {decision: len(flags) for decision, flags in function.decisions}
        for found in function.conditions():
            merged = conditions.setdefault((found.site, found.place), found)
            if merged is not found:
                merged.copies += found.copies
    compound = [found.place for found in conditions.values() if found.is_in_compound]
    return Coverage(
        [conditions[key] for key in sorted(conditions)],
        sorted(place for place, size in sizes.items() if sum(map(place.contains, compound)) < size),
        sorted(place for place, ran in has_run.items() if not ran),
    )


class _Branch(NamedTuple):
    place: Span
    site: Span
    was_true: bool
    was_false: bool
    is_in_compound: bool

    @property
    def went_both_ways(self) -> bool:
        return self.was_true and self.was_false


class _Function:
    """One compiled function. Its file 0 is its own, and each other file is one use of a macro."""

    def __init__(self, record: dict[str, Any]) -> None:
        self._files = [Path(name).resolve() for name in record["filenames"]]
        self._uses = {row[6]: row for row in record["regions"] if row[7] == _EXPANSION}
        self.body = self._place(record["regions"][0], 0)
        self.decisions = [(self._place(row, 0), row[6]) for row in record["mcdc_records"]]
        self._branches = [
            _Branch(
                self._place(row, row[6]),
                self._site(row, row[6]),
                was_true=row[4] > 0,
                was_false=row[5] > 0,
                is_in_compound=row[8] == _CONDITION_OF_COMPOUND,
            )
            for row in record["branches"]
        ]

    def conditions(self) -> Iterator[Condition]:
        independent = set(self._independent())
        for branch in self._branches:
            is_covered = branch in independent if branch.is_in_compound else branch.went_both_ways
            copy = Copy(branch.was_true, branch.was_false, is_covered)
            yield Condition(branch.place, branch.site, branch.is_in_compound, [copy])

    def _independent(self) -> Iterator[_Branch]:
        """The export has a flag for each condition of a decision, in source order, but no place."""
        compound = [branch for branch in self._branches if branch.is_in_compound]
        for decision, flags in self.decisions:
            own = [branch for branch in compound if decision.contains(branch.place)]
            if len(own) == len(flags):
                yield from (branch for branch, flag in zip(own, flags, strict=True) if flag)
                continue
            # A constant has a flag and no branch, so the order is lost. Only a condition that went
            # both ways can have a pair: credit those if that leaves no doubt.
            varied = [branch for branch in own if branch.went_both_ways]
            if len(own) < len(flags) and len(varied) == sum(flags):
                yield from varied

    def _place(self, region: Sequence[int], file: int) -> Span:
        return Span(self._files[file], (region[0], region[1]), (region[2], region[3]))

    def _site(self, region: Sequence[int], file: int) -> Span:
        while file != 0:
            region = self._uses[file]
            file = region[5]
        return self._place(region, 0)
