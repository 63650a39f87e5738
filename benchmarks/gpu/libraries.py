"""Times the plugins of other libraries beside our TensorRT library's, all under the host."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.gpu.implementations import MAX_ERROR, plugin_call, relative_error
from benchmarks.gpu.results import HOSTED, OURS, Row
from benchmarks.workloads import Array, Workload
from checkers import Call, DType, Tensor, builtin_specs, check, default_specs
from safe_plugins._host import (
    Creator,
    Host,
    HostError,
    StepError,
    Unsupported,
    build,
    encode_fields,
)
from safe_plugins._registry import OPERATORS
from safe_plugins._runtime.call_builder import described_call
from safe_plugins._runtime.library import DIRECTORY
from safe_plugins._runtime.native import NAMESPACE

OUR_LIBRARY = DIRECTORY / "libsafe_plugins_tensorrt.so"
_REPEATS = 200
_MAX_TACTICS = 8


class _Timed(NamedTuple):
    microseconds: list[float]
    """Of each tactic."""
    outputs: list[Array]
    tactics_agree: bool


def hosted(variant: str, workload: Workload, libraries: Sequence[Path], gpu: bool) -> list[Row]:
    """Without `gpu` it rehearses: nothing is captured, and the times mean nothing."""
    arrays, count = workload.arrays(), len(OPERATORS[workload.op].inputs)
    # NVIDIA's plugins take their coordinates in the type of their features.
    inputs = [of.astype(workload.dtype) if of.dtype == np.float32 else of for of in arrays[:count]]
    tensors = [Tensor(DType(of.dtype.name), of.shape) for of in inputs]
    call, weights = described_call(*plugin_call(workload, tensors, arrays[count:]))
    call = replace(call, attributes=check(call).attributes)  # their defaults may not be ours
    data = [of.tobytes() for of in inputs]

    theirs, notes = {}, []
    are_distinct = len({library.name for library in libraries}) == len(libraries)
    for library in libraries:
        name = library.name if are_distinct else str(library)
        try:
            with Host(library, gpu=gpu) as host:
                if found := _namesake(host, call):
                    theirs[name] = _time(*found, weights, data, gpu)
        except (HostError, StepError) as failure:
            notes.append(f"{name} was not timed: {failure}"[:300])
    if not (theirs or notes):
        return []

    with Host(OUR_LIBRARY, gpu=gpu) as host:
        creator = host.creator(call.plugin, call.version, NAMESPACE)
        assert creator is not None
        ours = _time(creator, call, weights, data, gpu)
    for name, timed in theirs.items():
        error = relative_error(ours.outputs, timed.outputs)
        if not error <= MAX_ERROR[workload.dtype]:
            notes.append(f"{name} gives another result, by a relative error of {error:.3g}")
    times = {name: min(timed.microseconds) for name, timed in ({OURS: ours} | theirs).items()}
    identity = workload.name, workload.op, variant, list(workload.shape)
    boxes = getattr(workload, "boxes", 0)
    return [
        Row(*identity, boxes, True, times, HOSTED, ours.microseconds, ours.tactics_agree, notes)
    ]


def _namesake(host: Host, ours: Call) -> tuple[Creator, Call] | None:
    """The library's latest plugin of that name whose contract takes the call."""
    listed = sorted((of for of in host.creators() if of[0] == ours.plugin), reverse=True)
    # A safe library lists only what it has been asked for.
    for name, version, namespace in listed or [(ours.plugin, ours.version, "")]:
        if (creator := host.creator(name, version, namespace)) is None:
            continue
        fields = {key: value for key, value in ours.attributes.items() if key in creator.fields}
        padded = tuple(replace(of, shape=(*of.extents, 1, 1)) for of in ours.inputs)  # for a norm
        specs = builtin_specs() if namespace == NAMESPACE else default_specs()
        for inputs in ours.inputs, padded:
            if check(call := Call(name, version, inputs, fields), specs).ok:
                return creator, call
    if listed:
        raise Unsupported("create", f"no contract for its {ours.plugin} takes this call")
    return None


def _time(
    creator: Creator, call: Call, weights: Mapping[str, Array], data: list[bytes], gpu: bool
) -> _Timed:
    engine = build(creator, encode_fields(call.attributes, weights), call.inputs)
    tensors, microseconds, results = (engine.inputs, engine.outputs), [], []
    with creator.restore(engine.state) as plugin, plugin.attach() as context:
        for tactic in engine.tactics[:_MAX_TACTICS] or (0,):
            context.set_tactic(tactic)
            context.change_shapes(*tensors)
            enqueue = partial(context.enqueue, *tensors, engine.workspace, data)
            results.append(enqueue().outputs)  # which also loads the kernels, before any capture
            microseconds.append(1e6 * enqueue(graph=True, repeats=_REPEATS).seconds if gpu else 1)
    outputs = [
        np.frombuffer(stored, tensor.dtype.value).astype(np.float32)
        for stored, tensor in zip(results[0], engine.outputs, strict=True)
    ]
    return _Timed(microseconds, outputs, all(result == results[0] for result in results))
