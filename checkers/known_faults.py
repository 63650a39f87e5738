"""Tells the faults that a contract already lists for its plugin from new ones."""

from __future__ import annotations

from checkers.calls import Call
from checkers.checking import call_operands, check_against
from checkers.evaluation import Evaluator
from checkers.findings import Code, Finding, Severity
from checkers.formula_operators import EvaluationError
from checkers.spec import KnownFault, Spec

_OF_UNCHECKED_RULES = (Code.WRONGLY_ACCEPTED, Code.CRASH, Code.HANG, Code.STRAY_WRITE)


def known_fault(spec: Spec, call: Call, code: Code) -> str:
    """What the contract says of a fuzzing finding with this code on this call. Empty if it is new.

    For an invalid call, the contract must account for every rule that the call breaks.
    """
    checked = check_against(spec, call)
    evaluator = Evaluator(spec.definitions, call_operands(spec, call, checked.attributes))

    def applies(fault: KnownFault) -> bool:
        try:
            return code in fault.codes and (not fault.when or evaluator.value(fault.when) != 0)
        except EvaluationError:
            return False

    faults = list(filter(applies, spec.known_faults))
    unchecked = {str(rule) for rule in spec.rules if rule.is_unchecked}

    def explain(broken: Finding) -> str:
        rule = broken.rule.partition(", at ")[0]
        if broken.code is Code.CONSTRAINT and rule in unchecked and code in _OF_UNCHECKED_RULES:
            return f"The plugin never checks that {rule}."
        return next((fault.message for fault in faults if broken.code in fault.breaks), "")

    errors = [finding for finding in checked.findings if finding.severity is Severity.ERROR]
    if not errors:
        return next((fault.message for fault in faults if not fault.breaks), "")
    reasons = list(map(explain, errors))
    return reasons[0] if all(reasons) else ""
