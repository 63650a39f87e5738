"""Does jobs until a deadline, and saves each result as it comes.

A kernel's fault spoils its process, and one that hangs cannot be interrupted. So jobs run in a
worker, which is replaced after any failure.
"""

from __future__ import annotations

import multiprocessing
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from benchmarks.gpu import report
from benchmarks.gpu.results import Results, Row, Step

_JOB_SECONDS = 60
_FAILURES_PER_OPERATOR = 2  # each costs a new worker, so one broken kernel could take all the time


class Job(NamedTuple):
    name: str
    op: str
    measure: Callable[[], list[Row]]


class Run:
    def __init__(self, results: Results, folder: Path, seconds: float) -> None:
        self.results, self._folder = results, folder
        self._deadline = time.monotonic() + seconds
        self._worker: _Worker | None = None
        self._failures = Counter[str]()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def record(self, steps: Iterable[Step]) -> None:
        for step in steps:
            print(f"{step.name}: {step.summary}", file=sys.stderr)
            self.results.steps.append(step)
            self._save()

    def measure(self, stage: str, jobs: Sequence[Job], job_seconds: float = _JOB_SECONDS) -> None:
        start, done, failures = time.monotonic(), 0, []
        for job in jobs:
            if self.seconds_left <= 0 or self._failures[job.op] >= _FAILURES_PER_OPERATOR:
                continue
            self._worker = self._worker or _Worker()
            reply = self._worker.ask(job.measure, min(job_seconds, self.seconds_left))
            if isinstance(reply, list):
                done += 1
                for row in reply:
                    self.results.add(row)
                self._save()
                continue
            self.close()
            if reply is not None or self.seconds_left > 0:
                reason = reply or f"no answer in {job_seconds:g} s"
                print(f"{stage}: {job.name} failed: {reason}", file=sys.stderr)
                failures.append(f"{job.name}: {reason}")
                self._failures[job.op] += 1
        summary = "; ".join([f"{done} of {len(jobs)} done", *failures])
        seconds = round(time.monotonic() - start, 1)
        self.record([Step(stage, not failures, summary, seconds, done == len(jobs))])

    def close(self) -> None:
        if self._worker is not None:
            self._worker.kill()
            self._worker = None

    def _save(self) -> None:
        self.results.write(self._folder / "results.json")
        (self._folder / "results.md").write_text(f"{report.markdown(self.results)}\n", "utf-8")


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        self._connection, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(other_end,))
        self._process.start()
        other_end.close()

    def ask(self, measure: Callable[[], list[Row]], seconds: float) -> list[Row] | str | None:
        """The rows, or why there are none, or None if it takes too long."""
        try:
            self._connection.send(measure)
            return self._connection.recv() if self._connection.poll(seconds) else None
        except (EOFError, ConnectionError):
            self._process.join(1)
            return f"the process ended with status {self._process.exitcode}"

    def kill(self) -> None:
        self._process.kill()
        self._process.join(5)
        self._connection.close()


def _serve(connection: Connection) -> None:
    with suppress(EOFError):
        while True:
            measure = connection.recv()
            try:
                connection.send(measure())
            except Exception as error:
                traceback.print_exc()
                connection.send(f"{type(error).__name__}: {error}"[:300])
