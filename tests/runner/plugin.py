"""With `-p tests.runner.plugin`, every case of the kernel tests also runs on other builds."""

import contextlib
import json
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
    parser.addoption("--tally", type=Path, help="write how much each configuration ran, as JSON")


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


def pytest_sessionfinish(session):
    if path := session.config.getoption("tally"):
        rows = [label._asdict() | counts for label, counts in tester.tally.items()]
        path.write_text(json.dumps(rows))
