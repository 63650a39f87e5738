"""Runs a valid call's kernels on the GPU: between guards, twice, and under graph capture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from checkers import Code, Tensor
from checkers.generation.tensor_data import call_data
from safe_plugins._host import Engine, Plugin, Refused, Run, Unsupported
from safe_plugins.formats import to_format
from safe_plugins.fuzz._hosted.life_cycle import configured
from safe_plugins.fuzz._hosted.trial import Trial
from safe_plugins.fuzz._targets import Failure

# Outputs and workspace begin as one of these. An element that keeps both was never written.
_FILL, _OTHER_FILL = 0xA5, 0x5A
_MAX_WORKSPACE = 1 << 30


def run_on_gpu(trial: Trial) -> None:
    engine = trial.build()
    trial.outputs = trial.comparable_outputs(engine)
    if any(tensor.dtype.bits < 8 for tensor in (*engine.inputs, *engine.outputs)):
        raise Unsupported("enqueue", "kernels were not run on elements of under a byte")
    if engine.workspace > _MAX_WORKSPACE:
        raise Unsupported("enqueue", "kernels were not run with a workspace of over 1 GiB")
    values = call_data(trial.checked, trial.case.seed, trial.case.data_kind)
    names = [trial.spec.inputs[at].name for at in trial.positions]
    data = [_stored(values[name], one) for name, one in zip(names, engine.inputs, strict=True)]
    for tactic in engine.tactics or (0,):
        for failure in _Runs(trial, engine, data, tactic).failures():
            note = f" It was given the tactic {tactic}." if engine.tactics else ""
            trial.fail(failure._replace(message=failure.message + note))
        if trial.failures:
            return


def _stored(values: NDArray[np.generic], tensor: Tensor) -> bytes:
    return (
        values if tensor.channel_axis is None else to_format(values, tensor.format).data
    ).tobytes()


class _Runs:
    def __init__(self, trial: Trial, engine: Engine, data: Sequence[bytes], tactic: int) -> None:
        self._trial, self._engine, self._data, self._tactic = trial, engine, data, tactic

    def failures(self) -> Iterator[Failure]:
        with self._trial.restored(self._engine) as context:
            first, second = self._run(context), self._run(context, fill=_OTHER_FILL)
            for place in dict.fromkeys((*first.damage, *second.damage)):
                yield Failure(Code.STRAY_WRITE, place, f"A kernel writes {place}.")
            written = []
            for index, tensor in enumerate(self._engine.outputs):
                one, other = (_elements(run.outputs[index], tensor) for run in (first, second))
                is_kept = (one == _FILL).all(axis=1) & (other == _OTHER_FILL).all(axis=1)
                is_element = _is_element(tensor)
                written.append(is_element & ~is_kept)
                count = int((is_element & is_kept).sum())
                if count and not self._depends_on_data(index):
                    message = f"{count} of the {is_element.sum()} elements of output {index} "
                    yield Failure(Code.UNWRITTEN_OUTPUT, str(index), message + "are not written.")
            if self._differ(first, second, written):
                yield Failure(Code.DIFFERENT_BITS, "", "A second run gives other bits.")
                return
            with configured(self._trial, cloned=False) as (original, _):
                if self._differ(first, self._run(original), written):
                    message = "A restored plugin gives other bits than the original."
                    yield Failure(Code.STATE_LOST, "A restored plugin", message)
            try:  # last, as a failed capture leaves an error behind
                if self._differ(first, self._run(context, graph=True), written):
                    yield Failure(Code.NOT_CAPTURABLE, "bits", "A captured graph gives other bits.")
            except Refused as error:
                yield Failure(Code.NOT_CAPTURABLE, "", f"Enqueue cannot be captured: {error}.")

    def _run(self, context: Plugin, fill: int = _FILL, graph: bool = False) -> Run:
        tensors, workspace = (self._engine.inputs, self._engine.outputs), self._engine.workspace
        context.set_tactic(self._tactic)
        context.change_shapes(*tensors)
        self._trial.runs += 1
        return context.enqueue(*tensors, workspace, self._data, fill=fill, graph=graph)

    def _differ(self, one: Run, other: Run, written: Sequence[NDArray[np.bool_]]) -> bool:
        return any(
            (_elements(a, tensor)[mask] != _elements(b, tensor)[mask]).any()
            for a, b, tensor, mask in zip(
                one.outputs, other.outputs, self._engine.outputs, written, strict=True
            )
        )

    def _depends_on_data(self, index: int) -> bool:
        """Then the buffer is larger than the output."""
        checked, sizes = self._trial.checked, self._trial.spec.data_sizes
        if not sizes:
            return False
        smallest = checked.outputs_at({size.name: 0 for size in sizes})
        return smallest[index : index + 1] != checked.outputs[index : index + 1]


def _elements(stored: bytes, tensor: Tensor) -> NDArray[np.uint8]:
    return np.frombuffer(stored, np.uint8).reshape(-1, tensor.dtype.bits // 8)


def _is_element(tensor: Tensor) -> NDArray[np.bool_]:
    """False for the channels that only pad a format."""
    ones = np.ones(tensor.extents, tensor.dtype.value)
    return np.asarray(_elements(_stored(ones, tensor), tensor).any(axis=1))
