"""Runs a case on every CPU back end, and compares results with the reference and each other."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from checkers import Checked, Code, DType, Tensor, Tolerance, Weights, builtin_specs
from checkers.generation.tensor_data import DATA_KINDS, Values, call_data
from safe_plugins import reference
from safe_plugins._runtime.layouts import Formatted
from safe_plugins._runtime.native import NativePlugin, cpu_backends
from safe_plugins._runtime.project import Project
from safe_plugins.formats import from_format
from safe_plugins.fuzz._cases import Case, FuzzError
from safe_plugins.fuzz._native.guarded_buffers import CAPACITY
from safe_plugins.fuzz._native.launcher import Launcher, Outcome, is_padding
from safe_plugins.fuzz._native.sanitizers import Sanitizers
from safe_plugins.fuzz._targets import Answer, Failure
from safe_plugins.reference._project import evaluate_project
from safe_plugins.verification import EXACT, compare

_MAX_ELEMENTS = 1 << 16
_MAX_FIELD = 200
_TASKS = 3
_PERTURBATIONS = 8

ILL_CONDITIONED = "rounding the inputs to float32 moves the reference by more than the tolerance"


def is_runnable(checked: Checked) -> bool:
    """Whether the call is valid, and small enough for the reference to be quick."""
    shapes = [of.extents for of in checked.call.inputs]
    shapes += [Tensor(DType.INT8, of).extents for of in checked.output_shapes if of]
    fields = [of if isinstance(of, tuple) else (of,) for of in checked.attributes.values()]
    return (
        checked.ok
        and all(math.prod(max(extent, 1) for extent in of) <= _MAX_ELEMENTS for of in shapes)
        and all(abs(of) <= _MAX_FIELD for field in fields for of in field if isinstance(of, int))
    )


def run_kernels(
    case: Case,
    checked: Checked,
    project: Project | None = None,
    sanitizers: Sanitizers | None = None,
) -> Answer:
    if case.data_kind not in DATA_KINDS:
        raise FuzzError(
            f"there is no data kind {case.data_kind!r}; choose from {', '.join(DATA_KINDS)}"
        )
    call = case.call
    plugin = NativePlugin(project).create(call).configure(call.inputs)
    outputs = plugin.outputs()
    answer = Answer(outputs)
    if any(
        of not in (None, to.shape) for of, to in zip(checked.output_shapes, outputs, strict=False)
    ):
        return answer  # which shows the disagreement
    data = call_data(checked, case.seed, case.data_kind)
    launcher, outcomes = Launcher(checked, data, outputs, project), {}
    backends = tuple(cpu_backends(project))
    runs = [(name, name, 1) for name in backends]
    runs.append((f"{backends[0]}, restored and split into tasks,", backends[0], _TASKS))
    for number, (name, backend, tasks) in enumerate(runs):
        if tasks > 1:
            plugin.restore(plugin.serialize())
        size = plugin.configure(call.inputs, backend, tasks).workspace_size()
        if max(size, *(of.nbytes for of in (*call.inputs, *outputs))) > CAPACITY:
            return Answer(skip_reason="a buffer is too large to guard")
        outcomes[name] = outcome = launcher.run(plugin, size, at_end=(number + case.seed) % 2 == 0)
    answer = replace(answer, runs=len(runs))
    if failure := _memory_failure(outcomes, outputs):
        return replace(answer, failure=failure)
    # Data that refers to an empty input, as an index does, cannot be valid.
    if outcome.faults and case.data_kind == "none" and all(of.size for of in data.values()):
        return _wrong(answer, "fault", f"Valid data sets the fault word to {outcome.faults}.")
    reference = _Reference(checked, data, project)
    answer = reference.judge(answer, outcome)
    if sanitizers is None or answer.failure:
        return answer
    return _under_sanitizers(
        answer, sanitizers.run(checked, launcher, case.seed), outcome, reference
    )


def _under_sanitizers(
    answer: Answer,
    runs: Failure | Mapping[str, Sequence[Outcome]],
    on_cpu: Outcome,
    reference: _Reference,
) -> Answer:
    if isinstance(runs, Failure):
        return replace(answer, failure=runs)
    answer = replace(answer, runs=answer.runs + sum(map(len, runs.values())))
    for backend, (first, *others) in runs.items():
        kernel = f"The {backend.upper()} kernel"
        if any(other.bits() != first.bits() for other in others):
            message = f"{kernel} gives other bits when its threads run in another order."
            return _wrong(answer, f"{backend} order", message)
        if failure := _memory_failure({backend: first}, answer.outputs or ()):
            return replace(answer, failure=failure)
        if (answer := reference.judge(answer, first, backend)).failure:
            return answer
        if first.faults != on_cpu.faults:
            message = f"{kernel} reports the faults {first.faults}, and the CPU's {on_cpu.faults}."
            return _wrong(answer, f"{backend} faults", message)
    return answer


def _wrong(answer: Answer, subject: str, message: str) -> Answer:
    return replace(answer, failure=Failure(Code.WRONG_RESULT, subject, message))


def _memory_failure(outcomes: Mapping[str, Outcome], outputs: tuple[Tensor, ...]) -> Failure | None:
    first_name, first = next(iter(outcomes.items()))
    for name, outcome in outcomes.items():
        if outcome.damage:
            return Failure(Code.STRAY_WRITE, "", f"The back end {name} writes to {outcome.damage}.")
        if outcome is not first and outcome.bits() != first.bits():
            message = f"The back end {name} gives other bits than {first_name}."
            return Failure(Code.WRONG_RESULT, "bits", message)
    for stored, tensor in zip(first.outputs, outputs, strict=True):
        is_padded = stored.size != math.prod(tensor.extents)
        if is_padded and stored[is_padding(tensor)].tobytes().strip(b"\0"):
            return Failure(Code.WRONG_RESULT, "padding", "A padding channel is not zero.")
    return None


class _Reference:
    def __init__(self, checked: Checked, data: Mapping[str, Values], project: Project | None):
        self._checked, self._data, self._project = checked, data, project
        self._expected = _reference(checked, data, project)

    def judge(self, answer: Answer, outcome: Outcome, backend: str = "cpu") -> Answer:
        checked, project = self._checked, self._project
        assert checked.spec is not None
        for index, tensor in enumerate(answer.outputs or ()):
            is_exact = project is not None or tensor.dtype in (DType.INT32, DType.INT64)
            tolerance = checked.spec.tolerances.get(tensor.dtype, EXACT if is_exact else None)
            if tolerance is None:
                return replace(answer, skip_reason=f"the spec has no tolerance for {tensor.dtype}")
            given = from_format(Formatted(outcome.outputs[index], tensor.format, tensor.extents))
            is_within, error = compare(given, self._expected[index], tolerance)
            if is_within:
                continue
            if tolerance.absolute and _is_ill_conditioned(
                checked, self._data, index, given, tolerance, project
            ):
                return replace(answer, skip_reason=ILL_CONDITIONED)
            limit = f"{tolerance.absolute:g} + {tolerance.relative:g} |reference|"
            if tensor.dtype.is_float and tensor.dtype not in checked.spec.tolerances:
                limit = f"0, as the spec's tolerances have no {tensor.dtype}"
            message = f"The error reaches {error:.3g}, and the tolerance is {limit}."
            if project is not None:
                name = checked.spec.outputs[index].name
                message = (
                    f"The {backend.upper()} kernel's {name!r} is not the reference's. {message}"
                )
            return _wrong(answer, backend if project else "", message)
        return answer


@np.errstate(all="ignore")
def _reference(
    checked: Checked, data: Mapping[str, Values], project: Project | None
) -> tuple[NDArray[np.float64], ...]:
    weights = {
        name: data[name] for name, of in checked.attributes.items() if isinstance(of, Weights)
    }
    inputs = [values for name, values in data.items() if name not in weights]
    if project is not None:
        return evaluate_project(project, checked, inputs, {**checked.attributes, **weights})
    # The spec may be another's, which states no defaults.
    ours = builtin_specs().find(checked.call.plugin, checked.call.version)
    assert ours is not None
    defaults = {of.name: of.default for of in ours.attributes if of.default is not None}
    return reference.evaluate(ours.name, inputs, {**defaults, **checked.attributes, **weights})


@np.errstate(all="ignore")
def _is_ill_conditioned(
    checked: Checked,
    data: Mapping[str, Values],
    index: int,
    given: Values,
    tolerance: Tolerance,
    project: Project | None,
) -> bool:
    """Whether the result lies among the references of inputs that float32 cannot tell apart.

    Each value moves by a float32 step of its tensor's spread, so a large mean earns no allowance.
    One whose square underflows may count as zero. Boxes and indices stay as they are.
    """
    movable = {
        name: values.astype(np.float64)
        for name, values in data.items()
        if values.dtype not in (np.int32, np.int64)
        and (project is None or DType(values.dtype.name).is_float)
        and np.isfinite(values).any()
        and all(part.columns is None for part in checked.value_ranges(name))
    }
    steps = {name: np.ptp(of[np.isfinite(of)]) * 2.0**-23 for name, of in movable.items()}
    rng = np.random.default_rng(0)
    variants: list[Mapping[str, Values]] = [
        {},
        {name: np.where(np.abs(of) < 2.0**-63, 0, of) for name, of in movable.items()},
        *(
            {name: of + steps[name] * rng.choice([-1, 1], of.shape) for name, of in movable.items()}
            for _ in range(_PERTURBATIONS)
        ),
    ]
    results = [_reference(checked, {**data, **variant}, project)[index] for variant in variants]
    nearest = np.clip(given.astype(np.float64), np.min(results, 0), np.max(results, 0))
    return compare(given, np.where(np.isnan(given), results[0], nearest), tolerance)[0]
