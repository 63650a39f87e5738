"""The CPU library is built with clang 19's source-based coverage, and the native and kernel tests
run on it, on every back end of this processor. The CUDA kernels' source is built in the same way
for the host executor, and runs that executor's sweeps. Validation and shape rules are native/core
and every rules file. The CPU kernels are all the rest of the CPU library. The thread pool and the
TensorRT adapter are not kernel libraries, and are not measured.

clang's MC/DC counts only decisions of two or more conditions: each condition needs a pair of
evaluations in which it alone changes the outcome, where a condition that short-circuiting skipped
matches either value. That leaves out most decisions, so here a decision of one condition, a loop's
test or a switch's case, must also have gone both ways. clang's own figure and the figure for all
conditions are both held to the target, and nothing is excluded by name or by comment.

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

from evidence import conditions
from evidence.conditions import Condition, Coverage, Place
from evidence.outcome import Cell, Outcome, Table
from evidence.runners import KERNEL_TESTS, Session, failure_tables
from evidence.workshop import ROOT, Workshop

TITLE = "MC/DC coverage"

NATIVE = ROOT.resolve() / "native"
INSTRUMENTED = "-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc"
_NATIVE_TESTS = "dispatch", "launches", "life_cycle", "queries", "refusals", "serialization"
_CPU_TESTS = (
    *(f"tests/native/test_{name}.py" for name in _NATIVE_TESTS),
    "tests/test_rule_agreement.py",
    *KERNEL_TESTS,
)
_UNSUPPORTED = re.compile(r"^(.+): warning: (unsupported MC/DC .*)$", re.MULTILINE)


@dataclass(frozen=True)
class Share:
    covered: int
    total: int

    @classmethod
    def of(cls, items: Sequence[Condition] | Sequence[conditions.Copy]) -> "Share":
        return cls(sum(item.is_covered for item in items), len(items))

    @property
    def percent(self) -> float:
        """Rounded down, so that 100 means all."""
        return 1000 * self.covered // max(self.total, 1) / 10

    def __str__(self) -> str:
        return f"{self.percent}% ({self.covered} of {self.total})"


@dataclass(frozen=True)
class Group:
    key: str
    name: str
    target: int  # per cent
    coverage: Coverage

    @property
    def overall(self) -> Share:
        return Share.of(self.coverage.conditions)

    @property
    def compound(self) -> Share:
        return Share.of([of for of in self.coverage.conditions if of.is_in_compound])

    @property
    def single(self) -> Share:
        return Share.of([of for of in self.coverage.conditions if not of.is_in_compound])

    @property
    def copies(self) -> Share:
        return Share.of([copy for of in self.coverage.conditions for copy in of.copies])

    @property
    def meets_target(self) -> bool:
        return min(self.overall.percent, self.compound.percent) >= self.target


def run(workshop: Workshop) -> Outcome:
    compiler = f"-DCMAKE_CXX_COMPILER={workshop.tool('clang++-19', 'clang-19')}"
    workshop.tool("llvm-cov-19", "llvm-19")

    # Counts are derived by subtraction, so one that a race lost would pass for a branch taken.
    flags = f"-DCMAKE_CXX_FLAGS={' '.join(INSTRUMENTED)} -fprofile-update=atomic"
    libraries = workshop.build("cpu", compiler, flags, "-DCMAKE_CXX_FLAGS_RELEASE=-O1")
    cpu_session, cpu = _test(
        workshop, libraries / "libsafe_plugins.so", f"--libraries={libraries}", *_CPU_TESTS
    )

    executor = workshop.scratch / "executor"
    folders = "-S", ROOT / "tests" / "cuda" / "executor", "-B", executor
    workshop.run("cmake", *folders, "-G", "Ninja", compiler, f"-DCOUNTERS={';'.join(INSTRUMENTED)}")
    workshop.run("cmake", "--build", executor, "--target", "runner_coverage")
    cuda_session, cuda = _test(
        workshop, executor / "runner_coverage", "tests/evidence/cuda_sweeps.py"
    )

    groups = [
        Group("validation", "Validation and shape rules", 100, cpu.within(_is_validation)),
        Group("cpu_kernels", "CPU kernels", 90, cpu.within(_is_cpu_kernel)),
        Group("cuda_kernels", "CUDA kernels, on the host", 90, cuda.within(_is_cuda_kernel)),
    ]
    log = (workshop.records / "log.txt").read_text()
    return judge(groups, [cpu_session, cuda_session], unsupported_decisions(log))


def measure(workshop: Workshop, program: Path, profiles: Path) -> Coverage:
    merged = profiles / "merged.profdata"
    workshop.run("llvm-profdata-19", "merge", "-o", merged, *profiles.glob("*.profraw"))
    export = "llvm-cov-19", "export", "--skip-expansions", f"--instr-profile={merged}", program
    return conditions.read(workshop.run(*export, log_output=False).stdout)


def unsupported_decisions(compiler_output: str) -> list[tuple[str, str]]:
    return sorted(set(_UNSUPPORTED.findall(compiler_output.replace(f"{ROOT}/", ""))))


def judge(
    groups: Sequence[Group], sessions: Sequence[Session], unsupported: Sequence[tuple[str, str]]
) -> Outcome:
    figures: dict[str, Cell] = {"tests": sum(session.count("passed") for session in sessions)}
    for group in groups:
        figures |= {
            f"{group.key}_percent": group.overall.percent,
            f"{group.key}_conditions": group.overall.total,
            f"{group.key}_uncovered": group.overall.total - group.overall.covered,
            f"{group.key}_clang_percent": group.compound.percent,
        }
    tests_passed = all(session.passed for session in sessions)
    shares = "; ".join(f"{group.name}: {group.overall}" for group in groups)
    other_backend = "AVX2" if platform.machine() == "aarch64" else "NEON"
    tables = [
        *_tables(groups),
        Table("Decisions that clang could not instrument", ("Place", "Warning"), unsupported),
        *failure_tables(*sessions),
    ]
    return Outcome(
        passed=tests_passed and not unsupported and all(group.meets_target for group in groups),
        summary=f"{shares}{'' if tests_passed else '; but the tests failed'}.",
        figures=figures,
        tables=[table for table in tables if table.rows],
        left_out=[
            f"The {other_backend} primitives: this processor cannot run them.",
            "native/cuda/platform.cuh and limits.cuh: the host executor replaces them.",
        ],
    )


def _test(workshop: Workshop, program: Path, *arguments: str) -> tuple[Session, Coverage]:
    profiles = workshop.scratch / f"profiles-of-{program.stem}"
    variables = {"LLVM_PROFILE_FILE": f"{profiles}/%m.profraw", "SP_MEASURED": str(program)}
    session = Session.run(workshop, *arguments, variables=variables)
    return session, measure(workshop, program, profiles)


def _is_validation(file: Path) -> bool:
    return file.is_relative_to(NATIVE) and (file.parent.name == "core" or file.stem == "rules")


def _is_cpu_kernel(file: Path) -> bool:
    return file.is_relative_to(NATIVE) and not _is_validation(file)


def _is_cuda_kernel(file: Path) -> bool:
    return file.is_relative_to(NATIVE) and file.suffix in (".cu", ".cuh")


def _tables(groups: Sequence[Group]) -> list[Table]:
    def listing(title: str, places: Callable[[Coverage], Sequence[Place]]) -> Table:
        rows = [(*_where(of), of.line()) for group in groups for of in places(group.coverage)]
        return Table(title, ("File", "Line", "Source"), rows)

    columns = "All conditions", "Two or more (clang's MC/DC)", "One condition", "All copies"
    shares = [
        (of.name, f"{of.target}%", *map(str, (of.overall, of.compound, of.single, of.copies)))
        for of in groups
    ]
    uncovered = [
        (*_where(of.site), of.place.text(), of.gap)
        for group in groups
        for of in group.coverage.conditions
        if not of.is_covered
    ]
    return [
        Table("Conditions covered", ("Code", "Target", *columns), shares),
        Table("Conditions not covered", ("File", "Line", "Condition", "Gap"), uncovered),
        listing("Decisions with a constant condition", lambda coverage: coverage.folded),
        listing("Functions that never ran", lambda coverage: coverage.idle_functions),
    ]


def _where(place: Place) -> tuple[str, int]:
    return os.path.relpath(place.file, ROOT.resolve()), place.start[0]
