"""Runs the GPU tests, plainly and under each of compute-sanitizer's tools, side by side."""

from __future__ import annotations

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.gpu.results import ROOT, Step

_PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "gpu"]
_SANITIZED_TESTS = "tests/cuda"
_TOOLS = "memcheck", "racecheck", "initcheck"
_SUMMARY = re.compile(r"(?m)(?:^\d+ (?:passed|failed|skipped).*(?= in )|(?<=SUMMARY: ).*)")


def run_checks(logs: Path) -> list[Step]:
    commands = {"tests": _PYTEST} | {
        tool: [
            "compute-sanitizer",
            f"--tool={tool}",
            "--error-exitcode=1",
            *_PYTEST,
            _SANITIZED_TESTS,
        ]
        for tool in _TOOLS
    }
    with ThreadPoolExecutor(len(commands)) as pool:
        return list(pool.map(lambda name: run_step(name, commands[name], logs), commands))


def run_step(name: str, command: list[str], logs: Path) -> Step:
    start, log = time.monotonic(), logs / f"{name}.log"
    try:
        with log.open("wb") as output:
            finished = subprocess.run(command, cwd=ROOT, stdout=output, stderr=subprocess.STDOUT)
    except FileNotFoundError:
        return Step(name, False, f"not run: {command[0]} is not on the PATH", 0)
    summary = "; ".join(_SUMMARY.findall(log.read_text("utf-8", "replace")))
    # pytest also exits 0 when it skips everything.
    passed = finished.returncode == 0 and "passed" in summary
    return Step(name, passed, summary, round(time.monotonic() - start, 1))
