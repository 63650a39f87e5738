"""The command behind `make evidence`."""

import importlib
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from subprocess import CalledProcessError
from types import ModuleType
from typing import Annotated, NoReturn

import typer

from evidence import folder, page, provenance
from evidence.dossier import Dossier, Step, Verdict
from evidence.gathering import gather, not_run
from evidence.steps import NAMES
from evidence.workshop import ROOT
from safe_plugins._runtime import library

_STATUS = {Verdict.PASSED: 0, Verdict.FAILED: 1, Verdict.PARTLY_RUN: 3, Verdict.NOT_RUN: 3}

Names = list[str] | None


def main(
    output: Annotated[Path, typer.Option(help="The folder to write.")] = Path("build/evidence"),
    only: Annotated[Names, typer.Option(help=f"Run this step: {', '.join(NAMES)}.")] = None,
    skip: Annotated[Names, typer.Option(help="Leave this step out.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Steps to run at once.")] = 2,
    publish: Annotated[bool, typer.Option(help="Put the findings in docs/evidence.md.")] = False,
) -> None:
    """Gathers the evidence. Exits 1 if a step fails, and otherwise 3 if anything did not run."""
    if unknown := {*(only or ()), *(skip or ())} - set(NAMES):
        _stop(f"there is no step {min(unknown)!r}; the steps are {', '.join(NAMES)}")
    if not (library.DIRECTORY / library.CORE).exists():
        _stop("the libraries are not built; run `make evidence`")
    chosen = [name for name in NAMES if name in (only or NAMES) and name not in (skip or ())]
    try:
        with folder.replacing(output.resolve()) as draft:
            dossier = _compile(draft, chosen, jobs)
    except CalledProcessError:
        _stop("the evidence names the commit that it is about, so it needs a git checkout")
    except OSError as error:
        _stop(str(error))
    for name in dossier.changed_during_run:
        typer.echo(f"{name} changed during the run")
    if publish:
        page.publish(dossier)
    typer.echo(f"{dossier.verdict}; the report is {output / folder.REPORT}")
    raise typer.Exit(_STATUS[dossier.verdict])


def _compile(draft: Path, chosen: list[str], jobs: int) -> Dossier:
    libraries = sorted(library.DIRECTORY.glob("*.so"))
    sources, built = provenance.source_hashes(ROOT), provenance.hashes(library.DIRECTORY, libraries)
    subject = provenance.identify(ROOT, built, provenance.compilers(libraries))

    steps = {name: not_run(_module(name), "It was not asked for.") for name in NAMES}
    with ProcessPoolExecutor(jobs) as pool:
        runs = [pool.submit(_gather, name, draft / "records" / name) for name in chosen]
        for run in as_completed(runs):
            step = run.result()
            steps[step.name] = step
            typer.echo(f"{step.name}: {step.verdict}. {step.summary}")

    now = provenance.source_hashes(ROOT) | provenance.hashes(library.DIRECTORY, libraries)
    changed = sorted({name for name, _ in now.items() ^ (sources | built).items()})
    dossier = Dossier(subject, list(steps.values()), changed)
    folder.write(draft, dossier, sources, libraries)
    return dossier


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"evidence.steps.{name}")


def _gather(name: str, records: Path) -> Step:
    return gather(_module(name), records)


def _stop(reason: str) -> NoReturn:
    typer.echo(f"error: {reason}", err=True)
    raise typer.Exit(2)


if __name__ == "__main__":
    typer.run(main)
