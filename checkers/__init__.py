"""Checks calls to TensorRT plugins against their contracts, without any native code."""

from checkers.calls import AttributeValue, Call, Weights
from checkers.findings import Code, Finding, Place, Severity
from checkers.tensors import DType, Format, Tensor

__all__ = [
    "AttributeValue",
    "Call",
    "Code",
    "DType",
    "Finding",
    "Format",
    "Place",
    "Severity",
    "Tensor",
    "Weights",
]
