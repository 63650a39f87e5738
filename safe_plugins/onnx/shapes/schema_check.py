"""Compares a node with its operator's signature: counts, attributes and element types."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import onnx

from checkers import Code, DType, Finding
from checkers.findings import suggest
from safe_plugins.onnx.ir.errors import RefusedError
from safe_plugins.onnx.ir.graph import Node, type_name
from safe_plugins.onnx.shapes.inference_context import InferenceContext
from safe_plugins.onnx.shapes.signatures import Signature, signatures

# ONNX ignores the first kind of attribute. The others are TensorRT's own.
_FREE_PREFIXES = ("__", "TRT_", "trt_", "plugin_", "nb_rank")
# NVIDIA's quantisation tools give these the attributes of later opsets, and TensorRT reads them.
_ANY_OPSET = ("QuantizeLinear", "DequantizeLinear")


def schema_of(node: Node) -> onnx.defs.OpSchema:
    """ONNX Runtime's optimiser writes some operators into models of an opset that lacks them."""
    if onnx.defs.has(node.op_type, node.opset, node.domain):
        return onnx.defs.get_schema(node.op_type, node.opset, node.domain)
    return onnx.defs.get_schema(node.op_type, domain=node.domain)


def opset_of(node: Node) -> int:
    """ONNX's opset for a node. In another domain, the newest that has the node's attributes."""
    known = signatures(node.op_type)
    if not node.domain or not known:
        return node.opset
    return max(known[::-1], key=lambda one: len(one.attributes.keys() & node.attributes)).since


def check_schema(ctx: InferenceContext) -> None:
    """Raises RefusedError if the node is wrong whatever its inputs' shapes are."""
    node = ctx.node
    versions = _versions(node.operator, node.op_type, opset_of(node))
    if not versions:
        return
    attributes = tuple((name, attribute.type) for name, attribute in node.attributes.items())
    given = tuple(map(bool, node.inputs))
    if faults := _form_faults(
        versions[0], node.op_type, bool(node.domain), given, len(node.outputs), attributes
    ):
        raise RefusedError(*faults)
    dtypes = tuple(value.dtype if value else None for value in ctx.inputs)
    if not _accepts(versions, dtypes):
        raise RefusedError(_type_finding(node, versions, dtypes))


@cache
def _versions(operator: str, op_type: str, opset: int) -> tuple[Signature, ...]:
    """The one in force at `opset`, or else the first that there is, and then all later ones."""
    known = signatures(operator) or signatures(op_type)
    return known[max(sum(one.since <= opset for one in known) - 1, 0) :]


@lru_cache(4096)
def _form_faults(
    signature: Signature,
    op_type: str,
    is_foreign: bool,
    given: tuple[bool, ...],
    outputs: int,
    attributes: tuple[tuple[str, int], ...],
) -> tuple[Finding, ...]:
    # Another domain's operator has attributes of its own, which TensorRT passes over.
    is_open = is_foreign or signature.is_listed
    return (
        *_count_faults(signature, op_type, given, outputs),
        *_attribute_faults(signature, op_type, dict(attributes), is_open=is_open),
    )


def _count_faults(
    signature: Signature, op_type: str, given: Sequence[bool], outputs: int
) -> Iterator[Finding]:
    for code, side, count, counts in (
        (Code.INPUT_COUNT, "input", len(given), signature.inputs),
        (Code.OUTPUT_COUNT, "output", outputs, signature.outputs),
    ):
        if count not in counts:
            wanted = f"{_format_counts(counts)} {side}(s)"
            message = f"This {op_type} has {count} {side}(s)."
            yield Finding(code, message, f"{op_type} has {wanted}", fix=f"Give it {wanted}.")
    for parameter, is_given in zip(signature.parameters, given, strict=False):
        if parameter.is_required and not is_given:
            message = f"This {op_type} leaves out its input {parameter.name}."
            rule = f"{parameter.name} is required"
            yield Finding(Code.INPUT_COUNT, message, rule, fix=f"Give it {parameter.name}.")


def _format_counts(counts: range) -> str:
    if len(counts) > 1000:
        return f"{counts[0]} or more"
    return f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else str(counts[0])


def _attribute_faults(
    signature: Signature, op_type: str, given: dict[str, int], *, is_open: bool
) -> Iterator[Finding]:
    declared = (signatures(op_type)[-1] if op_type in _ANY_OPSET else signature).attributes
    for name, kind in given.items():
        if name in declared and kind != declared[name]:
            wanted = type_name(declared[name])
            message = f"The attribute {name!r} must be {wanted}, not {type_name(kind)}."
            yield Finding(Code.ATTRIBUTE_TYPE, message, fix=f"Give {name} as {wanted}.")
        elif name not in declared and not is_open and not name.startswith(_FREE_PREFIXES):
            message = f"{op_type} has no attribute {name!r} at the model's opset."
            yield Finding(Code.UNKNOWN_ATTRIBUTE, message, fix=suggest(name, declared))
    for name in signature.required:
        if name not in given:
            message = f"The required attribute {name!r} is missing."
            yield Finding(Code.MISSING_ATTRIBUTE, message, fix=f"Set {name}.")


@lru_cache(4096)
def _accepts(versions: tuple[Signature, ...], dtypes: tuple[DType | None, ...]) -> bool:
    """TensorRT takes a later opset's types too, as in PyTorch's bfloat16 Conv of opset 17."""
    return any(not _misfits(one, dtypes) for one in versions if len(dtypes) in one.inputs)


def _misfits(signature: Signature, dtypes: Sequence[DType | None]) -> tuple[int, ...]:
    """Two inputs that should have one type, or one whose type is not allowed, or none."""
    typed = [(i, dtype, signature.parameter(i)) for i, dtype in enumerate(dtypes) if dtype]
    firsts: dict[str, int] = {}
    for index, dtype, parameter in typed:
        first = firsts.setdefault(parameter.group, index)
        is_fixed = len(parameter.dtypes) == 1
        if parameter.group and not is_fixed and dtypes[first] != dtype:
            return first, index
    return next(((i,) for i, dtype, parameter in typed if dtype not in parameter.dtypes), ())


def _type_finding(
    node: Node, versions: Sequence[Signature], dtypes: Sequence[DType | None]
) -> Finding:
    misfits = _misfits(versions[0], dtypes)
    actual = {f"type({node.inputs[index]})": str(dtypes[index]) for index in misfits}
    first, last = misfits[0], misfits[-1]
    roles = list(dict.fromkeys(versions[0].parameter(index).name for index in misfits))
    if first != last:
        message = f"This {node.op_type} has {dtypes[first]} beside {dtypes[last]}."
        rule = f"{' and '.join(roles) if len(roles) > 1 else 'the inputs'} have one type"
        fix = f"Cast {node.inputs[last]!r} to {dtypes[first]}, or the other way round."
        return Finding(Code.INPUT_TYPE, message, rule, actual, fix)
    allowed = ", ".join(dtype for dtype in DType if dtype in versions[0].parameter(first).dtypes)
    message = f"This {node.op_type} does not take {dtypes[first]} as its input {roles[0]}."
    fix = f"Cast {node.inputs[first]!r} to one of those types."
    return Finding(Code.INPUT_TYPE, message, f"{roles[0]} is one of {allowed}", actual, fix)
