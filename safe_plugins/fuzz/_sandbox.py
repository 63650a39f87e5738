"""Runs a target's cases in a forked process, so that the campaign survives a crash or a hang."""

from __future__ import annotations

import faulthandler
import os
import resource
import signal
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import NoReturn

from checkers import Code
from safe_plugins._processes import describe_exit, hangs, output_file
from safe_plugins.errors import Error
from safe_plugins.fuzz._cases import Case, FuzzError
from safe_plugins.fuzz._targets import Answer, Failure

_TAIL_BYTES = 300


def output_tail(descriptor: int) -> str:
    """The last line in a file of a process's output."""
    size = os.fstat(descriptor).st_size
    tail = os.pread(descriptor, _TAIL_BYTES, max(size - _TAIL_BYTES, 0))
    return "".join(tail.decode(errors="replace").strip().splitlines()[-1:])


class Sandbox:
    """The target is loaded before the fork, so a new child costs milliseconds."""

    def __init__(self, answer: Callable[[Case], Answer]) -> None:
        self._answer = answer
        self._child: tuple[int, Connection] | None = None
        self._output = output_file()
        self.slowest = 0.0
        self.seconds_hung = 0.0

    def answers(self, cases: Sequence[Case], timeout: float) -> Iterator[Answer]:
        done = 0
        while done < len(cases):
            process, connection = self._child = self._child or self._fork()
            connection.send(cases[done:])
            while self._child and done < len(cases):
                yield self._receive(process, connection, timeout)
                done += 1

    def close(self) -> int:
        """Ends the child, and gives its exit code."""
        if self._child is None:
            return 0
        (process, connection), self._child = self._child, None
        os.kill(process, signal.SIGKILL)
        connection.close()
        return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])

    def _receive(self, process: int, connection: Connection, timeout: float) -> Answer:
        if hangs(process, connection.poll, timeout):
            self.close()
            self.seconds_hung += timeout
            return Answer(failure=Failure(Code.HANG, "", "The plugin does not return."))
        try:
            answer, seconds = connection.recv()
        except (EOFError, ConnectionError):
            how, tail = describe_exit(self.close()), output_tail(self._output.fileno())
            message = f"The plugin ends the process: {how}." + (tail and f" Last output: {tail}")
            return Answer(failure=Failure(Code.CRASH, how, message))
        if not isinstance(answer, Answer):
            raise FuzzError(answer)
        self.slowest = max(self.slowest, seconds)
        return answer

    def _fork(self) -> tuple[int, Connection]:
        connection, child_end = Pipe()
        if (process := os.fork()) == 0:
            connection.close()
            self._serve(child_end)
        child_end.close()
        return process, connection

    def _serve(self, connection: Connection) -> NoReturn:
        try:
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            for stream in (1, 2):
                os.dup2(self._output.fileno(), stream)
            while True:
                for case in connection.recv():
                    self._output.truncate(0)
                    start = time.process_time()
                    connection.send((self._answer(case), time.process_time() - start))
        except Error as error:
            connection.send((str(error), 0))
        except Exception:
            connection.send((f"internal fault, please report it: {traceback.format_exc()}", 0))
        finally:
            os._exit(1)
