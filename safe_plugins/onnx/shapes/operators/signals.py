"""Shape rules for Fourier transforms and their windows."""

from __future__ import annotations

from checkers import DType
from checkers.expressions import all_of, any_of, equal, floor_div, less, less_equal
from safe_plugins.onnx.ir.errors import InvalidNodeError
from safe_plugins.onnx.shapes.requirements import (
    filled,
    named_type,
    ranked,
    require_optional,
    single,
)
from safe_plugins.onnx.shapes.step import Rule, Step, axis_in
from safe_plugins.onnx.shapes.values import Value


def _dft(step: Step) -> list[Value]:
    node, (*dims, parts) = step.node, step.shape(min_rank=2)
    (stated, *others) = step.constants(2, may_be_scalar=True) or [
        node.integer("axis", -2 if node.opset >= 20 else 1)
    ]
    axis = axis_in(stated, len(dims) + 1)
    if others or axis == len(dims):
        raise InvalidNodeError("needs one axis, other than the last")
    is_onesided, is_inverse = node.integer("onesided", 0), node.integer("inverse", 0)
    if is_onesided:
        wanted, kind = (2, "complex") if is_inverse else (1, "real")
        step.require(equal(parts, wanted), f"the signal is {kind}")
    step.require(any_of([equal(parts, 1), equal(parts, 2)]), "the signal is real or complex")
    gives_reals = is_onesided and is_inverse
    length = 2 * (dims[axis] - 1) if gives_reals else dims[axis]
    if step.has(1):
        length = single(step, 1, "dft_length")
    step.require(filled([dims[axis], length]), "the signal and the transform are not empty")
    dims[axis] = length // 2 + 1 if is_onesided and not is_inverse else length
    return [step.like((*dims, 1 if gives_reals else 2))]


def _stft(step: Step) -> list[Value]:
    # PyTorch leaves the last axis out, and both ONNX Runtime and TensorRT take that.
    batch, length, parts = (*ranked(step, 0, 2, 3), 1)[:3]
    is_onesided = step.node.integer("onesided", 1)
    is_complex = 0 if is_onesided else equal(parts, 2)
    step.require(any_of([equal(parts, 1), is_complex]), "the signal is real, or else two-sided")
    hop, frame = single(step, 1, "frame_step"), ranked(step, 2, 1)[0] if step.has(2) else length
    if step.has(3):
        frame = single(step, 3, "frame_length")
        require_optional(step, 2, (frame,), "the window is as long as a frame")
    step.require(less(0, hop), "frame_step is positive")
    step.require(all_of([less(0, frame), less_equal(frame, length)]), "a frame fits the signal")
    bins = frame // 2 + 1 if is_onesided else frame
    return [step.like((batch, floor_div(length - frame, hop) + 1, bins, 2))]


def _window(step: Step) -> list[Value]:
    length = single(step, 0, "size")
    step.require(less_equal(0, length), "the size is not negative")
    dtype = named_type(step, "output_datatype", DType.FLOAT32)
    return [step.output(dtype, (step.sizes.maximum(length, 0),))]


RULES: dict[str, Rule] = {
    "DFT": _dft,
    "STFT": _stft,
    **dict.fromkeys(("HannWindow", "HammingWindow", "BlackmanWindow"), _window),
}
