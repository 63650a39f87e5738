"""What a run found, and the file that keeps it.

Version 1 of the file lacks the fields that have defaults here. Its rows are all of bandwidth.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
OURS, COPY = "safe-plugins", "copy"
FORMAT_VERSION = 2

# The ways in which a row is timed.
LATENCY, COLD, BANDWIDTH, HOSTED = "latency", "cold", "bandwidth", "hosted"


@dataclass(frozen=True)
class Step:
    name: str
    passed: bool
    """Whether all that ran was right."""
    summary: str
    seconds: float
    is_finished: bool = True


@dataclass(frozen=True)
class Row:
    workload: str
    op: str
    variant: str
    shape: list[int]
    boxes: int
    agrees_with_peer: bool
    microseconds: dict[str, float]
    """Ours are those of the fastest tactic, which is the one that a builder would choose."""
    method: str = BANDWIDTH
    tactics: list[float] = field(default_factory=list)
    """The microseconds of each, from tactic 1."""
    tactics_agree: bool = True
    notes: list[str] = field(default_factory=list)

    @property
    def is_correct(self) -> bool:
        return self.agrees_with_peer and self.tactics_agree

    @property
    def bandwidth(self) -> float:
        """As a share of the copy's."""
        return self.microseconds[COPY] / self.microseconds[OURS]

    @property
    def speedup(self) -> float | None:
        """Over the fastest peer, if there is one."""
        peers = [time for library, time in self.microseconds.items() if library not in (OURS, COPY)]
        return min(peers) / self.microseconds[OURS] if peers else None


@dataclass(frozen=True)
class Results:
    card: str
    versions: dict[str, str]
    source_hash: str
    steps: list[Step] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @property
    def is_correct(self) -> bool:
        return all(step.passed for step in self.steps) and all(row.is_correct for row in self.rows)

    def add(self, row: Row) -> None:
        """It takes the place of a right one that timed the same, which had fewer peers."""
        key = row.workload, row.variant, row.method
        for index, old in enumerate(self.rows):
            if old.is_correct and (old.workload, old.variant, old.method) == key:
                self.rows[index] = row
                return
        self.rows.append(row)

    def write(self, path: Path) -> None:
        """The file is whole, whenever the process is killed."""
        text = json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1)
        unfinished = path.with_suffix(".part")
        unfinished.write_text(f"{text}\n", "utf-8")
        unfinished.replace(path)

    @staticmethod
    def read(path: Path) -> Results:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"{path} has format version {stored['format_version']}")
        return Results(
            stored["card"],
            stored["versions"],
            stored["source_hash"],
            [Step(**step) for step in stored["steps"]],
            [Row(**row) for row in stored["rows"]],
        )


def source_hash(native: Path = ROOT / "native") -> str:
    """SHA-256 of the CUDA source and of every header that is not the CPU's alone."""
    digest = hashlib.sha256()
    for path in sorted(native.rglob("*")):
        name = path.relative_to(native).as_posix()
        if path.suffix in (".cu", ".cuh", ".hpp") and "cpu" not in name:
            digest.update(b"%s\0%s\0" % (name.encode(), path.read_bytes()))
    return digest.hexdigest()
