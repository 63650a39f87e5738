"""Our plugins in TensorRT or TensorRT-RTX, which is opened only by `register`."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from safe_plugins._runtime.devices import HOST, Stream, open_device, stream_handle
from safe_plugins._runtime.project import ProjectFolder, open_projects
from safe_plugins.errors import Fault, refusal
from safe_plugins.tensorrt import faults, native_faults

__all__ = ["ContextFaults", "register", "take_faults"]

_owners = itertools.count(1)  # C programs name an owner by an address, which is never this small


def register(*, projects: Iterable[ProjectFolder] = ()) -> None:
    """Registers every plugin in TensorRT's global registry, in the namespace "safe_plugins".

    `projects` are the build folders of your own, which go in the namespaces of their specs.
    A second call changes nothing.
    """
    from safe_plugins.tensorrt.adapter import register_creators

    register_creators(open_projects(projects))


class ContextFaults:
    """The faults of the execution contexts that this thread creates in a `with` block.

    Either adapter may serve them, and must be loaded before the block.
    """

    def __init__(self) -> None:
        self._owner = next(_owners)

    def __enter__(self) -> ContextFaults:
        if faults.current_owner() is not None:
            raise refusal("ContextFaults blocks cannot be nested, since a context has one owner")
        native_faults.set_owner(self._owner)
        faults.set_owner(self._owner)
        return self

    def __exit__(self, *exception: object) -> None:
        faults.set_owner(None)
        native_faults.set_owner(None)

    def take(self, stream: Stream | None = None) -> Fault:
        """Waits for `stream`, or for all streams, then returns and clears the faults."""
        handle = 0 if stream is None else stream_handle(stream)
        words = faults.words_where(lambda word: word.owner == self._owner)
        for word in words:
            word.collect(handle)
        native = native_faults.take_for_owner(self._owner, handle)
        if native is None and not words:
            raise refusal(
                "no execution context with one of these plugins was created in the `with` block, "
                "or it has been destroyed; `take_faults()` has the faults of destroyed contexts"
            )
        taken = native or Fault(0)
        for word in words:
            taken |= word.take_for_owner()
        return taken


def take_faults(device: str = "cuda") -> Fault:
    """Waits for the device, then returns and clears the faults that any engine has met on it.

    It leaves out what a `ContextFaults` has taken, and takes nothing away from one.
    """
    place = open_device(device)
    place.synchronize_all()
    words = faults.words_where(lambda word: word.device.name == place.name)
    for word in words:
        word.collect(0)
    with place:
        taken = Fault(0) if place is HOST else native_faults.take_for_current_device()
    for word in words:
        taken |= word.take_for_device()
    return taken | faults.take_left(place)
