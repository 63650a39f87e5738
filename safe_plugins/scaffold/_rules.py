"""Writes the rules of specs for native/core, with its limits and its list of operators."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence

from checkers import DType, Spec
from checkers.spec import Attribute
from checkers.tensors import MAX_RANK, TENSORRT_TYPES
from safe_plugins._runtime.project import MAX_LIST_LENGTH, TEXT_CODE
from safe_plugins.scaffold._checks import checks_of
from safe_plugins.scaffold._cpp import literal, string
from safe_plugins.scaffold._formulas import HELPERS, Translator

NOTICE = "// Generated from the spec by safe-plugins, at each build. Edits are lost.\n"
ELEMENT_TYPES = {DType.INT32: "int32_t", DType.INT64: "int64_t", DType.FLOAT32: "float"}
_MAX_TEXT_BYTES = 255
_MESSAGE_LENGTH = 1023


def capacity(attribute: Attribute) -> int:
    """The most elements that a field holds. Those of a string are bytes."""
    if attribute.is_weights:
        return 0
    if attribute.dtypes:
        return max(*attribute.lengths or [MAX_LIST_LENGTH], 1)
    texts = (*(attribute.options or ()), attribute.default or "")
    longest = max(len(str(text).encode(errors="replace")) for text in texts)
    return -(-max(longest, 1 if attribute.options else _MAX_TEXT_BYTES) // 4) * 4


def _words(attribute: Attribute) -> int:
    return capacity(attribute) * (attribute.dtypes[0].bits if attribute.dtypes else 8) // 32


def core_sources(specs: Sequence[Spec], interface: str) -> tuple[dict[str, str], int]:
    """The files by their paths, and the bytes of one plugin. `interface` is safe_plugins.h."""
    versions = "\n".join(_version(index, spec) for index, spec in enumerate(specs))
    rules = f"""{NOTICE}#include "scaffold/checks.hpp"

namespace sp::formula {{
namespace {{

{HELPERS}
}}  // namespace
}}  // namespace sp::formula

{versions}"""
    inputs, outputs, fields = (
        max(1, *(len(getattr(spec, side)) for spec in specs))
        for side in ("inputs", "outputs", "attributes")
    )
    words = max((_words(of) for spec in specs for of in spec.attributes), default=0) or 1
    # Upper bounds, which the core checks as it compiles.
    field_bytes, tensor_bytes = fields * (16 + 4 * words), (inputs + outputs) * (16 + 8 * MAX_RANK)
    problem_bytes = -(-(16 + field_bytes + tensor_bytes) // 8) * 8
    plugin_bytes = 2 * problem_bytes + 256
    names = ((spec.name, spec.version, *(of.name for of in spec.attributes)) for spec in specs)
    state_bytes = 64 + field_bytes + max(len("".join(of).encode(errors="replace")) for of in names)
    limits = f"""{NOTICE}#pragma once

namespace sp {{

constexpr int32_t kMaxInputs = {inputs};
constexpr int32_t kMaxOutputs = {outputs};
constexpr int32_t kMaxTensors = kMaxInputs + kMaxOutputs;
constexpr int32_t kMaxFields = {fields};
constexpr int32_t kMaxWeights = {max(1, *(len(spec.weights) for spec in specs))};
constexpr int32_t kMaxFieldLength = {words};
constexpr int32_t kMaxProblemBytes = {problem_bytes};
constexpr int32_t kMaxStateBytes = {state_bytes};
constexpr int32_t kMaxMessageLength = {_MESSAGE_LENGTH};
constexpr uint64_t kLibraryHash = 0x{hashlib.sha256(rules.encode()).hexdigest()[:16]};

}}  // namespace sp
"""
    operators = " ".join(f"apply(Plugin{index})" for index in range(len(specs)))
    return {
        "rules.cpp": rules,
        "generated/limits.hpp": limits,
        "core/operators.hpp": f"{NOTICE}#pragma once\n\n"
        f"#define SP_FOR_EACH_OPERATOR(apply) {operators}\n",
        "safe_plugins.h": re.sub(r"(SP_PLUGIN_BYTES = )\d+", rf"\g<1>{plugin_bytes}", interface),
    }, plugin_bytes


def _version(index: int, spec: Spec) -> str:
    translator = Translator(spec)
    checks = [
        f"{{Stage::{check.stage.name.lower()}, {check.tensor},\n"
        f"     [](Scope& s) {{ return {check.condition}; }},\n     {string(check.message)}}}"
        for check in checks_of(spec, translator)
    ]
    inputs = [
        f"{{{string(of.name)}, {ranks[0]}, {ranks[-1]}, {str(of.is_optional).lower()}}}"
        for of in spec.inputs
        if (ranks := of.ranks)
    ]
    outputs, shorter = [], []
    for position, output in enumerate(spec.outputs):
        assert output.dims is not None
        if output.dtype:
            storage = f"linear<{output.dtype.code}>"
        elif choice := output.dtype_by_attributes:
            storage = (
                "[](const Fields& fields, const sp_tensor*) {\n"
                "       Scope s(fields, nullptr, 0);\n"
                f"       return linear_of({translator.expression(choice)});\n     }}"
            )
        else:
            storage = f"like_input<{[of.name for of in spec.inputs].index(output.like or '')}>"
        outputs.append(
            f"{{{string(output.name)},\n     [](const ShapeScope& shapes) {{\n"
            f"       Scope s(shapes);\n"
            f"       return to_shape(shapes, {translator.expression(output.dims)});\n"
            f"     }},\n     {storage}}}"
        )
        if output.when:
            condition = translator.expression(output.when)
            shorter.append(f"  if (!{condition}.holds()) return kRules<{position}>;\n")
    defaults, fields = [], []
    for position, attribute in enumerate(spec.attributes):
        default, rule = _field(f"kDefault{position}", attribute)
        defaults += default
        fields.append(rule)
    tables = [
        *translator.functions,
        *defaults,
        _table("FieldRule kFields", fields) if fields else "constexpr Table<FieldRule> kFields;",
        _table("InputRule kInputs", inputs),
        _table("OutputRule kOutputs", outputs),
        _table("Check kChecks", checks),
    ]
    body = "\n\n".join(tables)
    return f"""\
namespace sp::formula::plugin{index} {{
namespace {{

{body}

const Rules& with_outputs_for(const Rules& rules, const Fields& fields);

template <int32_t kOutputCount>
constexpr Rules kRules = make_rules<kChecks, kOutputs, kOutputCount>(
    {string(spec.name)}, {string(spec.version)}, kFields, kInputs, with_outputs_for);

const Rules& with_outputs_for(const Rules& rules, const Fields& fields) {{
  Scope s(fields, nullptr, 0);
{"".join(shorter)}  return rules;
}}

constexpr Rules kVersions[] = {{kRules<{len(outputs)}>}};

}}  // namespace
}}  // namespace sp::formula::plugin{index}

const sp::Versions sp::kPlugin{index}Versions =
    Versions::checked<formula::plugin{index}::kVersions>();
"""


def _table(declaration: str, rows: Sequence[str]) -> str:
    return f"constexpr {declaration}[] = {{\n" + "".join(f"    {row},\n" for row in rows) + "};"


def _field(array: str, attribute: Attribute) -> tuple[list[str], str]:
    """The array of its default, if it has one, and its rule."""
    dtypes, default = [of for of in attribute.dtypes if of in TENSORRT_TYPES], attribute.default
    arguments = [
        string(attribute.name),
        "FieldKind::weights" if attribute.is_weights else "FieldKind::integers",
        str(dtypes[0].code if dtypes else TEXT_CODE),
        str(_words(attribute)),
        str(attribute.is_required).lower(),
    ]
    arrays = []
    if isinstance(default, str):
        arguments += [string(default), str(len(default.encode(errors="replace")))]
    elif default is not None:
        items = default if isinstance(default, tuple) else (default,)
        numbers = [literal(item) for item in items if isinstance(item, int | float)]
        elements = ", ".join(numbers) or "0"
        arrays.append(f"constexpr {ELEMENT_TYPES[dtypes[0]]} {array}[] = {{{elements}}};")
        arguments += [array, str(len(numbers))]
    return arrays, f"field_rule({', '.join(arguments)})"
