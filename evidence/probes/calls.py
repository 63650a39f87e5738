"""The calls that the probes run, in the form that calls.hpp reads."""

import functools
import struct
from collections.abc import Iterator
from itertools import cycle
from random import Random

import numpy as np

from checkers import (
    AttributeValue,
    Call,
    Checked,
    DType,
    Format,
    Tensor,
    Weights,
    builtin_specs,
    check,
)
from checkers.generation.generator import Generator
from checkers.generation.tensor_data import call_data

_DRAWN_CALLS = 12  # for each spec
_PATTERN_BYTES = 4096  # of a tensor's data, which the probe repeats
_MAP, _BOXES, _HIDDEN = (2, 24, 36, 40), Tensor("float32", (12, 5)), 200

_Attributes = dict[str, AttributeValue]


@functools.cache
def encoded_calls() -> bytes:
    calls = [*_drawn_calls(), *_large_calls()]
    parts: list[bytes] = []
    for seed, (checked, kind) in enumerate(zip(calls, cycle(["none", "degenerate"]))):
        for item in _items(checked, seed, kind):
            if isinstance(item, bytes):
                parts += struct.pack("q", len(item)), item
            else:
                parts.append(struct.pack("q", item))
    return b"".join(parts)


def _drawn_calls() -> Iterator[Checked]:
    """These cover any operator, from its spec alone."""
    for spec in builtin_specs():
        generator = Generator(spec, Random(str(spec)))
        for _ in range(_DRAWN_CALLS):
            *_, checked = generator.valid_call()
            yield checked


def _large_calls() -> Iterator[Checked]:
    """In every type and format, these take the main paths and are split into tasks."""
    storage = {
        (dtype, format)
        for spec in builtin_specs()
        for dtype, formats in (spec.inputs[0].formats or {}).items()
        for format in formats
    }
    for dtype, format in sorted(storage):
        yield from (one for one in map(check, _main_paths(dtype, format)) if one.ok)


def _main_paths(dtype: DType, format: Format) -> Iterator[Call]:
    x, grad = (Tensor(dtype, shape, format) for shape in (_MAP, (12, 24, 7, 7)))
    fields: _Attributes
    for size, stride in (2, 2), (3, 2), (9, 1):
        fields = {"kernel_shape": (size,) * 2, "strides": (stride,) * 2, "pads": (size // 3,) * 2}
        yield Call("MaxPoolPlugin", "1", (x,), fields)
    for mode, ratio in (0, 2), (1, 0), (2, 2):
        fields = {"mode": mode, "sampling_ratio": ratio, "output_height": 7, "output_width": 7}
        yield Call("ROIAlign_TRT", "2", (x, _BOXES), fields)
    for size in 7, 20:  # so many bins are looked up
        yield Call("ROI_Pool", "1", (x, _BOXES), {"size": (size, size), "scale": 1.0})
    fields = {"xdiff_shape": _MAP, "pooled_height": 7, "pooled_width": 7, "spatial_scale": 1.0}
    yield Call("ROIAlignGrad", "1", (grad, _BOXES), fields)

    table = Tensor("int32", (2, 2)), Tensor("int32", (2,))
    samples = Tensor("float32", (1, 8, 4, 2, 4, 2)), Tensor("float32", (1, 8, 4, 2, 4))
    value = Tensor(dtype, (1, 40, 4, 70), format)
    yield Call("MultiscaleDeformableAttnPlugin_TRT", "2", (value, *table, *samples))

    fields = {"score_threshold": 0.25, "iou_threshold": 0.5, "max_output_boxes": 100}
    boxes, scores = (Tensor(dtype, (1, 2000, last), format) for last in (4, 80))
    yield Call("EfficientNMS_TRT", "1", (boxes, scores), fields)
    fields = {**fields, "box_coding": 1, "score_activation": 1}
    yield Call("EfficientNMS_TRT", "1", (boxes, scores, boxes), fields)

    rows = Tensor(dtype, (64, 2, _HIDDEN, 1, 1), format)
    fields = dict.fromkeys(["gamma", "beta", "bias"], Weights(DType.FLOAT32, (_HIDDEN,)))
    yield Call("SkipLayerNormWithSum", "1", (rows, rows), fields | {"epsilon": 1e-5})
    for name in "SkipRMSNorm", "SkipRMSNormWithSum":
        yield Call(name, "1", (rows, rows), {"gamma": fields["gamma"], "epsilon": 1e-5})
    fields["type_id"] = dtype.code
    if dtype is DType.INT8:
        fields |= dict.fromkeys(["input_scale", "skip_scale", "output_scale"], 0.5)
    yield Call("CustomSkipLayerNormPluginDynamic", "6", (rows, rows), fields)
    yield Call("CustomSkipLayerNormPluginDynamic", "5", (rows, rows), fields | {"ld": _HIDDEN})


def _items(checked: Checked, seed: int, data_kind: str) -> Iterator[int | bytes]:
    call, spec, data = checked.call, checked.spec, call_data(checked, seed, data_kind)
    assert spec is not None
    fields = [field for field in spec.attributes if field.name in call.attributes]
    yield from (call.plugin.encode(), call.version.encode(), len(fields))
    for field in fields:
        given = checked.attributes[field.name]
        values = data[field.name] if field.is_weights else np.array(given, field.dtypes[0].value)
        yield from (field.name.encode(), values.tobytes(), DType(values.dtype.name).code)
        yield from (values.size, field.is_weights)
    yield len(call.inputs)
    for described, tensor in zip(spec.inputs, call.inputs, strict=False):
        yield from (len(tensor.shape), tensor.dtype.code, tensor.format.code, *tensor.extents)
        yield from (tensor.nbytes, data[described.name].tobytes()[:_PATTERN_BYTES])
    yield from (len(checked.outputs), *(tensor.nbytes for tensor in checked.outputs))
