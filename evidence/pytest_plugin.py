"""A pytest plugin that writes each test's outcome, marks and properties to a JSON file."""

import json
import os
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--results-file", type=Path, help="write each test's result, as JSON")


def pytest_configure(config: pytest.Config) -> None:
    # A preloaded sanitizer is for this process alone. In an emulator it would fill the memory.
    os.environ.pop("LD_PRELOAD", None)
    if not hasattr(config, "workerinput"):  # xdist's workers report to their controller
        config.pluginmanager.register(_Recorder(config.getoption("results_file")))


def pytest_itemcollected(item: pytest.Item) -> None:
    identifiers = {each for mark in item.iter_markers("verifies") for each in mark.args}
    marks = {mark.name for mark in item.iter_markers()}
    item.user_properties += [("verifies", each) for each in sorted(identifiers)]
    item.user_properties += [("mark", name) for name in sorted(marks)]


class _Recorder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._tests: dict[str, dict[str, Any]] = {}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            self._entry(item.nodeid)["properties"] = item.user_properties

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:  # a whole file was skipped, or could not be imported
            self._record(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._entry(report.nodeid)["properties"] = report.user_properties
        self._record(report)

    def pytest_sessionfinish(self) -> None:
        self._path.write_text(json.dumps(list(self._tests.values())), "utf-8")

    def _record(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        entry, details = self._entry(report.nodeid), report.longrepr
        if report.skipped:
            reason = details[2] if isinstance(details, tuple) else "expected to fail"
            entry["reason"] = reason.removeprefix("Skipped: ")
        elif report.failed or report.when == "call":
            entry["outcome"] = report.outcome

    def _entry(self, name: str) -> dict[str, Any]:
        return self._tests.setdefault(name, {"name": name, "outcome": "not run"})
