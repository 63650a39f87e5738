"""A layer in one execution context: its weights on the device, and its current shapes."""

from __future__ import annotations

import threading
from collections.abc import Sequence

import numpy as np

from checkers import Tensor
from safe_plugins._runtime.devices import Device, Host, Memory, open_device
from safe_plugins._runtime.launch import Kernel, checked_call
from safe_plugins._runtime.library import pointer_cast
from safe_plugins.errors import Fault, refusal
from safe_plugins.tensorrt.layers import Layer

# TensorRT gives a plugin no way to report bad data, so each device has one word for all of them.
_fault_words: dict[str, Memory] = {}
_fault_lock = threading.Lock()


class Execution:
    """All device memory is claimed when this is made."""

    def __init__(self, layer: Layer, device: str) -> None:
        self._layer, self._device = layer, open_device(device)
        self._weights = {name: self._device.upload(array) for name, array in layer.weights.items()}
        self._fault_word = _fault_word(self._device)
        self._current: tuple[object, Kernel] | None = None

    def prepare(self, inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...]) -> Kernel:
        if self._current is None or self._current[0] != (inputs, outputs):
            kernel = Kernel(checked_call(self._layer.call(inputs)), self._device, None, 1)
            if kernel.outputs != outputs:
                given, due = (", ".join(map(str, side)) for side in (outputs, kernel.outputs))
                raise refusal(f"TensorRT gives {self._layer.spec} the output {given}, not {due}")
            self._current = (inputs, outputs), kernel
        return self._current[1]

    def launch(
        self,
        kernel: Kernel,
        inputs: Sequence[int],
        outputs: Sequence[int],
        workspace: int,
        stream: int,
    ) -> None:
        weights = (self._weights[name].address for name in kernel.weight_names)
        pointers = list(map(pointer_cast(), (*inputs, *weights, *outputs)))
        with self._device:
            kernel.enqueue_on_device(pointers, workspace, self._fault_word.address, stream)


def take_device_faults(name: str) -> Fault:
    device = open_device(name)
    word = _fault_word(device)
    with _fault_lock:
        if isinstance(device, Host):
            faults = Fault(int(word.owner.view(np.uint32)[0]))
            word.owner.fill(0)
            return faults
        device.synchronize_all()
        faults = device.read_faults(word.address, 0)
        device.clear_faults(word.address, 0)
        device.synchronize(0)
        return faults


def _fault_word(device: Device) -> Memory:
    with _fault_lock:
        if device.name not in _fault_words:
            _fault_words[device.name] = device.upload(np.zeros(1, np.uint32))
        return _fault_words[device.name]
