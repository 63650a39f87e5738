"""What the builder's and the fuzzer's child processes have in common."""

from __future__ import annotations

import fcntl
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import IO

_POLL_SECONDS = 0.05


def child_environment(scratch: str | PathLike[str]) -> dict[str, str]:
    """The child finds the same modules as this process, and leaves its files only in `scratch`."""
    modules = os.pathsep.join(map(os.path.abspath, sys.path))
    return os.environ | {"PYTHONPATH": modules, "TMPDIR": os.fspath(scratch)}


def output_file() -> IO[bytes]:
    """For a child's output. Either process may empty it, and the next write begins it."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    fcntl.fcntl(file, fcntl.F_SETFL, os.O_APPEND)
    return file


def describe_exit(status: int) -> str:
    """How a process ended, given its exit code as `subprocess` states it."""
    return f"exit status {status}" if status >= 0 else signal.strsignal(-status) or "a signal"


def hangs(process: int, poll: Callable[[float], object], timeout: float) -> bool:
    """Whether `poll`, which waits for the child's answer, stays false for `timeout` seconds.

    Counts only the time that the child runs or sleeps, so a busy machine causes no hang.
    """
    start, asleep = None, 0.0
    while not poll(_POLL_SECONDS):
        state, *fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        running = (int(fields[10]) + int(fields[11])) / os.sysconf("SC_CLK_TCK")
        start = running if start is None else start
        asleep += _POLL_SECONDS * (state not in "RD")
        if running - start + asleep >= timeout:
            return True
    return False
