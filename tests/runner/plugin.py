"""With `-p tests.runner.plugin`, every case of the kernel tests also runs on other builds."""

import contextlib
import json
import os
import shlex
from pathlib import Path

import pytest

from tests.kernels import tester
from tests.runner.guests import Guest


def pytest_addoption(parser):
    parser.addoption(
        "--runner",
        action="append",
        default=[],
        metavar="NAME:THREADS:COMMAND",
        help="a runner to compare with; THREADS such as 1,3,2x4 ends with 2 callers on a pool of 4",
    )
    parser.addoption("--tally", type=Path, help="write what ran on each configuration, as JSON")


def pytest_configure(config):
    # A preloaded sanitizer is for this process alone. In an emulator it would fill the memory.
    os.environ.pop("LD_PRELOAD", None)
    if path := config.getoption("tally"):
        config.pluginmanager.register(Tally(path))


@pytest.fixture(scope="session", autouse=True)
def _guests(pytestconfig):
    with contextlib.ExitStack() as running:
        for option in pytestconfig.getoption("runner"):
            name, teams, command = option.split(":", 2)
            guest = Guest(name, *shlex.split(command))
            running.callback(guest.close)
            for team in teams.split(","):
                callers, _, threads = team.rpartition("x")
                tester.guests += guest.configurations(int(threads), int(callers or 1))
        yield


class Tally:
    """Each test's outcome and number of cases, and each configuration's totals."""

    def __init__(self, path):
        self._path, self._tests, self._cases = path, [], 0

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            cases = max((counts["cases"] for counts in tester.tally.values()), default=0)
            test = {"name": report.nodeid, "outcome": report.outcome, "cases": cases - self._cases}
            self._tests.append(test)
            self._cases = cases

    def pytest_sessionfinish(self):
        configurations = [label._asdict() | counts for label, counts in tester.tally.items()]
        record = {"tests": self._tests, "configurations": configurations}
        self._path.write_text(json.dumps(record, indent=1))
