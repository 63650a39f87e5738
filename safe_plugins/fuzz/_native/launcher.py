"""Enqueues a configured plugin on guarded buffers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from checkers import Checked, Tensor
from checkers.generation.tensor_data import Values
from safe_plugins._runtime.kernel import WORKSPACE_ALIGNMENT
from safe_plugins._runtime.library import pointer_cast
from safe_plugins._runtime.native import Launch, NativePlugin, weight_names
from safe_plugins._runtime.project import Project
from safe_plugins.formats import to_format
from safe_plugins.fuzz._native.guarded_buffers import Buffer
from safe_plugins.verification import UNWRITTEN


class Outcome(NamedTuple):
    outputs: tuple[Values, ...]
    """In physical shape."""
    faults: int
    damage: str
    """What was written that should not have been."""

    def bits(self) -> tuple[int, list[bytes]]:
        """NaN payloads aside."""
        outputs = (np.where(of == of, of, np.nan).tobytes() for of in self.outputs)
        return self.faults, list(outputs)


class Launcher:
    def __init__(
        self,
        checked: Checked,
        data: Mapping[str, Values],
        outputs: tuple[Tensor, ...],
        project: Project | None = None,
    ):
        assert checked.spec is not None
        call, self._outputs = checked.call, outputs
        inputs = zip(checked.spec.inputs, call.inputs, strict=False)
        self._read = {of.name: _stored(data[of.name], tensor) for of, tensor in inputs}
        self._input_count = len(self._read)
        weights = weight_names(replace(call, attributes=checked.attributes), project)
        self._read |= {name: data[name].tobytes() for name in weights}

    @property
    def contents(self) -> list[bytes]:
        """Of the inputs, the weights and the outputs, before a run."""
        return [*self._read.values(), *(bytes([UNWRITTEN]) * of.nbytes for of in self._outputs)]

    def arrays(self, outputs: Iterable[bytes]) -> tuple[Values, ...]:
        return tuple(
            np.frombuffer(data, tensor.dtype.value).reshape(tensor.physical_shape)
            for data, tensor in zip(outputs, self._outputs, strict=True)
        )

    def run(self, plugin: NativePlugin, workspace_size: int, at_end: bool) -> Outcome:
        """Every task runs on this thread, however many the plugin was configured for."""
        buffers = [Buffer(1 + index, of, at_end) for index, of in enumerate(self.contents)]
        read, written = buffers[: len(self._read)], buffers[len(self._read) :]
        workspace = Buffer(0, b"\xff" * workspace_size, at_end, WORKSPACE_ALIGNMENT)
        counts = self._input_count, len(read) - self._input_count, len(written)
        launch = Launch(*counts, workspace_size)
        launch.bind(*(of.address for of in buffers))
        launch.struct.workspace = pointer_cast()(workspace.address)
        plugin.enqueue(launch.struct)
        damaged = [name for name, of in zip(self._read, read, strict=True) if of.is_changed]
        damaged += ["the bytes beside a buffer"] * any(b.is_overrun for b in (*buffers, workspace))
        outputs = self.arrays(of.bytes.tobytes() for of in written)
        return Outcome(outputs, launch.fault_word[0], " and ".join(damaged))


def is_padding(tensor: Tensor) -> NDArray[np.bool_]:
    ones = np.ones(tensor.extents, tensor.dtype.value)
    return np.asarray(to_format(ones, tensor.format).data == 0)


def _stored(values: Values, tensor: Tensor) -> bytes:
    """Padding channels hold what spoils any result that reads them."""
    stored = to_format(values, tensor.format).data
    if stored.size != values.size:
        stored[is_padding(tensor)] = np.nan if tensor.dtype.is_float else tensor.dtype.limits[1]
    return stored.tobytes()
