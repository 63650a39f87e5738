"""Runs the tests on the unchanged code, to learn what each costs and which lines it reaches."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import coverage
import pytest

from evidence.mutation.mutants import Mutant
from evidence.mutation.pytest_session import PytestSession

BUDGET = 0.4  # seconds of processor time, for the tests of one mutant
_PREFERENCE = 30  # a file's own tests count as this many times quicker


@dataclass(frozen=True)
class Baseline:
    seconds: Mapping[str, float]  # by test
    # By file and line. The set is empty if the line runs only on import.
    tests_by_line: Mapping[tuple[str, int], set[str]]

    @classmethod
    def measure(
        cls, session: PytestSession, package: str
    ) -> tuple["Baseline", dict[str, pytest.Item]]:
        """Also gives the tests. Raises RuntimeError unless they all pass."""
        tracer = coverage.Coverage(data_file=None, config_file=False, include=f"{package}/*")
        with tracer.collect():
            items = session.collect("tests")

        def passing(name: str) -> float:
            run = session.run(items[name])
            if run.failure is not None:
                raise RuntimeError(f"{name} fails on the unchanged code") from run.failure
            return run.seconds

        seconds = {name: passing(name) for name in items}
        with tracer.collect():
            for name in items:
                if seconds[name] < BUDGET:
                    tracer.switch_context(name)
                    seconds[name] = min(seconds[name], passing(name))
        data = tracer.get_data()
        tests_by_line: dict[tuple[str, int], set[str]] = defaultdict(set)
        for path in data.measured_files():
            file = str(Path(path).relative_to(Path.cwd()))
            for line, names in data.contexts_by_lineno(path).items():
                tests_by_line[file, line].update(filter(None, names))
        return cls(seconds, dict(tests_by_line)), items

    def covering_tests(self, mutant: Mutant) -> set[str]:
        """The tests that run its last executable line. For a deleted `case`, that is the body."""
        for line in (*reversed(mutant.lines), mutant.statement):
            if tests := self.tests_by_line.get((mutant.file, line)):
                return tests
        return set()

    def runs_on_import(self, mutant: Mutant) -> bool:
        tests = self.tests_by_line.get((mutant.file, mutant.statement))
        return mutant.function is None or tests == set()

    def related_tests(self, mutant: Mutant) -> set[str]:
        """For what runs on import: the file's own tests, and all that run any of it."""
        users = (tests for (file, _), tests in self.tests_by_line.items() if file == mutant.file)
        return set(filter(_own_tests(mutant), self.seconds)).union(*users)

    def choose(self, mutant: Mutant, among: set[str]) -> list[str]:
        """The quickest tests, and by preference those of the mutant's file, within the budget."""
        is_own = _own_tests(mutant)

        def cost(name: str) -> tuple[float, str]:
            return self.seconds[name] / (_PREFERENCE if is_own(name) else 1), name

        chosen, left = [], BUDGET
        for name in sorted(among, key=cost):
            if self.seconds[name] <= left:
                chosen.append(name)
                left -= self.seconds[name]
        return chosen


def _own_tests(mutant: Mutant) -> Callable[[str], bool]:
    """Those in a file that is named after the mutant's file, or after its folder."""
    source = Path(mutant.file)
    endings = (f"{source.parent.name}/test_{source.name}", f"/test_{source.parent.name}.py")
    return lambda name: name.partition("::")[0].endswith(endings)
