"""What is timed, in the order of its use to someone whose time on the GPU may run out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from benchmarks.gpu.libraries import hosted
from benchmarks.gpu.measure import Device, bandwidth, latency
from benchmarks.gpu.results import Row
from benchmarks.gpu.run import Job
from benchmarks.workloads import Workload

Variant: TypeAlias = tuple[str, Workload]


class Stage(NamedTuple):
    name: str
    jobs: list[Job]


def stages(workloads: Sequence[Workload], device: Device, libraries: Sequence[Path]) -> list[Stage]:
    def jobs(
        measure: Callable[..., list[Row]], variants: Iterable[Variant], *more: Any
    ) -> list[Job]:
        return [
            Job(f"{workload.name}, {name}", workload.op, partial(measure, name, workload, *more))
            for name, workload in variants
        ]

    def streaming(variants: Iterable[Variant], is_wanted: bool = True) -> list[Variant]:
        return [each for each in variants if bool(each[1].target.gpu_bandwidth) == is_wanted]

    single = [("float32", workload) for workload in workloads]
    half = [("float16", replace(workload, dtype="float16")) for workload in workloads]
    others = [variant for workload in workloads for variant in _other_variants(workload)]
    compilable = [each for each in single + half if each[1].torch_library == "PyTorch"]
    against = jobs(hosted, single + half, libraries, device.name != "cpu") if libraries else []
    planned = [
        Stage("latency in float32", jobs(latency, single, device)),
        Stage("bandwidth", jobs(bandwidth, streaming(single + half), device)),
        Stage("latency in float16", jobs(latency, half, device)),
        Stage("other libraries", against),
        Stage("latency of other variants", jobs(latency, others, device)),
        Stage("torch.compile", jobs(latency, compilable, device, True)),
        Stage(
            "bandwidth of other variants",
            jobs(bandwidth, streaming(others) + streaming(single + half, False), device),
        ),
    ]
    return [stage for stage in planned if stage.jobs]


def _other_variants(workload: Workload) -> Iterator[Variant]:
    for name, variant in workload.other_variants().items():
        for dtype in "float32", *(workload.narrow_types if variant.channels_last else ()):
            if dtype != "int8" or variant.shape[1] % 16 == 0:  # PyTorch cannot pad it to HWC16
                yield f"{dtype}, {name}", replace(variant, dtype=dtype)
    for dtype in workload.narrow_types:
        if dtype != "float16":
            yield dtype, replace(workload, dtype=dtype)
    yield "float32, odd shape", workload.with_odd_shape()
