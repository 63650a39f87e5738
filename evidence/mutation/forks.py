"""Runs each trial in a fork of this process, several at a time."""

import gc
import os
import resource
import signal
import traceback
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import NoReturn, TypeVar

T = TypeVar("T")

_MAX_MEMORY = 4 * 2**30
_MAX_WAIT = 300  # seconds on the wall clock


class Verdict(IntEnum):
    """The first three are exit statuses, chosen so that nothing gives one by accident."""

    KILLED = 71
    SURVIVED = 72
    INVALID = 73  # it does not compile
    TIMED_OUT = -signal.SIGPROF


def in_forks(
    subjects: Iterable[T], trial: Callable[[T, Path], Verdict], workers: int
) -> Iterator[tuple[T, Verdict]]:
    """`trial` is given a folder that no other running trial has."""
    free = [Path(f"worker-{number}").resolve() for number in range(workers)]
    running: dict[int, tuple[T, Path]] = {}

    def finish() -> tuple[T, Verdict]:
        process, status = os.wait()
        subject, folder = running.pop(process)
        free.append(folder)
        if (code := os.waitstatus_to_exitcode(status)) == -signal.SIGALRM:
            return subject, Verdict.SURVIVED  # a stalled machine looks the same as a deadlock
        if code in (-signal.SIGSEGV, -signal.SIGABRT):
            return subject, Verdict.KILLED
        if code not in list(Verdict):
            raise RuntimeError(f"the trial of {subject} ended with status {code}")
        return subject, Verdict(code)

    gc.collect()
    gc.freeze()  # so that a collection in a fork does not copy every page
    for subject in subjects:
        folder = free.pop()
        if (process := os.fork()) == 0:
            _run_and_exit(trial, subject, folder)
        running[process] = subject, folder
        if not free:
            yield finish()
    while running:
        yield finish()


def _run_and_exit(trial: Callable[[T, Path], Verdict], subject: T, folder: Path) -> NoReturn:
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.alarm(_MAX_WAIT)
        os._exit(trial(subject, folder))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
