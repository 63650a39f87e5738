"""One case of a campaign: a call, and what to do with it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from checkers import AttributeValue, Call, Spec
from checkers.enums import StrEnum
from safe_plugins.errors import Error

_MAX_LISTED = 8


class FuzzError(Error):
    """A campaign cannot run."""


class MissingPlugin(FuzzError):
    """The library has no creator for the spec."""

    @classmethod
    def of(
        cls, library: Path, spec: Spec, namespace: str, creators: Iterable[tuple[str, str, str]]
    ) -> MissingPlugin:
        ordered = sorted(creators, key=lambda creator: (creator[0] != spec.name, creator))
        names = [f"{name} {version} in namespace {space!r}" for name, version, space in ordered]
        offered = "; ".join(names[:_MAX_LISTED]) + "; and more" * (len(names) > _MAX_LISTED)
        lacks = f"{library} lacks {spec} in namespace {namespace!r}"
        return cls(f"{lacks}; it has {offered or 'no creator that it lists'}")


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
    data_kind: str = "none"
    """With `seed`, what fills the tensors."""
    steps: tuple[str, ...] = ()
    """The life-cycle calls to make."""

    def describe(self) -> dict[str, str]:
        attributes = (f"{name}={_format(value)}" for name, value in self.call.attributes.items())
        facts = {
            "inputs": f"({', '.join(map(str, self.call.inputs))})",
            "attributes": f"({', '.join(attributes)})",
        }
        for position, values in self.call.values.items():
            facts[f"input {position}"] = str(list(values))
        if self.kind is Kind.KERNELS:
            facts["data"] = f"seed {self.seed}, special values: {self.data_kind}"
        if self.steps:
            facts["steps"] = " ".join(self.steps)
        return {} if self.kind is Kind.FIELDS else facts


def _format(value: AttributeValue) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_format, value))}]"
    return repr(float(f"{value:.9g}")) if isinstance(value, float) else str(value)
