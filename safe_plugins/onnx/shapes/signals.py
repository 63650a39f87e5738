"""Shape rules for the short-time Fourier transform and its windows."""

from __future__ import annotations

from checkers import DType
from checkers.expressions import all_of, any_of, equal, less, less_equal
from safe_plugins.onnx.shapes.needs import named_type, ranked, require_optional, single
from safe_plugins.onnx.shapes.step import Rule, Step
from safe_plugins.onnx.values import Value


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
    return [step.like((batch, (length - frame) // hop + 1, bins, 2))]


def _window(step: Step) -> list[Value]:
    length = single(step, 0, "size")
    step.require(less_equal(0, length), "the size is not negative")
    dtype = named_type(step, "output_datatype", DType.FLOAT32)
    return [step.output(dtype, (step.sizes.maximum(length, 0),))]


RULES: dict[str, Rule] = {
    "STFT": _stft,
    **dict.fromkeys(("HannWindow", "HammingWindow", "BlackmanWindow"), _window),
}
