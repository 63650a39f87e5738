"""Results as the JSON values that reports and manifests share."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from checkers import Finding, Weights
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.profile import Shapes, parse_shapes

TOOL = "safe-plugins"
REPORT_VERSION = 1


def tool_version() -> str:
    from importlib import metadata

    try:
        return metadata.version(TOOL)
    except metadata.PackageNotFoundError:
        return "uninstalled"


def document(command: str, content: Mapping[str, object]) -> dict[str, object]:
    head = {"version": REPORT_VERSION, "tool": {"name": TOOL, "version": tool_version()}}
    return {key: jsonable(value) for key, value in {**head, "command": command, **content}.items()}


def jsonable(value: object) -> object:
    """JSON has no infinity and no NaN, so those become strings."""
    match value:
        case float() if not math.isfinite(value):
            return str(value)
        case Mapping():
            return {key: jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [jsonable(item) for item in value]
        case Weights():
            return {"dtype": value.dtype, "shape": list(value.shape)}
    return value


def model_json(model: ModelResult) -> dict[str, object]:
    profiles = [
        dict(zip(("min", "opt", "max"), profile.corners, strict=True)) for profile in model.profiles
    ]
    return {
        "verdict": model.verdict,
        "model": str(model.path),
        "profile": profiles[0],
        "profiles": profiles,
        "node_count": model.node_count,
        "nodes": [_node(node) for node in model.nodes],
        "declined": [{**_identity(node), "reason": node.reason} for node in model.declined],
    }


def left_json(left: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"name": name, "reason": reason} for name, reason in left]


def _identity(node: NodeResult) -> dict[str, object]:
    match = node.match
    return {
        "name": node.name,
        "operator": match.node.operator,
        "plugin": match.plugin,
        "plugin_version": match.version,
        "vendor": match.vendor or None,
        "verdict": node.verdict,
    }


def _node(node: NodeResult) -> dict[str, object]:
    run = node.run and {
        "passed": node.run.passed,
        "max_error": node.run.max_error,
        "tolerance": {
            "absolute": node.run.tolerance.absolute,
            "relative": node.run.tolerance.relative,
        },
        "elements": node.run.elements,
        "seconds": node.run.seconds,
        "backend": node.run.backend,
    }
    return {
        **_identity(node),
        "inputs": node.inputs,
        "outputs": node.outputs,
        "attributes": node.args and node.args.attributes,
        "counterexample": node.counterexample,
        "moves_to": node.moves_to or None,
        "run": run,
    }


def finding_json(finding: Finding) -> dict[str, object]:
    place = finding.place
    return {
        "code": finding.code,
        "severity": finding.severity,
        "place": {"file": place.file, "line": place.line, "node": place.node},
        "message": finding.message,
        "rule": finding.rule,
        "actual": finding.actual,
        "fix": finding.fix,
        "spec": finding.spec and {"file": finding.spec.file, "line": finding.spec.line},
        "counterexample": _counterexample(finding),
    }


def _counterexample(finding: Finding) -> Shapes | None:
    try:
        return parse_shapes("--shapes", [finding.actual.get("--shapes", "")]) or None
    except ModelError:  # an attribute has that name
        return None
