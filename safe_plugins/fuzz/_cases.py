"""One case of a campaign: a call, and what to do with it."""

from __future__ import annotations

from dataclasses import dataclass

from checkers import AttributeValue, Call
from checkers.enums import StrEnum
from safe_plugins.errors import Error


class FuzzError(Error):
    """A campaign cannot run."""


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
        if self.kind is Kind.KERNELS:
            facts["data"] = f"seed {self.seed}, special values: {self.data_kind}"
        if self.kind is Kind.LIFE_CYCLE:
            facts["steps"] = " ".join(self.steps)
        return {} if self.kind is Kind.FIELDS else facts


def _format(value: AttributeValue) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_format, value))}]"
    return repr(float(f"{value:.9g}")) if isinstance(value, float) else str(value)
