"""Gives a library that the host has tested to TensorRT's own builder as well."""

from __future__ import annotations

from dataclasses import replace

from checkers import Code
from safe_plugins.fuzz._cases import Case, FuzzError, Kind
from safe_plugins.fuzz._libraries import has_builder
from safe_plugins.fuzz._settings import PluginUnderTest, Settings
from safe_plugins.fuzz._statistics import Statistics
from safe_plugins.fuzz._worker_pool import run_workers

_SHARE = 5  # the builder gets a fifth of the budget again
# It does not see a refusal that waits for onShapeChange, and the host has compared the fields.
_IGNORED = Code.WRONGLY_ACCEPTED, Code.FIELD_MISMATCH, Code.FIELD_DIFFERS


def with_second_opinion(
    plugin: PluginUnderTest, settings: Settings, case: Case | None, hosted: Statistics
) -> Statistics:
    """Adds the kinds of fault that only the builder finds."""

    def without(reason: str) -> Statistics:
        gap = f"TensorRT's own builder: {reason}"
        return replace(hosted, not_covered=(*hosted.not_covered, gap))

    if case is not None and (case.kind is not Kind.SHAPES or hosted.faults):
        return hosted
    if not hosted.suits_builder:
        return without("it takes only an IPluginV3 that builds without CUDA or shape inputs")
    if not has_builder():
        return without("it is not installed")
    cases = settings.cases and -(-settings.cases // _SHARE)
    budget = replace(settings, cases=cases, seconds=settings.seconds and settings.seconds / _SHARE)
    try:
        *_, built = run_workers(replace(plugin, uses_builder=True), budget, case)
    except FuzzError as error:
        return without(str(error))
    found = {code for code, _ in hosted.faults}.union(_IGNORED)
    faults = {
        key: (replace(finding, message=f"Under TensorRT's builder: {finding.message}"), smallest)
        for key, (finding, smallest) in built.faults.items()
        if key[0] not in found
    }
    return replace(hosted, faults=hosted.faults | faults, builds=built.cases[Kind.SHAPES])
