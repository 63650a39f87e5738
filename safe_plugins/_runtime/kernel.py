"""A checked and configured plugin, launched on raw pointers."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from checkers import Call, Checked, check
from safe_plugins._runtime.devices import Device
from safe_plugins._runtime.host import Host
from safe_plugins._runtime.library import CORE, open_library, pointer_cast
from safe_plugins._runtime.native import (
    Launch,
    NativeError,
    NativePlugin,
    cpu_backends,
    weight_names,
)
from safe_plugins._runtime.project import Project, specs_of
from safe_plugins._runtime.threads import parallel_for, thread_count
from safe_plugins.errors import BackendError, ConsistencyError, Error, refusal

WORKSPACE_ALIGNMENT = 64


def checked_call(call: Call, project: Project | None = None) -> Checked:
    checked = check(call, specs_of(project))
    if not checked.ok:
        raise ConsistencyError(checked.findings)
    return checked


def checked_tactic(tactic: int, offered: Sequence[int]) -> int:
    if tactic not in (0, *offered):
        raise refusal(f"the tactic is {tactic!r}, but must be 0 to {len(offered)}")
    return int(tactic)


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
        self,
        checked: Checked,
        device: Device,
        backend: str | None,
        threads: object,
        project: Project | None = None,
        tactic: int = 0,
    ) -> None:
        call = replace(checked.call, attributes=checked.attributes)
        self.device, self.threads, self.outputs = device, thread_count(threads), checked.outputs
        is_project_on_host = project is not None and isinstance(device, Host)
        available = tuple(cpu_backends(project)) if is_project_on_host else device.backends()
        if backend is not None and backend not in available:
            raise refusal(
                f"backend is {backend!r}, but this device runs only {', '.join(available)}"
            )
        self.backend = backend or available[0]
        with device:
            self._native = NativePlugin(project).create(call)
            self._native.configure(call.inputs, self.backend, self.threads)
        if tactic != 0:
            self._native.set_tactic(checked_tactic(tactic, self.tactics()))
        if self._native.outputs() != self.outputs:
            raise BackendError(
                f"the contract of {call.plugin} gives {', '.join(map(str, self.outputs))}, but "
                f"the native plugin gives {', '.join(map(str, self._native.outputs()))}"
            )
        self.weight_names = weight_names(call, project)
        self.workspace_size = self._native.workspace_size()
        counts = len(call.inputs), len(self.weight_names), len(self.outputs)
        self._new_launch = functools.partial(Launch, *counts, self.workspace_size)
        self._idle_launches = [self._new_launch()]

    def tactics(self) -> tuple[int, ...]:
        return self._native.tactics(self.backend)

    def run_on_host(self, pointers: Sequence[int], workspace: int | None = None) -> int:
        """Runs to completion, and returns the fault word."""
        # Popping and appending are atomic, so these lists need no lock, and survive a fork.
        try:
            launch = self._idle_launches.pop()
        except IndexError:
            launch = self._new_launch()
        struct, size = launch.struct, self.workspace_size
        borrowed = None
        if workspace is not None:
            struct.workspace = pointer_cast()(workspace)
        elif size:
            try:
                borrowed = _idle_workspaces.pop()
            except IndexError:
                borrowed = _HostWorkspace(size)
            if borrowed.size < size:
                borrowed = _HostWorkspace(size)
            struct.workspace = borrowed.pointer
        struct.parallel_for = _held_pool = parallel_for(self.threads)
        launch.bind(*pointers)
        try:
            self._native.enqueue(struct)
        except NativeError as error:
            raise _public(error) from None
        faults: int = launch.fault_word[0]
        if faults:
            launch.fault_word[0] = 0
        self._idle_launches.append(launch)
        if borrowed is not None:
            _idle_workspaces.append(borrowed)
        return faults

    def enqueue_on_device(
        self, pointers: Sequence[int], workspace: int, fault_word: int, stream: int
    ) -> None:
        """Queues the work. The device must be current."""
        try:
            launch = self._idle_launches.pop()
        except IndexError:
            launch = self._new_launch()
        struct, cast = launch.struct, pointer_cast()
        struct.workspace = cast(workspace)
        struct.fault_word = cast(fault_word)
        struct.stream = cast(stream)
        launch.bind(*pointers)
        try:
            self._native.enqueue(struct)
        except NativeError as error:
            raise _public(error) from None
        self._idle_launches.append(launch)


def _public(error: NativeError) -> Error:
    """A null, misaligned or overlapping buffer is the caller's mistake."""
    return refusal(error.reason) if error.status == open_library(CORE).SP_BAD_ARGUMENT else error
