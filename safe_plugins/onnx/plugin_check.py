"""Checks one site against its plugin's contract."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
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
    builtin_specs,
    check,
)
from checkers import prove as proving
from checkers.attributes import check_attributes
from checkers.expressions import all_of, symbols
from checkers.gaps import contract_gaps
from checkers.inputs import check_count
from safe_plugins.onnx.errors import (
    DeclinedError,
    InvalidNodeError,
    RefusedError,
    UnknownShapeError,
)
from safe_plugins.onnx.graph import Node
from safe_plugins.onnx.prover import Assumption, Context, ProfileProver, fails_first, left_open
from safe_plugins.onnx.results import NodeResult, Verdict
from safe_plugins.onnx.sites import Binding, Site, Values
from safe_plugins.onnx.values import Value

_ON_SHAPES = (Code.CONSTRAINT, Code.DIMENSION_RANGE, Code.TENSOR_SIZE)
_LIMITS = (*_ON_SHAPES, Code.ATTRIBUTE_VALUE)
_ON_GAPS = (Code.UNSPECIFIED, Code.RULE_SKIPPED)
_EVERY_RULE = Finding(Code.UNPROVED, "", "every rule on the shapes and types of its inputs")


class Outcome(NamedTuple):
    result: NodeResult
    outputs: Sequence[Value] | None = None
    """None where the standard operator's own shape rule applies."""
    assumptions: Sequence[Assumption] = ()


def invalid(node: Node, error: InvalidNodeError) -> Finding:
    return Finding(Code.INVALID_NODE, f"This {node.op_type} {error}.")


class PluginCheck:
    def __init__(self, prover: ProfileProver, registry: Registry) -> None:
        self._prover, self._registry = prover, registry
        self._checked: dict[Hashable, Checked] = {}

    def __call__(self, site: Site, values: Values, context: Context) -> Outcome:
        identity = site.plugin, site.version, site.namespace
        # A node that our kernels serve must meet our contract, whatever other specs say.
        is_ours = not site.is_explicit or (site.namespace and builtin_specs().find(*identity))
        registry = builtin_specs() if is_ours else self._registry
        spec = registry.find(*identity)
        binding = None
        try:
            if reason := self._prover.profile.declined.get(site.node):
                raise DeclinedError(reason)
            binding = site.bind(values)
            if spec is None:
                return self._without_contract(site, context)
            call = site.call(binding, values)
            open_reasons = (
                [] if site.is_explicit else self._consider_declining(spec, call, binding, context)
            )
        except DeclinedError as error:
            return Outcome(NodeResult(site, Verdict.DECLINED, reason=str(error)))
        except InvalidNodeError as error:
            return _stopped(site, [invalid(site.node, error)], context)
        except RefusedError as error:
            return _stopped(site, error.findings, context)
        except UnknownShapeError as error:
            faults = _shapeless_faults(site, spec, binding) if spec and binding else []
            findings = faults or [left_open(str(error), _EVERY_RULE)]
            return _stopped(site, findings, context, str(error), binding)
        # The layers of a model repeat a few calls. repr tells 1 from 1.0, which == does not.
        key = spec, call.namespace, call.inputs, repr(call.attributes)
        if key not in self._checked:
            self._checked[key] = check(call, registry)
        outcome = self._decide(site, binding, self._checked[key], context, open_reasons)
        # While it is open whether the plugin keeps the meaning, the nodes keep their own shapes.
        return outcome._replace(outputs=None) if open_reasons else outcome

    def exceeded_limit(self, result: NodeResult, valid: Context) -> str:
        """Why the plugin refuses a standard node even where the node is `valid`, if it does."""
        assert result.call is not None
        if any(one.condition == 0 for one in valid.assumptions):
            return ""
        checked = check(result.call)
        limits = [Obligation(0, one) for one in checked.findings if one.code in _LIMITS]
        for proof in self._prover.prove([*limits, *checked.obligations], valid):
            if proof.verdict is proving.Verdict.VIOLATED:
                return f"the plugin needs {proof.obligation.finding.rule}"
        return ""

    def _without_contract(self, site: Site, context: Context) -> Outcome:
        missing = self._registry.explain_missing(site.plugin, site.version, site.namespace)
        if not self._registry.named(site.plugin):
            hint = missing.fix if missing.fix.startswith("Did you mean") else ""
            message = f"There is no contract for the plugin {site.plugin!r}, so it is not checked."
            missing = Finding(Code.NO_CONTRACT, message, fix=f"{hint} Add one with --spec.".strip())
        obstacle = f"{site.node.operator} {site.node.name!r} is an unknown operator"
        return _stopped(site, [missing], context, obstacle)

    def _consider_declining(
        self, spec: Spec, call: Call, binding: Binding, context: Context
    ) -> list[str]:
        """Raises DeclinedError, or gives the reasons for declining that are not ruled out."""
        dtype, open_reasons = call.inputs[0].dtype, []
        if spec.type_combinations and not any(
            dtype in combination.dtypes.get(spec.inputs[0].name, [dtype])
            for combination in spec.type_combinations
        ):
            raise DeclinedError(f"its input is {dtype}")
        for condition, reason in binding.only_if:
            proof = self._prover.refute(condition, context)
            if proof and proof.verdict is proving.Verdict.VIOLATED:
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
        site: Site,
        binding: Binding,
        checked: Checked,
        context: Context,
        open_reasons: list[str],
    ) -> Outcome:
        prover, spec, node = self._prover, checked.spec, site.node
        assert spec is not None
        # A rule on shapes that is false throughout is still broken only where the node is reached.
        findings = [one for one in checked.findings if one.code not in _ON_SHAPES]
        never = [Obligation(0, one) for one in checked.findings if one.code in _ON_SHAPES]
        findings += _check_output_count(site, spec)
        if gaps := contract_gaps(checked):  # which says all that the warnings on them do
            findings = [one for one in findings if one.code not in _ON_GAPS] + gaps
        is_refused = Verdict.of(findings) is Verdict.VIOLATED

        proofs = prover.prove([*never, *checked.obligations], context)
        broken = [proof for proof in proofs if proof.verdict is proving.Verdict.VIOLATED]
        findings += [proof.finding for proof in proofs if proof.finding]
        if Verdict.of(findings) is not Verdict.VIOLATED:
            cautions = (
                prover.refute(holds, context, warning) for holds, warning in binding.cautions
            )
            findings += [
                proof.finding
                for proof in cautions
                if proof and proof.finding and proof.verdict is proving.Verdict.VIOLATED
            ]
        if Verdict.of(findings) is Verdict.PROVED and open_reasons:
            findings.append(Finding(Code.UNPROVED, f"It is not ruled out that {open_reasons[0]}."))
        if Verdict.of(findings) is Verdict.PROVED and context.assumptions:
            reason = min(one.reason for one in context.assumptions)
            findings.append(
                Finding(Code.UNPROVED, f"Its own rules hold where it is reached, but {reason}.")
            )

        points = [proof.counterexample for proof in broken] or [{}] * is_refused
        smallest = min(points, key=lambda point: list(point.values()), default=None)
        result = NodeResult(
            site,
            Verdict.of(findings),
            findings,
            binding=binding,
            call=checked.call,
            inputs=self._spell(checked.call.inputs),
            outputs=() if is_refused or broken else self._spell(checked.outputs),
            counterexample=None if smallest is None else prover.profile.shapes_at(smallest),
        )
        holds = prover.sizes.simplify(all_of(proof.obligation.condition for proof in broken))
        if is_refused or (never and broken) or holds == 0:
            return _stopped(site, findings, context, "it is never reached")._replace(result=result)
        assumptions = [context.assume(holds, fails_first(node))] if broken else []
        return Outcome(result, self._outputs(node, checked), assumptions)

    def _outputs(self, node: Node, checked: Checked) -> list[Value]:
        simplify = self._prover.sizes.simplify
        if checked.outputs:
            return [
                Value(out.dtype, tuple(map(simplify, out.shape)), is_data=True)
                for out in checked.outputs
            ]
        obstacle = f"the contract of {checked.spec} does not give the outputs of {node.name!r}"
        return [
            Value(None, shape, obstacle=obstacle, is_data=True) for shape in checked.output_shapes
        ] or [Value(None, None, obstacle=obstacle)] * len(node.outputs)

    def _spell(self, tensors: Iterable[Tensor]) -> list[str]:
        spell = self._prover.spell
        return [f"{tensor.dtype}[{','.join(map(spell, tensor.shape))}]" for tensor in tensors]


def _shapeless_faults(site: Site, spec: Spec, binding: Binding) -> list[Finding]:
    return [
        *check_attributes(spec, binding.attributes)[1],
        *check_count(spec, len(binding.inputs)),
        *_check_output_count(site, spec),
    ]


def _check_output_count(site: Site, spec: Spec) -> Iterator[Finding]:
    count = len(site.node.outputs)
    if site.is_explicit and spec.outputs and count != len(spec.outputs):
        yield Finding(Code.OUTPUT_COUNT, f"{spec} has {len(spec.outputs)} output(s), not {count}.")


def _stopped(
    site: Site,
    findings: Sequence[Finding],
    context: Context,
    obstacle: str = "",
    binding: Binding | None = None,
) -> Outcome:
    """For a site whose outputs cannot be known."""
    verdict, node = Verdict.of(findings), site.node
    assumptions = [context.assume(0, fails_first(node))] if verdict is Verdict.VIOLATED else []
    output = Value(None, None, obstacle=fails_first(node) if assumptions else obstacle)
    result = NodeResult(site, verdict, findings, binding=binding)
    return Outcome(result, [output] * len(node.outputs), assumptions)
