"""A checked and configured plugin, launched on raw pointers."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from checkers import Call, Checked, check
from safe_plugins._runtime.devices import Device
from safe_plugins._runtime.library import CData, Pointer, ffi, pointer_cast
from safe_plugins._runtime.native import NativePlugin, choose_backend
from safe_plugins._runtime.threads import parallel_for, thread_count
from safe_plugins.errors import BackendError, ConsistencyError

WORKSPACE_ALIGNMENT = 64


def checked_call(call: Call) -> Checked:
    checked = check(call)
    if not checked.ok:
        raise ConsistencyError(checked.findings)
    return checked


class _Frame:
    """An sp_launch, with its arrays of pointers. It serves one call at a time."""

    def __init__(self, inputs: int, weights: int, outputs: int, workspace_size: int) -> None:
        self.all = slice(0, inputs + weights + outputs)
        self.pointers: CData = ffi().new("void*[]", self.all.stop)
        self.fault_word: CData = ffi().new("uint32_t*")
        self.launch: CData = ffi().new(
            "sp_launch*",
            {
                "inputs": self.pointers,
                "weights": self.pointers + inputs,
                "outputs": self.pointers + inputs + weights,
                "input_count": inputs,
                "weight_count": weights,
                "output_count": outputs,
                "workspace_bytes": workspace_size,
                "fault_word": self.fault_word,
            },
        )


class _HostWorkspace:
    def __init__(self, size: int) -> None:
        self.size = size
        self._memory = np.empty(size + WORKSPACE_ALIGNMENT, np.uint8)
        address = self._memory.ctypes.data
        self.pointer = pointer_cast()(address + -address % WORKSPACE_ALIGNMENT)


# Shared by all plugins, so there are only as many as calls have ever run at once.
_idle_workspaces: list[_HostWorkspace] = []


class Kernel:
    """Any number of threads may launch one kernel at once.

    `pointers` are those of the inputs, then the weights, then the outputs.
    """

    def __init__(
        self, checked: Checked, device: Device, backend: str | None, threads: object
    ) -> None:
        call = checked.call
        self.device = device
        self.threads = thread_count(threads)
        self.backend = choose_backend(backend, device.backends())
        self.outputs = checked.outputs
        with device:
            self._native = NativePlugin(call.plugin, call.version, checked.attributes)
            self._native.configure(call.inputs, self.backend, self.threads)
        if self._native.outputs() != self.outputs:
            raise BackendError(
                f"the contract of {call.plugin} gives {', '.join(map(str, self.outputs))}, but "
                f"the native plugin gives {', '.join(map(str, self._native.outputs()))}"
            )
        self.weight_names = self._native.weight_names
        self.workspace_size = self._native.workspace_size()
        counts = len(call.inputs), len(self.weight_names), len(self.outputs)
        self._new_frame = functools.partial(_Frame, *counts, self.workspace_size)
        self._idle_frames = [self._new_frame()]

    def run_on_host(self, pointers: Sequence[Pointer], workspace: int | None = None) -> int:
        """Runs to completion, and returns the fault word."""
        # Popping and appending are atomic, so these lists need no lock, and survive a fork.
        try:
            frame = self._idle_frames.pop()
        except IndexError:
            frame = self._new_frame()
        launch, size = frame.launch, self.workspace_size
        borrowed = None
        if workspace is not None:
            launch.workspace = pointer_cast()(workspace)
        elif size:
            borrowed = _borrow_workspace(size)
            launch.workspace = borrowed.pointer
        launch.parallel_for = _held_pool = parallel_for(self.threads)
        frame.pointers[frame.all] = pointers
        frame.fault_word[0] = 0
        self._native.enqueue(launch)
        faults: int = frame.fault_word[0]
        self._idle_frames.append(frame)
        if borrowed is not None:
            _idle_workspaces.append(borrowed)
        return faults

    def enqueue_on_device(
        self, pointers: Sequence[Pointer], workspace: int, fault_word: int, stream: int
    ) -> None:
        """Queues the work. The device must be current."""
        try:
            frame = self._idle_frames.pop()
        except IndexError:
            frame = self._new_frame()
        launch, cast = frame.launch, pointer_cast()
        launch.workspace = cast(workspace)
        launch.fault_word = cast(fault_word)
        launch.stream = cast(stream)
        frame.pointers[frame.all] = pointers
        self._native.enqueue(launch)
        self._idle_frames.append(frame)


def _borrow_workspace(size: int) -> _HostWorkspace:
    try:
        workspace = _idle_workspaces.pop()
    except IndexError:
        return _HostWorkspace(size)
    return workspace if workspace.size >= size else _HostWorkspace(size)
