"""Runs the kernel tests on further builds, through the programs of tests/runner.

Each test records a "configuration" property for every back end and thread count on which its cases
gave the same bits.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evidence.context import ROOT, StepContext
from evidence.outcome import Table
from evidence.pytest_run import PytestRun, Result, run_pytest

CPU_ONLY = "-m", "not gpu"

# The files that are left out give a runner no case, or only deliberately wrong ones.
KERNEL_TESTS = (
    *CPU_ONLY,
    "tests/kernels",
    *(f"--ignore=tests/kernels/test_{name}.py" for name in ("bounded_work", "workspace", "tester")),
)

# Its first case is a float32 max-pool that reads its whole input, so it can take any planted fault.
CONTROL_TEST = (
    "tests/kernels/test_special_values.py::test_maxima_are_exact[cpu-float32-linear-subnormal]"
)


@dataclass(frozen=True)
class Build:
    name: str
    libraries: Path
    programs: Path
    emulator: Sequence[str] = ()

    def runner_option(self, threads: str, program: str = "runner") -> str:
        """The option of pytest that adds this build's back ends to every kernel test."""
        command = shlex.join([*self.emulator, str(self.programs / program)])
        return f"--runner={self.name}:{threads}:{command}"


@dataclass(frozen=True)
class PlantedFault:
    """A passing test, run with a deliberate fault. It must fail, with the expected message."""

    name: str
    where: str
    message: str
    run: PytestRun

    @property
    def is_caught(self) -> bool:
        return self.run.status != 0 and self.message in self.run.output


def build_runner(
    context: StepContext, name: str, *options: str, emulator: Sequence[str] = ()
) -> Build:
    libraries = context.build(name, *options)
    programs = context.configure(
        f"{name}-runner", ROOT / "tests" / "runner", f"-DLIBRARIES={libraries}", *options
    )
    context.run("cmake", "--build", programs)
    return Build(name, libraries, programs, emulator)


def plant_in_runner(context: StepContext, build: Build, fault: str, message: str) -> PlantedFault:
    # One thread puts the tensors against a page, and more put them between margins.
    runner = build.runner_option("1" if fault == "overread" else "2", "planted_runner")
    # No source is quoted, since the expected message would be in it.
    run = run_pytest(context, runner, CONTROL_TEST, "--tb=line", variables={"PLANTED_FAULT": fault})
    return PlantedFault(fault, f"{build.name}, in the runner", message, run)


def case_count(*tests: Result) -> int:
    counts = ([row["cases"] for row in test.recorded("configuration")] for test in tests)
    return sum(max(by_configuration, default=0) for by_configuration in counts)


def backends(run: PytestRun, build: str) -> set[str]:
    """The back ends of this build that ran a case."""
    return {row["backend"] for row in run.recorded("configuration") if row["build"] == build}


def configuration_table(run: PytestRun) -> Table:
    totals: dict[tuple[str, str, int, int], Counter[str]] = defaultdict(Counter)
    for row in run.recorded("configuration"):
        key = row["build"], row["backend"], row["threads"], row["callers"]
        totals[key].update(cases=row["cases"], elements=row["elements"])
    rows = [(*key, total["cases"], total["elements"]) for key, total in sorted(totals.items())]
    columns = "Build", "Back end", "Pool threads", "Callers at once", "Cases", "Output elements"
    return Table("Configurations that gave the same bits", columns, rows)


def file_table(run: PytestRun) -> Table:
    """Tests that ran no case through the tester ran on no other build, and are not counted."""
    files: dict[str, Counter[str]] = defaultdict(Counter)
    for test in run.results:
        if (cases := case_count(test)) or test.outcome == "failed":
            files[test.name.partition("::")[0]].update({test.outcome: 1, "cases": cases})
    rows = [(file, n["passed"], n["failed"], n["cases"]) for file, n in sorted(files.items())]
    return Table("Kernel tests", ("File", "Passed", "Failed", "Cases"), rows)


def fault_table(faults: Sequence[PlantedFault]) -> Table:
    rows = [
        (fault.name, fault.where, fault.message, "yes" if fault.is_caught else "NO")
        for fault in faults
    ]
    return Table("Planted faults", ("Fault", "Where", "Expected report", "Caught"), rows)
