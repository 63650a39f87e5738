"""Runs tests on a build other than the installed one, through the programs of tests/runner."""

import json
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import NamedTuple

from evidence.outcome import Table
from evidence.workshop import ROOT, Workshop

# The files that are left out give no runner a case, or only spoilt ones.
KERNEL_TESTS = (
    "tests/kernels",
    *(f"--ignore=tests/kernels/test_{name}.py" for name in ("bounded_work", "workspace", "tester")),
)

# Its first case is a float32 max-pool that reads its whole input, so it can take any planted fault.
KERNEL_CONTROL = (
    "tests/kernels/test_special_values.py::test_maxima_are_exact[cpu-float32-linear-subnormal]"
)


@dataclass(frozen=True)
class Build:
    name: str
    libraries: Path
    programs: Path
    emulator: Sequence[str] = ()

    @classmethod
    def make(
        cls, workshop: Workshop, name: str, *options: str, emulator: Sequence[str] = ()
    ) -> "Build":
        libraries, programs = workshop.build(name, *options), workshop.scratch / f"{name}-runner"
        folders = "-S", ROOT / "tests" / "runner", "-B", programs, f"-DLIBRARIES={libraries}"
        workshop.run("cmake", *folders, "-G", "Ninja", *options)
        workshop.run("cmake", "--build", programs)
        return cls(name, libraries, programs, emulator)

    def as_guest(self, threads: str, program: str = "runner") -> str:
        """The option of pytest that adds this build's back ends to every kernel test."""
        command = shlex.join([*self.emulator, str(self.programs / program)])
        return f"--runner={self.name}:{threads}:{command}"


class Result(NamedTuple):
    name: str
    outcome: str
    cases: int  # that every configuration ran, with the same bits


@dataclass(frozen=True)
class Configuration:
    build: str
    backend: str
    threads: int
    callers: int
    cases: int
    elements: int


@dataclass(frozen=True)
class Session:
    """One run of pytest. A process that a sanitizer stopped leaves no results."""

    status: int
    output: str
    results: Sequence[Result] = ()
    configurations: Sequence[Configuration] = ()

    @classmethod
    def run(
        cls, workshop: Workshop, *arguments: str, variables: Mapping[str, str] | None = None
    ) -> "Session":
        path = workshop.scratch / "tally.json"
        path.unlink(missing_ok=True)
        # A sanitizer writes to the descriptor as it stops the process, so pytest must not hold it.
        options = ["-qrfs", "--tb=short", "--capture=sys", "-m", "not gpu", f"--tally={path}"]
        plugins = ["-p", "tests.runner.plugin", "-p", "no:cacheprovider"]
        command = sys.executable, "-m", "pytest", *plugins, *options, *arguments
        done = workshop.run(*command, variables=variables, check=False)
        tally = json.loads(path.read_text()) if path.exists() else defaultdict(list)
        return cls(
            done.returncode,
            done.stdout + done.stderr,
            [Result(**test) for test in tally["tests"]],
            [Configuration(**row) for row in tally["configurations"]],
        )

    def count(self, outcome: str, prefix: str = "") -> int:
        return sum(test.outcome == outcome for test in self.results if test.name.startswith(prefix))

    @property
    def passed(self) -> bool:
        return self.status == 0 and self.count("passed") > 0

    @property
    def cases(self) -> int:
        return sum(test.cases for test in self.results)

    def backends_of(self, build: str) -> set[str]:
        """Those that ran a case."""
        return {row.backend for row in self.configurations if row.build == build and row.cases}

    def configuration_table(self) -> Table:
        columns = "Build", "Back end", "Pool threads", "Callers at once", "Cases", "Output elements"
        rows = sorted(map(astuple, self.configurations))
        return Table("Configurations that gave the same bits", columns, rows)

    def file_table(self) -> Table:
        """Tests that ran no case through the tester ran on no other build, and are not counted."""
        files: dict[str, Counter[str]] = defaultdict(Counter)
        for test in self.results:
            if test.cases or test.outcome == "failed":
                files[test.name.partition("::")[0]].update({test.outcome: 1, "cases": test.cases})
        rows = [(file, n["passed"], n["failed"], n["cases"]) for file, n in sorted(files.items())]
        return Table("Kernel tests", ("File", "Passed", "Failed", "Cases"), rows)


@dataclass(frozen=True)
class Control:
    """A sound test, run with a planted fault. It must fail, and for that reason."""

    fault: str
    route: str
    complaint: str
    session: Session

    @property
    def is_caught(self) -> bool:
        return self.session.status != 0 and self.complaint in self.session.output

    @classmethod
    def in_runner(cls, workshop: Workshop, build: Build, fault: str, complaint: str) -> "Control":
        # One thread puts the tensors against a page, and more put them between margins.
        guest = build.as_guest("1" if fault == "overread" else "2", "planted_runner")
        # No source is quoted, since the complaint's own words would be in it.
        arguments = guest, KERNEL_CONTROL, "--tb=line"
        session = Session.run(workshop, *arguments, variables={"PLANTED_FAULT": fault})
        return cls(fault, f"{build.name}, in the runner", complaint, session)


def control_table(controls: Sequence[Control]) -> Table:
    rows = [
        (control.fault, control.route, control.complaint, "yes" if control.is_caught else "NO")
        for control in controls
    ]
    return Table("Planted faults", ("Fault", "Where", "Expected report", "Caught"), rows)


def failure_tables(*sessions: Session) -> list[Table]:
    rows = [
        (test.name,) for session in sessions for test in session.results if test.outcome == "failed"
    ]
    return [Table("Failed tests", ("Test",), rows)] if rows else []
