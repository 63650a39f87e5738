"""Checks a model over a profile. No weight file is needed, and no native code is loaded."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from checkers import Code, Finding, Place, Registry, builtin_specs
from checkers.expressions import symbol
from safe_plugins.onnx.graph import Model
from safe_plugins.onnx.premises import Decider
from safe_plugins.onnx.profile import Profile, spell_shapes
from safe_plugins.onnx.propagation import Propagation
from safe_plugins.onnx.results import DEFAULT_TIME_LIMIT, ModelResult, Verdict


def check_model(
    model: Model,
    profile: Profile,
    registry: Registry | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
) -> ModelResult:
    registry = builtin_specs() if registry is None else registry
    decider = Decider(profile, time_limit)
    result = _one_pass(model, decider, registry)
    # What bounds alone leave open may fail outright at a corner, where more sizes are exact.
    if profile.spans and (result.verdict is Verdict.UNPROVED or decider.has_assumed):
        corners = [profile.corner(which) for which in range(3)]
        for index, corner in enumerate(corners):
            if corner not in corners[:index] and result.verdict is not Verdict.VIOLATED:
                probe = Decider(profile.at(corner), decider.time_left)
                result = _with_failures(result, _one_pass(model, probe, registry))
    return result


def _one_pass(model: Model, decider: Decider, registry: Registry) -> ModelResult:
    propagation = Propagation(model, decider, registry)
    propagation.run()
    results = list(propagation.results.values())
    findings = sorted(propagation.upstream.values(), key=lambda one: (str(one.place), one.rule))
    if all(result.verdict in (Verdict.DECLINED, Verdict.UNREACHED) for result in results):
        message = "Nothing was checked: no node is a plugin's, or can be served by one."
        findings.append(Finding(Code.NOTHING_CHECKED, message, place=Place(file=str(model.path))))
    sizes = decider.sizes
    unknowns = {name: sizes.bounds(symbol(name)) for name in sizes.unknowns}
    return ModelResult(model.path, decider.profile, results, findings, unknowns)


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
    shapes = spell_shapes(probe.profile.shapes_at({}))

    def located(findings: Iterable[Finding]) -> list[Finding]:
        return [replace(one, actual={**one.actual, "--shapes": shapes}) for one in findings]

    failures = {node.site.node: replace(node, findings=located(node.findings)) for node in failing}
    results = [failures.get(node.site.node, node) for node in result.results]
    findings = [*result.other_findings, *located(probe.other_findings)]
    return replace(result, results=results, other_findings=findings)
