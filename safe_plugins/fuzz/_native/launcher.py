"""Enqueues a configured plugin on guarded buffers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from checkers import Checked, DType, Tensor
from checkers.generation.tensor_data import Values
from safe_plugins._runtime.interface import declared_fields
from safe_plugins._runtime.library import CData, ffi
from safe_plugins.formats import to_format
from safe_plugins.fuzz._native.guarded_buffers import Buffer
from safe_plugins.fuzz._native.interface import RawPlugin, core
from safe_plugins.verification import UNWRITTEN


class Outcome(NamedTuple):
    status: int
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
    def __init__(self, checked: Checked, data: Mapping[str, Values], outputs: tuple[Tensor, ...]):
        assert checked.spec is not None
        call, self._outputs = checked.call, outputs
        inputs = zip(checked.spec.inputs, call.inputs, strict=False)
        self._read = {of.name: _stored(data[of.name], tensor) for of, tensor in inputs}
        self._input_count = len(self._read)
        weights = filter(data.__contains__, declared_fields(call.plugin, call.version))
        self._read |= {name: data[name].tobytes() for name in weights}

    def run(self, plugin: RawPlugin, at_end: bool) -> Outcome:
        """Every task runs on this thread, however many the plugin was configured for."""
        blanks = [bytes([UNWRITTEN]) * of.nbytes for of in self._outputs]
        contents = [*self._read.values(), *blanks]
        buffers = [Buffer(1 + index, of, at_end) for index, of in enumerate(contents)]
        read, written = buffers[: len(self._read)], buffers[len(self._read) :]
        size = plugin.workspace_size()
        workspace = Buffer(0, b"\xff" * size, at_end, core().SP_WORKSPACE_ALIGNMENT)
        pointers: CData = ffi().new("void*[]", [ffi().cast("void*", of.address) for of in buffers])
        fault_word: CData = ffi().new("uint32_t*")
        launch = {
            "inputs": pointers,
            "weights": pointers + self._input_count,
            "outputs": pointers + len(read),
            "input_count": self._input_count,
            "weight_count": len(read) - self._input_count,
            "output_count": len(written),
            "workspace": ffi().cast("void*", workspace.address),
            "workspace_bytes": size,
            "fault_word": fault_word,
        }
        status = core().sp_enqueue(plugin.handle, ffi().new("sp_launch*", launch))
        damaged = [name for name, of in zip(self._read, read, strict=True) if of.is_changed]
        damaged += ["the bytes beside a buffer"] * any(b.is_overrun for b in (*buffers, workspace))
        outputs = tuple(
            of.bytes.copy().view(tensor.dtype.value).reshape(tensor.physical_shape)
            for of, tensor in zip(written, self._outputs, strict=True)
        )
        return Outcome(status, outputs, fault_word[0], " and ".join(damaged))


def is_padding(tensor: Tensor) -> Values:
    ones = np.ones(tensor.extents, tensor.dtype.value)
    return np.asarray(to_format(ones, tensor.format).data == 0)


def _stored(values: Values, tensor: Tensor) -> bytes:
    """Padding channels hold what spoils any result that reads them."""
    stored = to_format(values, tensor.format).data
    if stored.size != values.size:
        stored[is_padding(tensor).astype(bool)] = 127 if tensor.dtype is DType.INT8 else np.nan
    return stored.tobytes()
