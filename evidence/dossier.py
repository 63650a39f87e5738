"""All that one run found. evidence.json is this, field for field."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from evidence.outcome import Cell, Table

FORMAT = "safe-plugins-evidence"
VERSION = 1


class Verdict(StrEnum):
    PASSED = "passed"
    PARTLY_RUN = "partly run"  # what ran passed
    NOT_RUN = "not run"
    FAILED = "failed"


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    method: str
    verdict: Verdict
    summary: str
    seconds: float = 0
    figures: Mapping[str, Cell] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    left_out: Sequence[str] = ()
    tools: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Subject:
    """What the evidence is about, and where it was gathered."""

    product: str
    commit: str
    uncommitted: Sequence[str]  # the files that differ from that commit
    sources_sha256: str  # of the list in sources.sha256
    libraries: Mapping[str, str]  # the SHA-256 of each
    started: str
    machine: str
    tools: Mapping[str, str]


@dataclass(frozen=True)
class Dossier:
    subject: Subject
    steps: Sequence[Step]
    changed_during_run: Sequence[str] = ()

    @property
    def verdict(self) -> Verdict:
        verdicts = {step.verdict for step in self.steps}
        if Verdict.FAILED in verdicts or self.changed_during_run:
            return Verdict.FAILED
        return verdicts.pop() if len(verdicts) == 1 else Verdict.PARTLY_RUN

    def as_json(self) -> str:
        heading = {"format": FORMAT, "version": VERSION, "verdict": self.verdict}
        return json.dumps(heading | asdict(self), indent=2) + "\n"
