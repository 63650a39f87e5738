"""The host's child process: starts it, and makes one request at a time."""

from __future__ import annotations

import functools
import os
import re
import select
import signal
import socket
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from safe_plugins._host._calls import CudaCall, read_calls
from safe_plugins._host._compiling import LIBRARY, PROGRAM, host_folder
from safe_plugins._host._errors import Crashed, HostError, Hung, Refused, Unsupported
from safe_plugins._host._imports import Imports, read_imports
from safe_plugins._host._stand_in import link_stand_ins
from safe_plugins._host._wire import Reader, Value, encode
from safe_plugins._processes import describe_exit, hangs, output_file

_DONE, _REFUSED, _UNSUPPORTED = range(3)
_TAIL_CHARACTERS, _TAIL_LINES, _MAX_READ_BYTES = 400, 3, 1 << 16
_CALL = re.compile(r"\x1e([a-z-]+\t[^\t\n]*\t-?\d+\t.*\n)")  # native/cuda/log.hpp
_OUT_OF_MEMORY = "the plugin needs more host memory than the host allows"  # native/cuda/heap.cpp


@functools.lru_cache(maxsize=16)
def _imports(libraries: tuple[Path, ...], modified: tuple[int, ...]) -> Imports:
    return read_imports(libraries)


class Process:
    def __init__(
        self, library: Path, gpu: bool, timeout: float, environment: Mapping[str, str]
    ) -> None:
        folder, variables = host_folder(), {**os.environ, **environment}
        preloaded = variables.get("LD_PRELOAD", "").replace(":", " ").split()
        files = library, folder / LIBRARY, *filter(Path.is_file, map(Path, preloaded))
        self.imports = _imports(files, tuple(file.stat().st_mtime_ns for file in files))
        stand_ins, names = link_stand_ins(folder, self.imports, gpu=gpu)
        # Once a name is loaded, it wins over whatever the library's own search path holds.
        variables["LD_PRELOAD"] = " ".join([*preloaded, *names])
        paths = str(stand_ins), variables.get("LD_LIBRARY_PATH")
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, paths))

        self.timeout, self.slowest = timeout, 0.0
        self.calls: list[CudaCall] = []
        self._output = output_file()
        self._socket, child_end = socket.socketpair()
        with child_end:
            self._child = subprocess.Popen(
                [folder / PROGRAM, str(child_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env=variables,
                pass_fds=[child_end.fileno()],
                start_new_session=True,
            )
        self._replies, self._poll = self._socket.makefile("rb"), select.poll()
        self._poll.register(self._socket, select.POLLIN)

    @property
    def is_closed(self) -> bool:
        return self._child.returncode is not None

    def close(self) -> None:
        self._end()
        for stream in self._replies, self._socket, self._output:
            stream.close()

    def take_output(self) -> str:
        text = self._written(0)
        os.ftruncate(self._output.fileno(), 0)
        return _CALL.sub("", text)

    def request(self, step: str, *values: Value) -> Reader:
        if self.is_closed:
            raise HostError("the host has ended")
        written, start = os.fstat(self._output.fileno()).st_size, time.monotonic()
        with suppress(ConnectionError):  # which shows as no reply
            self._socket.sendall(encode(bytes(encode(step, *values))))
        if hangs(self._child.pid, lambda seconds: self._poll.poll(1000 * seconds), self.timeout):
            self._end()
            self.calls += (calls := self._last_calls(written))
            reason = f"no answer within {self.timeout:g} seconds"
            raise Hung(step, reason, self._tail(written), calls)
        if (reply := self._receive()) is None:
            how, tail = describe_exit(self._end()), self._tail(written)
            self.calls += (calls := self._last_calls(written))
            if tail.endswith(_OUT_OF_MEMORY):
                raise Unsupported(step, _OUT_OF_MEMORY)
            raise Crashed(step, how, tail, calls)
        self.slowest = max(self.slowest, time.monotonic() - start)
        status = reply.integer()
        self.calls += (calls := read_calls(reply.text()))
        if status == _DONE:
            return Reader(reply.data())
        if status == _REFUSED:
            raise Refused(step, reply.text(), self._tail(written), calls)
        raise Unsupported(step, reply.text()) if status == _UNSUPPORTED else HostError(reply.text())

    def _receive(self) -> Reader | None:
        with suppress(ConnectionError):
            if len(header := self._replies.read(8)) == 8:
                size = Reader(header).integer()
                if len(content := self._replies.read(size)) == size:
                    return Reader(content)
        return None

    def _end(self) -> int:
        if not self.is_closed:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)  # with anything that it started
        return self._child.wait()

    def _written(self, start: int) -> str:
        descriptor = self._output.fileno()
        start = max(start, os.fstat(descriptor).st_size - _MAX_READ_BYTES)
        return os.pread(descriptor, _MAX_READ_BYTES, start).decode(errors="replace")

    def _tail(self, start: int) -> str:
        lines = _CALL.sub("", self._written(start)).splitlines()
        kept = [line.strip().removeprefix("error: ") for line in lines]
        return " ".join(list(filter(None, kept))[-_TAIL_LINES:])[-_TAIL_CHARACTERS:]

    def _last_calls(self, start: int) -> tuple[CudaCall, ...]:
        """Of a step that gave no reply."""
        return read_calls("".join(_CALL.findall(self._written(start))))
