"""The exceptions that the package raises."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntFlag

from checkers import Code, Finding


class Error(Exception):
    """The base of this package's exceptions."""


class ConsistencyError(Error, ValueError):
    """A call was refused before any kernel ran. `findings` says why."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class Fault(IntFlag):
    """The bits of the fault word."""

    BOX_NOT_FINITE = 1
    BATCH_INDEX = 2
    LEVEL = 4
    VALUE_NOT_FINITE = 8
    SCORE_NAN = 16
    OVERFLOW = 32
    INDEX = 256


_FAULT_CAUSES = {
    Fault.INDEX: "an index is out of range",
    Fault.BOX_NOT_FINITE: "a box has a corner that is not finite, so it contributes zeros",
    Fault.BATCH_INDEX: "a box's batch index names no image of the batch, so it contributes zeros",
    Fault.LEVEL: "a level is empty or does not lie inside the value tensor, so it adds nothing",
    Fault.VALUE_NOT_FINITE: "an input, a weight or a sum holds a value that is not finite",
    Fault.SCORE_NAN: "a score is NaN, so it is not kept",
    Fault.OVERFLOW: "a result is too large for its type, so it is infinite",
}


class DataFault(Error, ValueError):
    """The kernel ran and met bad data. `out` holds the defined result."""

    def __init__(self, faults: Fault, out: object) -> None:
        self.faults = faults
        self.out = out
        super().__init__(faults, out)

    def __str__(self) -> str:
        bits = [Fault(1 << bit) for bit in range(32) if self.faults >> bit & 1]
        causes = (_FAULT_CAUSES.get(bit, f"the kernel set fault bit {int(bit)}") for bit in bits)
        return f"{'; '.join(causes)}; `out` on this error holds the result"


class StateError(Error, ValueError):
    """What was stored, such as a plugin's state, is damaged or of an unknown version."""


class BackendError(Error, RuntimeError):
    """A native library, a device or its driver is missing, or has refused a request."""


def refusal(message: str, code: Code = Code.CONSTRAINT) -> ConsistencyError:
    """The error for a Python argument that is wrong before any contract is consulted."""
    return ConsistencyError([Finding(code, message)])
