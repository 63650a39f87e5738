"""Builds the host executor's programs, and runs cases on them."""

import fcntl
import functools
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from checkers import DType
from safe_plugins import Fault
from tests.conftest import ROOT
from tests.cuda.cases import buffers_of
from tests.kernels import tester

SOURCE = Path(__file__).parent / "executor"
BUILD = ROOT / "build" / "cuda-executor"

# pip puts cmake and ninja beside Python, which need not be on the PATH.
_ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join([os.environ["PATH"], str(Path(sys.executable).parent)]),
    "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0",
}


@functools.cache
def build(program):
    BUILD.mkdir(parents=True, exist_ok=True)
    commands = [["cmake", "--build", BUILD, "--target", program, "-j", str(os.cpu_count())]]
    with (BUILD / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (BUILD / "build.ninja").exists():
            commands.insert(0, ["cmake", "-S", SOURCE, "-B", BUILD, "-G", "Ninja"])
        for command in commands:
            subprocess.run(command, env=_ENVIRONMENT, check=True)
    return BUILD / program


def run_planted(kind, *arguments, **variables):
    command = [build(f"planted_{kind}"), *arguments]
    return subprocess.run(command, env=_ENVIRONMENT | variables, capture_output=True, text=True)


class Outcome(NamedTuple):
    status: int
    faults: Fault
    output: np.ndarray  # in its physical shape


class Runner:
    """A process of executor/runner.cpp, which reads what `_request` writes."""

    def __init__(self, kind, **variables):
        self._kind = kind
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._process = subprocess.Popen(
            [build(f"runner_{kind}")],
            env=_ENVIRONMENT | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        with self._errors:
            if error_type is not None:
                self._process.kill()
            self._process.communicate()
            assert error_type is not None or self._process.returncode == 0, self._report()

    def run(self, case, refused_launch=0):
        """The device refuses launch number `refused_launch`, counting from one."""
        buffers = buffers_of(case)
        self._process.stdin.write(_encode([*_request(case, buffers), refused_launch]))
        self._process.stdin.flush()
        status, faults = (int.from_bytes(self._receive(), sys.byteorder) for _ in range(2))
        blank = buffers[-1].array
        output = np.frombuffer(self._receive(), blank.dtype).reshape(blank.shape)
        return Outcome(status, Fault(faults), output)

    def check(self, case):
        try:
            status, faults, output = self.run(case)
            assert status == 0, self._report()
            tester.verify(case, output, faults)
        except (AssertionError, BrokenPipeError) as error:
            error.add_note(f"in the {self._kind} build: {tester.summary(case)}")
            raise

    def _receive(self):
        size = self._process.stdout.read(8)
        if not size:
            raise AssertionError(f"exit status {self._process.wait()}\n{self._report()}")
        return self._process.stdout.read(*struct.unpack("q", size))

    def _report(self):
        self._errors.seek(0)
        return self._errors.read()


def _request(case, buffers):
    yield from (case.plugin.encode(), case.version.encode(), len(case.attributes))
    for name, value in case.attributes.items():
        if not isinstance(value, np.ndarray):
            value = np.array(value, "float32" if isinstance(value, float) else "int32")
        yield from (name.encode(), value.tobytes(), DType(value.dtype.name).code, value.size)
    yield len(case.inputs)
    for tensor in case.inputs:
        yield from (len(tensor.shape), tensor.dtype.code, tensor.format.code, *tensor.shape)
    yield len(buffers)
    for array, offset in buffers:
        yield from (array.tobytes(), offset)


def _encode(items):
    return b"".join(
        struct.pack("q", len(item)) + item if isinstance(item, bytes) else struct.pack("q", item)
        for item in items
    )
