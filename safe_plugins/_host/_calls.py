"""The log of the stand-in for CUDA: a plugin's CUDA calls, and its allocations in enqueue."""

from __future__ import annotations

from typing import NamedTuple

from checkers.enums import StrEnum


class CallKind(StrEnum):
    WORK = "work"  # a launch, a fill, a copy or a library's routine, put on a stream
    INVALID_LAUNCH = "invalid-launch"
    OUT_OF_BOUNDS = "out-of-bounds"
    BLOCKING_COPY = "blocking-copy"  # also any copy to or from pageable memory
    WAIT = "wait"
    HEAP = "heap"
    ALLOCATION = "allocation"  # of device memory, a stream, a module or a library's handle
    RELEASE = "release"
    RECORD = "record"  # of an event, which `description` names
    AWAIT = "await"  # by a stream, of an event
    QUERY = "query"
    UNANSWERED = "unanswered"


class CudaCall(NamedTuple):
    kind: CallKind
    function: str
    """For a launch, the kernel."""
    stream: int
    description: str
    """It has no addresses, so two copies of a plugin that do the same give the same."""
    possibly_padding: str = ""
    """The bytes of a launch's structs of which it is not known whether the kernel reads them."""

    def __str__(self) -> str:
        is_launch = self.description.startswith("<<<")
        if is_launch or not self.description:
            return self.function + self.description
        return f"{self.function} ({self.description})"


def read_calls(log: str) -> tuple[CudaCall, ...]:
    rows = (line.split("\t", 4) for line in log.splitlines())
    return tuple(CudaCall(CallKind(kind), name, int(on), *rest) for kind, name, on, *rest in rows)
