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
from safe_plugins.fuzz._cases import Case, FuzzError
from safe_plugins.fuzz._sandbox import output_tail
from safe_plugins.fuzz._settings import PluginUnderTest, Settings
from safe_plugins.fuzz._statistics import Statistics

_LOADING_SECONDS = 120
# The first entry of the path is the working folder, whose files must not stand in for modules.
_PROGRAM = """import sys
del sys.path[0]
from safe_plugins.fuzz._worker_main import main
main(int(sys.argv[1]))"""


def run_workers(
    plugin: PluginUnderTest, settings: Settings, case: Case | None = None
) -> Iterator[Statistics]:
    """The sum of the workers' statistics, each time that one reports. A `case` is run alone."""
    with ExitStack() as stack:
        workers = [_Worker(stack) for _ in range(settings.workers)]
        for number, worker in enumerate(workers):
            worker.connection.send((plugin, settings, number, case))
        while busy := [worker for worker in workers if not worker.is_done]:
            is_loading = any(worker.stats is None for worker in busy)
            connections = [worker.connection for worker in busy]
            ready = wait(connections, _LOADING_SECONDS if is_loading else None)
            if not ready:
                raise FuzzError(f"the plugin did not load within {_LOADING_SECONDS} seconds")
            for worker in busy:
                if worker.connection in ready:
                    worker.receive()
            yield sum((worker.stats for worker in workers if worker.stats), Statistics())


class _Worker:
    def __init__(self, stack: ExitStack) -> None:
        self.stats: Statistics | None = None
        self.is_done = False
        self._output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # What a worker leaves behind when it is killed goes with this folder.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="safe-plugins-"))
        self.connection, child_end = Pipe()
        stack.enter_context(self.connection)
        environment = child_environment(folder) | {
            "PYTHONHASHSEED": "0",  # so that a seed gives the same cases every time
            "OPENBLAS_NUM_THREADS": "1",
        }
        with child_end:
            self._process = subprocess.Popen(
                [sys.executable, "-uc", _PROGRAM, str(child_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env=environment,
                pass_fds=[child_end.fileno()],
                start_new_session=True,
            )
        stack.callback(self._kill)

    def _kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)  # with a child that may be hanging
        self._process.wait()

    def receive(self) -> None:
        try:
            message = self.connection.recv()
        except (EOFError, ConnectionError):
            when = "while it loaded the plugin" if self.stats is None else "unexpectedly"
            how, tail = describe_exit(self._process.wait()), output_tail(self._output.fileno())
            raise FuzzError(f"a worker ended {when}: {how}. {tail}") from None
        if isinstance(message, FuzzError):
            raise message
        self.stats, self.is_done = message or self.stats, message is None
