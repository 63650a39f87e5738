"""What a campaign tests, and for how long."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from checkers import Registry, Spec, load_specs, vendor_specs
from checkers.generation.generator import require_usable
from safe_plugins._runtime.project import open_project
from safe_plugins.fuzz._cases import FuzzError


@dataclass(frozen=True)
class Settings:
    """A campaign ends when either budget is spent."""

    seed: int = 0
    seconds: float | None = None
    cases: int | None = None
    """The number of shape cases. The other kinds come with them."""
    workers: int = 1
    timeout: float = 2.0


@dataclass(frozen=True)
class PluginUnderTest:
    """A contract and its implementation. A path of None stands for this library's own."""

    name: str
    version: str
    namespace: str
    spec_path: Path | None
    library: Path | None
    project: Path | None = None
    """The build folder of a user's project, which then has both."""
    vendor: str = field(default="", kw_only=True)
    """With no path, whose plugin the shipped contract is for, if not ours."""
    uses_builder: bool = field(default=False, kw_only=True)
    """Whether TensorRT's builder drives the library, and not the host."""

    def spec(self) -> Spec:
        if self.vendor and self.spec_path is None:
            named = vendor_specs().named(self.name)
            registry = Registry(spec for spec in named if spec.vendor == self.vendor)
        else:
            registry = _registry(self.spec_path, self.project)
        spec = registry.find(self.name, self.version, self.namespace)
        if spec is None:
            missing = registry.explain_missing(self.name, self.version, self.namespace)
            raise FuzzError(f"{missing.message} {missing.fix}")
        require_usable(spec)
        return spec


def select_plugins(
    name: str | None, path: Path | None, library: Path | None, project: Path | None = None
) -> list[PluginUnderTest]:
    """Every version of the named plugin, or of every plugin that the specs at `path` describe."""
    registry = _registry(path, project)
    specs = tuple(registry) if name is None else registry.named(name)
    if not specs:
        missing = registry.explain_missing(name or "", version="")
        raise FuzzError(f"{missing.message} {missing.fix}" if name else "the spec has no version")
    for spec in specs:
        require_usable(spec)  # before any campaign starts
    return [
        PluginUnderTest(spec.name, spec.version, spec.namespaces[0], path, library, project)
        for spec in specs
    ]


def _registry(path: Path | None, project: Path | None) -> Registry:
    if project is not None:
        return open_project(project).specs
    return load_specs() if path is None else load_specs(path, base=Registry())
