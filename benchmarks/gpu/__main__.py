"""The command behind `make gpu`."""

from __future__ import annotations

import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks.gpu import report
from benchmarks.gpu.checks import SECONDS_TO_STOP, run_checks
from benchmarks.gpu.libraries import OUR_LIBRARY
from benchmarks.gpu.measure import Device
from benchmarks.gpu.results import Results, Step, source_hash
from benchmarks.gpu.run import Run
from benchmarks.gpu.schedule import stages
from benchmarks.operators import BUILT_IN, DEFAULT_PATH, read_workloads
from benchmarks.workloads import Workload

_SHARE_FOR_CHECKS = 0.35
_SECONDS_TO_REPORT = 5


def main(
    workloads: Annotated[Path, typer.Argument(dir_okay=False)] = DEFAULT_PATH,
    built_in: Annotated[bool, typer.Option(help="Add the shapes in benchmarks/operators.")] = False,
    library: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="A plugin library to time beside ours."),
    ] = None,
    output: Annotated[Path, typer.Option(help="For the results and logs.")] = Path("build/gpu"),
    seconds: Annotated[float, typer.Option(min=1, help="It ends after this long.")] = 480,
    since: Annotated[
        float | None, typer.Option(help="The Unix time that --seconds counts from.")
    ] = None,
) -> None:
    """Tests and times the CUDA kernels. Exits 1 on a wrong result; speed is only reported."""
    deadline = (since or time.time()) + seconds - _SECONDS_TO_REPORT
    if not torch.cuda.is_available():
        typer.echo("error: PyTorch finds no CUDA device", err=True)
        raise typer.Exit(2)
    card = torch.cuda.get_device_properties(0)
    versions = {"CUDA": torch.version.cuda}
    versions |= {name: version(name) for name in ("torch", "torchvision")}
    results = Results(card.name, versions, source_hash())
    output.mkdir(parents=True, exist_ok=True)
    typer.echo(f"testing on {card.name}; the logs are in {output}", err=True)

    with closing(Run(results, output, deadline - time.time())) as run:
        chosen = _read(workloads, run) + BUILT_IN * built_in
        if library and not OUR_LIBRARY.exists():
            reason = "not run: ours was not built, so set SP_TENSORRT_INCLUDE"
            run.record([Step("other libraries", False, reason, 0)])
            library = None
        planned = stages(chosen, Device("cuda", card.L2_cache_size), library or [])
        # The first stage checks each operator too, and is quick. Nothing is timed beside the tests.
        for stage in planned[:1]:
            run.measure(*stage)
        for_checks = min(_SHARE_FOR_CHECKS * seconds, run.seconds_left - SECONDS_TO_STOP)
        run.record(run_checks(output, max(for_checks, 0)))
        for stage in planned[1:]:
            run.measure(*stage)
    typer.echo(f"{report.summary(results)}\n\nAll the figures are in {output / 'results.md'}.")
    raise typer.Exit(0 if results.is_correct else 1)


def _read(path: Path, run: Run) -> list[Workload]:
    """Time on a GPU is too dear to give up for want of this file."""
    if path.exists():
        return read_workloads(path)
    run.record([Step("workloads", False, f"not run: there is no {path}", 0)])
    return []


if __name__ == "__main__":
    typer.run(main)
