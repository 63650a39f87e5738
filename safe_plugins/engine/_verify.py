"""Runs the proved nodes of a model on seeded data, and compares them with the reference."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from checkers import Call, Code, Finding, Place, Registry, Verdict, check
from safe_plugins._runtime.project import Project, specs_of
from safe_plugins.onnx.analysis.checking import check_model
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult
from safe_plugins.onnx.ir.graph import Model
from safe_plugins.verification import verify_call

SAMPLE_SIZE = 16  # what a size that depends on data is run at, if its bounds allow
MAX_ELEMENTS = 2**28  # of one node; the float64 reference holds several copies


@dataclass(frozen=True)
class RunOptions:
    device: str
    threads: int | None
    seed: int
    profile: int
    """The index of the one to run in."""
    projects: Sequence[Project] = ()


def verify_model(
    model: Model,
    checked: ModelResult,
    options: RunOptions,
    registry: Registry,
    time_limit: float,
    track: Callable[[Sequence[NodeResult]], Iterable[NodeResult]],
) -> ModelResult:
    """Runs at one point of a profile. After a violation nothing is loaded."""
    if checked.verdict is Verdict.VIOLATED:
        return checked
    if all(node.verdict is Verdict.UNREACHED for node in checked.nodes):
        message = "Nothing was run: no node that these shapes reach is served by a plugin."
        fix = "Use check, which proves a model without running it."
        idle = Finding(Code.NOTHING_CHECKED, message, fix=fix, place=Place(file=str(model.path)))
        return replace(checked, other_findings=[*checked.other_findings, idle])
    concrete, profile = checked, checked.profiles[options.profile]
    if profile.spans or len(checked.profiles) > 1:
        point = profile.at({**profile.corner(1), **profile.run_at})
        concrete = check_model(model, point, registry, time_limit)
    samples = {
        name: min(max(SAMPLE_SIZE, low), high) for name, (low, high) in concrete.unknowns.items()
    }
    calls = {node.match.node: node.call.at(samples) for node in concrete.results if node.call}

    done = {}
    for node in track([node for node in checked.results if node.verdict is Verdict.PROVED]):
        ran, finding = _run(node, calls.get(node.match.node), options, registry)
        placed = [finding.at(Place(node.name, str(model.path)))] if finding else []
        verdict = Verdict.of(placed) if finding else Verdict.VERIFIED
        done[node.match] = replace(ran, verdict=verdict, findings=[*node.findings, *placed])
    return replace(checked, results=[done.get(node.match, node) for node in checked.results])


def _run(
    node: NodeResult, call: Call | None, options: RunOptions, registry: Registry
) -> tuple[NodeResult, Finding | None]:
    if vendor := node.match.vendor:
        reason = node.reason or "this library has no kernels for it"
        return node, _not_run(f"it stays with {vendor}'s {node.match.plugin}: {reason}")
    if call is None or node.args is None:
        return node, _not_run("it is not reached at these shapes")
    # An input whose length depends on data has only stand-ins for its values.
    sizes = [math.prod(tensor.extents) for tensor in call.inputs]
    call = replace(
        call, values={at: one for at, one in call.values.items() if len(one) == sizes[at]}
    )
    contract = node.match.contract(registry)
    project = next((of for of in options.projects if contract in list(of.specs)), None)
    ours = check(call, specs_of(project))
    if ours.spec is None or not ours.ok or (node.is_replaced and project is None):
        fix = "For a plugin from `safe-plugins new`, name its build folder with --project."
        return node, replace(_not_run("this library has no kernels for it"), fix=fix)
    if sum(math.prod(tensor.extents) for tensor in (*call.inputs, *ours.outputs)) > MAX_ELEMENTS:
        return node, _not_run(f"its tensors have over {MAX_ELEMENTS:,} elements")

    weights = {name: constant.read() for name, constant in node.args.weights.items()}
    run = verify_call(
        call,
        weights,
        device=options.device,
        threads=options.threads,
        seed=options.seed,
        project=project,
    )
    inputs, outputs = (
        [str(t).replace(" ", "") for t in side] for side in (call.inputs, ours.outputs)
    )
    node = replace(node, run=run, inputs=inputs, outputs=outputs)
    if not run.passed:
        absolute, relative = run.tolerance.absolute, run.tolerance.relative
        return node, Finding(
            Code.WRONG_RESULT,
            "The plugin's output differs from the float64 reference.",
            f"|result - reference| <= {absolute:g} + {relative:g} * |reference|",
            {"error": f"{run.max_error:.3g}", "backend": run.backend, "seed": str(options.seed)},
            "Correct the kernel, the reference or the spec's tolerances."
            if project
            else "Report it, with the model and this command.",
            spec=ours.spec.place,
        )
    return node, None if run.elements else _not_run("its output is empty or has no finite element")


def _not_run(reason: str) -> Finding:
    return Finding(Code.NOT_RUN, f"Nothing was compared with the reference, because {reason}.")
