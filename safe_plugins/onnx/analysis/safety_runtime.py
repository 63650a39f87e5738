"""The restrictions of TensorRT's safety runtime that NVIDIA publishes. Each names its source.

The list of layers that it supports is not public, so standard nodes are not held to one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from checkers import Code, DType, Finding, Place, Spec, Verdict
from checkers.expressions import Dim
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult
from safe_plugins.onnx.ir.graph import Model
from safe_plugins.onnx.ir.profile import Profile, format_shapes
from safe_plugins.onnx.match.plugin_nodes import SHAPE_INPUTS_KEY
from safe_plugins.onnx.shapes.sizes import Sizes
from safe_plugins.onnx.shapes.values import Value

# NvInferSafeRuntime.h, TypedArray. The parser turns float64 into float32.
_BOUND_TYPES = (
    *(DType.FLOAT32, DType.FLOAT16, DType.FLOAT64),
    *(DType.INT64, DType.INT32, DType.INT8, DType.UINT8, DType.BOOL),
)
# NvInferSafePlugin.h: getOutputDataTypes, and registerCreator.
_NOT_FOR_PLUGINS = (DType.BOOL, DType.UINT8)
_MAX_NAME_BYTES, _MAX_CREATORS = 1023, 100


def note_restrictions(
    result: ModelResult, model: Model, values: Mapping[str, Value], sizes: Sizes
) -> ModelResult:
    """For one profile. `values` are those of the model's own graph."""
    file = str(model.path)

    def noted(node: NodeResult) -> NodeResult:
        found = [one.at(Place(node.name, file)) for one in _plugin_findings(node, sizes)]
        is_worse = found and Verdict.of(found).is_worse_than(node.verdict)
        verdict = Verdict.of(found) if is_worse else node.verdict
        return replace(node, verdict=verdict, findings=[*node.findings, *found])

    found = [*_varying_inputs(result.profiles[0]), *_too_many_plugins(result.nodes)]
    for name in dict.fromkeys((*(one.name for one in model.inputs), *model.graph.outputs)):
        if value := values.get(name):
            found += _unbound_type(name, value.dtype)
            found += _varying_shape(repr(name), value.shape or (), sizes)
    return replace(
        result,
        results=[noted(node) if node.spec else node for node in result.results],
        other_findings=[*(one.at(Place(file=file)) for one in found), *result.other_findings],
    )


def standard_plugin(spec: Spec, fix: str = "") -> Finding:
    """NvInfer.h gives safety engines a registry of their own, and trtexec --safe loads no other."""
    return Finding(
        Code.SAFETY_RESTRICTION,
        f"It needs {spec}, which is a plugin of the standard runtime.",
        "a safety engine's plugins have the safe interfaces",
        fix=fix or "Replace the node, or write a safe plugin for it with `safe-plugins new`.",
    )


def _varying_inputs(profile: Profile) -> Iterator[Finding]:
    """NvInfer.h, addInput. sampleSafePluginV3 gives several profiles, each of one shape."""
    if profile.spans:
        yield Finding(
            Code.SAFETY_RESTRICTION,
            "The profile is a range of shapes, and the safety runtime takes only static ones.",
            "a profile's minimum, optimum and maximum are equal",
            {name: str(span) for name, span in profile.spans.items()},
            f"Give one shape, such as --shapes={format_shapes(profile.corners[2])}, or a --profile "
            "with --optShapes for each shape that you run.",
        )


def _unbound_type(name: str, dtype: DType | None) -> Iterator[Finding]:
    if dtype is not None and dtype not in _BOUND_TYPES:
        yield Finding(
            Code.SAFETY_RESTRICTION,
            f"The safety runtime cannot be given memory for {name!r}, which is {dtype}.",
            f"the type of {name} is one that a TypedArray holds",
            {f"dtype({name})": str(dtype)},
            "Give it float32 or float16, with a Cast inside the model.",
        )


def _varying_shape(subject: str, dims: Iterable[Dim], sizes: Sizes) -> Iterator[Finding]:
    """NvInferSafeRuntime.h: a TensorDescriptor's shape is static, for a graph and for a plugin."""
    if not (unsettled := [dim for dim in dims if sizes.reasons(dim)]):
        return
    rule, reason = f"the shape of {subject} is static", sizes.reasons(*unsettled)[0]
    fix = "Pad it to a fixed size, and pass the count as another tensor."
    if any(sizes.is_attained(dim) and len(set(sizes.bounds(dim))) > 1 for dim in unsettled):
        message = f"The safety runtime needs a static shape for {subject}, but {reason}."
        yield Finding(Code.SAFETY_RESTRICTION, message, rule, fix=fix)
    else:
        message = f"The shape of {subject} may not be static: {reason}."
        yield Finding(Code.UNPROVED, message, rule, fix=fix)


def _too_many_plugins(nodes: Iterable[NodeResult]) -> Iterator[Finding]:
    creators = {(node.match.plugin, node.match.version, node.match.namespace) for node in nodes}
    if len(creators) > _MAX_CREATORS:
        yield Finding(
            Code.SAFETY_RESTRICTION,
            "The model has more kinds of plugin than the safe registry holds.",
            f"creators <= {_MAX_CREATORS}",
            {"creators": str(len(creators))},
            "Merge plugins, with a field that tells them apart.",
        )


def _plugin_findings(node: NodeResult, sizes: Sizes) -> Iterator[Finding]:
    spec, match = node.spec, node.match
    assert spec is not None
    if spec.vendor or spec.interface.startswith("IPluginV2"):
        moved = f"Run `safe-plugins rewrite --safe`, which moves it to our {node.moves_to}."
        yield standard_plugin(spec, moved if node.moves_to else "")
        return
    for text in match.plugin, match.version, match.namespace:
        if (length := len(text.encode())) > _MAX_NAME_BYTES:
            message = "Its plugin's name, version or namespace is too long for the safe registry."
            rule, actual = f"bytes <= {_MAX_NAME_BYTES}", {"bytes": str(length)}
            yield Finding(Code.SAFETY_RESTRICTION, message, rule, actual, "Shorten it.")
    # NvInferSafePlugin.h: getSymbolicOutputShapes has no shape inputs.
    if (indices := match.node.attributes.get(SHAPE_INPUTS_KEY)) and indices.ints:
        message, rule = "A safe plugin is given no shape inputs.", "it has no shape inputs"
        yield Finding(Code.SAFETY_RESTRICTION, message, rule, fix="Pass the values as attributes.")
    if spec.data_sizes:
        message = f"{spec} has an output whose size depends on data, and a safe plugin cannot."
        fix = "Give the output its largest size, and the count as another output."
        yield Finding(Code.SAFETY_RESTRICTION, message, "its outputs have static shapes", fix=fix)
    if node.call:
        dims = (dim for tensor in node.call.inputs for dim in tensor.shape)
        yield from _varying_shape("its inputs", dims, sizes)
    for name, dtype in zip(match.node.outputs, node.output_types, strict=False):
        if dtype in _NOT_FOR_PLUGINS:
            yield Finding(
                Code.SAFETY_RESTRICTION,
                f"A safe plugin cannot give {dtype}, as its output {name!r} is.",
                f"{name} is neither bool nor uint8",
                {f"dtype({name})": str(dtype)},
                "Have the plugin give int8 or int32, and add a Cast.",
            )
