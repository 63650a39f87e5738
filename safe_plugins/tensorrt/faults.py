"""Each execution context has a fault word, since TensorRT gives a plugin no way to report bad data.

A plugin is never told which execution context it serves, only which plugins serve the same one. So
a program names the owner of a context while creating it. native/tensorrt/standard follows the
same rules.
"""

from __future__ import annotations

import threading
import warnings
import weakref
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from safe_plugins._runtime.devices import Device
from safe_plugins._runtime.host import Memory
from safe_plugins.errors import BackendError, Fault

_NO_FAULTS = Fault(0)


@dataclass
class _Untaken:
    for_owner: Fault = _NO_FAULTS
    for_device: Fault = _NO_FAULTS


class FaultWord:
    def __init__(self, device: Device, resources: object) -> None:
        self.device, self.resources, self.owner = device, resources, current_owner()
        memory = device.upload(np.zeros(1, np.uint32))
        self.address = memory.address
        self._untaken, self._lock = _Untaken(), threading.Lock()
        weakref.finalize(self, _leave_to_device, device, memory, self._untaken).atexit = False

    def collect(self, stream: int) -> None:
        """Moves the bits to the host, where they wait if a later step fails."""
        if stream == 0:
            self.device.synchronize_all()
        with self._lock:
            faults = self.device.take_faults(self.address, stream)
            self._untaken.for_owner |= faults
            self._untaken.for_device |= faults

    def take_for_owner(self) -> Fault:
        with self._lock:
            faults = self._untaken.for_owner
            self._untaken.for_owner = self._untaken.for_device = _NO_FAULTS
        return faults

    def take_for_device(self) -> Fault:
        with self._lock:
            faults, self._untaken.for_device = self._untaken.for_device, _NO_FAULTS
        return faults


_thread = threading.local()
_lock = threading.Lock()
_words: weakref.WeakSet[FaultWord] = weakref.WeakSet()
# By device: what destroyed contexts left untaken. A finalizer can add to a set without the lock.
_left: defaultdict[str, set[Fault]] = defaultdict(set)


def current_owner() -> int | None:
    return getattr(_thread, "owner", None)


def set_owner(owner: int | None) -> None:
    """Of the words that this thread makes from now on."""
    _thread.owner = owner


def word_for(device: Device, resources: object) -> FaultWord:
    """Plugins with the same resources share it, unless those are None."""
    if resources is not None:
        for word in words_where(lambda word: word.resources is resources):
            if current_owner() in (None, word.owner):
                return word
    word = FaultWord(device, resources)
    with _lock:
        _words.add(word)
    return word


def words_where(is_wanted: Callable[[FaultWord], bool]) -> list[FaultWord]:
    with _lock:
        return list(filter(is_wanted, _words))


def take_left(device: Device) -> Fault:
    faults = _NO_FAULTS
    with _lock:
        while _left[device.name]:
            faults |= _left[device.name].pop()
    return faults


def _leave_to_device(device: Device, memory: Memory, untaken: _Untaken) -> None:
    faults, messages = untaken.for_device, []
    try:
        faults |= device.peek_faults(memory.address)
    except BackendError as error:
        messages.append(f"the faults of a destroyed execution context cannot be read: {error}")
    if faults:
        _left[device.name].add(faults)
        messages.append(
            "an execution context met bad data, and was destroyed before its faults were taken"
        )
    for message in messages:
        warnings.warn(message, RuntimeWarning, stacklevel=1)
