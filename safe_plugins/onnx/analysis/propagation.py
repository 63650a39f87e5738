"""The one pass that carries shapes through a model, and checks each node as it reaches it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Collection, Iterable, MutableMapping, Sequence
from dataclasses import dataclass, replace

from checkers import Code, Finding, Place, Registry, Severity, Verdict
from checkers.expressions import Dim, negation, symbol
from safe_plugins.onnx import parser, shapes
from safe_plugins.onnx.analysis.declared_outputs import named_dimensions, output_conditions
from safe_plugins.onnx.analysis.parser_plugins import ParserPluginCheck
from safe_plugins.onnx.analysis.plugin_check import Outcome, PluginCheck, refusals
from safe_plugins.onnx.analysis.prover import (
    OUT_OF_TIME,
    Assumption,
    Context,
    ProfileProver,
    fails_first,
)
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult
from safe_plugins.onnx.analysis.safety_runtime import note_restrictions
from safe_plugins.onnx.analysis.standard_check import StandardCheck
from safe_plugins.onnx.analysis.target import Target
from safe_plugins.onnx.analysis.vendor_choice import MOVE_HINT, as_rewritten, as_written
from safe_plugins.onnx.ir.constants import Constant
from safe_plugins.onnx.ir.errors import (
    InvalidNodeError,
    NoRuleError,
    RefusedError,
    UnknownShapeError,
)
from safe_plugins.onnx.ir.graph import Graph, Input, Model, Node
from safe_plugins.onnx.ir.profile import Profile
from safe_plugins.onnx.match.matcher import Graphs
from safe_plugins.onnx.match.matches import Match, Values
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.operators import control_flow
from safe_plugins.onnx.shapes.schema_check import check_schema
from safe_plugins.onnx.shapes.values import Value, arrange, is_small


@dataclass(frozen=True)
class _Scope:
    """The names that a graph sees, and the circumstances in which it runs."""

    graph: Graph
    values: MutableMapping[str, Value]
    assumptions: MutableMapping[str, frozenset[Assumption]]
    context: Context

    def inputs_of(self, node: Node) -> list[Value | None]:
        return [self.values[name] if name else None for name in node.inputs]

    def context_of(self, names: Iterable[str]) -> Context:
        context = self.context
        for name in names:
            if assumptions := self.assumptions.get(name):
                context = context.after(assumptions)
        return context


def _given(declared: Input, profile: Profile) -> Value:
    shape, elements = profile.inputs[declared.name], profile.values.get(declared.name)
    if elements is not None and is_small(shape):
        return Value(declared.dtype, shape, arrange(elements, shape))
    return Value(declared.dtype, shape, is_data=True)


def _overrules(later: Verdict, earlier: Verdict) -> bool:
    """Whether a later look at a node, as in a loop's next walk, replaces the earlier one.

    An unproved node may be rewritten. So a reason to decline it stands, and otherwise the later
    look does, whose fields suit more iterations.
    """
    if earlier is Verdict.UNPROVED:
        return later.is_worse_than(Verdict.PROVED)
    if earlier is Verdict.DECLINED:
        return later is Verdict.VIOLATED
    return later.is_worse_than(earlier)


class Propagation:
    def __init__(
        self,
        model: Model,
        graphs: Graphs,
        registry: Registry,
        target: Target,
        constants: dict[Constant, Value],
        prover: ProfileProver,
    ) -> None:
        """`constants` holds those that were read, for all the passes over the model."""
        self._model, self._graphs, self._prover = model, graphs, prover
        self._folder, self._unparsed = model.path.parent, parser.skipped_nodes(model)
        self._plugins = PluginCheck(prover, registry)
        self._standard = StandardCheck(prover, model.path)
        self._target = target
        self._parser_plugins = ParserPluginCheck(prover, self._standard, target)
        self._is_safe = target.is_safe
        self._results: dict[Node, NodeResult] = {}
        self._constants = constants
        self._walked: set[Graph] = set()
        self.refuted: dict[Dim, None] = {}
        """The conditions that some node needs, and that some shape of the profile breaks."""
        self.kept: dict[Node, str] = {}
        """The nodes that cannot move from a vendor's plugin to ours, each with the reason."""

    def run(self, until: Collection[Place] = ()) -> ModelResult:
        """Stops early once each of the places in `until` has failed."""
        model, profile, sizes = self._model, self._prover.profile, self._prover.sizes
        values = {declared.name: _given(declared, profile) for declared in model.inputs}
        scope = _Scope(model.graph, values, {}, Context())
        self._walk(scope, until)
        named = named_dimensions(model, profile)
        # mmdeploy exports for TensorRT 8, to which int64 was int32.
        is_narrowed = any(node.domain == "mmdeploy" for node in self._results)
        for declared in model.graph.declared.values():
            if value := values.get(declared.name):
                conditions = output_conditions(declared, value, named, is_narrowed=is_narrowed)
                self._check_output(declared.name, conditions, scope)
        unknowns = {name: sizes.bounds(symbol(name)) for name in sizes.unknowns}
        results, count = list(self._results.values()), sum(len(one.nodes) for one in self._graphs)
        types = {name: values[name].dtype for name in model.graph.outputs if name in values}
        findings = self._standard.findings
        result = ModelResult(model.path, [profile], results, findings, unknowns, count, types)
        return note_restrictions(result, model, values, sizes) if self._is_safe else result

    def _walk(self, scope: _Scope, until: Collection[Place] = ()) -> None:
        graph, (constants, matches) = scope.graph, self._graphs[scope.graph]
        self._walked.add(graph)
        for name, constant in graph.initializers.items():
            scope.values[name] = self._constant(constant)
        for node in graph.nodes:
            if len(node.outputs) == 1 and (folded := constants.get(node.outputs[0])):
                scope.values[node.outputs[0]] = self._constant(folded)
            else:
                self._visit(node, matches.get(node), scope)
                if until and self.refuted and self._failing_places().issuperset(until):
                    return

    def _constant(self, constant: Constant) -> Value:
        if constant not in self._constants:
            unread = Value(constant.dtype, constant.shape, why_unknown=OUT_OF_TIME)
            self._constants[constant] = Value.of(constant) if self._prover.time_left else unread
        return self._constants[constant]

    def _failing_places(self) -> set[Place]:
        failing = (node for node, one in self._results.items() if one.verdict is Verdict.VIOLATED)
        return self._standard.failing_places | set(map(self._standard.place, failing))

    def _visit(self, node: Node, match: Match | None, scope: _Scope) -> None:
        outputs = None
        before = context = scope.context_of(node.reads)
        if match is not None:
            outputs, context = self._visit_match(match, scope, context)
        if outputs is None:
            outputs, context = self._visit_standard(node, scope, context)
        elif node.bodies:
            self._skip_bodies(node)

        if context is not before:
            self._note(context.assumptions - before.assumptions)
        for index, name in enumerate(node.outputs):
            if index < len(outputs):
                scope.values[name] = outputs[index]
            elif name and (match is None or match.is_explicit or scope.graph.is_used(name)):
                reason = f"{node.name!r} has more outputs than its operator"
                scope.values[name] = Value.unknown(reason)
                self._standard.leave_unproved(node, reason, context)
            if context.assumptions:
                scope.assumptions[name] = context.assumptions

    def _note(self, assumptions: Iterable[Assumption]) -> None:
        self.refuted |= dict.fromkeys(one.condition for one in assumptions if one.is_refuted)

    def _visit_match(
        self, match: Match, scope: _Scope, context: Context
    ) -> tuple[Sequence[Value] | None, Context]:
        inner = {name for member in match.nodes for name in member.outputs}
        before = scope.context_of(
            name for member in match.nodes for name in member.reads if name not in inner
        )
        result, outputs, assumptions = self._check_match(match, scope.values, before)
        if outputs is not None and not match.is_explicit and result.call:
            # ONNX may ask more of the node than the plugin does, or less.
            after = self._apply_rule(match.node, scope, context, is_served=True)[1]
            if reason := self._plugins.exceeded_limit(result, after):
                result, outputs = NodeResult(match, Verdict.DECLINED, reason=reason), None
            else:
                context = after
                if result.verdict is Verdict.PROVED and not self._target.is_rewritten:
                    hint = MOVE_HINT.format(result.spec)
                    inputs = scope.inputs_of(match.node)
                    context = self._parser_plugins(match.node, inputs, context, hint)
        self._record(result)
        if outputs is None:
            return None, context
        if result.verdict is Verdict.VIOLATED:
            self._standard.forget(match.nodes, result.counterexample)
        if result.verdict is not Verdict.PROVED:
            for output in outputs:
                self._standard.explain(output.why_unknown)
        return outputs, context.after(assumptions)

    def _check_match(self, match: Match, values: Values, context: Context) -> Outcome:
        ours = self._plugins(match, values, context)
        if match.fallback is None:
            return ours
        if not self._target.is_rewritten:
            return as_written(ours, self._plugins(match.fallback, values, context))
        if ours.result.verdict is Verdict.PROVED:
            return ours
        outcome = as_rewritten(ours, self._plugins(match.fallback, values, context))
        if outcome is not ours:
            self.kept.setdefault(match.node, outcome.result.reason)
        return outcome

    def _visit_standard(
        self, node: Node, scope: _Scope, context: Context
    ) -> tuple[Sequence[Value], Context]:
        outputs, context = self._apply_rule(node, scope, context)
        graph, constants = scope.graph, self._graphs[scope.graph][0]
        inputs = scope.inputs_of(node)
        findings = list(parser.node_findings(node, inputs, outputs, graph, constants))
        self._standard.report(node, findings)
        if not findings and outputs and outputs[0].shape is not None:
            context = self._parser_plugins(node, inputs, context)
        return outputs, context

    def _apply_rule(
        self, node: Node, scope: _Scope, context: Context, *, is_served: bool = False
    ) -> tuple[Sequence[Value], Context]:
        check, inputs = self._standard, scope.inputs_of(node)
        ctx = InferenceContext(node, inputs, self._prover.sizes, self._folder)
        outputs: Sequence[Value] = ()
        why_unknown = ""
        try:
            if not self._prover.time_left:
                raise UnknownShapeError(OUT_OF_TIME)
            if node.op_type in control_flow.RULES:
                outputs, context = self._visit_bodies(ctx, scope, context)
            else:  # a plugin may take types that ONNX does not
                outputs = shapes.infer(ctx, checks_schema=not is_served)
            if untyped := next((one for one in inputs if one and one.dtype is None), None):
                reason = ctx.describe("has an input of a type that is not checked")
                check.leave_unproved(node, untyped.why_unknown or reason, context)
            context = check.require(ctx, context)
        except NoRuleError as error:
            why_unknown = str(error)
            check.explain(why_unknown)
            message = f"There is no shape rule for {node.operator}."
            check.report(node, [Finding(Code.NO_RULE, message)])
        except UnknownShapeError as error:
            why_unknown, context = str(error), check.require(ctx, context)
            check.leave_unproved(node, why_unknown, context)
        except (InvalidNodeError, RefusedError) as error:
            after = [check.decide(node, 0, finding, context) for finding in refusals(node, error)]
            why_unknown, context = fails_first(node), after[0]
        if 0 in ctx.requirements:
            why_unknown = fails_first(node)
        if why_unknown:
            outputs = [Value.unknown(why_unknown)] * len(node.outputs)
            self._skip_bodies(node)
        return outputs, context

    def _visit_bodies(
        self, ctx: InferenceContext, scope: _Scope, context: Context
    ) -> tuple[Sequence[Value], Context]:
        assumptions: list[Assumption] = []

        def enter(body: Graph, arguments: Sequence[Value], when: Dim) -> list[Value] | None:
            values = ChainMap(dict(zip(body.inputs, arguments, strict=True)), scope.values)
            inside = self._prover.narrow(context, when)
            if inside is None:
                if body not in self._walked:
                    self._check_without_shapes(body, None)
                    self._check_types(_Scope(body, values, {}, context))
                return None
            inner = _Scope(body, values, ChainMap({}, scope.assumptions), inside)
            self._walk(inner)
            after = inner.context_of(body.outputs).assumptions
            assumptions.extend(after)
            never = negation(inside.guard)
            if inside.guard != context.guard and any(one.condition == never for one in after):
                return None  # it fails wherever it is entered
            return [values[name] for name in body.outputs]

        check_schema(ctx)
        outputs = control_flow.RULES[ctx.node.op_type](ctx, enter)
        return outputs, context.after(assumptions)

    def _check_output(
        self, name: str, conditions: Iterable[tuple[Dim, Finding]], scope: _Scope
    ) -> None:
        node = scope.graph.producers.get(name) or Node(name, "", "output", 0, (), (), {}, {})
        context, value = scope.context_of([name]), scope.values[name]
        if value.shape is None or (value.dtype is None and value.why_unknown):
            self._standard.leave_unproved(node, value.why_unknown, context)
        plugin = self._results.get(node)
        spec = plugin.spec.place if plugin and plugin.spec and plugin.match.is_explicit else None
        for condition, finding in conditions:
            finding = replace(finding, spec=spec)
            if finding.severity is Severity.ERROR:
                context = self._standard.decide(node, condition, finding, context)
            elif (proof := self._prover.refute(condition, context)) is not None:
                is_certain = proof.verdict is Verdict.VIOLATED
                self._standard.report(node, [finding] * is_certain)
        self._note(context.assumptions)

    def _skip_bodies(self, node: Node) -> None:
        """Leaves no match proved, or without a verdict, in bodies that were not followed."""
        for body in node.bodies.values():
            reason = f"the body of {node.operator} {node.name!r} is not followed"
            self._check_without_shapes(body, reason)

    def _check_without_shapes(self, body: Graph, why: str | None) -> None:
        """Checks what needs no shapes. `why` is None for a body that is never entered."""
        constants, matches = self._graphs[body]
        unknown = Value.unknown(why or "it is never reached")
        values = dict.fromkeys((*body.consumers, *body.producers), unknown)
        for node in body.nodes:
            match = matches.get(node)
            if match:
                result = self._check_match(match, values, Context()).result
                lacks_only_shapes = {one.code for one in result.findings} == {Code.UNPROVED}
                if why is None and lacks_only_shapes:
                    result = replace(result, verdict=Verdict.UNREACHED, findings=())
                self._record(result)
            if not (match and match.is_explicit) and node not in self._unparsed:
                inputs = [unknown if name else None for name in node.inputs]
                self._standard.report(node, parser.node_findings(node, inputs, (), body, constants))
            for inner in node.bodies.values():
                self._check_without_shapes(inner, why)

    def _check_types(self, scope: _Scope) -> None:
        """Runtimes load even a body that no shape enters, so its types must agree."""
        graph, matches, sizes = scope.graph, self._graphs[scope.graph][1], self._prover.sizes
        scope.values.update({name: Value.of(one) for name, one in graph.initializers.items()})
        for node in graph.nodes:
            scope.values.update(dict.fromkeys(node.outputs, Value(None, None)))
            if node not in matches:
                ctx = InferenceContext(node, scope.inputs_of(node), sizes, self._folder)
                try:
                    scope.values.update(zip(node.outputs, shapes.infer(ctx), strict=False))
                except RefusedError as error:
                    self._standard.report(node, error.findings)
                except (InvalidNodeError, UnknownShapeError):
                    continue

    def _record(self, result: NodeResult) -> None:
        node = result.match.node
        earlier = self._results.get(node)
        is_rewired = (
            earlier and earlier.args and result.args and not result.args.has_inputs_of(earlier.args)
        )
        if is_rewired and result.verdict is not Verdict.VIOLATED:
            reason = "its plugin's inputs differ between the iterations of a loop"
            result = NodeResult(result.match, Verdict.DECLINED, reason=reason)
        if earlier is None or _overrules(result.verdict, earlier.verdict):
            findings = [finding.at(self._standard.place(node)) for finding in result.findings]
            self._results[node] = replace(result, findings=findings)
