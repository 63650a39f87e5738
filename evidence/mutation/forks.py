"""Runs the tests of each mutant in a fork of this process, several at a time."""

import gc
import os
import resource
import signal
import traceback
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

from evidence.mutation.mutants import Mutant

_MAX_MEMORY = 4 * 2**30
_MAX_WAIT = 300  # seconds on the wall clock


class MutantStatus(IntEnum):
    """The first three are exit statuses, chosen so that nothing gives one by accident."""

    KILLED = 71
    SURVIVED = 72
    INVALID = 73  # it does not compile
    TIMED_OUT = -signal.SIGPROF


MutantTest = Callable[[Mutant, Path], MutantStatus]


def in_forks(mutants: Iterable[Mutant], test: MutantTest) -> Iterator[tuple[Mutant, MutantStatus]]:
    """`test` is given a folder that no other running fork has."""
    free = [Path(f"worker-{number}").resolve() for number in range(os.cpu_count() or 1)]
    running: dict[int, tuple[Mutant, Path]] = {}

    def finish() -> tuple[Mutant, MutantStatus]:
        process, status = os.wait()
        mutant, folder = running.pop(process)
        free.append(folder)
        if (code := os.waitstatus_to_exitcode(status)) == -signal.SIGALRM:
            return mutant, MutantStatus.SURVIVED  # a stalled machine looks the same as a deadlock
        if code in (-signal.SIGSEGV, -signal.SIGABRT):
            return mutant, MutantStatus.KILLED
        if code not in list(MutantStatus):
            raise RuntimeError(f"the test of {mutant} ended with status {code}")
        return mutant, MutantStatus(code)

    gc.collect()
    gc.freeze()  # so that a collection in a fork does not copy every page
    for mutant in mutants:
        folder = free.pop()
        if (process := os.fork()) == 0:
            _run_and_exit(test, mutant, folder)
        running[process] = mutant, folder
        if not free:
            yield finish()
    while running:
        yield finish()


def _run_and_exit(test: MutantTest, mutant: Mutant, folder: Path) -> NoReturn:
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.alarm(_MAX_WAIT)
        os._exit(test(mutant, folder))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
