"""A layer of a network: a plugin with checked fields, whose shapes are not yet known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from checkers import AttributeValue, Call, Checked, Severity, Spec, Tensor, check
from checkers.attributes import check_attributes
from checkers.expressions import Dim, symbol, symbols
from checkers.prove import prove
from safe_plugins._runtime.call_builder import described_call
from safe_plugins._runtime.kernel import checked_call
from safe_plugins._runtime.project import Project, specs_of
from safe_plugins._runtime.serialization import WeightValues
from safe_plugins.errors import ConsistencyError


@dataclass(frozen=True)
class Layer:
    spec: Spec
    attributes: Mapping[str, AttributeValue]
    """With every default spelled out."""
    weights: WeightValues
    project: Project | None = None
    reserved_bytes: int | None = None
    """The engine's workspace, for a user's plugin, whose size may not grow with the shapes."""

    @classmethod
    def checked(
        cls, spec: Spec, fields: Mapping[str, object], project: Project | None = None
    ) -> Layer:
        call, weights = described_call(spec.name, spec.version, [], fields, project)
        attributes, findings = check_attributes(spec, call.attributes)
        if findings:
            raise ConsistencyError(findings)
        return cls(spec, attributes, weights, project)

    def call(self, inputs: Sequence[Tensor]) -> Call:
        return Call(self.spec.name, self.spec.version, tuple(inputs), self.attributes)

    def check(self, inputs: Sequence[Tensor]) -> Checked:
        return check(self.call(inputs), specs_of(self.project))

    def check_range(self, corners: Sequence[Sequence[Tensor]]) -> None:
        """Refuses a profile, given as the inputs at its minimum, optimum and maximum.

        TensorRT does not say which dimensions of different inputs are equal. So a rule on one input
        is proved for every shape in the range, and a rule that ties inputs is checked at the three
        corners. Whatever stays open is checked again when the shapes are known.
        """
        for inputs in corners:
            checked_call(self.call(inputs), self.project)
        ranges: dict[str, tuple[int, int]] = {}
        owners: dict[str, str] = {}
        symbolic = []
        for described, *tensors in zip(self.spec.inputs, *corners, strict=False):
            shape: list[Dim] = []
            for axis, extents in enumerate(zip(*(t.extents for t in tensors), strict=True)):
                name, low, high = f"{described.name}_{axis}", min(extents), max(extents)
                shape.append(low if low == high else symbol(name))
                if low < high:
                    ranges[name], owners[name] = (low, high), described.name
            symbolic.append(replace(tensors[0], shape=tuple(shape)))
        on_one_input = [
            obligation
            for obligation in self.check(symbolic).obligations
            if len({owners[name] for name in symbols(obligation.condition)}) == 1
        ]
        findings = [proof.finding for proof in prove(on_one_input, ranges) if proof.finding]
        if errors := [finding for finding in findings if finding.severity is Severity.ERROR]:
            raise ConsistencyError(errors)
