"""The one pass that carries shapes through a model, and judges each site as it reaches it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from checkers import Code, Finding, Place, Registry, Severity
from checkers.expressions import Dim, symbol
from safe_plugins.onnx import control_flow, shapes
from safe_plugins.onnx.errors import InvalidNodeError, UnknownShapeError
from safe_plugins.onnx.folding import Constants, find_constants
from safe_plugins.onnx.graph import Graph, Model, Node
from safe_plugins.onnx.judging import Judge, invalid
from safe_plugins.onnx.premises import Context, Decider, Premise, fails_first
from safe_plugins.onnx.recognition import find_sites
from safe_plugins.onnx.results import ModelResult, NodeResult, Verdict
from safe_plugins.onnx.shapes.step import Step
from safe_plugins.onnx.sites import Site
from safe_plugins.onnx.values import Value


@dataclass(frozen=True)
class _Scope:
    """The names that a graph sees, and the circumstances in which it runs."""

    values: ChainMap[str, Value]
    premises: ChainMap[str, frozenset[Premise]]
    constants: Constants
    context: Context

    def context_of(self, names: Iterable[str]) -> Context:
        return self.context.after(one for name in names for one in self.premises.get(name, ()))


class Propagation:
    def __init__(self, model: Model, decider: Decider, registry: Registry) -> None:
        self._model, self._decider, self._registry = model, decider, registry
        self._judge = Judge(decider, registry)
        self._results: dict[Node, NodeResult] = {}
        self._upstream: dict[tuple[Place, str], Finding] = {}
        """The faults of the standard nodes on which a site depends."""
        self.without_rule: dict[Node, None] = {}
        """The standard nodes whose outputs were inferred with no look at their requirements."""

    def run(self) -> ModelResult:
        model, profile, sizes = self._model, self._decider.profile, self._decider.sizes
        inputs = [Value(declared.dtype, profile.inputs[declared.name]) for declared in model.inputs]
        self._walk(model.graph, inputs, _Scope(ChainMap(), ChainMap(), {}, Context()), wanted=())
        findings = sorted(self._upstream.values(), key=lambda one: (str(one.place), one.rule))
        unknowns = {name: sizes.bounds(symbol(name)) for name in sizes.unknowns}
        results, count = list(self._results.values()), sum(1 for _ in model.graph.walk())
        return ModelResult(model.path, [profile], results, findings, unknowns, count)

    def _survey(self, graph: Graph, outer: Constants) -> tuple[Constants, dict[Node, Site]]:
        folder = self._model.path.parent
        constants = find_constants(graph, outer, folder)
        return constants, find_sites(graph, constants, self._registry, folder)

    def _walk(
        self, graph: Graph, inputs: Sequence[Value], outer: _Scope, wanted: Iterable[str]
    ) -> _Scope:
        constants, sites = self._survey(graph, outer.constants)
        values = outer.values.new_child(dict(zip(graph.inputs, inputs, strict=True)))
        scope = _Scope(values, outer.premises.new_child(), constants, outer.context)
        nodes, names = _ancestry(graph, sites, wanted)
        for name in names:
            if constant := constants.get(name):
                values[name] = Value.of(constant)
        for node in nodes:
            if not (node.outputs and constants.get(node.outputs[0])):
                self._visit(node, sites.get(node), scope)
        return scope

    def _visit(self, node: Node, site: Site | None, scope: _Scope) -> None:
        outputs = None
        context = scope.context_of(node.reads)
        if site is not None:
            inner = {name for member in site.nodes for name in member.outputs}
            reads = (name for member in site.nodes for name in member.reads if name not in inner)
            before = scope.context_of(reads)
            judgement = self._judge(site, scope.values, before)
            self._record(judgement.result, before)
            outputs = judgement.outputs
            context = (context if outputs is None else before).after(judgement.premises)
        if outputs is None:
            outputs, context = self._standard(node, scope, context)
        elif node.bodies:
            self._abandon(node, scope)

        lacking = Value(None, None, obstacle=f"{node.name!r} has more outputs than its operator")
        for index, name in enumerate(node.outputs):
            scope.values[name] = outputs[index] if index < len(outputs) else lacking
            scope.premises[name] = context.premises

    def _standard(
        self, node: Node, scope: _Scope, context: Context
    ) -> tuple[Sequence[Value], Context]:
        inputs = [scope.values[name] if name else None for name in node.inputs]
        step = Step(node, inputs, self._decider.sizes, self._model.path.parent)
        premises: list[Premise] = []
        followed: set[Graph] = set()

        def enter(body: Graph, arguments: Sequence[Value], when: Dim) -> list[Value] | None:
            followed.add(body)
            inside = self._decider.narrow(context, when)
            if inside is None:
                self._pass_over(body, scope, None)
                return None
            done = self._walk(body, arguments, replace(scope, context=inside), body.outputs)
            premises.extend(done.context_of(body.outputs).premises)
            return [done.values[name] for name in body.outputs]

        try:
            if not self._decider.time_left:
                raise UnknownShapeError("the time limit was reached")
            flow = control_flow.RULES.get(node.operator)
            outputs = flow(step, enter) if flow else shapes.infer(step)
            needs = [(holds, self._unmet(step, rule)) for holds, rule in step.requirements.items()]
        except UnknownShapeError as error:
            outputs, needs = [Value(None, None, obstacle=str(error))] * len(node.outputs), []
            followed.clear()
        except InvalidNodeError as error:
            outputs, needs = [], [(0, invalid(node, error).at(self._place(node)))]
            followed.clear()
        if followed != set(node.bodies.values()):
            self._abandon(node, replace(scope, context=context))
        if any(holds == 0 for holds, _ in needs):
            outputs = [Value(None, None, obstacle=fails_first(node))] * len(node.outputs)
        premises += self._decider.premises(node, needs, context)
        return outputs, context.after(premises)

    def _unmet(self, step: Step, rule: str) -> Finding:
        node = step.node
        message = f"This {node.op_type}, which feeds a plugin, does not accept its input shapes."
        actual = {
            f"shape({name})": str(list(value.shape))
            for name, value in zip(node.inputs[:4], step.inputs, strict=False)
            if value and value.shape is not None
        }
        fix = "Use input shapes for which the model was made."
        return Finding(Code.INVALID_NODE, message, rule, actual, fix, self._place(node))

    def _abandon(self, node: Node, scope: _Scope) -> None:
        """Leaves no site proved, or without a verdict, in bodies that were not followed through."""
        for body in node.bodies.values():
            self._pass_over(
                body, scope, f"the body of {node.operator} {node.name!r} is not followed"
            )

    def _pass_over(self, body: Graph, scope: _Scope, why: str | None) -> None:
        """Checks what needs no shapes. `why` is None for a body that is never entered."""
        constants, sites = self._survey(body, scope.constants)
        unknown = Value(None, None, obstacle=why or "it is never reached")
        values = dict.fromkeys(constants, unknown)
        for node in body.nodes:
            if site := sites.get(node):
                result = self._judge(site, values, Context()).result
                lacks_only_shapes = {one.code for one in result.findings} == {Code.UNPROVED}
                if why is None and lacks_only_shapes:
                    result = NodeResult(site, Verdict.UNREACHED, binding=result.binding)
                self._record(result, scope.context)
            for inner in node.bodies.values():
                self._pass_over(inner, replace(scope, constants=constants), why)

    def _record(self, result: NodeResult, context: Context) -> None:
        node = result.site.node
        earlier = self._results.get(node)
        if earlier is None or result.verdict.overrules(earlier.verdict):
            findings = [finding.at(self._place(node)) for finding in result.findings]
            self._results[node] = replace(result, findings=findings)
        if result.verdict is not Verdict.DECLINED:
            for premise in context.premises:
                if (finding := premise.finding) and finding.severity is Severity.ERROR:
                    self._upstream.setdefault((finding.place, finding.rule), finding)

    def _place(self, node: Node) -> Place:
        return Place(node.name, str(self._model.path))


def _ancestry(
    graph: Graph, sites: Iterable[Node], wanted: Iterable[str]
) -> tuple[list[Node], set[str]]:
    """The nodes, in order, that the sites and the `wanted` values need, and all that they read."""
    names, roots, nodes = set(wanted), set(sites), []
    for node in reversed(graph.nodes):
        if node in roots or node.bodies or not names.isdisjoint(node.outputs):
            nodes.append(node)
            names.update(node.reads)
    return nodes[::-1], names
