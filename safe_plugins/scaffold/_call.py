"""Writes the struct that a user's kernels receive, and the table of those kernels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from checkers import DType, Spec
from checkers.spec import Attribute
from checkers.tensors import TENSORRT_TYPES
from safe_plugins._runtime.identifiers import Identifiers, version_suffixes
from safe_plugins.scaffold._checks import output_types, types_of
from safe_plugins.scaffold._cpp import one_line
from safe_plugins.scaffold._rules import ELEMENT_TYPES, NOTICE, capacity

_TENSOR_TYPES = ELEMENT_TYPES | {
    DType.FLOAT16: "Float16",
    DType.BFLOAT16: "BFloat16",
    DType.INT8: "int8_t",
    DType.UINT8: "uint8_t",
    DType.BOOL: "bool",
}


class _Member(NamedTuple):
    type: str
    name: str
    description: str
    binding: str


def struct_names(specs: Sequence[Spec]) -> list[str]:
    return [f"Call{suffix}" for suffix in version_suffixes(specs)]


def declarations(spec: Spec) -> Iterator[str]:
    for member in _members(spec):
        comment = f"  // {one_line(member.description)}" if member.description else ""
        yield f"{member.type} {member.name};{comment}"


def call_sources(specs: Sequence[Spec]) -> dict[str, str]:
    structs, binders, kernels = [], [], []
    for index, (spec, struct) in enumerate(zip(specs, struct_names(specs), strict=True)):
        members, body = _members(spec), "".join(f"  {line}\n" for line in declarations(spec))
        structs.append(
            f"// A valid call of {one_line(str(spec))}.\n"
            f"struct {struct} : Resources {{\n{body}}};\n\n"
            f"int64_t workspace_bytes(const {struct}& call);\nError run(const {struct}& call);\n"
        )
        binders.append(
            f"{struct} bind{index}(const sp::Problem& problem, const sp::Launch& launch) {{\n"
            f"  {struct} call{{}};\n  static_cast<Resources&>(call) = Resources(launch);\n"
            + "".join(f"  {of.binding.format(f'call.{of.name}')};\n" for of in members)
            + "  return call;\n}\n"
        )
        kernels.append(f"kernel_for<{struct}, bind{index}>()")
    line = "\n"
    header = f"""{NOTICE}#pragma once

#include "scaffold/call.hpp"

namespace plugin::SP_TARGET {{

{line.join(structs)}
}}  // namespace plugin::SP_TARGET
"""
    backend = f"""{NOTICE}#include "plugin.hpp"
#include "scaffold/binding.hpp"

namespace plugin::SP_TARGET {{
namespace {{

{line.join(binders)}
constexpr sp_backend kBackend = {{sp::kBackendSignature, kBackendName, kDevice, {{{", ".join(kernels)}}}}};

}}  // namespace
}}  // namespace plugin::SP_TARGET

#ifdef SP_CUDA_KERNELS
const sp_backend* sp_cuda_backend() {{ return &plugin::cuda::kBackend; }}
#else
const sp_backend* sp_cpu_backend(int32_t index) {{
  return index == 0 ? &plugin::cpu::kBackend : nullptr;
}}
#endif
"""  # noqa: E501
    return {"plugin.hpp": header, "backend.cpp": backend}


def _members(spec: Spec) -> Iterator[_Member]:
    names = Identifiers(spec)
    for at, (described, name) in enumerate(zip(spec.inputs, names.inputs, strict=True)):
        binding = f"problem.inputs[{at}], {at} < problem.input_count, launch.inputs[{at}]"
        tensor = _tensor(types_of(spec, described), "const ")
        yield _Member(tensor, name, described.description, f"bind_tensor({{}}, {binding})")
    for at, (output, name) in enumerate(zip(spec.outputs, names.outputs, strict=True)):
        binding = f"problem.outputs[{at}], {at} < problem.output_count, launch.outputs[{at}]"
        tensor = _tensor(output_types(spec, output), "")
        yield _Member(tensor, name, output.description, f"bind_tensor({{}}, {binding})")
    for at, (attribute, name) in enumerate(zip(spec.attributes, names.attributes, strict=True)):
        field, description = f"problem.fields[{at}]", attribute.description
        if attribute.is_weights:
            data = f"launch.weights[{spec.weights.index(attribute)}]"
            tensor = _tensor([of for of in attribute.dtypes if of in TENSORRT_TYPES], "const ")
            yield _Member(tensor, name, description, f"bind_weights({{}}, {field}, {data})")
            continue
        yield _Member(_field(attribute), name, description, f"bind_field({{}}, {field})")
        if attribute.name in spec.omissible:
            yield _Member("bool", names.take(f"has_{name}"), "", f"{{}} = {field}.is_given")


def _tensor(dtypes: Sequence[DType], qualifier: str) -> str:
    types = [_TENSOR_TYPES.get(dtype, f"Encoded<{dtype.code}>") for dtype in dtypes]
    if len(types) == 1:
        return f"Tensor<{qualifier}{types[0]}>"
    return f"AnyTensor<{qualifier}void, {', '.join(types)}>"


def _field(attribute: Attribute) -> str:
    if not attribute.dtypes:
        return f"Text<{capacity(attribute)}>"
    element = ELEMENT_TYPES[attribute.dtypes[0]]
    return element if attribute.is_scalar else f"List<{element}, {capacity(attribute)}>"
