"""A layer in one execution context: its weights on the device, and its current shapes."""

from __future__ import annotations

from collections.abc import Sequence

from checkers import Tensor
from safe_plugins._runtime.devices import open_device
from safe_plugins._runtime.kernel import Kernel, checked_call
from safe_plugins.errors import refusal
from safe_plugins.tensorrt.faults import word_for
from safe_plugins.tensorrt.layers import Layer


class Execution:
    """All device memory is claimed when this is made, in the calling thread's CUDA context."""

    def __init__(self, layer: Layer, device: str, resources: object = None) -> None:
        self._layer, self._device = layer, open_device(device).pinned()
        self._weights = {name: self._device.upload(array) for name, array in layer.weights.items()}
        self._fault_word = word_for(self._device, resources)
        self._current: tuple[object, Kernel] | None = None

    def prepare(
        self, inputs: tuple[Tensor, ...], outputs: tuple[Tensor, ...], tactic: int
    ) -> Kernel:
        if self._current is None or self._current[0] != (inputs, outputs, tactic):
            project = self._layer.project
            checked = checked_call(self._layer.call(inputs), project)
            kernel = Kernel(checked, self._device, None, 1, project, tactic)
            if kernel.outputs != outputs:
                given, due = (", ".join(map(str, side)) for side in (outputs, kernel.outputs))
                raise refusal(f"TensorRT gives {self._layer.spec} the output {given}, not {due}")
            self._current = (inputs, outputs, tactic), kernel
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
        pointers = (*inputs, *weights, *outputs)
        with self._device:
            kernel.enqueue_on_device(pointers, workspace, self._fault_word.address, stream)
