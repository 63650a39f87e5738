"""One versioned JSON object for a command's outcome. docs/commands.md describes it."""

from __future__ import annotations

import json
from collections.abc import Mapping

from safe_plugins.engine import Report, _json


def document(command: str, content: Mapping[str, object]) -> str:
    return json.dumps(_json.document(command, content), indent=2)


def render(report: Report) -> str:
    return json.dumps(report.to_dict(), indent=2)
