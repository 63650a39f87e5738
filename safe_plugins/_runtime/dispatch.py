"""Runs an operator on the caller's arrays. This is every call's path, so it is kept short."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

from safe_plugins._runtime.arguments import integer
from safe_plugins._runtime.arrays import ArrayLibrary, Native, library_of
from safe_plugins._runtime.devices import HOST, Host, open_device, stream_handle
from safe_plugins._runtime.kernel import WORKSPACE_ALIGNMENT
from safe_plugins._runtime.library import Pointer
from safe_plugins._runtime.native import BufferRefusal
from safe_plugins._runtime.operator import Operator
from safe_plugins._runtime.plans import CHANNELS_FIRST, Binding, Operand, Plan, make_plan
from safe_plugins.errors import DataFault, Fault, refusal
from safe_plugins.formats import Formatted

_First = TypeVar("_First")

MAX_PLANS = 512

_plans: dict[Hashable, Plan] = {}


def run(
    operator: Operator,
    given: tuple[_First, *tuple[Any, ...]],
    settings: tuple[Hashable, ...],
    threads: object,
    backend: str | None,
    stream: object,
) -> _First:
    """`given` holds the operator's inputs, its weights and `out`, with None for those absent."""
    first: Any = given[0]
    library = library_of(first.data if type(first) is Formatted else first)
    if stream is not None:
        return _run_on_stream(library, operator, given, settings, threads, backend, stream)
    if threads is not None and type(threads) is not int:
        threads = integer("threads", threads)
    if backend is not None and type(backend) is not str:
        raise refusal(f"backend must be a name, not {type(backend).__name__}")

    parts: list[Hashable] = [operator, library, settings, threads, backend]
    arrays, array_type, signature = [], library.array_type, library.signature
    for position, array in enumerate(given):
        if type(array) is not array_type:
            if array is None:
                parts.append(None)
                continue
            if type(array) is Formatted:
                parts.append((array.format, array.shape))
                array = array.data
            array = library.adopt(_names(operator)[position], array)
        arrays.append(array)
        parts.append(signature(array))
    out = given[-1]
    if out is not None and not library.is_writable(arrays[-1]):
        raise refusal("out is read-only")
    key = tuple(parts)
    plan = _plans.get(key)
    if plan is None:
        plan = make_plan(
            operator, _operands(library, operator, given, arrays), settings, backend, threads
        )
        if len(_plans) >= MAX_PLANS:
            _plans.clear()  # atomic, and a hit then needs no bookkeeping
        _plans[key] = plan

    try:
        result, faults = _execute(plan, operator, library, arrays)
    except BufferRefusal:
        # An array is misaligned, or overlaps `out`. The plugin found that before writing anything.
        result, faults = _execute(plan.through_copies(), operator, library, arrays)
    if out is not None:
        result = out
        written = out.data if type(out) is Formatted else out
        library_of(written).note_write(written)
    elif plan.result:
        result = Formatted(result, *plan.result)
    elif plan.target.order:
        result = library.permute(result, CHANNELS_FIRST)
    if faults:
        raise DataFault(Fault(faults), result)
    return result  # type: ignore[no-any-return]


def _execute(
    plan: Plan, operator: Operator, library: ArrayLibrary, arrays: list[Native]
) -> tuple[Native, int]:
    """The result in its physical shape, and the fault word."""
    position, order, is_dense, shape, dtype = plan.target
    out = arrays[position] if position < len(arrays) else None
    if order and out is not None:
        out = library.permute(out, order)
    result = out if is_dense else library.empty(shape, dtype, arrays[0])
    if plan.select:
        buffers = plan.select([*arrays, result])
    else:
        buffers = [*[_packed(library, arrays, source) for source in plan.sources], result]
    pointers = [*map(library.pointer, buffers)]
    if plan.kernel.device is HOST:
        faults = plan.kernel.run_on_host(pointers)
    else:
        faults = _launch_on_device(plan, operator, library, result, pointers)
    if out is not None and not is_dense:
        library.copy(result, out)
    return result, faults


def _packed(library: ArrayLibrary, arrays: list[Native], source: Binding) -> Native:
    position, order, is_dense, shape, dtype = source
    array = library.permute(arrays[position], order) if order else arrays[position]
    if is_dense:
        return array
    packed = library.empty(shape, dtype, array)
    library.copy(array, packed)
    return packed


def _launch_on_device(
    plan: Plan, operator: Operator, library: ArrayLibrary, like: Native, pointers: list[Pointer]
) -> int:
    kernel, device = plan.kernel, plan.kernel.device
    assert not isinstance(device, Host)
    stream = library.current_stream(device.ordinal)
    if operator.can_fault and device.is_capturing(stream):
        raise refusal(
            "this function waits to read the fault word, so it cannot be captured in a graph; "
            "capture Plugin.enqueue instead"
        )
    # The library's allocator knows the stream, so it will not reuse this memory too early.
    scratch = library.empty((2 * WORKSPACE_ALIGNMENT + kernel.workspace_size,), "uint8", like)
    fault_word = -(-library.address(scratch) // WORKSPACE_ALIGNMENT) * WORKSPACE_ALIGNMENT
    if operator.can_fault:
        device.clear_faults(fault_word, stream)
    with device:
        kernel.enqueue_on_device(pointers, fault_word + WORKSPACE_ALIGNMENT, fault_word, stream)
    return device.read_faults(fault_word, stream) if operator.can_fault else 0


def _run_on_stream(
    library: ArrayLibrary,
    operator: Operator,
    given: tuple[_First, *tuple[Any, ...]],
    settings: tuple[Hashable, ...],
    threads: object,
    backend: str | None,
    stream: object,
) -> _First:
    """Makes `stream` the library's current one, after the work that is already on that."""
    first: Any = given[0]
    name, handle = operator.inputs[0], stream_handle(stream)
    array = library.adopt(name, first.data if type(first) is Formatted else first)
    device = open_device(library.layout(name, array).device)
    if isinstance(device, Host):
        raise refusal(f"stream is for CUDA arrays, but {name} is on cpu")
    device.order(library.current_stream(device.ordinal), handle)
    with library.using_stream(device.ordinal, handle):
        return run(operator, given, settings, threads, backend, None)


def _names(operator: Operator) -> tuple[str, ...]:
    return (*operator.inputs, *operator.weights, "out")


def _operands(
    library: ArrayLibrary, operator: Operator, given: Sequence[Any], arrays: list[Native]
) -> dict[str, Operand]:
    operands, adopted = {}, iter(arrays)
    for name, value in zip(_names(operator), given, strict=True):
        if value is not None:
            declared = (value.format, value.shape) if type(value) is Formatted else None
            if declared and name in operator.weights:
                raise refusal(f"{name} must be a plain array, since weights have no format")
            operands[name] = Operand(library.layout(name, next(adopted)), declared)
        elif name != "out" and name not in operator.optional:
            raise refusal(f"{name} must be an array, not None")
    return operands
