"""Checks calls to TensorRT plugins against their contracts, without any native code.

`checkers.prove` decides symbolic calls over ranges of shapes, and `checkers.lint` finds defects in
spec files. `checkers.spec` has the parts of a `Spec`.
"""

from checkers.calls import AttributeValue, Call, Weights
from checkers.checking import Checked, Obligation, check
from checkers.data_ranges import ValueRange
from checkers.findings import Code, Finding, Place, Severity, SpecError, Verdict
from checkers.registry import Registry, builtin_specs, default_specs, load_specs, vendor_specs
from checkers.spec import Spec, Tolerance
from checkers.tensors import DType, Format, Tensor
from checkers.unspecified import contract_gaps

__all__ = [
    "AttributeValue",
    "Call",
    "Checked",
    "Code",
    "DType",
    "Finding",
    "Format",
    "Obligation",
    "Place",
    "Registry",
    "Severity",
    "Spec",
    "SpecError",
    "Tensor",
    "Tolerance",
    "ValueRange",
    "Verdict",
    "Weights",
    "builtin_specs",
    "check",
    "contract_gaps",
    "default_specs",
    "load_specs",
    "vendor_specs",
]
