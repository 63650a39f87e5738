"""Each operator, in each mode and type, runs through its array function on every back end, and each
element's distance from the float64 reference is divided by that element's derived bound.
docs/accuracy.md derives the bounds and defines their letters. The step passes if every bound is
finite and no ratio is above 1.

The data is seeded. Some is ordinary, and the rest is chosen to make errors large: sums of one sign,
cancellation, subnormals, values at the end of float32's range, many samples, clustered boxes, long
rows, large means, and rows at the threshold between the norm's float32 and float64 paths.

A measurement can refute a bound, but cannot prove one. The bounds are worst cases, so a float32
ratio is usually well below 1. In float16 and int8 the last rounding is nearly all of the bound, so
a ratio just below 1 is expected, and says little about the arithmetic before it. Only the linear
format runs here. The reference places samples in float64 as the kernels do, so the error of those
positions is bounded but not measured.
"""

import math
from collections import defaultdict
from typing import NamedTuple

from evidence.accuracy import measurement
from evidence.accuracy.cases import ORDINARY, accuracy_cases
from evidence.accuracy.measurement import Kernel, Measurement
from evidence.context import StepContext
from evidence.outcome import Cell, Outcome, Table

TITLE = "Error bounds and measured errors"

_FORMULAS = {
    "max_pool": "0",
    "roi_pool": "0",
    "roi_align avg": "g(n) A + G",
    "roi_align max": "g(4) M + G",
    "roi_align max_sample": "g(9) M + G",
    "roi_align_grad": "g(min(T, 1600) + 4) A + G",
    "deformable_attention": "g(K + 7) A",
    "skip_layer_norm": "u |gamma| (p + q |z|) / (1 - u (p + q)) + u |y|",
    "skip_rms_norm": "u |gamma| (p + q |z|) / (1 - u (p + q)) + u |y|",
}
_AFTER_ROUNDING = {
    "float32": "{}",
    "float16": "B + 2^-11 (|y| + B) + 2^-25, with B = {}",
    "bfloat16": "B + 2^-8 (|y| + B) + 2^-134, with B = {}",
    "int8": "1/2 + (B + g(2) (|y| + B)) / output_scale, with B = {}",
}


class _Variant(NamedTuple):
    operator: str
    dtype: str
    device: str

    @property
    def formula(self) -> str:
        formula = _FORMULAS[self.operator]
        return formula if formula == "0" else _AFTER_ROUNDING[self.dtype].format(formula)


def run(context: StepContext) -> Outcome:
    devices = {"cpu": measurement.cpu_kernels()}
    if reason := measurement.why_cuda_cannot_run():
        return _judge(devices, [f"The GPU: {reason}."])
    return _judge(devices | {"cuda": {"cuda": measurement.through_torch}}, [])


def _judge(devices: dict[str, dict[str, Kernel]], left_out: list[str]) -> Outcome:
    results: dict[_Variant, dict[str, Measurement]] = defaultdict(dict)
    for case in accuracy_cases():
        for device, kernels in devices.items():
            measured = measurement.measure(case, device, list(kernels.values()))
            results[_Variant(case.variant, case.dtype, device)][case.data] = measured
    results = dict(sorted(results.items()))

    every = [measured for by_data in results.values() for measured in by_data.values()]
    failed = sum(not measured.holds for measured in every)
    worst = max((measured.ratio for measured in every), default=0)
    in_float32 = [by_data for variant, by_data in results.items() if variant.dtype == "float32"]
    worst_float32 = max((m.ratio for by_data in in_float32 for m in by_data.values()), default=0)
    backends = ", ".join(name for kernels in devices.values() for name in kernels)
    return Outcome(
        passed=bool(every) and not failed,
        summary=(
            f"{len(every) - failed} of {len(every)} cases are within their bounds, on {backends}; "
            f"the worst error is {worst:.4f} of its bound, and {worst_float32:.2f} in float32."
        ),
        figures={
            "trials": len(every),
            "failed": failed,
            "worst_ratio": _figure(worst),
            "worst_float32_ratio": _figure(worst_float32),
        },
        tables=[_overview(results), _details(results)],
        left_out=left_out,
    )


def _overview(results: dict[_Variant, dict[str, Measurement]]) -> Table:
    rows: list[list[Cell]] = []
    for variant, by_data in results.items():
        data, worst = max(by_data.items(), key=lambda item: item[1].ratio)
        bound, error, _ = _cells(by_data[ORDINARY])
        where = data if worst.ratio else "all"
        rows.append([*variant, variant.formula, bound, error, _cells(worst)[-1], where])
    columns = "Largest bound, ordinary data", "Worst error, ordinary data", "Worst ratio, any data"
    title = "The bound of each operator and type, less its term for underflow"
    return Table(title, ("Operator", "Type", "Device", "Bound", *columns, "On"), rows)


def _details(results: dict[_Variant, dict[str, Measurement]]) -> Table:
    rows = [
        [*variant, data, *_cells(measured), "yes" if measured.holds else "NO"]
        for variant, by_data in results.items()
        for data, measured in by_data.items()
    ]
    columns = "Largest bound", "Worst error", "Worst ratio", "Holds"
    return Table("Every trial", ("Operator", "Type", "Device", "Data", *columns), rows)


def _cells(measured: Measurement) -> list[str]:
    return [f"{measured.bound:.3g}", f"{measured.error:.3g}", f"{measured.ratio:.4g}"]


def _figure(ratio: float) -> Cell:
    return ratio if math.isfinite(ratio) else "infinite"  # which JSON has no number for
