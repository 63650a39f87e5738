"""Whether the target's TensorRT has each plugin that a model names, and can give it its shapes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from checkers import Code, Finding, Place, Registry, Spec, Verdict
from checkers.provenance import Releases
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult
from safe_plugins.onnx.analysis.target import Target
from safe_plugins.onnx.ir.graph import Model

_STATIC_INTERFACES = ("IPluginV2", "IPluginV2Ext")  # NvInfer.h, at addPluginV2


def note_availability(
    result: ModelResult, model: Model, registry: Registry, target: Target
) -> ModelResult:
    def findings(node: NodeResult, spec: Spec) -> Iterator[Finding]:
        if spec.releases != Releases():
            yield from spec.releases.findings(str(spec), target.release)
        if spec.interface in _STATIC_INTERFACES and node.call:
            is_static = all(isinstance(dim, int) for one in node.call.inputs for dim in one.shape)
            message = f"{spec} is an {spec.interface}, so TensorRT refuses it a dynamic shape."
            rule = "its inputs have static shapes"
            if not is_static:
                actual = {"inputs": ", ".join(node.inputs)}
                fix = "Fix the shapes that reach it, or use a plugin that takes dynamic ones."
                yield Finding(Code.DYNAMIC_SHAPE, message, rule, actual, fix)
            elif name := _left_dynamic(result, model, target):
                fix = f"Declare {name!r} with a static shape, as rewrite does for one profile."
                yield Finding(
                    Code.UNPROVED, f"{message} One may come from {name!r}.", rule, fix=fix
                )

    def noted(node: NodeResult) -> NodeResult:
        spec = node.match.contract(registry) if node.match.is_explicit else None
        if spec is None or not (found := list(findings(node, spec))):
            return node
        place = Place(node.name, str(model.path))
        found = [replace(one, place=place, spec=spec.place) for one in found]
        verdict = Verdict.of(found)
        is_worse = verdict is not Verdict.PROVED and verdict.is_worse_than(node.verdict)
        verdict = verdict if is_worse else node.verdict
        return replace(node, verdict=verdict, findings=[*node.findings, *found])

    return replace(result, results=list(map(noted, result.results)))


def _left_dynamic(result: ModelResult, model: Model, target: Target) -> str:
    """An input with a dimension that a profile fixes, though TensorRT takes it as dynamic."""
    for declared in model.inputs:
        shapes = [profile.inputs[declared.name] for profile in result.profiles]
        for axis, dims in enumerate(zip(*shapes, strict=False)):
            is_declared = declared.shape is not None and isinstance(declared.shape[axis], int)
            is_made_static = target.is_rewritten and len(set(dims)) == 1
            if any(isinstance(dim, int) for dim in dims) and not (is_declared or is_made_static):
                return declared.name
    return ""
