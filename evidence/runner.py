"""Runs one step. Whatever happens to it, the result has a status."""

import inspect
import tempfile
import time
import traceback
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from evidence.context import StepContext
from evidence.outcome import NotRunError
from evidence.results import Status, StepResult


def step_result(module: ModuleType, status: Status, summary: str) -> StepResult:
    name = module.__name__.rpartition(".")[2]
    return StepResult(name, module.TITLE, inspect.getdoc(module) or "", status, summary)


def run_step(module: ModuleType, records: Path) -> StepResult:
    records.mkdir(parents=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="safe-plugins-evidence-") as scratch:
        context = StepContext(Path(scratch), records)
        step = _attempt(module, context)
    return replace(step, seconds=round(time.monotonic() - start, 1), tools=context.tools)


def _attempt(module: ModuleType, context: StepContext) -> StepResult:
    try:
        outcome = module.run(context)
    except NotRunError as reason:
        return step_result(module, Status.NOT_RUN, str(reason))
    except Exception as error:  # one broken step must not cost the others their results
        (context.records / "error.txt").write_text(traceback.format_exc(), "utf-8")
        summary = f"The step raised {type(error).__name__}; see its records."
        return step_result(module, Status.FAILED, summary)
    success = Status.PARTLY_RUN if outcome.left_out else Status.PASSED
    step = step_result(module, success if outcome.passed else Status.FAILED, outcome.summary)
    return replace(step, figures=outcome.figures, tables=outcome.tables, left_out=outcome.left_out)
