"""SARIF 2.1.0, for code-scanning tools."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from urllib.parse import quote

from checkers import Finding, Place, Severity
from safe_plugins.engine import Report
from safe_plugins.engine._json import TOOL, tool_version
from safe_plugins.reports.messages import plain, printable

_LEVELS = {
    Severity.ERROR: "error",
    Severity.UNPROVED: "warning",
    Severity.WARNING: "warning",
}


def render(report: Report) -> str:
    rules = [
        {
            "id": code,
            "shortDescription": {"text": code.summary},
            "defaultConfiguration": {"level": _LEVELS[code.severity]},
        }
        for code in sorted({finding.code for finding in report.findings})
    ]
    run = {
        "tool": {"driver": {"name": TOOL, "version": tool_version(), "rules": rules}},
        "invocations": [{"executionSuccessful": True, "exitCode": report.exit_status}],
        "artifacts": [{"location": {"uri": _uri(path)}} for path in dict.fromkeys(report.files)],
        "results": [_result(finding) for finding in report.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding) -> dict[str, object]:
    node = f"{printable(finding.place.node)}: " if finding.place.node else ""
    # In a message, [text](target) is a link and {0} a placeholder.
    text = re.sub(r"[\[\]\\]", r"\\\g<0>", node + plain(finding))
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        "message": {"text": text.replace("{", "{{").replace("}", "}}")},
        "locations": [_location(finding.place)],
        "relatedLocations": [_location(finding.spec)] if finding.spec else [],
    }


def _location(place: Place) -> dict[str, object]:
    location: dict[str, object] = {}
    if place.file is not None:
        region = {"region": {"startLine": place.line}} if place.line else {}
        artifact = {"uri": _uri(Path(place.file))}
        location["physicalLocation"] = {"artifactLocation": artifact, **region}
    if place.node is not None:
        location["logicalLocations"] = [{"name": place.node, "kind": "element"}]
    return location


def _uri(path: Path) -> str:
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path))
