"""The full life cycle: check, create, configure, enqueue, serialise and restore."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from checkers import Call, Tensor
from safe_plugins._runtime import serialization
from safe_plugins._runtime.arrays import Array, library_of
from safe_plugins._runtime.buffers import BufferList, workspace_address
from safe_plugins._runtime.call_builder import described_call
from safe_plugins._runtime.devices import Stream, open_device, stream_handle
from safe_plugins._runtime.host import Host
from safe_plugins._runtime.kernel import Kernel, checked_call
from safe_plugins._runtime.layouts import Formatted
from safe_plugins._runtime.project import Project, ProjectFolder, project_or_none
from safe_plugins.errors import Fault, refusal

Buffer: TypeAlias = Array | Formatted[Array] | int | np.integer


def load(
    plugin: str,
    version: str,
    inputs: Sequence[Tensor],
    attributes: Mapping[str, object],
    *,
    device: str = "cpu",
    threads: int | None = None,
    backend: str | None = None,
    project: ProjectFolder | None = None,
    tactic: int = 0,
) -> Plugin:
    """Checks a call, and only then opens and configures its plugin.

    `attributes` are the plugin's fields, with arrays for its weights, which are copied.
    `device` is "cpu", "cuda" or "cuda:N". For a plugin of your own, `project` is the folder that
    CMake built it in. `tactic` is one of `Plugin.tactics`, or 0 for the default.
    """
    opened = project_or_none(project)
    call, weights = described_call(plugin, version, inputs, attributes, opened)
    return Plugin(call, weights, device, threads, backend, opened, tactic)


def restore(
    state: bytes,
    *,
    device: str = "cpu",
    threads: int | None = None,
    backend: str | None = None,
    project: ProjectFolder | None = None,
    tactic: int = 0,
) -> Plugin:
    """As `load`, from what `Plugin.serialize` wrote, on any device."""
    call, weights = serialization.decode(state)
    return Plugin(call, weights, device, threads, backend, project_or_none(project), tactic)


class Plugin:
    """A checked and configured plugin, made by `load` or `restore`.

    A copy, or a pickle, is restored on the same device, and starts with no faults.
    """

    def __init__(
        self,
        call: Call,
        weights: serialization.WeightValues,
        device: str,
        threads: int | None,
        backend: str | None,
        project: Project | None = None,
        tactic: int = 0,
    ) -> None:
        checked = checked_call(call, project)
        self._call = replace(call, attributes=checked.attributes)
        self._device = open_device(device).pinned()
        self._restore = partial(
            restore,
            device=self.device,
            threads=threads,
            backend=backend,
            project=project and project.folder,
            tactic=tactic,
        )
        self._kernel = Kernel(checked, self._device, backend, threads, project, tactic)
        self._weights = {name: weights[name].astype(weights[name].dtype.name) for name in weights}
        self._placed = [self._device.upload(self._weights[n]) for n in self._kernel.weight_names]
        self._bound = [memory.address for memory in self._placed]
        self._inputs = BufferList("inputs", self.inputs, self.device, is_written=False)
        self._outputs = BufferList("outputs", self.outputs, self.device, is_written=True)
        self._host_faults, self._host_faults_lock = 0, threading.Lock()
        if not isinstance(self._device, Host):
            self._fault_word = self._device.upload(np.zeros(1, np.uint32))
            self._workspace = self._device.allocate(self.workspace_size)

    def __reduce__(self) -> tuple[Callable[[bytes], Plugin], tuple[bytes]]:
        return self._restore, (self.serialize(),)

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

    @property
    def tactics(self) -> tuple[int, ...]:
        """The ways to launch its kernels, for `load`. They differ only in speed. A CPU has none."""
        return self._kernel.tactics()

    def enqueue(
        self,
        inputs: Sequence[Buffer],
        outputs: Sequence[Buffer],
        *,
        workspace: Array | int | np.integer | None = None,
        stream: Stream | None = None,
    ) -> None:
        """Runs on the caller's memory, which is never copied. Bad data is left for `take_faults`.

        A buffer is a packed array of its tensor's physical shape, or an address, which is trusted.
        On the CPU the outputs are ready on return. On CUDA the work is queued on `stream`, by
        default the first array's current one, with no allocation or synchronisation; calls that
        may overlap there need a `workspace` each.
        """
        pointers = self._inputs.pointers(inputs) + self._bound + self._outputs.pointers(outputs)
        scratch = None
        if workspace is not None:
            scratch = workspace_address(workspace, self.workspace_size, self.device)
        if isinstance(self._device, Host):
            self._refuse_stream(stream)
            if faults := self._kernel.run_on_host(pointers, scratch):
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
        return self._device.take_faults(self._fault_word.address, handle)

    def serialize(self) -> bytes:
        """The call and its weights, versioned and checksummed, for `restore`."""
        return serialization.encode(self._call, self._weights)

    def _refuse_stream(self, stream: Stream | None) -> None:
        if stream is not None:
            raise refusal("stream is for CUDA, but the plugin is on cpu")
