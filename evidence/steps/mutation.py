"""Each mutant is the checker with one small change. It is killed if a test in tests/checkers or
tests/specs fails. The step passes if the tests catch at least 90% of the mutants, by failing or by
running without end. Those that timed out are counted apart.

The changes are mutmut's operators, applied wherever they fit in every file of checkers/: in
functions, decorators, default values, tables and constants. None is sampled or exempted. Two
operators are left out, which change a string's case, since a third already changes every such
string. Nothing changes type annotations, docstrings, the fixed text of f-strings or the specs, and
no operator deletes a whole statement. A change that does not compile is not a mutant. Dropping an
argument, or passing None for it, often fails at once, so the score is also given by operator.

The tests run on a copy, which must first pass them all unchanged. Each mutant is then given the
tests that run its line, the quickest first and its own file's by preference, up to 0.4 seconds
of processor time. A mutant that no test reaches survives, and so does one that only a slower test
would catch. The tests that need shared data are not run. The score is therefore a lower bound, and
varies a little with the machine's speed. Time limits count processor time, and a failure during
which the process was kept waiting counts only if it repeats. For each file, a control that changes
nothing must survive the same procedure.

Some survivors behave exactly as the original does, or differ only in speed or in how test cases
are distributed. They are not sorted out: all count against the score, and all are listed.
"""

import importlib.metadata
import json
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Literal, TypedDict

from evidence.context import ROOT, StepContext
from evidence.outcome import Cell, NotRunError, Outcome, Table

TITLE = "Mutation testing of the checker"
GOAL = 90  # per cent

_COUNTS = ("Mutants", "Killed", "Timed out", "Survived", "Caught (%)")


class MutantResult(TypedDict):
    file: str
    line: int
    operator: str
    change: tuple[str, str]
    status: str


def run(context: StepContext) -> Outcome:
    ignored = shutil.ignore_patterns("__pycache__")
    for folder in "checkers", "specs", "tests/checkers", "tests/specs", "tests/support":
        shutil.copytree(ROOT / folder, context.scratch / folder, ignore=ignored)
    return score(mutate(context, "checkers"))


def mutate(context: StepContext, package: str) -> list[MutantResult]:
    """Mutates a package in the scratch folder, and runs the tests in tests/ there."""
    for name in "mutmut", "coverage":
        try:
            context.tools[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            raise NotRunError(f"{name} was not found; install the dev extra") from None
    (context.scratch / "tests" / "__init__.py").touch()
    path = context.records / "mutants.json"
    # The current folder comes first on Python's path, so the copy is what the tests import.
    variables = {"PYTHONPATH": str(ROOT), "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
    command = sys.executable, "-m", "evidence.mutation.runner", package, path.resolve()
    context.run(*command, variables=variables, cwd=context.scratch)
    return [result for result in json.loads(path.read_text()) if result["status"] != "INVALID"]


def score(results: Sequence[MutantResult]) -> Outcome:
    total, killed, timed_out, survived, caught = _count(results)
    survivors: list[Sequence[Cell]] = [
        (row["file"], row["line"], *row["change"]) for row in results if row["status"] == "SURVIVED"
    ]
    return Outcome(
        passed=total > 0 and 100 * (killed + timed_out) >= GOAL * total,
        summary=f"The tests catch {caught}% of {total:,} mutants: {killed:,} killed, "
        f"{timed_out:,} timed out and {survived:,} survived.",
        figures={
            "mutants": total,
            "killed": killed,
            "timed_out": timed_out,
            "survived": survived,
            "caught_percent": caught,
        },
        tables=(
            _by("file", results),
            _by("operator", results),
            Table("Survivors", ("File", "Line", "Original", "Mutant"), survivors),
        ),
    )


def _by(key: Literal["file", "operator"], results: Sequence[MutantResult]) -> Table:
    names = sorted({result[key] for result in results})
    rows = [(name, *_count([row for row in results if row[key] == name])) for name in names]
    return Table(f"By {key}", (key.title(), *_COUNTS), rows)


def _count(results: Sequence[MutantResult]) -> tuple[int, int, int, int, float]:
    """The percentage is rounded down."""
    total, statuses = len(results), Counter(result["status"] for result in results)
    killed, timed_out = statuses["KILLED"], statuses["TIMED_OUT"]
    caught = 1000 * (killed + timed_out) // max(total, 1) / 10
    return total, killed, timed_out, statuses["SURVIVED"], caught
