"""A process of harness/runner, which takes calls through the C interface's whole life cycle."""

from __future__ import annotations

import os
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from checkers import Call

SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0",
}
AGAINST_PAGE = -1  # as an offset, it ends a buffer at a page that cannot be read
EVERY_TACTIC = -1  # as a tactic, it runs the default, and then each, which must give the same bits
_NUMBER = struct.Struct("q")


class RunnerEndedError(Exception):
    """Its arguments are the exit status, and what the process wrote to standard error."""


class Runner:
    """`command` may start with an emulator. The environment's own sanitizer options prevail."""

    def __init__(self, *command: str | Path, **variables: str) -> None:
        self._errors = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            env=SANITIZER_OPTIONS | dict(os.environ) | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        self.backends = self._receive_bytes().decode().split()

    def exchange(
        self,
        call: Call,
        fields: Mapping[str, tuple[bytes, int, int]],
        buffers: Sequence[tuple[bytes, int]],
        output_count: int,
        backend: str,
        threads: int = 1,
        callers: int = 1,
        refusal: int = 0,
        tactic: int = 0,
    ) -> tuple[int, int, list[bytes], bytes]:
        """The status, the fault word, the outputs and the serialised state.

        `buffers` are the inputs, weights and outputs, each with its offset from an aligned address.
        `callers` threads enqueue at once. The device refuses launch number `refusal`, from one.
        A `tactic` past the last counts on from the first.
        """
        request: list[bytes | int] = [call.plugin.encode(), call.version.encode(), len(fields)]
        for name, field in fields.items():
            request += name.encode(), *field
        request.append(len(call.inputs))
        for tensor in call.inputs:
            request += len(tensor.shape), tensor.dtype.code, tensor.format.code, *tensor.extents
        request += self.backends.index(backend), threads, len(buffers) - output_count
        for buffer in buffers:
            request += buffer
        self._send([*request, callers, refusal, tactic])
        status, faults = self._receive_number(), self._receive_number()
        outputs = [self._receive_bytes() for _ in range(output_count)]
        return status, faults, outputs, self._receive_bytes()

    def report(self) -> str:
        """What the process has written to standard error."""
        self._errors.seek(0)
        return self._errors.read()

    def close(self) -> None:
        self._process.kill()
        with self._errors, suppress(BrokenPipeError):
            self._process.communicate()

    def _send(self, items: Iterable[bytes | int]) -> None:
        assert self._process.stdin is not None
        parts = (
            _NUMBER.pack(len(item)) + item if isinstance(item, bytes) else _NUMBER.pack(item)
            for item in items
        )
        try:
            self._process.stdin.writelines(parts)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise self._ending() from None

    def _receive(self, size: int) -> bytes:
        assert self._process.stdout is not None
        data = self._process.stdout.read(size)
        if len(data) < size:
            raise self._ending()
        return data

    def _receive_number(self) -> int:
        return int(_NUMBER.unpack(self._receive(_NUMBER.size))[0])

    def _receive_bytes(self) -> bytes:
        return self._receive(self._receive_number())

    def _ending(self) -> Exception:
        return RunnerEndedError(self._process.wait(), self.report())
