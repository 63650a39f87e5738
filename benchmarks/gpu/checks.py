"""Runs the GPU tests side by side: plainly, and under each of compute-sanitizer's tools."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path

from benchmarks.gpu.results import ROOT, Step

# A module that cannot be imported fails its step, and the other modules still run.
_PYTEST = [
    *(sys.executable, "-u", "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "gpu"),
    *("--continue-on-collection-errors", "--tb=short"),
]
_KERNELS = "tests/cuda/test_kernels.py"
# A kernel's fault spoils its process, so pytest-xdist runs the tests, and replaces that process.
TESTS = {
    "kernels": (4, [_KERNELS]),
    "over 2^31 elements": (1, ["tests/cuda/test_large_tensors.py"]),
    "fuzzing": (3, ["tests/cuda/test_fuzzing.py"]),
    "other tests": (
        4,
        ["tests/kernels", "tests/safe_plugins", "tests/docs", "tests/evidence/test_bounds.py"],
    ),
}
_TOOLS = "memcheck", "racecheck", "initcheck"
_SUMMARY = re.compile(r"(?m)(?:^\d+ (?:passed|failed|skipped|error).*(?= in )|(?<=SUMMARY: ).*)")
# In pytest's totals, in its line of progress, or from a sanitizer.
_OBJECTION = re.compile(
    r"(?m)\b[1-9]\d* (?:failed|error)|^[.sx]*[FE][.sxFE]*(?: +\[.*)?$"
    r"|={9} (?:Invalid|Uninitialized|Error|Program hit)"
)
SECONDS_TO_STOP = 5


def run_checks(logs: Path, seconds: float | None = None) -> Iterator[Step]:
    """Each step as it ends. One that takes longer than `seconds` is stopped."""
    commands = {
        name: [*_PYTEST, f"--numprocesses={processes}", *paths]
        for name, (processes, paths) in TESTS.items()
    } | {
        tool: ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=1", *_PYTEST, _KERNELS]
        for tool in _TOOLS
    }
    with ThreadPoolExecutor(len(commands)) as pool:
        steps = [pool.submit(run_step, *named, logs, seconds) for named in commands.items()]
        for step in as_completed(steps):
            yield step.result()


def run_step(name: str, command: list[str], logs: Path, seconds: float | None = None) -> Step:
    start, log = time.monotonic(), logs / (re.sub(r"\W+", "-", name) + ".log")
    with log.open("wb") as output:
        try:
            process = subprocess.Popen(
                command,
                cwd=ROOT,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except FileNotFoundError:
            return Step(name, False, f"not run: {command[0]} is not on the PATH", 0)
    is_finished = _wait(process, seconds)
    text = log.read_text("utf-8", "replace")
    summary = "; ".join(_SUMMARY.findall(text)) or f"see {log.name}"
    if is_finished:  # pytest also exits 0 when it skips everything
        passed = process.returncode == 0 and "passed" in summary
    else:
        passed = _OBJECTION.search(text) is None
    return Step(name, passed, summary, round(time.monotonic() - start, 1), is_finished)


def _wait(process: subprocess.Popen[bytes], seconds: float | None) -> bool:
    """Whether it ended by itself. If not it is interrupted, so that pytest reports what it has."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
        return True
    with suppress(subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGINT)
        process.wait(SECONDS_TO_STOP)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    return False
