"""Runs a call on seeded data, and compares the result with the float64 reference."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from checkers import Call, Checked, DType, Tensor, Tolerance, Weights
from checkers.generation.tensor_data import draw
from safe_plugins import reference
from safe_plugins._runtime.devices import open_device
from safe_plugins._runtime.kernel import checked_call
from safe_plugins._runtime.layouts import Formatted
from safe_plugins._runtime.project import ProjectFolder, project_or_none
from safe_plugins.errors import Fault, refusal
from safe_plugins.formats import from_format, to_format
from safe_plugins.plugin import Plugin, load
from safe_plugins.reference._project import evaluate_project

__all__ = ["Verification", "verify_call"]

_Values = NDArray[np.generic]

UNWRITTEN = 0x7B  # repeated, it is a huge number in every type
EXACT = Tolerance(0.0, 0.0)  # for a type that the spec gives no tolerance, such as an index


@dataclass(frozen=True, slots=True)
class Verification:
    passed: bool
    """Whether every element is within the tolerance, and valid data set no fault."""
    max_error: float
    """The largest absolute difference from the reference.

    With several outputs, this and `tolerance` describe the worst: a failing one, if there is one.
    """
    tolerance: Tolerance
    seconds: float
    """Of one run after the first, from the call of `enqueue` until its outputs are ready."""
    backend: str
    elements: int
    """How many finite ones were compared. With none, a pass is no evidence."""


def verify_call(
    call: Call,
    weights: Mapping[str, _Values] | None = None,
    *,
    device: str = "cpu",
    threads: int | None = None,
    seed: int = 0,
    project: ProjectFolder | None = None,
) -> Verification:
    """Checks, loads and runs `call`. Inputs and weights whose values are not given are random."""
    opened = project_or_none(project)
    checked, rng = checked_call(call, opened), np.random.default_rng(seed)
    assert checked.spec is not None
    attributes = {**checked.attributes, **_weights(checked, weights or {}, rng)}
    plugin = load(
        call.plugin,
        call.version,
        call.inputs,
        attributes,
        device=device,
        threads=threads,
        project=opened,
    )
    inputs = [
        np.array(call.values[position], tensor.dtype.value).reshape(tensor.extents)
        if position in call.values
        else draw(rng, tensor.dtype, tensor.extents, checked.value_ranges(name))
        for position, (name, tensor) in enumerate(checked.spec.named_inputs(call).items())
    ]
    outputs, faults, seconds = _run(plugin, inputs)
    if opened is None:
        references = reference.evaluate(call.plugin, inputs, attributes)
    else:
        references = evaluate_project(opened, checked, inputs, attributes)
    comparisons, elements = [], 0
    for output, expected, tensor in zip(outputs, references, plugin.outputs, strict=True):
        tolerance = checked.spec.tolerances.get(tensor.dtype, EXACT)
        comparisons.append((*compare(output, expected, tolerance), tolerance))
        elements += int(np.count_nonzero(np.isfinite(expected) & np.isfinite(output)))
    is_within, max_error, tolerance = max(comparisons, key=lambda one: (not one[0], one[1]))
    # Data that refers to an empty input, as an index does, cannot be valid.
    is_valid = all(values.size for values in inputs)
    # The caller's weights may be not finite, or so large that an overflow is the right result.
    if weights and not all(np.isfinite(one).all() for one in (*weights.values(), *outputs)):
        is_valid = False
    passed = is_within and not (faults and is_valid)
    return Verification(passed, max_error, tolerance, seconds, plugin.backend, elements)


@np.errstate(invalid="ignore")
def compare(
    output: _Values, expected: NDArray[np.float64], tolerance: Tolerance
) -> tuple[bool, float]:
    """Whether all of `output` is within the tolerance, and its largest absolute error."""
    result, dtype = output.astype(np.float64), DType(output.dtype.name)
    if dtype.is_float:  # infinity stands for every value that is too large to store
        largest = dtype.limits[1]
        has_overflowed = np.isinf(result) & np.isfinite(expected)
        nearest = np.sign(result) * np.maximum(np.sign(result) * expected, largest)
        result = np.where(has_overflowed, nearest, result)
    error = np.abs(result - expected)
    error[(result == expected) | (np.isnan(result) & np.isnan(expected))] = 0
    error[np.isnan(error)] = np.inf
    magnitude = np.where(np.isfinite(expected), np.abs(expected), 0)
    is_within = error <= tolerance.absolute + tolerance.relative * magnitude
    return bool(is_within.all()), float(error.max(initial=0))


def _weights(
    checked: Checked, given: Mapping[str, _Values], rng: np.random.Generator
) -> dict[str, _Values]:
    described = {name: of for name, of in checked.attributes.items() if isinstance(of, Weights)}
    for name in sorted(given.keys() - described.keys()):
        raise refusal(f"the call has no weights named {name!r}")
    return {
        name: given[name]
        if name in given
        else draw(rng, of.dtype, of.shape, checked.value_ranges(name))
        for name, of in described.items()
    }


def _run(plugin: Plugin, inputs: Sequence[_Values]) -> tuple[list[_Values], Fault, float]:
    device = open_device(plugin.device)
    sources = [
        device.upload(to_format(values, tensor.format).data)
        for values, tensor in zip(inputs, plugin.inputs, strict=True)
    ]
    results = list(map(_blank, plugin.outputs))
    targets = list(map(device.upload, results))
    addresses = [source.address for source in sources], [target.address for target in targets]
    for _ in range(2):  # the first run starts threads and loads code
        start = time.perf_counter()
        plugin.enqueue(*addresses)
        device.synchronize(0)
        seconds = time.perf_counter() - start
    outputs = [
        from_format(Formatted(device.download(target, result), tensor.format, tensor.extents))
        for target, result, tensor in zip(targets, results, plugin.outputs, strict=True)
    ]
    return outputs, plugin.take_faults(), seconds


def _blank(tensor: Tensor) -> _Values:
    blank = np.full(tensor.nbytes, UNWRITTEN, np.uint8)
    return blank.view(tensor.dtype.value).reshape(tensor.physical_shape)
