"""With `--runner`, every case of the kernel tests also runs on other builds."""

import contextlib
import shlex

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


@pytest.fixture(autouse=True)
def _record_configurations(request):
    """The evidence reports how many cases ran on each."""
    tester.tally.clear()
    yield
    for label, counts in tester.tally.items():
        request.node.user_properties.append(("configuration", label._asdict() | counts))
