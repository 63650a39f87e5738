"""Checks a model over a profile. No weight file is needed, and no native code is loaded."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial

from checkers import Finding, Place, Registry, Severity, Verdict, default_specs
from checkers.expressions import Dim
from safe_plugins.onnx import parser
from safe_plugins.onnx.analysis import valid_shapes
from safe_plugins.onnx.analysis.propagation import Propagation
from safe_plugins.onnx.analysis.prover import OUT_OF_TIME, ProfileProver, as_unproved
from safe_plugins.onnx.analysis.recorded_ranges import beyond_recorded_ranges
from safe_plugins.onnx.analysis.results import DEFAULT_TIME_LIMIT, ModelResult, NodeResult
from safe_plugins.onnx.analysis.target import Target
from safe_plugins.onnx.ir.graph import Model
from safe_plugins.onnx.ir.profile import Profile, format_shapes, parse_shapes
from safe_plugins.onnx.match.matcher import index_graphs, specs_not_applied

_UNCONFIRMED = "its failure at one shape was not confirmed"


def check_model(
    model: Model,
    profile: Profile,
    registry: Registry | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    target: Target | None = None,
) -> ModelResult:
    registry = default_specs() if registry is None else registry
    graphs = index_graphs(model, registry)
    start = partial(Propagation, model, graphs, registry, target or Target(), {})
    result = _check(start, ProfileProver(profile, time_limit))
    findings = [
        *parser.model_findings(model),
        *specs_not_applied(model, registry),
        *beyond_recorded_ranges(model, profile),
    ]
    return replace(result, other_findings=[*findings, *result.other_findings])


def _check(start: Callable[[ProfileProver], Propagation], prover: ProfileProver) -> ModelResult:
    propagation, profile = start(prover), prover.profile
    result = propagation.run()
    # A node keeps its plugin at every shape, and in every walk of a loop, if it must at one.
    if not propagation.kept.keys() <= profile.declined.keys():
        again = replace(profile, declined={**propagation.kept, **profile.declined})
        return _check(start, prover.over(again))
    if not profile.spans:
        return result
    rechecks = _Rechecks(start, prover)
    result = rechecks.confirmed(result)
    # What bounds leave open may be certain at a corner, where more sizes are exact.
    for corner in rechecks.corners() if result.verdict is Verdict.UNPROVED else ():
        unproved = {node.match.node for node in result.results if node.verdict is Verdict.UNPROVED}
        unproved -= profile.declined.keys()
        if more := {node: reason for node, reason in corner.not_served.items() if node in unproved}:
            again = replace(profile, declined={**profile.declined, **more})
            return _check(start, prover.over(again))
        if corner.verdict is Verdict.VIOLATED:
            return _with_failures(result, corner)
    if result.verdict is Verdict.VIOLATED:
        return rechecks.with_valid_shapes(result, propagation.refuted)
    return result


class _Rechecks:
    """Further passes over the model, each at a part of the profile."""

    def __init__(self, start: Callable[[ProfileProver], Propagation], whole: ProfileProver) -> None:
        self._start, self._whole = start, whole

    def _probe(self, profile: Profile, until: Collection[Place] = ()) -> ModelResult:
        """The result has every violation and declined node, but not all that is unproved."""
        return self._start(self._whole.over(profile, seeks_only_violations=True)).run(until)

    def confirmed(self, result: ModelResult) -> ModelResult:
        """Repeats each violation at the concrete shapes of its counterexample."""
        profile, places = self._whole.profile, defaultdict(set)
        counts = Counter(
            (one.actual["--shapes"], one.place, one.rule)
            for one in filter(_has_counterexample, result.findings)
        )
        for shapes, place, _ in counts:
            places[shapes].add(place)
        repeated = {}
        for shapes, until in places.items():
            concrete = profile.fixed(parse_shapes("--shapes", [shapes]))
            for found in self._probe(concrete, until).findings:
                if found.severity is Severity.ERROR:
                    repeated[shapes, found.place, found.rule] = found
        failing = {(shapes, place) for shapes, place, _ in repeated}

        def confirm(finding: Finding) -> Finding:
            if not _has_counterexample(finding):
                return finding
            where = finding.actual["--shapes"], finding.place
            if (key := (*where, finding.rule)) in repeated and counts[key] == 1:  # names may repeat
                kept = {name: at for name, at in finding.actual.items() if name in profile.spans}
                actual = {**kept, **repeated[key].actual, "--shapes": where[0]}
                return replace(finding, actual=actual)
            if where in failing:
                return finding
            return as_unproved(_UNCONFIRMED if self._whole.time_left else OUT_OF_TIME, finding)

        return _revised(result, confirm)

    def corners(self) -> Iterator[ModelResult]:
        profile = self._whole.profile
        points = [profile.corner(which) for which in range(3)]
        for index, point in enumerate(points):
            if point not in points[:index]:
                yield self._probe(profile.at(point))

    def with_valid_shapes(self, result: ModelResult, refuted: Collection[Dim]) -> ModelResult:
        values = valid_shapes.suggest(self._whole, refuted)
        if not values:
            return result
        narrower = valid_shapes.restrict(self._whole.profile, values)
        inside = self._start(self._whole.over(narrower)).run()
        failing = {one.place for one in result.findings if one.severity is Severity.ERROR}
        still_open = {one.place for one in inside.findings if one.severity is Severity.UNPROVED}
        if inside.verdict is Verdict.VIOLATED or failing & still_open or not self._whole.time_left:
            return result
        is_proved = inside.verdict is Verdict.PROVED
        claim = "The whole model holds" if is_proved else "No node is refused"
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


def _with_failures(result: ModelResult, probe: ModelResult) -> ModelResult:
    """Takes over the violations that `probe` found at one shape."""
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
