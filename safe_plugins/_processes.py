"""What the builder's and the fuzzer's child processes have in common."""

from __future__ import annotations

import os
import signal
import sys
from os import PathLike


def child_environment(scratch: str | PathLike[str]) -> dict[str, str]:
    """The child finds the same modules as this process, and leaves its files only in `scratch`."""
    modules = os.pathsep.join(map(os.path.abspath, sys.path))
    return os.environ | {"PYTHONPATH": modules, "TMPDIR": os.fspath(scratch)}


def describe_exit(status: int) -> str:
    """How a process ended, given its exit code as `subprocess` states it."""
    return f"exit status {status}" if status >= 0 else signal.strsignal(-status) or "a signal"
