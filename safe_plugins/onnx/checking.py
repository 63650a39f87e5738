"""Checks a model over a profile. No weight file is needed, and no native code is loaded."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from checkers import Code, Finding, Place, Registry, Severity, builtin_specs
from safe_plugins.onnx.caveats import assumed_valid, specs_not_applied
from safe_plugins.onnx.graph import Model
from safe_plugins.onnx.premises import Decider, left_open
from safe_plugins.onnx.profile import Profile, parse_shapes, spell_shapes
from safe_plugins.onnx.propagation import Propagation
from safe_plugins.onnx.results import DEFAULT_TIME_LIMIT, ModelResult, NodeResult, Verdict


def check_model(
    model: Model,
    profile: Profile,
    registry: Registry | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> ModelResult:
    registry = builtin_specs() if registry is None else registry
    decider = Decider(profile, time_limit)
    propagation = Propagation(model, decider, registry)
    result = propagation.run()
    if profile.spans and decider.has_open_branch:
        result = _confirmed(result, model, decider, registry)
    # What bounds alone leave open may fail outright at a corner, where more sizes are exact.
    if profile.spans and (result.verdict is Verdict.UNPROVED or decider.assumed):
        corners = [profile.corner(which) for which in range(3)]
        for index, corner in enumerate(corners):
            if corner not in corners[:index] and result.verdict is not Verdict.VIOLATED:
                probe = Decider(profile.at(corner), decider.time_left)
                found = Propagation(model, probe, registry).run()
                result = _with_failures(_with_declined(result, found), found)
    findings = [*result.other_findings, *specs_not_applied(model, registry)]
    if all(node.verdict in (Verdict.DECLINED, Verdict.UNREACHED) for node in result.results):
        message = "Nothing was checked: no node is a plugin's, or can be served by one."
        findings.append(Finding(Code.NOTHING_CHECKED, message, place=Place(file=str(model.path))))
    else:
        findings += assumed_valid(model, propagation.without_rule, "there is no rule for them")
        findings += assumed_valid(model, decider.assumed, "shapes do not settle what they need")
    return replace(result, other_findings=findings)


def _confirmed(
    result: ModelResult, model: Model, decider: Decider, registry: Registry
) -> ModelResult:
    """A condition known only within bounds may keep a counterexample out of its branch."""

    @cache
    def failing_places(shapes: str) -> set[Place] | None:
        """None if time ran out."""
        probe = Decider(Profile(parse_shapes("--shapes", [shapes]), {}), decider.time_left)
        found = Propagation(model, probe, registry).run().findings
        places = {one.place for one in found if one.severity is Severity.ERROR}
        return places if probe.time_left else None

    def confirm(finding: Finding) -> Finding:
        if finding.severity is not Severity.ERROR or "--shapes" not in finding.actual:
            return finding
        places = failing_places(finding.actual["--shapes"])
        if places is None or finding.place in places:
            return finding
        reason = "it is not settled which shapes enter the branch around it"
        return left_open(reason, finding.rule).at(finding.place)

    def revise(node: NodeResult) -> NodeResult:
        findings = list(map(confirm, node.findings))
        if node.verdict is not Verdict.VIOLATED or Verdict.of(findings) is Verdict.VIOLATED:
            return replace(node, findings=findings)
        return replace(node, verdict=Verdict.UNPROVED, findings=findings, counterexample=None)

    results, findings = map(revise, result.results), map(confirm, result.other_findings)
    return replace(result, results=list(results), other_findings=list(findings))


def _with_declined(result: ModelResult, probe: ModelResult) -> ModelResult:
    """A reason to decline that bounds leave open may be certain at the one shape of `probe`."""
    declined = {node.site.node: node for node in probe.declined}
    results = [
        declined.get(node.site.node, node) if node.verdict is Verdict.UNPROVED else node
        for node in result.results
    ]
    return replace(result, results=results)


def _with_failures(result: ModelResult, probe: ModelResult) -> ModelResult:
    """Takes over what `probe` found at one shape, if that is a violation."""
    served = {node.site.node for node in result.nodes}
    failing = [
        node
        for node in probe.results
        if node.site.node in served and node.verdict.is_worse_than(Verdict.DECLINED)
    ]
    if not failing or probe.verdict is not Verdict.VIOLATED:
        return result
    shapes = spell_shapes(probe.profiles[0].shapes_at({}))

    def located(findings: Iterable[Finding]) -> list[Finding]:
        return [replace(one, actual={**one.actual, "--shapes": shapes}) for one in findings]

    failures = {node.site.node: replace(node, findings=located(node.findings)) for node in failing}
    results = [failures.get(node.site.node, node) for node in result.results]
    findings = [*result.other_findings, *located(probe.other_findings)]
    return replace(result, results=results, other_findings=findings)
