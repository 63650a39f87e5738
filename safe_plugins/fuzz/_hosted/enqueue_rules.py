"""What a plugin must not do in enqueue, judged from the calls that it made there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from checkers import Code
from safe_plugins._host import CudaCall
from safe_plugins._host._calls import CallKind
from safe_plugins.fuzz._targets import Failure


def reads_back(calls: Sequence[CudaCall]) -> bool:
    """If so, it may go on from values that no kernel has written, since none ran."""
    return any(map(_reads_back, calls))


def _reads_back(call: CudaCall) -> bool:
    is_copy_to_host = call.description.endswith("to host memory")
    return call.kind is CallKind.WAIT or (call.kind is CallKind.BLOCKING_COPY and is_copy_to_host)


def unanswered(calls: Sequence[CudaCall]) -> Iterator[Failure]:
    for name in dict.fromkeys(call.function for call in calls if call.kind is CallKind.UNANSWERED):
        message = f"The plugin calls {name}, which the host cannot answer."
        yield Failure(Code.UNSEEN_CALLS, name, message)


def broken_rules(calls: Sequence[CudaCall], stream: int | None) -> Iterator[Failure]:
    """`stream` is None for an enqueue that failed, which may allocate to say why."""
    allocates = any(call.kind is CallKind.ALLOCATION for call in calls)
    for index, call in enumerate(calls):
        name = call.function.partition("<")[0]  # a template is one kernel
        match call.kind:
            case CallKind.HEAP if stream is not None:
                message = f"Enqueue allocates {call.description} of host memory."
                yield Failure(Code.ALLOCATION_IN_ENQUEUE, "host", message)
            case CallKind.ALLOCATION:
                yield Failure(Code.ALLOCATION_IN_ENQUEUE, name, f"Enqueue calls {call}.")
            case CallKind.RELEASE if not allocates:
                yield Failure(Code.ALLOCATION_IN_ENQUEUE, name, f"Enqueue calls {call}.")
            case CallKind.WAIT:
                yield Failure(
                    Code.WAIT_IN_ENQUEUE, name, f"Enqueue waits for the device in {call}."
                )
            case CallKind.BLOCKING_COPY:
                yield Failure(Code.BLOCKING_COPY, name, f"Enqueue copies with {call}.")
            case CallKind.INVALID_LAUNCH if not reads_back(calls[:index]):
                message = f"Enqueue launches {call.function} with {call.description}."
                yield Failure(
                    Code.INVALID_LAUNCH, f"{name} {call.description.split(':')[0]}", message
                )
            case CallKind.OUT_OF_BOUNDS if not reads_back(calls[:index]):
                message = f"Enqueue gives {name} {call.description}."
                yield Failure(Code.OUT_OF_BOUNDS, name, message)
    if stream is not None and (call_elsewhere := _first_unordered(calls, stream)):
        where = "the default stream" if call_elsewhere.stream in range(3) else "another stream"
        message = f"Enqueue runs {call_elsewhere.function} on {where}."
        yield Failure(Code.WRONG_STREAM, "", message)


def _first_unordered(calls: Sequence[CudaCall], given: int) -> CudaCall | None:
    """Work may go to another stream only after that awaits the given one, which later awaits it."""
    start = -1
    after = {given: {start}}  # by stream: the calls that its next work comes after
    events: dict[str, set[int]] = {}
    for index, call in enumerate(calls):
        earlier = after.setdefault(call.stream, set())
        if call.kind is CallKind.RECORD:
            events[call.description] = set(earlier)
        elif call.kind is CallKind.AWAIT:
            earlier |= events.get(call.description, set())
        elif call.kind is CallKind.WORK and call.stream != given:
            if start not in earlier:
                return call
            earlier.add(index)
    unjoined = set().union(*after.values()) - after[given]
    return calls[min(unjoined)] if unjoined else None
