"""JUnit XML, for CI dashboards: test cases for a model and its nodes, or for each spec file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from checkers import Finding, Severity, Verdict
from safe_plugins.engine import Report
from safe_plugins.engine._json import TOOL
from safe_plugins.onnx.analysis.results import ModelResult
from safe_plugins.reports.messages import plain, printable


def render(report: Report) -> str:
    suite = Element("testsuite", name=f"{TOOL} {report.command}")
    if report.model:
        _add_model(suite, report.model)
    else:
        for path in map(str, report.files):
            found = [finding for finding in report.findings if finding.place.file == path]
            _add_case(suite, report.command, path, found)
    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    encoded: bytes = tostring(root, "us-ascii", xml_declaration=True)
    return encoded.decode()


def _add_model(suite: Element, model: ModelResult) -> None:
    for node in model.results:
        case = _add_case(suite, node.match.plugin, node.name, node.findings)
        if node.run:
            case.set("time", f"{node.run.seconds:.6f}")
        if node.verdict in (Verdict.DECLINED, Verdict.UNREACHED):
            reason = node.reason or "no shape of the profile reaches it"
            SubElement(case, "skipped", message=printable(f"{node.verdict}: {reason}"))
    elsewhere: dict[str, list[Finding]] = defaultdict(list)
    if not model.verdict.is_worse_than(Verdict.PROVED):
        elsewhere[str(model.path)] = []  # stands for every standard node
    for finding in model.other_findings:
        elsewhere[finding.place.node or str(model.path)].append(finding)
    for name, findings in elsewhere.items():
        _add_case(suite, "model", name, findings)


def _add_case(suite: Element, group: str, name: str, findings: Sequence[Finding]) -> Element:
    """What is unproved is an `error`, JUnit's word for a test that reached no verdict."""
    case = SubElement(suite, "testcase", classname=printable(group), name=printable(name))
    for severity, tag in ((Severity.ERROR, "failure"), (Severity.UNPROVED, "error")):
        if first := next((one for one in findings if one.severity is severity), None):
            outcome = SubElement(case, tag, type=first.code.value, message=printable(first.message))
            outcome.text = _format(findings)
            return case
    if findings:
        SubElement(case, "system-out").text = _format(findings)
    return case


def _format(findings: Sequence[Finding]) -> str:
    return "\n\n".join(
        f"{printable(str(one.place))}: {one.severity} [{one.code}] {plain(one)}" for one in findings
    )
