"""The CPU library and the thread pool are built twice with g++: under AddressSanitizer with
UndefinedBehaviorSanitizer, float-to-integer overflow included, and under ThreadSanitizer. The
first report stops the process.

The tests of the C interface (refusals, life cycle, serialisation and the pool) load each build into
Python. Every case of the kernel tests runs in a separate program, on each back end, in buffers of
exact size: on one thread, on a pool, and with several threads enqueuing one plugin on one pool at
once. Its output must have the bits of the installed build.

Faults are then planted in both routes, and each must be reported. The overflow and the race are
committed by the real kernels: one is handed a shifted output, and the other two launches at once.

A sanitizer sees only the paths and inputs that the tests reach, and these builds are less optimised
than the release. An overrun from one array of the workspace into the next is not seen, unless it
races or spoils the result. AVX2's non-temporal stores are not instrumented, but a stray one is
found in the buffer's margins afterwards. No sanitizer here sees a read of unwritten memory; the
workspace and the padding hold poison instead. NEON code is not run. The CUDA kernels run under the
same sanitizers on the host executor, as part of the test suite.
"""

import os
from collections.abc import Mapping, Sequence

from evidence.outcome import Outcome, Table
from evidence.runners import KERNEL_TESTS, Build, Control, Session, control_table, failure_tables
from evidence.workshop import Workshop

TITLE = "Sanitizers"

_FLAGS = {
    "address": "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all",
    "thread": "-fsanitize=thread",
}
# Calling each check, in place of inlining it, shortens the build.
_COMMON_FLAGS = "-Og -g1 --param=asan-instrumentation-with-call-threshold=0"
_RUNTIMES = {"address": "libasan.so", "thread": "libtsan.so"}
_THREADS = {"address": "1,3", "thread": "2x3"}

_PLANTS = [
    ("address", "overflow", "WRITE of size"),
    ("address", "undefined", "outside the range of representable values"),
    ("thread", "race", "data race"),
]

# One file that is left out replaces the allocator, and the other runs in an emulator.
_INTERFACE_TESTS = (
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


def run(workshop: Workshop) -> Outcome:
    compiler = workshop.tool("g++", "g++")
    builds, preloads = {}, {}
    for name, flags in _FLAGS.items():
        options = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_CXX_FLAGS={_COMMON_FLAGS} {flags}"]
        builds[name] = Build.make(workshop, name, "-DCMAKE_BUILD_TYPE=None", *options)
        paths = (
            workshop.run(compiler, f"-print-file-name={library}").stdout.strip()
            for library in (_RUNTIMES[name], "libstdc++.so")
        )
        preloads[name] = _OPTIONS | {"LD_PRELOAD": os.pathsep.join(paths)}

    interface = {
        name: Session.run(
            workshop, f"--libraries={build.libraries}", *_INTERFACE_TESTS, variables=preloads[name]
        )
        for name, build in builds.items()
    }
    guests = (build.as_guest(_THREADS[name]) for name, build in builds.items())
    kernels = Session.run(workshop, *guests, *KERNEL_TESTS)

    controls = []
    for name, fault, complaint in _PLANTS:
        controls.append(Control.in_runner(workshop, builds[name], fault, complaint))
        session = Session.run(
            workshop,
            f"--libraries={builds[name].programs / 'planted_libraries'}",
            _INTERFACE_CONTROL,
            variables=preloads[name] | {"PLANTED_FAULT": fault},
        )
        controls.append(Control(fault, f"{name}, in Python", complaint, session))
    return judge(interface, kernels, controls)


def judge(
    interface: Mapping[str, Session], kernels: Session, controls: Sequence[Control]
) -> Outcome:
    sessions = [*interface.values(), kernels]
    are_clean = all(session.passed for session in sessions)
    all_ran = all(kernels.backends_of(name) for name in _FLAGS)
    caught = sum(control.is_caught for control in controls)
    tests = min(session.count("passed") for session in interface.values())
    verdict = "with no report" if are_clean else "but a test failed or a sanitizer stopped the run"
    rows = [
        (name, _FLAGS[name], session.count("passed"), session.count("failed"), session.status)
        for name, session in interface.items()
    ]
    skipped = sum(session.count("skipped") for session in sessions)
    return Outcome(
        passed=are_clean and all_ran and 0 < caught == len(controls),
        summary=(
            f"{tests} tests of the C interface and {kernels.cases:,} kernel cases passed under "
            f"ASan with UBSan and under TSan, {verdict}; {caught} of {len(controls)} planted "
            "faults were caught."
        ),
        figures={"interface_tests": tests, "kernel_cases": kernels.cases, "faults_caught": caught},
        tables=[
            *failure_tables(*sessions),
            Table("The C interface", ("Build", "Flags", "Passed", "Failed", "Exit status"), rows),
            kernels.file_table(),
            kernels.configuration_table(),
            control_table(controls),
        ],
        left_out=[f"Tests that were skipped, as the log explains: {skipped}."] * bool(skipped),
    )
