"""Runs an operator on the caller's arrays. This is every call's path, so it is kept short."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np

from safe_plugins._runtime.arguments import integer
from safe_plugins._runtime.arrays import NUMPY, ArrayLibrary, Native, library_of
from safe_plugins._runtime.devices import HOST, open_device, stream_handle
from safe_plugins._runtime.dlpack import Borrowed
from safe_plugins._runtime.host import Host
from safe_plugins._runtime.kernel import WORKSPACE_ALIGNMENT
from safe_plugins._runtime.layouts import CHANNELS_FIRST, Formatted
from safe_plugins._runtime.operator import Operator
from safe_plugins._runtime.plans import Argument, Operand, Out, Plan, Result, make_plan
from safe_plugins.errors import DataFault, Fault, refusal

try:
    from safe_plugins._runtime import _ndarrays
except ImportError:  # the package was built without Python's headers
    _ndarrays = None  # type: ignore[assignment]

_Returned = TypeVar("_Returned")  # whatever the calling function says that it returns

MAX_PLANS = 1024  # keys, of which a plan may have two
_BYTE = np.dtype(np.uint8)

_plans: dict[Hashable, Plan] = {}


def run(  # type: ignore[type-var]
    operator: Operator,
    given: tuple[Any, ...],
    settings: tuple[Hashable, ...],
    threads: object,
    backend: str | None,
    stream: object,
) -> _Returned:
    """`given` holds the operator's inputs, its weights and `out`, with None for those absent.

    With several outputs, `out` and the result are tuples.
    """
    if threads is not None and type(threads) is not int:
        threads = integer("threads", threads)
    if backend is not None and type(backend) is not str:
        raise refusal(f"backend must be a name, not {type(backend).__name__}")
    if stream is not None:
        with _using_stream(operator.inputs[0], _data(given[0]), stream):
            return run(operator, given, settings, threads, backend, None)

    # A plain call on NumPy arrays has a second key, which is quicker to make.
    key = plan = None
    if _ndarrays is not None and (described := _ndarrays.describe(given)):
        layouts, pointers = described
        key = operator, settings, threads, backend, layouts
        plan = _plans.get(key)
    if plan is None:
        plan, result, faults = _run_any(operator, given, settings, threads, backend)
        if key is not None and plan.is_plain:
            _remember(key, plan)
    else:
        result = given[-1]
        if plan.allocations:
            outputs = tuple(itertools.starmap(np.empty, plan.allocations))
            pointers += tuple(map(NUMPY.pointer, outputs))
            result = outputs if len(outputs) > 1 else outputs[0]
        faults = plan.kernel.run_on_host(plan.select(pointers))  # type: ignore[misc]
    if faults:
        raise DataFault(Fault(faults), result)
    return result  # type: ignore[no-any-return]


def _run_any(
    operator: Operator,
    given: tuple[Any, ...],
    settings: tuple[Hashable, ...],
    threads: object,
    backend: str | None,
) -> tuple[Plan, Any, int]:
    """Takes any library's arrays, in any layout. Returns the plan, the result and the faults."""
    first, out = given[0], given[-1]
    library = NUMPY if type(first) is np.ndarray else library_of(_data(first))
    is_tuple = out is not None and isinstance(out, tuple)
    flat = (*given[:-1], *out) if is_tuple else given
    parts: list[Hashable] = [operator, library, settings, threads, backend, is_tuple]
    arrays, array_type, signature = [], library.array_type, library.signature
    position = -1
    for array in flat:
        position += 1
        if type(array) is not array_type:
            if array is None:
                parts.append(None)
                continue
            if type(array) is Formatted:
                parts.append((array.format, array.shape))
                array = array.data
            if type(array) is not array_type:
                is_written = position >= len(given) - 1
                array = library.adopt(_names(operator, out)[position], array, is_written)
        arrays.append(array)
        parts.append(signature(array))
    key = tuple(parts)
    plan = _plans.get(key)
    if plan is None:
        operands = _operands(library, operator, out, flat, arrays)
        plan = make_plan(operator, *operands, settings, backend, threads)
        _remember(key, plan)

    for shape, dtype in plan.allocations:
        arrays.append(library.empty(shape, dtype, arrays[0]))
    faults = _execute(plan, operator, library, arrays)
    if type(out) is np.ndarray:
        result: Any = out
    elif len(plan.results) == 1:
        result = _result(library, arrays, plan.results[0], out)
    else:
        pairs = zip(plan.results, out or itertools.repeat(None), strict=False)
        result = tuple([_result(library, arrays, *pair) for pair in pairs])
    return plan, result, faults


def _remember(key: Hashable, plan: Plan) -> None:
    if len(_plans) >= MAX_PLANS:
        _plans.clear()  # atomic, and a hit then needs no bookkeeping
    _plans[key] = plan


def _execute(plan: Plan, operator: Operator, library: ArrayLibrary, arrays: list[Native]) -> int:
    """Fills the outputs, and returns the fault word."""
    copies: list[tuple[Native, Native]] | None
    if plan.select:
        buffers, copies = plan.select(arrays), None
    else:
        buffers, copies = [], []
        for position, order, is_dense, shape, dtype in plan.sources + plan.targets:
            array = buffer = library.permute(arrays[position], order) if order else arrays[position]
            if not is_dense:
                buffer = library.empty(shape, dtype, array)
                if len(buffers) < len(plan.sources):
                    library.copy(array, buffer)
                else:
                    copies.append((buffer, array))
            buffers.append(buffer)
    pointers = [*map(library.pointer, buffers)]
    for source, target, low, high in plan.may_overlap:
        if low < pointers[target] - pointers[source] < high:
            return _execute(plan.with_copied_sources(), operator, library, arrays)
    if copies:  # otherwise the plugin sees every output, and refuses those that overlap
        _require_disjoint(library, arrays, plan.targets)
    if plan.kernel.device is HOST:
        faults = plan.kernel.run_on_host(pointers)
    else:
        faults = _launch_on_device(plan, operator, library, arrays[0], pointers)
    if copies:
        for buffer, array in copies:
            library.copy(buffer, array)
    return faults


def _require_disjoint(
    library: ArrayLibrary, arrays: list[Native], targets: Sequence[Argument]
) -> None:
    """NumPy decides this from addresses and strides alone, so the memory may be on a device."""
    for pair in itertools.combinations(targets, 2):
        left, right = (
            np.asarray(Borrowed(library.address(array), library.layout("out", array), False))
            for array in (arrays[target.position] for target in pair)
        )
        if np.shares_memory(left, right):
            raise refusal("one array of out overlaps another")


def _result(library: ArrayLibrary, arrays: list[Native], result: Result, out: Any) -> Any:
    if out is not None:
        written = out.data if type(out) is Formatted else out
        library_of(written).note_write(written)
        return out
    position, declared, is_permuted = result
    if declared:
        return Formatted(arrays[position], *declared)
    return library.permute(arrays[position], CHANNELS_FIRST) if is_permuted else arrays[position]


def _launch_on_device(
    plan: Plan, operator: Operator, library: ArrayLibrary, like: Native, pointers: list[int]
) -> int:
    kernel, device = plan.kernel, plan.kernel.device
    assert not isinstance(device, Host)
    stream = library.current_stream(device.ordinal)
    reads_faults = operator.can_fault and not device.is_capturing(stream)
    if operator.can_fault and not (reads_faults or operator.faults_show):
        raise refusal(
            "this function waits to read the fault word, so it cannot be captured in a graph; "
            "capture Plugin.enqueue instead"
        )
    # The library's allocator knows the stream, so it will not reuse this memory too early.
    scratch = library.empty((2 * WORKSPACE_ALIGNMENT + kernel.workspace_size,), _BYTE, like)
    fault_word = -(-library.address(scratch) // WORKSPACE_ALIGNMENT) * WORKSPACE_ALIGNMENT
    if reads_faults:
        device.clear_faults(fault_word, stream)
    with device:
        kernel.enqueue_on_device(pointers, fault_word + WORKSPACE_ALIGNMENT, fault_word, stream)
    return device.read_faults(fault_word, stream) if reads_faults else 0


def _using_stream(name: str, first: Native, stream: object) -> AbstractContextManager[object]:
    """Makes `stream` the library's current one, after the work that is already on that."""
    library, handle = library_of(first), stream_handle(stream)
    device = open_device(library.layout(name, library.adopt(name, first)).device)
    if isinstance(device, Host):
        raise refusal(f"stream is for CUDA arrays, but {name} is on cpu")
    device.order(library.current_stream(device.ordinal), handle)
    return library.using_stream(device.ordinal, handle)


def _data(array: Any) -> Native:
    return array.data if type(array) is Formatted else array


def _names(operator: Operator, out: object) -> tuple[str, ...]:
    outs = [f"out[{index}]" for index in range(len(out))] if isinstance(out, tuple) else ["out"]
    return (*operator.inputs, *operator.weights, *outs)


def _operands(
    library: ArrayLibrary,
    operator: Operator,
    out: object,
    flat: Sequence[Any],
    arrays: list[Native],
) -> tuple[dict[str, Operand], Out]:
    """The inputs and weights by name, and `out`."""
    operands: dict[str, Operand] = {}
    names, read = _names(operator, out), (*operator.inputs, *operator.weights)
    for name, value in zip(names, flat, strict=True):
        if value is not None:
            array = arrays[len(operands)]
            declared = (value.format, value.shape) if type(value) is Formatted else None
            if declared and name in operator.weights:
                raise refusal(f"{name} must be a plain array, since weights have no format")
            operands[name] = Operand(name, len(operands), library.layout(name, array), declared)
            if name not in read and not library.is_writable(array):
                raise refusal(f"{name} is read-only")
        elif name in read and name not in operator.optional:
            raise refusal(f"{name} must be an array, not None")
    outs = [operands.pop(name, None) for name in names[len(read) :]]
    return operands, outs if isinstance(out, tuple) else outs[0]
