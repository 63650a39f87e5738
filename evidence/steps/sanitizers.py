"""The CPU library and the thread pool are built twice with g++: under AddressSanitizer with
UndefinedBehaviorSanitizer, float-to-integer overflow included, and under ThreadSanitizer. The
first report stops the process.

The tests of the C interface (refusals, life cycle, serialisation and the pool) load each build into
Python. Every case of the kernel tests runs in a separate program, on each back end, in buffers of
exact size: on one thread, on a pool, and with several threads enqueuing one plugin on one pool at
once. Its output must have the bits of the installed build.

Faults are then planted in both ways of running, and each must be reported. The real kernels cause
the overflow and the race: one is given a shifted output, and the other is launched twice at once.

A sanitizer sees only the paths and inputs that the tests reach, and these builds are less optimised
than the release. An overrun from one array of the workspace into the next is not seen, unless it
races or changes the result. Non-temporal stores are not instrumented, but a stray one is found in
the buffer's margins afterwards. Nor are AVX-512's masked loads and stores, so these builds use
loops in their place. No sanitizer here sees a read of unwritten memory; the workspace and the
padding hold poison instead. NEON code is not run. The CUDA kernels run under the same sanitizers on
the host executor, as part of the test suite.
"""

import os
from collections.abc import Mapping, Sequence

from evidence import kernel_tests
from evidence.context import StepContext
from evidence.kernel_tests import (
    CPU_ONLY,
    KERNEL_TESTS,
    PlantedFault,
    build_runner,
    plant_in_runner,
)
from evidence.outcome import Outcome, Table
from evidence.pytest_run import PytestRun, failure_tables, run_pytest

TITLE = "Sanitizers"

_FLAGS = {
    "address": "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all",
    "thread": "-fsanitize=thread",
}
# Calling each check, in place of inlining it, shortens the build.
_COMMON_FLAGS = "-Og -g1 --param=asan-instrumentation-with-call-threshold=0"
_RUNTIMES = {"address": "libasan.so", "thread": "libtsan.so"}
_THREADS = {"address": "1,3", "thread": "2x3"}

_FAULTS = [
    ("address", "overflow", "WRITE of size"),
    ("address", "undefined", "outside the range of representable values"),
    ("thread", "race", "data race"),
]

# One file that is left out replaces the allocator, and the other runs in an emulator.
_INTERFACE_TESTS = (
    *CPU_ONLY,
    "tests/native",
    "--ignore=tests/native/test_dispatch.py",
    "--ignore=tests/native/test_allocations.py",
)
_INTERFACE_CONTROL = "tests/native/test_threads.py::test_several_threads_run_one_plugin_on_one_pool"

# Python does not free everything at exit.
_OPTIONS = {
    "ASAN_OPTIONS": "detect_leaks=0",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0",
    "OPENBLAS_NUM_THREADS": "1",
}


def run(context: StepContext) -> Outcome:
    compiler = context.tool("g++", "g++")
    builds, preloads = {}, {}
    for name, flags in _FLAGS.items():
        options = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_CXX_FLAGS={_COMMON_FLAGS} {flags}"]
        builds[name] = build_runner(context, name, "-DCMAKE_BUILD_TYPE=None", *options)
        paths = (
            context.run(compiler, f"-print-file-name={library}").stdout.strip()
            for library in (_RUNTIMES[name], "libstdc++.so")
        )
        preloads[name] = _OPTIONS | {"LD_PRELOAD": os.pathsep.join(paths)}

    interface = {
        name: run_pytest(
            context, f"--libraries={build.libraries}", *_INTERFACE_TESTS, variables=preloads[name]
        )
        for name, build in builds.items()
    }
    runners = (build.runner_option(_THREADS[name]) for name, build in builds.items())
    kernels = run_pytest(context, *runners, *KERNEL_TESTS)

    faults = []
    for name, fault, message in _FAULTS:
        faults.append(plant_in_runner(context, builds[name], fault, message))
        planted = run_pytest(
            context,
            f"--libraries={builds[name].programs / 'planted_libraries'}",
            _INTERFACE_CONTROL,
            variables=preloads[name] | {"PLANTED_FAULT": fault},
        )
        faults.append(PlantedFault(fault, f"{name}, in Python", message, planted))
    return judge(interface, kernels, faults)


def judge(
    interface: Mapping[str, PytestRun], kernels: PytestRun, faults: Sequence[PlantedFault]
) -> Outcome:
    runs = [*interface.values(), kernels]
    are_clean = all(run.passed for run in runs)
    all_ran = all(kernel_tests.backends(kernels, name) for name in _FLAGS)
    cases = kernel_tests.case_count(*kernels.results)
    caught = sum(fault.is_caught for fault in faults)
    tests = min(run.count("passed") for run in interface.values())
    verdict = "with no report" if are_clean else "but a test failed or a sanitizer stopped the run"
    rows = [
        (name, _FLAGS[name], run.count("passed"), run.count("failed"), run.status)
        for name, run in interface.items()
    ]
    skipped = sum(run.count("not run") for run in runs)
    return Outcome(
        passed=are_clean and all_ran and 0 < caught == len(faults),
        summary=(
            f"{tests} tests of the C interface and {cases:,} kernel cases passed under "
            f"ASan with UBSan and under TSan, {verdict}; {caught} of {len(faults)} planted "
            "faults were caught."
        ),
        figures={"interface_tests": tests, "kernel_cases": cases, "faults_caught": caught},
        tables=[
            *failure_tables(runs),
            Table("The C interface", ("Build", "Flags", "Passed", "Failed", "Exit status"), rows),
            kernel_tests.file_table(kernels),
            kernel_tests.configuration_table(kernels),
            kernel_tests.fault_table(faults),
        ],
        left_out=[f"Tests that were skipped, as the log explains: {skipped}."] * bool(skipped),
    )
