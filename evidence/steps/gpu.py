"""The tests that need a GPU run on the one in this machine, plainly and under compute-sanitizer's
memcheck, racecheck and initcheck. They compare every CUDA kernel with its float64 reference.

The other steps run the CUDA source on the host, and read its machine code. Only this one executes
that machine code.
"""

from benchmarks.gpu.checks import run_checks
from evidence.context import StepContext
from evidence.outcome import NotRunError, Outcome, Table
from safe_plugins import BackendError
from safe_plugins._runtime.devices import open_device

TITLE = "CUDA kernels on a GPU"


def run(context: StepContext) -> Outcome:
    try:
        open_device("cuda")
    except BackendError as error:
        raise NotRunError(f"There is no GPU to run on: {error}") from error
    context.tool("compute-sanitizer", "the CUDA toolkit")
    checks = sorted(run_checks(context.records), key=lambda check: check.name)
    passed = sum(check.passed for check in checks)
    rows = [[check.name, "passed" if check.passed else "failed", check.summary] for check in checks]
    return Outcome(
        passed=passed == len(checks),
        summary=f"{passed} of {len(checks)} runs of the GPU tests passed.",
        figures={"runs": len(checks), "runs_passed": passed},
        tables=[Table("Runs", ["Run", "Verdict", "Result"], rows)],
    )
