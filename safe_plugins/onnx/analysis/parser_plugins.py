"""Holds a standard node to the contract of the plugin that TensorRT's parser gives it to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from checkers import Call, DType, Finding, Severity, Spec, Tensor, vendor_specs
from checkers.checking import check_against
from checkers.expressions import Dim
from safe_plugins.onnx.analysis.contract_calls import completed
from safe_plugins.onnx.analysis.prover import Context, ProfileProver
from safe_plugins.onnx.analysis.safety_runtime import standard_plugin
from safe_plugins.onnx.analysis.standard_check import StandardCheck
from safe_plugins.onnx.analysis.target import Target
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.parser.plugin_layers import PLUGIN_LAYERS
from safe_plugins.onnx.shapes.values import Value


class ParserPluginCheck:
    def __init__(self, prover: ProfileProver, standard: StandardCheck, target: Target) -> None:
        self._prover, self._standard, self._target = prover, standard, target

    def __call__(
        self, node: Node, given: Sequence[Value | None], context: Context, hint: str = ""
    ) -> Context:
        """For a node that meets its own rules in `context`. `hint` is added to each fix."""
        if node.op_type not in PLUGIN_LAYERS:
            return context
        inputs = {}
        for position, value in enumerate(given):
            if value is None:
                continue
            if value.dtype is None or value.shape is None:
                return context  # its own rule has left it unproved
            dtype = DType.FLOAT32 if value.dtype is DType.FLOAT64 else value.dtype
            inputs[position] = Tensor(dtype, value.shape)
        importer = PLUGIN_LAYERS[node.op_type]
        layer = importer.layer(node, inputs)
        if layer is None or (spec := self._newest(importer.plugin)) is None:
            return context
        if self._target.is_safe:
            self._standard.report(node, [standard_plugin(spec, hint)])
            return context
        call = Call(spec.name, spec.version, tuple(layer.inputs), layer.fields)
        call, lost = completed(
            spec, call, [value for value in given if value][: len(call.inputs)], self._prover.sizes
        )
        checked = check_against(spec, call)

        def placed(finding: Finding) -> Finding:
            message = f"TensorRT runs this {node.op_type} as NVIDIA's {spec}. {finding.message}"
            return replace(finding, message=message, fix=f"{finding.fix} {hint}".strip())

        errors = [one for one in checked.findings if one.severity is Severity.ERROR]
        needs: list[tuple[Dim, Finding]] = [(0, one) for one in errors] or [
            (one.condition, one.finding) for one in checked.obligations
        ]
        after = context
        for condition, finding in needs:
            decided = self._standard.decide(node, condition, placed(finding), context)
            after = after.after(decided.assumptions)
        if after is context:
            others = [one for one in (*checked.findings, *lost) if one not in errors]
            others += [*layer.warnings, *self._prover.warnings(checked.hazards, context)]
            self._standard.report(node, map(placed, others))
        return after

    def _newest(self, plugin: str) -> Spec | None:
        """The parser of each release asks for the latest version that the release has."""
        release = self._target.release
        versions = [
            spec
            for spec in vendor_specs().named(plugin)
            if release is None or spec.releases.includes(release)
        ]
        return versions[-1] if versions else None
