"""The full life cycle: check, create, configure, enqueue, serialise and restore."""

from __future__ import annotations

import math
import reprlib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from checkers import Call, Format, Tensor
from safe_plugins._runtime import state as _state
from safe_plugins._runtime.arrays import Array, Layout, library_of
from safe_plugins._runtime.attributes import described_call
from safe_plugins._runtime.devices import Host, Stream, open_device, stream_handle
from safe_plugins._runtime.dlpack import locate
from safe_plugins._runtime.launch import WORKSPACE_ALIGNMENT, Kernel, checked_call, pointer
from safe_plugins._runtime.native import BufferRefusal
from safe_plugins._runtime.plans import CHANNELS_LAST
from safe_plugins.errors import Fault, refusal
from safe_plugins.formats import Formatted

Buffer: TypeAlias = Array | Formatted[Array] | int


def load(
    plugin: str,
    version: str,
    inputs: Sequence[Tensor],
    attributes: Mapping[str, object],
    *,
    device: str = "cpu",
    threads: int | None = None,
    backend: str | None = None,
) -> Plugin:
    """Checks a call, and only then opens and configures its plugin.

    `attributes` are the plugin's fields, with arrays for its weights, which are copied.
    `device` is "cpu", "cuda" or "cuda:N".
    """
    call, weights = described_call(plugin, version, inputs, attributes)
    return Plugin(call, weights, device, threads, backend)


def restore(
    state: bytes, *, device: str = "cpu", threads: int | None = None, backend: str | None = None
) -> Plugin:
    """As `load`, from what `Plugin.serialize` wrote, on any device."""
    return Plugin(*_state.decode(state), device, threads, backend)


class Plugin:
    """A checked and configured plugin, made by `load` or `restore`."""

    def __init__(
        self,
        call: Call,
        weights: _state.WeightValues,
        device: str,
        threads: int | None,
        backend: str | None,
    ) -> None:
        checked = checked_call(call)
        self._call = replace(call, attributes=checked.attributes)
        self._device = open_device(device)
        self._kernel = Kernel(checked, self._device, backend, threads)
        self._weights = {name: weights[name].astype(weights[name].dtype.name) for name in weights}
        self._bound = [self._device.upload(self._weights[n]) for n in self._kernel.weight_names]
        self._host_faults, self._host_faults_lock = 0, threading.Lock()
        if not isinstance(self._device, Host):
            self._fault_word = self._device.upload(np.zeros(1, np.uint32))
            self._workspace = self._device.allocate(self.workspace_size)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, side)) for side in (self.inputs, self.outputs))
        identity = f"{self._call.plugin} {self._call.version}"
        return f"<Plugin {identity}: {inputs} -> {outputs} on {self.backend}>"

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self._call.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self._kernel.outputs

    @property
    def workspace_size(self) -> int:
        """The bytes of scratch memory that one `enqueue` uses."""
        return self._kernel.workspace_size

    @property
    def device(self) -> str:
        return self._device.name

    @property
    def backend(self) -> str:
        """The name of the kernels that were chosen."""
        return self._kernel.backend

    def enqueue(
        self,
        inputs: Sequence[Buffer],
        outputs: Sequence[Buffer],
        *,
        workspace: Array | int | None = None,
        stream: Stream | None = None,
    ) -> None:
        """Runs on the caller's memory, which is never copied. Bad data is left for `take_faults`.

        A buffer is a packed array of its tensor's physical shape, or an address, which is trusted.
        On the CPU the outputs are ready on return. On CUDA the work is queued on `stream`, by
        default the first array's current one, with no allocation or synchronisation; calls that
        may overlap there need a `workspace` each.
        """
        addresses = [
            *self._addresses("inputs", inputs, self.inputs),
            *(memory.address for memory in self._bound),
            *self._addresses("outputs", outputs, self.outputs),
        ]
        pointers = list(map(pointer, addresses))
        scratch = None if workspace is None else self._workspace_address(workspace)
        try:
            if isinstance(self._device, Host):
                self._refuse_stream(stream)
                faults = self._kernel.run_on_host(
                    pointers, None if scratch is None else pointer(scratch)
                )
                if faults:
                    with self._host_faults_lock:
                        self._host_faults |= faults
                return
            first = inputs[0].data if isinstance(inputs[0], Formatted) else inputs[0]
            if stream is None:
                stream = library_of(first).current_stream(self._device.ordinal)
            scratch = self._workspace.address if scratch is None else scratch
            with self._device:
                self._kernel.enqueue_on_device(
                    pointers, scratch, self._fault_word.address, stream_handle(stream)
                )
        except BufferRefusal as error:
            raise refusal(str(error)) from None

    def take_faults(self, stream: Stream | None = None) -> Fault:
        """Returns and clears the fault word. On CUDA this waits for `stream`, or for the device."""
        if isinstance(self._device, Host):
            self._refuse_stream(stream)
            with self._host_faults_lock:
                faults, self._host_faults = Fault(self._host_faults), 0
            return faults
        if stream is None:
            self._device.synchronize_all()
        handle = 0 if stream is None else stream_handle(stream)
        faults = self._device.read_faults(self._fault_word.address, handle)
        if faults:
            self._device.clear_faults(self._fault_word.address, handle)
            self._device.synchronize(handle)
        return faults

    def serialize(self) -> bytes:
        """The call and its weights, versioned and checksummed, for `restore`."""
        return _state.encode(self._call, self._weights)

    def _addresses(
        self, side: str, buffers: Sequence[Buffer], tensors: Sequence[Tensor]
    ) -> list[int]:
        if not isinstance(buffers, list | tuple) or len(buffers) != len(tensors):
            raise refusal(f"{side} must be a list of buffers for {', '.join(map(str, tensors))}")
        return [
            self._address(f"{side}[{index}]", buffer, tensor, is_written=side == "outputs")
            for index, (buffer, tensor) in enumerate(zip(buffers, tensors, strict=True))
        ]

    def _address(self, name: str, buffer: Buffer, tensor: Tensor, *, is_written: bool) -> int:
        if type(buffer) is int:
            return _valid_address(name, buffer)
        if isinstance(buffer, Formatted):
            if (buffer.format, buffer.shape) != (tensor.format, tensor.shape):
                raise refusal(f"{name} is {list(buffer.shape)} {buffer.format}, not {tensor}")
            buffer = buffer.data
        address, layout = self._locate(name, buffer, is_written=is_written)
        is_physical = layout.shape == tensor.physical_shape and layout.is_dense()
        if layout.dtype != tensor.dtype or not (is_physical or _is_channels_last(layout, tensor)):
            raise refusal(
                f"{name} is {layout.dtype}{list(layout.shape)} with strides {layout.strides}, but "
                f"{tensor} needs a packed {tensor.dtype}{list(tensor.physical_shape)}"
            )
        return address

    def _workspace_address(self, workspace: Array | int) -> int:
        if type(workspace) is int:
            return _valid_address("workspace", workspace)
        address, layout = self._locate("workspace", workspace, is_written=True)
        size = math.prod(layout.shape) * layout.itemsize
        skipped = -address % WORKSPACE_ALIGNMENT if self.workspace_size else 0
        if not layout.is_dense() or size - skipped < self.workspace_size:
            raise refusal(
                f"workspace must be a packed array with {self.workspace_size} bytes after a "
                f"{WORKSPACE_ALIGNMENT}-byte boundary, but has {max(size - skipped, 0)}"
            )
        return address + skipped

    def _locate(self, name: str, array: object, *, is_written: bool) -> tuple[int, Layout]:
        address, layout, is_writable = locate(name, array)
        if layout.device != self.device:
            raise refusal(f"{name} is on {layout.device}, but the plugin is on {self.device}")
        if is_written and not is_writable:
            raise refusal(f"{name} is read-only")
        return address, layout

    def _refuse_stream(self, stream: Stream | None) -> None:
        if stream is not None:
            raise refusal("stream is for CUDA, but the plugin is on cpu")


def _is_channels_last(layout: Layout, tensor: Tensor) -> bool:
    """Whether an array of the logical shape has the tensor's memory."""
    return (
        tensor.format in (Format.HWC, Format.HWC8, Format.HWC16)
        and len(layout.shape) == len(CHANNELS_LAST)
        and layout.shape == tensor.shape
        and layout.shape[1] == tensor.physical_shape[-1]
        and layout.is_dense(CHANNELS_LAST)
    )


def _valid_address(name: str, address: int) -> int:
    if not 0 <= address < 2**64:
        raise refusal(f"{name} is {reprlib.repr(address)}, which is not an address")
    return address
