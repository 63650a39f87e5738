"""What a run found, its targets, and the file that keeps it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchmarks.operators import KINDS

ROOT = Path(__file__).parent.parent.parent
OURS, COPY = "safe-plugins", "copy"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Step:
    name: str
    passed: bool
    summary: str
    seconds: float


@dataclass(frozen=True)
class Row:
    workload: str
    op: str
    variant: str
    shape: list[int]
    boxes: int
    agrees_with_peer: bool
    microseconds: dict[str, float]

    @property
    def bandwidth(self) -> float:
        """As a share of the copy's."""
        return self.microseconds[COPY] / self.microseconds[OURS]

    @property
    def speedup(self) -> float | None:
        """Over the fastest peer, if there is one."""
        peers = [time for library, time in self.microseconds.items() if library not in (OURS, COPY)]
        return min(peers) / self.microseconds[OURS] if peers else None

    @property
    def meets_target(self) -> bool:
        target = KINDS[self.op].target
        is_fast = self.speedup is None or self.speedup >= target.gpu
        return is_fast and self.bandwidth >= target.gpu_bandwidth


@dataclass(frozen=True)
class Results:
    card: str
    versions: dict[str, str]
    source_hash: str
    steps: list[Step] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @property
    def is_correct(self) -> bool:
        return all(step.passed for step in self.steps) and all(
            row.agrees_with_peer for row in self.rows
        )

    def write(self, path: Path) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, indent=1)
        path.write_text(f"{text}\n", "utf-8")

    @staticmethod
    def read(path: Path) -> Results:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] != FORMAT_VERSION:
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
