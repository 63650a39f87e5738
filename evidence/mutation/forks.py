"""Runs the tests of each mutant in a fork of this process, several at a time."""

import gc
import os
import resource
import signal
import traceback
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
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


_BY_EXIT_CODE = {status.value: status for status in MutantStatus} | {
    -signal.SIGALRM: MutantStatus.SURVIVED,  # a stalled machine looks the same as a deadlock
    -signal.SIGSEGV: MutantStatus.KILLED,
    -signal.SIGABRT: MutantStatus.KILLED,
}


def in_forks(
    mutants: Iterable[Mutant], test: Callable[[Mutant], MutantStatus]
) -> Iterator[tuple[Mutant, MutantStatus]]:
    running: dict[int, Mutant] = {}

    def wait() -> tuple[Mutant, MutantStatus]:
        process, status = os.wait()
        mutant, code = running.pop(process), os.waitstatus_to_exitcode(status)
        if code not in _BY_EXIT_CODE:
            raise RuntimeError(f"the test of {mutant} ended with status {code}")
        return mutant, _BY_EXIT_CODE[code]

    gc.collect()
    gc.freeze()  # so that a collection in a fork does not copy every page
    for mutant in mutants:
        if (process := os.fork()) == 0:
            _run_and_exit(test, mutant)
        running[process] = mutant
        if len(running) == (os.cpu_count() or 1):
            yield wait()
    while running:
        yield wait()


def _run_and_exit(test: Callable[[Mutant], MutantStatus], mutant: Mutant) -> NoReturn:
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.alarm(_MAX_WAIT)
        os._exit(test(mutant))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
