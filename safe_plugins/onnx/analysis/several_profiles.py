"""Checks a model over several profiles, which share one network, and merges the results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace

from checkers import Finding, Registry, Verdict, default_specs
from safe_plugins.onnx.analysis import checking
from safe_plugins.onnx.analysis.availability import note_availability
from safe_plugins.onnx.analysis.results import DEFAULT_TIME_LIMIT, ModelResult, NodeResult
from safe_plugins.onnx.analysis.spec_overrides import note_replaced
from safe_plugins.onnx.analysis.target import Target
from safe_plugins.onnx.ir.graph import Model, Node
from safe_plugins.onnx.ir.profile import Profile

_ByProfile = Mapping[int, NodeResult]


def check_profiles(
    model: Model,
    profiles: Sequence[Profile],
    registry: Registry | None = None,
    time_limit: float = DEFAULT_TIME_LIMIT,
    target: Target | None = None,
) -> ModelResult:
    """`time_limit` is for each check of one profile."""
    registry, target = default_specs() if registry is None else registry, target or Target()

    def check(profile: Profile) -> ModelResult:
        return checking.check_model(model, profile, registry, time_limit, target)

    result = check(profiles[0]) if len(profiles) == 1 else _check_all(profiles, check)
    return note_availability(note_replaced(result, registry), model, registry, target)


def _check_all(profiles: Sequence[Profile], check: Callable[[Profile], ModelResult]) -> ModelResult:
    results = list(map(check, profiles))
    declined: dict[Node, str] = {}
    # A standard node may give other shapes than the plugin, and so decline a later one.
    while more := _newly_declined(results, declined):
        declined |= more
        for index, profile in enumerate(profiles):
            if any(node.match.node in more for node in results[index].nodes):
                results[index] = check(replace(profile, declined=dict(declined)))
    return replace(
        results[0],
        profiles=[replace(profile, declined=declined) for profile in profiles],
        results=[
            NodeResult(next(iter(found.values())).match, Verdict.DECLINED, reason=declined[node])
            if node in declined and not next(iter(found.values())).match.vendor
            else _merge_node(found)
            for node, found in _by_node(results).items()
        ],
        other_findings=_merge_findings(dict(enumerate(one.other_findings for one in results))),
        unknowns={},
    )


def _by_node(results: Sequence[ModelResult]) -> dict[Node, dict[int, NodeResult]]:
    found: dict[Node, dict[int, NodeResult]] = defaultdict(dict)
    for index, result in enumerate(results):
        for node in result.results:
            found[node.match.node][index] = node
    return found


def _newly_declined(results: Sequence[ModelResult], known: Container[Node]) -> dict[Node, str]:
    reasons = {node: _why_declined(found) for node, found in _by_node(results).items()}
    return {node: reason for node, reason in reasons.items() if reason and node not in known}


def _why_declined(found: _ByProfile) -> str:
    reasons = {index: one.reason for index, one in found.items() if one.reason}
    for index, reason in reasons.items():
        is_general = [*reasons.values()] == [reason] * len(found)
        return reason if is_general else f"in profile {index}, {reason}"
    bound = [
        (index, one.args)
        for index, one in _reached(found).items()
        if one.args and (one.match.fallback or not one.match.is_explicit)
    ]
    for index, other in bound[1:]:
        first_index, first = bound[0]
        where = f"in profiles {first_index} and {index}"
        for name in sorted(first.attributes.keys() | other.attributes.keys()):
            if first.attributes.get(name) != other.attributes.get(name):
                return f"its plugin's field {name} differs {where}"
        if not first.has_inputs_of(other):
            return f"its plugin's inputs differ {where}"
    return ""


def _reached(found: _ByProfile) -> _ByProfile:
    return {index: one for index, one in found.items() if one.verdict is not Verdict.UNREACHED}


def _merge_node(found: _ByProfile) -> NodeResult:
    """The first of the worst results, with the findings of all."""
    worst = max(found.values(), key=lambda one: list(Verdict).index(one.verdict))
    is_bound = all(one.args for one in _reached(found).values())
    return replace(
        worst,
        findings=_merge_findings({index: one.findings for index, one in found.items()}),
        args=worst.args if is_bound else None,
        moves_to=min((one.moves_to for one in _reached(found).values()), default=""),
    )


def _merge_findings(found: Mapping[int, Sequence[Finding]]) -> list[Finding]:
    """Each cause once, from the first profile that has it. It is named unless all are alike."""

    def cause(finding: Finding) -> object:
        return finding.code, finding.place, finding.rule or finding.message

    causes = [{cause(one): one for one in findings} for findings in found.values()]
    merged = []
    for position, (index, findings) in enumerate(found.items()):
        for finding in findings:
            if all(other.get(cause(finding)) == finding for other in causes):
                merged += [finding] * (position == 0)
            elif not any(cause(finding) in earlier for earlier in causes[:position]):
                merged.append(replace(finding, actual={**finding.actual, "--profile": str(index)}))
    return merged
