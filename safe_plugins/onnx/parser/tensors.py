"""The element types and ranks that the parser takes."""

from __future__ import annotations

from onnx import TensorProto

from checkers import Code, DType, Finding
from checkers.tensors import MAX_RANK, TENSORRT_TYPES
from safe_plugins.onnx.ir.constants import ELEMENT_TYPES

# It turns float64 into float32, and takes E8M0 scales only as uint8.
KNOWN_TYPES = {ELEMENT_TYPES[one] for one in {*TENSORRT_TYPES, DType.FLOAT64} - {DType.E8M0}}


def unknown_type(element_type: int, subject: str) -> Finding:
    is_named = element_type in TensorProto.DataType.values()
    name = TensorProto.DataType.Name(element_type).lower() if is_named else str(element_type)
    return Finding(
        Code.PARSER_REFUSAL,
        f"TensorRT's parser has no type {name}, which {subject} has.",
        "each tensor has one of TensorRT's types",
        fix="Use another type, such as float32, int32 or int64.",
    )


def too_many_dimensions(subject: str, rank: int) -> Finding:
    return Finding(
        Code.PARSER_REFUSAL,
        f"{subject} has {rank} dimensions, and TensorRT allows {MAX_RANK}.",
        f"rank <= {MAX_RANK}",
        fix="Merge some of the dimensions.",
    )
