"""Reads what a version says about testing: tolerances, test data and configs."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping

from checkers.calls import AttributeValue, Weights
from checkers.dialect.attributes import read_value
from checkers.dialect.document import Log, Node
from checkers.dialect.formulas import Names
from checkers.dialect.tensors import read_dtype
from checkers.dialect.version_block import Block
from checkers.findings import Code, SpecError
from checkers.spec import Attribute, Config, Input, Tolerance, ValueRule
from checkers.tensors import TENSORRT_TYPES, DType

TOLERANCE_KEYS = ("abs", "rel", "reason")
VALUE_KEYS = ("min", "max", "when", "columns", "whole", "ascending")
CONFIG_KEYS = ("input_types", "output_types", "attribute_options")


def read_tolerances(block: Block) -> dict[DType, Tolerance]:
    def read(_: str, node: Node) -> Tolerance:
        entry = Block(node, block.log, TOLERANCE_KEYS)
        absolute, relative = entry.get("abs", _margin, 0.0), entry.get("rel", _margin, 0.0)
        return Tolerance(absolute, relative, entry.get("reason", Node.text, ""))

    tolerances = {}
    general = Tolerance(block.get("abs_tol", _margin, 0.0), block.get("rel_tol", _margin, 0.0))
    if "abs_tol" in block or "rel_tol" in block:
        tolerances = dict.fromkeys(TENSORRT_TYPES, general)
    for prefix, dtype in ("fp16", DType.FLOAT16), ("bf16", DType.BFLOAT16):
        if f"{prefix}_atol" in block or f"{prefix}_rtol" in block:
            tolerances[dtype] = Tolerance(
                block.get(f"{prefix}_atol", _margin, general.absolute),
                block.get(f"{prefix}_rtol", _margin, general.relative),
            )
    stated = block.each("tolerances", tuple(map(str, DType)), read)
    return tolerances | {DType(name): tolerance for name, tolerance in stated.items()}


def _margin(node: Node) -> float:
    if not 0 <= node.number() < math.inf:
        raise node.malformed("a tolerance of zero or more")
    return float(node.number())


def read_test_values(block: Block, names: Names) -> dict[str, tuple[ValueRule, ...]]:
    def read_one(node: Node) -> ValueRule:
        entry = Block(node, block.log, VALUE_KEYS)
        return ValueRule(
            names.formula(node.required("min")),
            names.formula(node.required("max")),
            entry.get("when", names.formula, None),
            entry.get("columns", lambda node: tuple(part.integer() for part in node.parts()), None),
            entry.get("whole", Node.flag, False),
            entry.get("ascending", Node.flag, False),
        )

    def read(_: str, node: Node) -> tuple[ValueRule, ...]:
        return tuple(map(read_one, node.value if isinstance(node.value, tuple) else [node]))

    tensors = [
        name
        for name, operand in names.operands.items()
        if isinstance(operand, Input) or operand.is_weights
    ]
    return block.each("test_values", tensors, read)


def read_configs(
    version: Block,
    inputs: Collection[str],
    outputs: Collection[str],
    attributes: Mapping[str, Attribute],
) -> tuple[Config, ...]:
    log = version.log

    def read_setting(name: str, node: Node) -> tuple[AttributeValue, ...]:
        return _read_alternatives(attributes[name], node, log)

    configs = []
    for label, node in version.table("configs").items():
        with log.recovering():
            block = Block(node, log, CONFIG_KEYS)
            block.repeated = version.repeated
            input_types = block.each("input_types", inputs, lambda _, entry: read_dtype(entry))
            output_types = block.each("output_types", outputs, lambda _, entry: read_dtype(entry))
            settings = block.each("attribute_options", attributes, read_setting)
            configs.append(Config(label, node.place, input_types, output_types, settings))
    return tuple(configs)


def _read_alternatives(attribute: Attribute, node: Node, log: Log) -> tuple[AttributeValue, ...]:
    if isinstance(node.value, tuple):
        return tuple(read_value(attribute, item) for item in node.value)
    setting = node.record(("value", "shape"), log)
    shape = None
    if "shape" in setting:
        shape = tuple(part.integer(0) for part in setting["shape"].parts())
    if "value" not in setting:
        return (Weights(attribute.dtypes[0], shape),) if shape and attribute.dtypes else ()
    value = read_value(attribute, setting["value"])
    if shape and isinstance(value, tuple):
        if len(value) not in (1, math.prod(shape)):
            message = f"{attribute.name!r} has {len(value)} values, but the shape {list(shape)}."
            raise SpecError(node.finding(Code.BAD_CONFIG, message))
        if attribute.is_weights:
            return (Weights(attribute.dtypes[0], shape),)
    return (value,)
