"""All that one run found, which evidence.json stores."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from checkers.enums import StrEnum
from evidence.outcome import Cell, Table

FORMAT = "safe-plugins-evidence"
VERSION = 1


class Status(StrEnum):
    PASSED = "passed"
    PARTLY_RUN = "partly run"  # what ran passed
    NOT_RUN = "not run"
    FAILED = "failed"


@dataclass(frozen=True)
class StepResult:
    name: str
    title: str
    method: str
    status: Status
    summary: str
    seconds: float = 0
    figures: Mapping[str, Cell] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    left_out: Sequence[str] = ()
    tools: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Subject:
    """What the evidence is about, and where it was collected."""

    product: str
    commit: str
    uncommitted: Sequence[str]  # the files that differ from that commit
    sources_sha256: str  # of the list in sources.sha256
    libraries: Mapping[str, str]  # the SHA-256 of each
    started: str
    machine: str
    tools: Mapping[str, str]


@dataclass(frozen=True)
class EvidenceReport:
    subject: Subject
    steps: Sequence[StepResult]
    changed_during_run: Sequence[str] = ()

    @property
    def status(self) -> Status:
        statuses = {step.status for step in self.steps}
        if Status.FAILED in statuses or self.changed_during_run:
            return Status.FAILED
        return statuses.pop() if len(statuses) == 1 else Status.PARTLY_RUN

    def as_json(self) -> str:
        heading = {"format": FORMAT, "version": VERSION, "verdict": self.status}
        return json.dumps(heading | asdict(self, dict_factory=_with_json_keys), indent=2) + "\n"


def _with_json_keys(fields: list[tuple[str, object]]) -> dict[str, object]:
    return {"verdict" if name == "status" else name: value for name, value in fields}
