"""Checks one match against its plugin's contract."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from checkers import (
    Call,
    Checked,
    Code,
    Finding,
    Obligation,
    Registry,
    Spec,
    Tensor,
    Verdict,
    check,
)
from checkers.attributes import check_attributes
from checkers.checking import check_against
from checkers.expressions import all_of, symbols
from checkers.inputs import check_count
from checkers.unspecified import contract_gaps
from safe_plugins.onnx.analysis.contract_calls import completed
from safe_plugins.onnx.analysis.prover import (
    Assumption,
    Context,
    ProfileProver,
    as_unproved,
    fails_first,
)
from safe_plugins.onnx.analysis.results import NodeResult
from safe_plugins.onnx.ir.errors import (
    DeclinedError,
    InvalidNodeError,
    RefusedError,
    UnknownShapeError,
)
from safe_plugins.onnx.ir.graph import Node
from safe_plugins.onnx.match.matches import Match, PluginArgs, Values
from safe_plugins.onnx.shapes.values import Value

ON_SHAPES = (Code.CONSTRAINT, Code.DIMENSION_RANGE, Code.TENSOR_SIZE)
_LIMITS = (*ON_SHAPES, Code.ATTRIBUTE_VALUE)
_ON_GAPS = (Code.UNSPECIFIED, Code.RULE_SKIPPED)
_EVERY_RULE = Finding(Code.UNPROVED, "", "every rule on the shapes and types of its inputs")


class Outcome(NamedTuple):
    result: NodeResult
    outputs: Sequence[Value] | None = None
    """None where the standard operator's own shape rule applies."""
    assumptions: Sequence[Assumption] = ()


def refusals(node: Node, error: InvalidNodeError | RefusedError) -> Sequence[Finding]:
    if isinstance(error, RefusedError):
        return error.findings
    return [Finding(Code.INVALID_NODE, f"This {node.op_type} {error}.")]


class PluginCheck:
    def __init__(self, prover: ProfileProver, registry: Registry) -> None:
        self._prover, self._registry = prover, registry
        self._checked: dict[Hashable, Checked] = {}

    def __call__(self, match: Match, values: Values, context: Context) -> Outcome:
        spec, args = match.contract(self._registry), None
        try:
            if not match.vendor and (reason := self._prover.profile.declined.get(match.node)):
                raise DeclinedError(reason)
            args = match.bind(values)
            if spec is None:
                return self._without_contract(match, context)
            given = args.input_values(values)
            call, lost = completed(spec, match.call(args, values), given, self._prover.sizes)
            open_reasons = (
                [] if match.is_explicit else self._consider_declining(spec, call, args, context)
            )
        except DeclinedError as error:
            return Outcome(NodeResult(match, Verdict.DECLINED, reason=str(error)))
        except (InvalidNodeError, RefusedError) as error:
            return _stopped(match, refusals(match.node, error), context)
        except UnknownShapeError as error:
            faults = _shapeless_faults(match, spec, args) if spec and args else []
            findings = faults or [as_unproved(str(error), _EVERY_RULE)]
            return _stopped(match, findings, context, str(error), args)
        # The layers of a model repeat a few calls. repr tells 1 from 1.0, which == does not.
        key = spec, call.namespace, call.inputs, repr(call.attributes), *call.values.items()
        if key not in self._checked:
            self._checked[key] = check_against(spec, call)
        checked = replace(self._checked[key], findings=(*self._checked[key].findings, *lost))
        outcome = self._decide(match, args, checked, context, open_reasons)
        # While it is open whether the plugin keeps the meaning, the nodes keep their own shapes.
        outputs = None if open_reasons else outcome.outputs
        if outputs and args.outputs:
            outputs = _for_last_node(match.node, args, outputs)
        if outputs and any(values[name].is_data for name in args.inputs):
            outputs = [replace(one, is_data=True) for one in outputs]
        return outcome._replace(outputs=outputs)

    def exceeded_limit(self, result: NodeResult, valid: Context) -> str:
        """Why the plugin refuses a standard node even where the node is `valid`, if it does."""
        assert result.call is not None
        if any(one.condition == 0 for one in valid.assumptions):
            return ""
        if result.verdict is Verdict.VIOLATED:
            context, reason = valid, "the plugin needs {}"
        elif valid.guard != 1:
            context = valid._replace(guard=1)
            reason = "TensorRT would configure the plugin beyond its branch too, and it needs {}"
        else:
            return ""
        checked = check(result.call)
        limits = [Obligation(0, one) for one in checked.findings if one.code in _LIMITS]
        for proof in self._prover.prove([*limits, *checked.obligations], context):
            if proof.verdict is Verdict.VIOLATED:
                return reason.format(proof.obligation.finding.rule)
        return ""

    def _without_contract(self, match: Match, context: Context) -> Outcome:
        missing = self._registry.explain_missing(match.plugin, match.version, match.namespace)
        if not self._registry.named(match.plugin):
            hint = missing.fix if missing.fix.startswith("Did you mean") else ""
            message = f"There is no contract for the plugin {match.plugin!r}, so it is not checked."
            missing = Finding(Code.NO_CONTRACT, message, fix=f"{hint} Add one with --spec.".strip())
        elif match.plugin not in self._registry.own_names:  # the user may have another build of it
            fix = f"{missing.fix} If your plugin is another, add its contract with --spec."
            missing = replace(missing, code=Code.NO_CONTRACT, fix=fix)
        why_unknown = f"{match.node.operator} {match.node.name!r} is an unknown operator"
        return _stopped(match, [missing], context, why_unknown)

    def _consider_declining(
        self, spec: Spec, call: Call, args: PluginArgs, context: Context
    ) -> list[str]:
        """Raises DeclinedError, or gives the reasons for declining that are not ruled out."""
        dtype, open_reasons = call.inputs[0].dtype, []
        allowed = [one.allows(spec.inputs[0].name, dtype) for one in spec.type_combinations]
        if allowed and not any(allowed):
            raise DeclinedError(f"its input is {dtype}")
        for condition, reason in args.only_if:
            proof = self._prover.refute(condition, context)
            if proof and proof.verdict is Verdict.VIOLATED:
                point = ", ".join(
                    f"{name} is {value}"
                    for name, value in proof.counterexample.items()
                    if name in symbols(condition)
                )
                raise DeclinedError(f"{reason} when {point}" if point else reason)
            open_reasons += [reason] if proof else []
        return open_reasons

    def _decide(
        self,
        match: Match,
        args: PluginArgs,
        checked: Checked,
        context: Context,
        open_reasons: list[str],
    ) -> Outcome:
        prover, spec, node = self._prover, checked.spec, match.node
        assert spec is not None
        # A rule on shapes that is false throughout is still broken only where the node is reached.
        findings = [one for one in checked.findings if one.code not in ON_SHAPES]
        never = [Obligation(0, one) for one in checked.findings if one.code in ON_SHAPES]
        findings += _check_output_count(match, spec, len(checked.output_shapes))
        if gaps := contract_gaps(checked):  # which says all that the warnings on them do
            findings = [one for one in findings if one.code not in _ON_GAPS] + gaps
        is_refused = Verdict.of(findings) is Verdict.VIOLATED

        proofs = prover.prove([*never, *checked.obligations], context)
        broken = [proof for proof in proofs if proof.verdict is Verdict.VIOLATED]
        findings += [proof.finding for proof in proofs if proof.finding]
        if Verdict.of(findings) is not Verdict.VIOLATED:
            findings += prover.warnings(checked.hazards, context)
            for condition, warning in args.warnings:
                proof = prover.refute(condition, context, warning)
                if proof and proof.finding and proof.verdict is Verdict.VIOLATED:
                    findings.append(proof.finding)
        if Verdict.of(findings) is Verdict.PROVED and open_reasons:
            findings.append(Finding(Code.UNPROVED, f"It is not ruled out that {open_reasons[0]}."))
        if Verdict.of(findings) is Verdict.PROVED and context.assumptions:
            reason = min(one.reason for one in context.assumptions)
            message = f"Its own rules hold where it is reached, but {reason}."
            findings.append(Finding(Code.UNPROVED, message))

        reason = f"the output of {node.operator} {node.name!r} has a size that depends on data"
        sizes = {size.name: prover.sizes.unknown(reason) for size in spec.data_sizes}
        tensors = checked.outputs_at(sizes) if sizes else checked.outputs
        points = [proof.counterexample for proof in broken] or [{}] * is_refused
        smallest = min(points, key=lambda point: list(point.values()), default=None)
        result = NodeResult(
            match,
            Verdict.of(findings),
            findings,
            args=args,
            spec=spec,
            call=checked.call,
            inputs=self._format(checked.call.inputs),
            outputs=() if is_refused or broken else self._format(tensors),
            output_types=[tensor.dtype for tensor in tensors],
            counterexample=None if smallest is None else prover.profile.shapes_at(smallest),
        )
        holds = prover.sizes.simplify(all_of(proof.obligation.condition for proof in broken))
        if is_refused or (never and broken) or holds == 0:
            return _stopped(match, findings, context, "it is never reached")._replace(result=result)
        assumptions = [context.assume(holds, fails_first(node))] if broken else []
        if gaps or not checked.outputs:  # a partial contract's shapes would blame later nodes
            why_unknown = f"the contract of {spec} does not prove the outputs of {node.name!r}"
            outputs = [Value.unknown(why_unknown)] * len(node.outputs)
        else:
            simplify = prover.sizes.simplify
            outputs = [Value(one.dtype, tuple(map(simplify, one.shape))) for one in tensors]
        return Outcome(result, outputs, assumptions)

    def _format(self, tensors: Iterable[Tensor]) -> list[str]:
        return [f"{one.dtype}[{','.join(map(self._prover.format, one.shape))}]" for one in tensors]


def _for_last_node(node: Node, args: PluginArgs, outputs: Sequence[Value]) -> list[Value]:
    """Nothing reads those of its outputs that the plugin lacks."""
    made = {
        name: replace(value, dtype=value.dtype and args.output_casts.get(name, value.dtype))
        for name, value in zip(args.outputs, outputs, strict=False)
    }
    return [made.get(name, outputs[0]) for name in node.outputs]


def _shapeless_faults(match: Match, spec: Spec, args: PluginArgs) -> list[Finding]:
    return [
        *check_attributes(spec, args.attributes)[1],
        *check_count(spec, len(args.inputs)),
        *_check_output_count(match, spec),
    ]


def _check_output_count(match: Match, spec: Spec, of_call: int = 0) -> Iterator[Finding]:
    """`of_call` is the number that the call's attributes give the plugin, if that is known."""
    count, allowed = len(match.node.outputs), [of_call] if of_call else spec.output_counts
    if match.is_explicit and spec.outputs and count not in allowed:
        where = " with these attributes" if of_call and len(spec.output_counts) > 1 else ""
        message = f"{spec} has {' or '.join(map(str, allowed))} output(s){where}, not {count}."
        yield Finding(Code.OUTPUT_COUNT, message)


def _stopped(
    match: Match,
    findings: Sequence[Finding],
    context: Context,
    why_unknown: str = "",
    args: PluginArgs | None = None,
) -> Outcome:
    """For a match whose outputs cannot be known."""
    verdict, node = Verdict.of(findings), match.node
    assumptions = [context.assume(0, fails_first(node))] if verdict is Verdict.VIOLATED else []
    output = Value.unknown(fails_first(node) if assumptions else why_unknown)
    result = NodeResult(match, verdict, findings, args=args)
    return Outcome(result, [output] * len(node.outputs), assumptions)
