"""Runs one step, and turns whatever becomes of it into a verdict."""

import inspect
import tempfile
import time
import traceback
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from evidence.dossier import Step, Verdict
from evidence.outcome import NotRunError
from evidence.workshop import Workshop


def not_run(module: ModuleType, reason: str) -> Step:
    name = module.__name__.rpartition(".")[2]
    return Step(name, module.TITLE, inspect.getdoc(module) or "", Verdict.NOT_RUN, reason)


def gather(module: ModuleType, records: Path) -> Step:
    records.mkdir(parents=True)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="safe-plugins-evidence-") as scratch:
        workshop = Workshop(Path(scratch), records)
        step = _attempt(module, workshop)
    return replace(step, seconds=round(time.monotonic() - start, 1), tools=workshop.tools)


def _attempt(module: ModuleType, workshop: Workshop) -> Step:
    try:
        outcome = module.run(workshop)
    except NotRunError as reason:
        return not_run(module, str(reason))
    except Exception as error:  # one broken step must not cost the others their results
        (workshop.records / "error.txt").write_text(traceback.format_exc(), "utf-8")
        summary = f"The step broke off with {type(error).__name__}; see its records."
        return replace(not_run(module, summary), verdict=Verdict.FAILED)
    success = Verdict.PARTLY_RUN if outcome.left_out else Verdict.PASSED
    return replace(
        not_run(module, outcome.summary),
        verdict=success if outcome.passed else Verdict.FAILED,
        figures=outcome.figures,
        tables=outcome.tables,
        left_out=outcome.left_out,
    )
