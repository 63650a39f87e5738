"""The command behind `make evidence`."""

import importlib
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from subprocess import CalledProcessError
from types import ModuleType
from typing import NoReturn

import click

from evidence import output_folder, provenance
from evidence.context import ROOT
from evidence.results import EvidenceReport, Status, StepResult
from evidence.runner import run_step, step_result
from evidence.steps import NAMES
from safe_plugins._runtime import library
from safe_plugins.cli.command import Command

_EXIT_STATUS = {Status.PASSED: 0, Status.FAILED: 1, Status.PARTLY_RUN: 3, Status.NOT_RUN: 3}


@click.command(cls=Command)
@click.option("--output", type=Path, default="build/evidence", help="The folder to write.")
@click.option("--only", multiple=True, help=f"Run this step: {', '.join(NAMES)}.")
@click.option("--skip", multiple=True, help="Leave this step out.")
@click.option("--jobs", type=click.IntRange(1), default=2, help="Steps to run at once.")
def main(output: Path, only: tuple[str, ...], skip: tuple[str, ...], jobs: int) -> None:
    """Collects the evidence. Exits 1 if a step fails, and otherwise 3 if anything did not run."""
    if unknown := {*only, *skip} - set(NAMES):
        _stop(f"there is no step {min(unknown)!r}; the steps are {', '.join(NAMES)}")
    if not (library.DIRECTORY / library.CORE).exists():
        _stop("the libraries are not built; run `make evidence`")
    chosen = [name for name in NAMES if name in (only or NAMES) and name not in skip]
    try:
        with output_folder.replacing(output.resolve()) as folder:
            report = _run_steps(folder, chosen, jobs)
    except CalledProcessError:
        _stop("the evidence names the commit that it is about, so it needs a git checkout")
    except OSError as error:
        _stop(str(error))
    for name in report.changed_during_run:
        click.echo(f"{name} changed during the run")
    click.echo(f"{report.status}; the report is {output / output_folder.REPORT}")
    raise SystemExit(_EXIT_STATUS[report.status])


def _run_steps(folder: Path, chosen: list[str], jobs: int) -> EvidenceReport:
    libraries = sorted(library.DIRECTORY.glob("*.so*"))
    sources, built = provenance.source_hashes(ROOT), provenance.hashes(library.DIRECTORY, libraries)
    subject = provenance.identify(ROOT, built, provenance.compilers(libraries))

    steps = {
        name: step_result(_module(name), Status.NOT_RUN, "It was not asked for.") for name in NAMES
    }
    with ProcessPoolExecutor(jobs) as pool:
        runs = [pool.submit(_run_step, name, folder / "records" / name) for name in chosen]
        for run in as_completed(runs):
            step = run.result()
            steps[step.name] = step
            click.echo(f"{step.name}: {step.status}. {step.summary}")

    now = provenance.source_hashes(ROOT) | provenance.hashes(library.DIRECTORY, libraries)
    changed = sorted({name for name, _ in now.items() ^ (sources | built).items()})
    report = EvidenceReport(subject, list(steps.values()), changed)
    output_folder.write(folder, report, sources, libraries)
    return report


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"evidence.steps.{name}")


def _run_step(name: str, records: Path) -> StepResult:
    return run_step(_module(name), records)


def _stop(reason: str) -> NoReturn:
    click.echo(f"error: {reason}", err=True)
    raise SystemExit(2)


if __name__ == "__main__":
    main()
