"""Chooses what to fuzz, runs it, and saves the cases that show faults."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from checkers import Code, Finding, Spec
from checkers.generation.generator import require_usable
from checkers.generation.requirements import requirements
from safe_plugins.fuzz import _worker_pool
from safe_plugins.fuzz._case_files import save
from safe_plugins.fuzz._cases import Case, FuzzError, PluginUnderTest, specs_at
from safe_plugins.fuzz._statistics import Settings, Statistics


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
        gaps += [
            f"not in the spec: the shape of {of.name}" for of in self.spec.outputs if not of.dims
        ]
        untyped = (of.name for of in self.spec.outputs if not (of.like or of.dtype))
        return gaps + [f"not in the spec: the type of {name}" for name in untyped]


def subjects(
    plugin: str | None, spec_path: Path | None, library: Path | None
) -> list[PluginUnderTest]:
    """Every version of `plugin`, or of every plugin that the specs describe."""
    registry = specs_at(spec_path)
    specs = tuple(registry) if plugin is None else registry.named(plugin)
    if not specs:
        missing = registry.explain_missing(plugin or "", version="")
        raise FuzzError(f"{missing.message} {missing.fix}" if plugin else "the spec has no version")
    for spec in specs:
        require_usable(spec)
    return [
        PluginUnderTest(of.name, of.version, of.namespaces[0], spec_path, library) for of in specs
    ]


def run(
    subject: PluginUnderTest,
    settings: Settings,
    *,
    case: Case | None = None,
    folder: Path | None = None,
    progress: Callable[[Statistics], None] = lambda stats: None,
) -> Result:
    """A campaign, or `case` alone. Cases that show faults are saved in `folder`."""
    spec, stats = subject.spec(), Statistics()
    require_usable(spec)
    if subject.library is not None:
        subject.library.open("rb").close()
    for stats in _worker_pool.run(subject, settings, case):
        progress(stats)
    findings = []
    for finding, smallest in stats.faults.values():
        if folder is not None:
            path = shlex.quote(str(save(subject, smallest, folder, finding.code)))
            replay = f"{finding.fix} Replay: safe-plugins fuzz --replay {path}"
            finding = replace(finding, fix=replay.strip())
        findings.append(finding)
    if not (stats.cases if case else stats.valid):
        message = f"No {'' if case else 'valid '}call reached {spec}."
        fix = "See what was not exercised."
        findings.append(Finding(Code.NOT_EXERCISED, message, fix=fix, place=spec.place))
    return Result(spec, stats, tuple(findings), is_replay=case is not None)
