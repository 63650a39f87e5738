"""A pytest plugin that writes down what each test verifies, and how it fared."""

import json
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--trace-file", type=Path, help="write each test's requirements and outcome")


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):  # xdist's workers report to their controller
        config.pluginmanager.register(_Trace(config.getoption("trace_file")))


def pytest_itemcollected(item: pytest.Item) -> None:
    identifiers = {each for mark in item.iter_markers("verifies") for each in mark.args}
    marks = {mark.name for mark in item.iter_markers()}
    item.user_properties += [("verifies", each) for each in sorted(identifiers)]
    item.user_properties += [("mark", name) for name in sorted(marks)]


class _Trace:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._tests: dict[str, dict[str, object]] = {}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            self._entry(item.nodeid, item.user_properties)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        entry = self._entry(report.nodeid, report.user_properties)
        if report.failed:
            entry["outcome"] = "failed"
        elif report.skipped:
            reason = (
                report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
            )
            entry["reason"] = reason.removeprefix("Skipped: ")
        elif report.when == "call":
            entry["outcome"] = "passed"

    def pytest_sessionfinish(self) -> None:
        self._path.write_text(json.dumps(list(self._tests.values()), indent=1), "utf-8")

    def _entry(self, name: str, properties: list[tuple[str, object]]) -> dict[str, object]:
        blank: dict[str, object] = {
            "name": name,
            "verifies": [value for key, value in properties if key == "verifies"],
            "marks": [value for key, value in properties if key == "mark"],
            "outcome": "not run",
            "reason": "",
        }
        return self._tests.setdefault(name, blank)
