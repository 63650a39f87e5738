"""Runs a campaign in worker processes, so that no plugin is ever loaded into the caller's."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from multiprocessing.connection import wait

from safe_plugins._processes import child_environment, describe_exit
from safe_plugins.fuzz._cases import Case, FuzzError, PluginUnderTest
from safe_plugins.fuzz._sandbox import output_tail
from safe_plugins.fuzz._statistics import Settings, Statistics

_LOADING_SECONDS = 120


def run(
    subject: PluginUnderTest, settings: Settings, case: Case | None = None
) -> Iterator[Statistics]:
    """The sum of the workers' tallies, each time that one reports. A `case` is run alone."""
    with ExitStack() as stack:
        workers = [stack.enter_context(_Worker()) for _ in range(settings.workers)]
        for number, worker in enumerate(workers):
            worker.connection.send((subject, settings, number, case))
        while busy := [worker for worker in workers if not worker.is_done]:
            is_loading = any(worker.stats is None for worker in busy)
            ready = wait([of.connection for of in busy], _LOADING_SECONDS if is_loading else None)
            if not ready:
                raise FuzzError(f"the plugin did not load within {_LOADING_SECONDS} seconds")
            for worker in busy:
                if worker.connection in ready:
                    worker.receive()
            yield sum((worker.stats for worker in workers if worker.stats), Statistics())


class _Worker:
    def __init__(self) -> None:
        self.stats: Statistics | None = None
        self.is_done = False
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        # What a worker leaves behind when it is killed goes with this folder.
        self._folder = tempfile.TemporaryDirectory(prefix="safe-plugins-")
        self.connection, theirs = Pipe()
        environment = child_environment(self._folder.name) | {
            "PYTHONHASHSEED": "0",  # so that a seed gives the same cases every time
            "OPENBLAS_NUM_THREADS": "1",
        }
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-Pum", "safe_plugins.fuzz._worker_main", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env=environment,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )

    def __enter__(self) -> _Worker:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)  # with a child that may be hanging
        self._process.wait()
        self.connection.close()
        self._output.close()
        self._folder.cleanup()

    def receive(self) -> None:
        try:
            message = self.connection.recv()
        except (EOFError, ConnectionError):
            when = "while it loaded the plugin" if self.stats is None else "unexpectedly"
            how, words = describe_exit(self._process.wait()), output_tail(self._output.fileno())
            raise FuzzError(f"a worker ended {when}: {how}. {words}") from None
        if isinstance(message, str):
            raise FuzzError(message)
        self.stats, self.is_done = message or self.stats, message is None
