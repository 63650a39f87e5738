"""The job behind `safe-plugins fuzz`: runs the campaigns, and saves the cases that show faults."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from checkers import Code, Finding, Severity, Spec
from checkers.generation.requirements import requirements
from safe_plugins.fuzz import _case_files
from safe_plugins.fuzz._cases import Case, FuzzError, Kind, MissingPlugin
from safe_plugins.fuzz._libraries import shipped_contracts, with_driver
from safe_plugins.fuzz._second_opinion import with_second_opinion
from safe_plugins.fuzz._settings import PluginUnderTest, Settings, select_plugins
from safe_plugins.fuzz._statistics import Statistics
from safe_plugins.fuzz._worker_pool import run_workers

Progress = Callable[[Spec], AbstractContextManager[Callable[[Statistics], None]]]
"""Entered for each campaign. What it gives is called whenever a worker reports."""


@dataclass(frozen=True)
class Result:
    spec: Spec
    stats: Statistics
    findings: tuple[Finding, ...]
    is_replay: bool

    @property
    def not_exercised(self) -> list[str]:
        stats, gaps = self.stats, list(self.stats.not_covered)
        gaps += [f"{count:,} case(s): {why}" for why, count in stats.skipped.most_common()]
        for rule in () if self.is_replay else requirements(self.spec):
            counts = ("met", stats.met[rule]), ("broken", stats.broken[rule])
            if never := " or ".join(word for word, count in counts if not count):
                gaps.append(f"never {never}: {rule}")
        for output in self.spec.outputs:
            if not output.dims:
                gaps.append(f"not in the spec: the shape of {output.name}")
            if not (output.like or output.dtype):
                gaps.append(f"not in the spec: the type of {output.name}")
        return gaps


def fuzz(
    settings: Settings,
    name: str | None = None,
    spec: Path | None = None,
    library: Path | None = None,
    *,
    project: Path | None = None,
    replay: Path | None = None,
    save: Path | None = None,
    progress: Progress = lambda spec: nullcontext(lambda stats: None),
) -> Iterator[Result]:
    """The result of each plugin version's campaign as it ends, or that of one saved case."""
    if project is not None and (spec or library):
        raise FuzzError("--project names the spec and the library, so give neither of those")
    if replay is not None:
        saved, case = _case_files.load(replay)
        plugin = replace(saved, spec_path=spec or saved.spec_path, library=library or saved.library)
        if project is not None:
            plugin = replace(plugin, spec_path=None, library=None, project=project)
        yield _run(plugin, replace(settings, workers=1), case, None, progress)
        return
    if library is not None and spec is None:
        plugins = shipped_contracts(name, library)
    else:
        plugins = select_plugins(name, spec, library, project)
    done: set[tuple[str, str]] = set()
    missing: list[tuple[PluginUnderTest, MissingPlugin]] = []
    for plugin in plugins:
        if spec is None and (plugin.name, plugin.version) in done:
            continue
        try:
            yield _run(plugin, settings, None, save, progress)
            done.add((plugin.name, plugin.version))
        except MissingPlugin as error:
            missing.append((plugin, error))
    if missing and not done:
        raise missing[-1][1]
    # Nobody said that a library has every version of a shipped contract.
    for plugin, lack in missing if spec is not None else ():
        fix = "Add that version to the library, or remove it from the spec."
        finding = Finding(Code.NOT_EXERCISED, f"{lack}.", fix=fix, place=plugin.spec().place)
        yield Result(plugin.spec(), Statistics(), (finding,), is_replay=False)


def _run(
    plugin: PluginUnderTest,
    settings: Settings,
    case: Case | None,
    save: Path | None,
    progress: Progress,
) -> Result:
    spec, stats = plugin.spec(), Statistics()
    with progress(spec) as show:
        plugin, why_no_host = with_driver(plugin)
        for stats in run_workers(plugin, settings, case):
            show(stats)
        if is_hosted := plugin.library is not None and not plugin.uses_builder:
            stats = with_second_opinion(plugin, settings, case, stats)
    findings = []
    for finding, smallest in stats.faults.values():
        if save is not None and finding.severity is not Severity.WARNING:
            path = shlex.quote(str(_case_files.save(plugin, smallest, save, finding.code)))
            fix = f"{finding.fix} Replay: safe-plugins fuzz --replay {path}"
            if plugin.project is not None:  # a saved case does not name code to run
                fix += f" --project {shlex.quote(str(plugin.project))}"
            finding = replace(finding, fix=fix.strip())
        findings.append(finding)
    if why_no_host:
        message = f"Only the builder tested {spec}, and that does not reach enqueue."
        findings.append(
            Finding(Code.UNSEEN_CALLS, message, fix=f"{why_no_host}.", place=spec.place)
        )
    if not (stats.cases if case else stats.valid):
        message = f"No {'' if case else 'valid '}call reached {spec}."
        fix = "See what was not exercised."
        findings.append(Finding(Code.NOT_EXERCISED, message, fix=fix, place=spec.place))
    elif plugin.project and not (case or findings or stats.cases[Kind.KERNELS]):
        message = f"No kernel of {spec} was compared with its reference."
        fix = "See what was not exercised. The spec must allow tensors of at most 65,536 elements."
        findings.append(Finding(Code.NOT_EXERCISED, message, fix=fix, place=spec.place))
    elif is_hosted and not (case or findings or stats.cases[Kind.LIFE_CYCLE]):
        message = f"No copy of {spec} was compared with its original."
        fix = "See what was not exercised. The spec must allow tensors of at most 65,536 elements."
        findings.append(Finding(Code.NOT_EXERCISED, message, fix=fix, place=spec.place))
    return Result(spec, stats, tuple(findings), is_replay=case is not None)
