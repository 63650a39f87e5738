"""A process of runner.cpp, and the requests that it reads."""

import os
import struct
import subprocess
import tempfile
from typing import NamedTuple

import numpy as np

from checkers import DType
from safe_plugins import Fault
from tests.kernels import tester

SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0",
}
_AGAINST_PAGE = -1  # an offset; see buffer.hpp
_NUMBER = struct.Struct("q")


class Reply(NamedTuple):
    status: int
    faults: Fault
    output: np.ndarray | tuple  # in physical shape; a tuple if there are several
    state: bytes  # from sp_serialize


class Runner:
    """`command` may start with an emulator. The environment's own sanitizer options prevail."""

    def __init__(self, *command, **variables):
        self._errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            env=SANITIZER_OPTIONS | dict(os.environ) | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        self.backends = self._receive_bytes().decode().split()

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        with self._errors:
            if error_type is not None:
                self._process.kill()
            self._process.communicate()
            assert error_type is not None or self._process.returncode == 0, self.report()

    def run(
        self,
        case,
        backend=None,
        *,
        buffers=None,
        threads=1,
        callers=1,
        against_page=False,
        refusal=0,
    ):
        """Has `callers` threads enqueue the case at once, on one pool of `threads`.

        `buffers` are the case's, if they are at hand.
        `against_page` ends each tensor at a page that cannot be read, in place of its misalignment.
        The device refuses launch number `refusal`, counting from one.
        """
        buffers = buffers or tester.buffers_of(case)
        blanks = tester.blank_outputs(case, buffers)
        request = [
            *_description(case),
            *(self.backends.index(backend) if backend else 0, threads, len(buffers) - len(blanks)),
        ]
        for array, offset in buffers:
            request += array.tobytes(), _AGAINST_PAGE if against_page else offset
        self._send([*request, callers, refusal])

        status, faults = self._receive_number(), Fault(self._receive_number())
        outputs = [np.frombuffer(self._receive_bytes(), y.dtype).reshape(y.shape) for y in blanks]
        return Reply(status, faults, tester.as_result(outputs), self._receive_bytes())

    def report(self):
        """What the process has written to standard error."""
        self._errors.seek(0)
        return self._errors.read()

    def _send(self, items):
        parts = (
            _NUMBER.pack(len(item)) + item if isinstance(item, bytes) else _NUMBER.pack(item)
            for item in items
        )
        try:
            self._process.stdin.writelines(parts)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise self._ending() from None

    def _receive(self, size):
        data = self._process.stdout.read(size)
        if len(data) < size:
            raise self._ending()
        return data

    def _receive_number(self):
        return _NUMBER.unpack(self._receive(_NUMBER.size))[0]

    def _receive_bytes(self):
        return self._receive(self._receive_number())

    def _ending(self):
        return AssertionError(f"exit status {self._process.wait()}\n{self.report()}")


def fields_of(case):
    """Each attribute as an array of the type that the C interface takes."""
    return {
        name: value
        if isinstance(value, np.ndarray)
        else np.array(value, "float32" if np.asarray(value).dtype.kind == "f" else "int32")
        for name, value in case.attributes.items()
    }


def _description(case):
    yield from (case.plugin.encode(), case.version.encode(), len(case.attributes))
    for name, value in fields_of(case).items():
        yield from (name.encode(), value.tobytes(), DType(value.dtype.name).code, value.size)
    yield len(case.inputs)
    for tensor in case.inputs:
        yield from (len(tensor.shape), tensor.dtype.code, tensor.format.code, *tensor.shape)
