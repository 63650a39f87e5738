"""Decides between the vendor's plugin that a node names, and ours that could serve it."""

from __future__ import annotations

from dataclasses import replace

from checkers import Severity, Verdict
from safe_plugins.onnx.analysis.plugin_check import ON_SHAPES, Outcome
from safe_plugins.onnx.analysis.results import NodeResult

MOVE_HINT = "Or run rewrite, which gives the node to our {}."


def as_written(ours: Outcome, theirs: Outcome) -> Outcome:
    """The vendor's contract decides. The result only says what `rewrite` would do."""
    result, match = theirs.result, ours.result.match
    if ours.result.verdict is not Verdict.PROVED:
        return theirs
    plugin = f"{match.plugin} {match.version}"
    findings = [
        replace(one, fix=f"{one.fix} {MOVE_HINT.format(plugin)}".strip())
        if one.severity is Severity.ERROR
        else one
        for one in result.findings
    ]
    return theirs._replace(result=replace(result, findings=findings, moves_to=plugin))


def as_rewritten(ours: Outcome, theirs: Outcome) -> Outcome:
    """For a node that is not proved for our plugin. It moves only if theirs does no better."""
    verdict = ours.result.verdict
    if verdict is Verdict.UNPROVED and theirs.result.verdict is not Verdict.PROVED:
        return ours
    if verdict is Verdict.VIOLATED and _never_fits(theirs.result) and not _never_fits(ours.result):
        return ours  # it was written for our plugin, so our findings are the ones to act on
    return theirs._replace(result=replace(theirs.result, reason=_why_kept(ours.result)))


def _never_fits(result: NodeResult) -> bool:
    errors = (one for one in result.findings if one.severity is Severity.ERROR)
    return any(one.code not in ON_SHAPES for one in errors)


def _why_kept(ours: NodeResult) -> str:
    if ours.verdict is Verdict.DECLINED:
        return ours.reason
    is_violated = ours.verdict is Verdict.VIOLATED
    severity = Severity.ERROR if is_violated else Severity.UNPROVED
    first = next(one for one in ours.findings if one.severity is severity)
    if not first.rule:
        return f"our plugin {'refuses it' if is_violated else 'is not proved'}: {first.message}"
    return f"our plugin needs {first.rule}{'' if is_violated else ', which is not proved'}"
