"""The CPU library is built with clang 19's source-based coverage, and the native and kernel tests
run on it, on every back end of this processor. The CUDA kernels' source is built in the same way
for the host executor, and runs that executor's sweeps. Validation and shape rules are native/core
and every rules file. The CPU kernels are all the rest of the CPU library. The thread pool and the
TensorRT adapter are not kernel libraries, and are not measured.

clang's MC/DC counts only decisions of two or more conditions: each condition needs a pair of
evaluations in which it alone changes the outcome, where a condition that short-circuiting skipped
matches either value. That leaves out most decisions, so here a decision of one condition, a loop's
test or a switch's case, must also have gone both ways. clang's own figure and the figure for all
conditions must both reach the target, and nothing is excluded by name or by comment.

A condition is a place in the source. Templates and back ends compile it many times, and it is
covered if one copy shows the whole pair; halves from different copies are never joined. The share
of all copies is given too, with no target. A condition inside a macro counts once for each use.

clang does not count a condition that is constant when it is compiled, such as that of an
`if constexpr`, nor code that is never instantiated. Decisions that mix constants with other
conditions are listed, as are functions that never ran, which include those that run only in the
compiler. A comparison whose value is stored or returned is counted where something branches on it.
A lane-by-lane choice between vectors is counted although it has no branch, so it can never be
covered. The step fails if clang warns of a decision that it cannot instrument.

This is coverage of the source under clang, not of the object code that g++ or nvcc makes of it.
"""

import os
import platform
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from evidence import condition_coverage
from evidence.condition_coverage import Condition, Coverage, Span
from evidence.context import CUDA_EXECUTOR, NATIVE, ROOT, StepContext
from evidence.kernel_tests import (
    KERNEL_TESTS,
)
from evidence.outcome import Cell, Outcome, Table
from evidence.pytest_run import PytestRun, failure_tables, run_pytest

TITLE = "MC/DC coverage"

INSTRUMENTED = "-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc"
_CPU_TESTS = (
    "tests/native",
    "--ignore=tests/native/test_allocations.py",  # it replaces the allocator
    "tests/test_rule_agreement.py",
    *KERNEL_TESTS,
)
_UNSUPPORTED = re.compile(r"^(.+): warning: (unsupported MC/DC .*)$", re.MULTILINE)


@dataclass(frozen=True)
class Ratio:
    covered: int
    total: int

    @property
    def percent(self) -> float:
        """Rounded down, so that 100 means all."""
        return 1000 * self.covered // max(self.total, 1) / 10

    def __str__(self) -> str:
        return f"{self.percent}% ({self.covered} of {self.total})"


def _covered(items: Sequence[Condition] | Sequence[condition_coverage.Copy]) -> Ratio:
    return Ratio(sum(item.is_covered for item in items), len(items))


@dataclass(frozen=True)
class Group:
    key: str
    name: str
    target: int  # per cent
    coverage: Coverage

    @property
    def overall(self) -> Ratio:
        return _covered(self.coverage.conditions)

    @property
    def compound(self) -> Ratio:
        return _covered([item for item in self.coverage.conditions if item.is_in_compound])

    @property
    def single(self) -> Ratio:
        return _covered([item for item in self.coverage.conditions if not item.is_in_compound])

    @property
    def copies(self) -> Ratio:
        return _covered([copy for item in self.coverage.conditions for copy in item.copies])

    @property
    def meets_target(self) -> bool:
        return min(self.overall.percent, self.compound.percent) >= self.target


def run(context: StepContext) -> Outcome:
    compiler = f"-DCMAKE_CXX_COMPILER={context.tool('clang++-19', 'clang-19')}"
    context.tool("llvm-cov-19", "llvm-19")

    # Counts are derived by subtraction, so one that a race lost would pass for a branch taken.
    flags = f"-DCMAKE_CXX_FLAGS={' '.join(INSTRUMENTED)} -fprofile-update=atomic"
    libraries = context.build("cpu", compiler, flags, "-DCMAKE_CXX_FLAGS_RELEASE=-O1")
    cpu_run, cpu = _test(
        context, libraries / "libsafe_plugins.so", f"--libraries={libraries}", *_CPU_TESTS
    )

    counters = f"-DCOUNTERS={';'.join(INSTRUMENTED)}"
    executor = context.configure("executor", CUDA_EXECUTOR, compiler, counters)
    context.run("cmake", "--build", executor, "--target", "runner_coverage")
    cuda_run, cuda = _test(context, executor / "runner_coverage", "tests/evidence/cuda_sweeps.py")

    groups = [
        Group("validation", "Validation and shape rules", 100, cpu.within(_is_validation)),
        Group("cpu_kernels", "CPU kernels", 90, cpu.within(_is_cpu_kernel)),
        Group("cuda_kernels", "CUDA kernels, on the host", 90, cuda.within(_is_cuda_kernel)),
    ]
    log = (context.records / "log.txt").read_text()
    return judge(groups, [cpu_run, cuda_run], unsupported_decisions(log))


def measure(context: StepContext, program: Path, profiles: Path) -> Coverage:
    merged = profiles / "merged.profdata"
    context.run("llvm-profdata-19", "merge", "-o", merged, *profiles.glob("*.profraw"))
    export = "llvm-cov-19", "export", "--skip-expansions", f"--instr-profile={merged}", program
    return condition_coverage.read(context.run(*export, log_output=False).stdout)


def unsupported_decisions(compiler_output: str) -> list[tuple[str, str]]:
    return sorted(set(_UNSUPPORTED.findall(compiler_output.replace(f"{ROOT}/", ""))))


def judge(
    groups: Sequence[Group], runs: Sequence[PytestRun], unsupported: Sequence[tuple[str, str]]
) -> Outcome:
    figures: dict[str, Cell] = {"tests": sum(tests.count("passed") for tests in runs)}
    for group in groups:
        figures |= {
            f"{group.key}_percent": group.overall.percent,
            f"{group.key}_conditions": group.overall.total,
            f"{group.key}_uncovered": group.overall.total - group.overall.covered,
            f"{group.key}_clang_percent": group.compound.percent,
        }
    tests_passed = all(tests.passed for tests in runs)
    ratios = "; ".join(f"{group.name}: {group.overall}" for group in groups)
    other_backend = "AVX2" if platform.machine() == "aarch64" else "NEON"
    tables = [
        *_tables(groups),
        Table("Decisions that clang could not instrument", ("Place", "Warning"), unsupported),
        *failure_tables(runs),
    ]
    return Outcome(
        passed=tests_passed and not unsupported and all(group.meets_target for group in groups),
        summary=f"{ratios}{'' if tests_passed else '; but the tests failed'}.",
        figures=figures,
        tables=[table for table in tables if table.rows],
        left_out=[
            f"The {other_backend} primitives: this processor cannot run them.",
            "native/cuda/platform.cuh and limits.cuh: the host executor replaces them.",
        ],
    )


def _test(context: StepContext, program: Path, *arguments: str) -> tuple[PytestRun, Coverage]:
    profiles = context.scratch / f"profiles-of-{program.stem}"
    variables = {"LLVM_PROFILE_FILE": f"{profiles}/%m.profraw", "SP_MEASURED": str(program)}
    tests = run_pytest(context, *arguments, variables=variables)
    return tests, measure(context, program, profiles)


def _is_validation(file: Path) -> bool:
    is_rules = file.is_relative_to(NATIVE) and file.stem == "rules"
    return is_rules or file.is_relative_to(NATIVE / "core")


def _is_cpu_kernel(file: Path) -> bool:
    return file.is_relative_to(NATIVE) and not _is_validation(file)


def _is_cuda_kernel(file: Path) -> bool:
    return file.is_relative_to(NATIVE) and file.suffix in (".cu", ".cuh")


def _tables(groups: Sequence[Group]) -> list[Table]:
    def listing(title: str, places: Callable[[Coverage], Sequence[Span]]) -> Table:
        rows = [
            (*_where(place), place.line()) for group in groups for place in places(group.coverage)
        ]
        return Table(title, ("File", "Line", "Source"), rows)

    columns = "All conditions", "Two or more (clang's MC/DC)", "One condition", "All copies"
    ratios = [
        (row.name, f"{row.target}%", *map(str, (row.overall, row.compound, row.single, row.copies)))
        for row in groups
    ]
    uncovered = [
        (*_where(condition.site), condition.place.text(), condition.gap)
        for group in groups
        for condition in group.coverage.conditions
        if not condition.is_covered
    ]
    return [
        Table("Conditions covered", ("Code", "Target", *columns), ratios),
        Table("Conditions not covered", ("File", "Line", "Condition", "Gap"), uncovered),
        listing(
            "Decisions with a constant condition", lambda coverage: coverage.constant_decisions
        ),
        listing("Functions that never ran", lambda coverage: coverage.unexecuted_functions),
    ]


def _where(place: Span) -> tuple[str, int]:
    return os.path.relpath(place.file, ROOT), place.start[0]
