"""Checks a model over a profile. No weight file is needed, and no native code is loaded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import partial

from checkers import Finding, Place, Registry, Severity, Verdict, builtin_specs
from checkers.expressions import Dim
from safe_plugins.onnx import parser
from safe_plugins.onnx.analysis import valid_shapes
from safe_plugins.onnx.analysis.propagation import Propagation, survey
from safe_plugins.onnx.analysis.prover import OUT_OF_TIME, ProfileProver, left_open
from safe_plugins.onnx.analysis.results import DEFAULT_TIME_LIMIT, ModelResult, NodeResult
from safe_plugins.onnx.ir.graph import Model
from safe_plugins.onnx.ir.profile import Profile, format_shapes, parse_shapes
from safe_plugins.onnx.match.matcher import specs_not_applied

_UNCONFIRMED = "its failure at one shape was not confirmed"


def check_model(
    model: Model,
    profile: Profile,
    registry: Registry | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> ModelResult:
    registry = builtin_specs() if registry is None else registry
    prover = ProfileProver(profile, time_limit)
    start = partial(Propagation, model, survey(model, registry), registry)
    propagation = start(prover)
    result = propagation.run()
    if profile.spans:
        rechecks = _Rechecks(start, prover)
        result = rechecks.with_corners(rechecks.confirmed(result))
        if result.verdict is Verdict.VIOLATED:
            result = rechecks.with_valid_shapes(result, propagation.refuted)
    findings = [*parser.model_findings(model), *specs_not_applied(model, registry)]
    return replace(result, other_findings=[*findings, *result.other_findings])


class _Rechecks:
    """Further passes over the model, each at a part of the profile."""

    def __init__(self, start: Callable[[ProfileProver], Propagation], whole: ProfileProver) -> None:
        self._start, self._whole = start, whole

    def _run(self, profile: Profile, until: Collection[Place] = ()) -> ModelResult:
        return self._start(ProfileProver(profile, self._whole.time_left)).run(until)

    def confirmed(self, result: ModelResult) -> ModelResult:
        """Repeats each violation at the concrete shapes of its counterexample."""
        profile, places = self._whole.profile, defaultdict(set)
        for finding in filter(_has_counterexample, result.findings):
            places[finding.actual["--shapes"]].add(finding.place)
        repeated = {
            (shapes, found.place, found.rule): found
            for shapes, until in places.items()
            for found in self._run(
                profile.fixed(parse_shapes("--shapes", [shapes])), until
            ).findings
            if found.severity is Severity.ERROR
        }
        failing = {(shapes, place) for shapes, place, _ in repeated}

        def confirm(finding: Finding) -> Finding:
            if not _has_counterexample(finding):
                return finding
            where = finding.actual["--shapes"], finding.place
            if concrete := repeated.get((*where, finding.rule)):
                kept = {key: text for key, text in finding.actual.items() if key in profile.spans}
                return replace(finding, actual={**kept, **concrete.actual, "--shapes": where[0]})
            if where in failing:
                return finding
            return left_open(_UNCONFIRMED if self._whole.time_left else OUT_OF_TIME, finding)

        return _revised(result, confirm)

    def with_corners(self, result: ModelResult) -> ModelResult:
        """What bounds leave open may fail outright at a corner, where more sizes are exact."""
        profile = self._whole.profile
        corners = [profile.corner(which) for which in range(3)]
        for index, corner in enumerate(corners):
            if corner not in corners[:index] and result.verdict is Verdict.UNPROVED:
                found = self._run(profile.at(corner))
                result = _with_failures(_with_declined(result, found), found)
        return result

    def with_valid_shapes(self, result: ModelResult, refuted: Collection[Dim]) -> ModelResult:
        values = valid_shapes.suggest(self._whole, refuted)
        if not values:
            return result
        verdict = self._run(valid_shapes.restrict(self._whole.profile, values)).verdict
        if verdict is Verdict.VIOLATED or not self._whole.time_left:
            return result
        claim = "The whole model holds" if verdict is Verdict.PROVED else "No node is refused"
        ranges = [progression.format(name) for name, progression in values.items()]
        where = " and ".join(ranges)

        def extend(finding: Finding) -> Finding:
            is_said = any(f"It holds for {one}." in finding.fix for one in ranges)
            if is_said or not _has_counterexample(finding):
                return finding
            return replace(finding, fix=f"{finding.fix} {claim} where {where}.".strip())

        return _revised(result, extend)


def _has_counterexample(finding: Finding) -> bool:
    return finding.severity is Severity.ERROR and "--shapes" in finding.actual


def _revised(result: ModelResult, revise: Callable[[Finding], Finding]) -> ModelResult:
    def revised(node: NodeResult) -> NodeResult:
        findings = list(map(revise, node.findings))
        if node.verdict is not Verdict.VIOLATED or Verdict.of(findings) is Verdict.VIOLATED:
            return replace(node, findings=findings)
        return replace(node, verdict=Verdict.UNPROVED, findings=findings, counterexample=None)

    results, findings = map(revised, result.results), map(revise, result.other_findings)
    return replace(result, results=list(results), other_findings=list(findings))


def _with_declined(result: ModelResult, probe: ModelResult) -> ModelResult:
    """A reason to decline that bounds leave open may be certain at the one shape of `probe`."""
    declined = {node.match.node: node for node in probe.declined}
    results = [
        declined.get(node.match.node, node) if node.verdict is Verdict.UNPROVED else node
        for node in result.results
    ]
    return replace(result, results=results)


def _with_failures(result: ModelResult, probe: ModelResult) -> ModelResult:
    """Takes over what `probe` found at one shape, if that is a violation."""
    if probe.verdict is not Verdict.VIOLATED:
        return result
    shapes = format_shapes(probe.profiles[0].shapes_at({}))

    def located(findings: Iterable[Finding]) -> list[Finding]:
        return [
            replace(one, actual={**one.actual, "--shapes": shapes})
            for one in findings
            if one.severity is Severity.ERROR
        ]

    failures = {
        node.match.node: replace(node, findings=located(node.findings))
        for node in probe.results
        if node.verdict is Verdict.VIOLATED
    }
    results = [failures.get(node.match.node, node) for node in result.results]
    findings = [*located(probe.other_findings), *result.other_findings]
    return replace(result, results=results, other_findings=findings)
