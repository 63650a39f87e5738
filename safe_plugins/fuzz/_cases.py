"""What is fuzzed, and one case of a campaign."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from checkers import AttributeValue, Call, Registry, Spec, load_specs
from checkers.enums import StrEnum
from safe_plugins.errors import Error


class FuzzError(Error):
    """A campaign cannot run."""


@dataclass(frozen=True)
class PluginUnderTest:
    """A contract, and the implementation that is held to it. None stands for this library's."""

    plugin: str
    version: str
    namespace: str
    spec_path: Path | None
    library: Path | None

    def spec(self) -> Spec:
        registry = specs_at(self.spec_path)
        spec = registry.find(self.plugin, self.version, self.namespace)
        if spec is None:
            missing = registry.explain_missing(self.plugin, self.version, self.namespace)
            raise FuzzError(f"{missing.message} {missing.fix}")
        return spec


def specs_at(path: Path | None) -> Registry:
    return load_specs() if path is None else load_specs(path, base=Registry())


class Kind(StrEnum):
    FIELDS = "fields"  # what the creator declares
    SHAPES = "shapes"  # whether the call is accepted, and its outputs
    KERNELS = "kernels"
    LIFE_CYCLE = "life-cycle"


@dataclass(frozen=True)
class Case:
    kind: Kind
    call: Call
    seed: int = 0
    """Of the tensors' data."""
    data_kind: str = "none"
    steps: tuple[str, ...] = ()
    """Of the life cycle."""

    def describe(self) -> dict[str, str]:
        attributes = (f"{name}={_format(value)}" for name, value in self.call.attributes.items())
        facts = {
            "inputs": f"({', '.join(map(str, self.call.inputs))})",
            "attributes": f"({', '.join(attributes)})",
        }
        if self.kind is Kind.KERNELS:
            facts["data"] = f"seed {self.seed}, trouble: {self.data_kind}"
        if self.kind is Kind.LIFE_CYCLE:
            facts["steps"] = " ".join(self.steps)
        return {} if self.kind is Kind.FIELDS else facts


def _format(value: AttributeValue) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_format, value))}]"
    return repr(float(f"{value:.9g}")) if isinstance(value, float) else str(value)
