"""The CPU libraries are cross-compiled for aarch64, which Jetson and DRIVE run, with the release's
flags. Every case of the kernel tests then runs under qemu-user, on the NEON and the portable back
end at several thread counts, and on this machine's back ends. All must give the same fault word and
the same bits, NaN payloads aside, and the result is compared with the float64 reference or the
public vector. The cases include subnormals, signed zeros, NaNs, infinities, every float16 rounding
tie, int8 saturation, and boxes whose corners overflow any integer.

Each aarch64 plugin is serialised and restored before it runs, and its state must be the bytes that
this machine writes. On one thread, each buffer ends at a page that cannot be read. The aarch64
library is also audited. Planted faults, such as one changed bit, must each fail the comparison.

An emulator is not a processor. It shows nothing about speed, and on an x86 host it does not
reorder memory as an Arm core may. The Python package, the CUDA library and the TensorRT library
are not built or run for aarch64 here.
"""

import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from evidence import kernel_tests
from evidence.context import AARCH64_TOOLCHAIN, StepContext
from evidence.kernel_tests import (
    KERNEL_TESTS,
    PlantedFault,
    build_runner,
    plant_in_runner,
)
from evidence.outcome import NotRunError, Outcome
from evidence.pytest_run import PytestRun, failure_tables, run_pytest

TITLE = "aarch64 and NEON"

_VECTORS = "tests/kernels/test_vectors.py"
_FAULTS = {
    "bit": "differs from",
    "state": "the serialised state differs",
    "overread": "exit status -11",
}


def run(context: StepContext) -> Outcome:
    if platform.machine() != "x86_64":
        raise NotRunError("it compares aarch64 with x86-64, and this machine is not x86-64")
    compiler = context.tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
    qemu = context.tool("qemu-aarch64", "qemu-user")
    c_library = Path(context.run(compiler, "-print-file-name=libc.so.6").stdout.strip())
    # A core without later extensions shows that Armv8.0 is enough.
    emulator = qemu, "-cpu", "cortex-a53", "-L", str(c_library.resolve().parent.parent)
    options = AARCH64_TOOLCHAIN, "-DCMAKE_BUILD_TYPE=Release"
    build = build_runner(context, "aarch64", *options, emulator=emulator)

    kernels = run_pytest(context, build.runner_option("1,3"), *KERNEL_TESTS)
    faults = [plant_in_runner(context, build, *fault) for fault in _FAULTS.items()]
    library = build.libraries / "libsafe_plugins.so"
    audit = context.run(sys.executable, "-m", "safe_plugins", "audit", library, check=False)
    return judge(kernels, faults, audit.returncode)


def judge(kernels: PytestRun, faults: Sequence[PlantedFault], audit_status: int) -> Outcome:
    vectors, failed_vectors = (kernels.count(outcome, _VECTORS) for outcome in ("passed", "failed"))
    both_ran = kernel_tests.backends(kernels, "aarch64") == {"neon", "portable"}
    cases = kernel_tests.case_count(*kernels.results)
    caught = sum(fault.is_caught for fault in faults)
    configurations = kernels.recorded("configuration")
    backends = sorted({f"{row['build']} {row['backend']}" for row in configurations})

    left_out = []
    if not vectors + failed_vectors:
        left_out.append("The public vectors: their folder is absent.")
    if "avx2" not in kernel_tests.backends(kernels, "x86_64"):
        left_out.append("The AVX2 back end: it did not run on this machine.")
    parts = [
        f"{cases:,} cases gave the same bits and state on {', '.join(backends) or 'none'}",
        f"{vectors} of {vectors + failed_vectors} public vectors passed",
        *[f"{kernels.count('failed')} tests failed"] * (not kernels.passed),
        "the library audits clean" if audit_status == 0 else "the library's audit failed",
        f"{caught} of {len(faults)} planted faults were caught",
    ]
    return Outcome(
        passed=kernels.passed and both_ran and audit_status == 0 and 0 < caught == len(faults),
        summary="; ".join(parts) + ".",
        figures={"cases": cases, "vectors_passed": vectors, "faults_caught": caught},
        tables=[
            *failure_tables([kernels]),
            kernel_tests.configuration_table(kernels),
            kernel_tests.file_table(kernels),
            kernel_tests.fault_table(faults),
        ],
        left_out=left_out,
    )
