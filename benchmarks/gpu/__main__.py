"""The command behind `make gpu`."""

from __future__ import annotations

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import torch
import typer

from benchmarks.gpu import report
from benchmarks.gpu.measure import measure
from benchmarks.gpu.results import Results, source_hash
from benchmarks.gpu.sanitizer_runs import run_checks
from benchmarks.operators import BUILT_IN, DEFAULT_PATH, read_workloads

_CACHES_PER_WORKLOAD = 6


def main(
    workloads: Annotated[Path, typer.Argument(exists=True, dir_okay=False)] = DEFAULT_PATH,
    built_in: Annotated[bool, typer.Option(help="Add the shapes in benchmarks/operators.")] = False,
    output: Annotated[Path, typer.Option(help="For the results and logs.")] = Path("build/gpu"),
) -> None:
    """Tests and times the CUDA kernels. Exits 1 on a wrong result; speed is only reported."""
    if not torch.cuda.is_available():
        typer.echo("error: PyTorch finds no CUDA device", err=True)
        raise typer.Exit(2)
    card = torch.cuda.get_device_properties()
    versions = {"CUDA": torch.version.cuda} | {n: version(n) for n in ("torch", "torchvision")}
    results = Results(card.name, versions, source_hash())
    output.mkdir(parents=True, exist_ok=True)
    path = output / "results.json"

    # The file is written as the run goes, since time on a GPU can run out.
    typer.echo(f"testing on {card.name}; the logs are in {output}", err=True)
    results.steps.extend(run_checks(output))
    results.write(path)
    chosen = read_workloads(workloads) + BUILT_IN * built_in
    for row in measure(chosen, "cuda", _CACHES_PER_WORKLOAD * card.L2_cache_size):
        typer.echo(f"timed {row.workload}, {row.variant}", err=True)
        results.rows.append(row)
        results.write(path)
    typer.echo(f"{report.markdown(results)}\n\nThe results are in {path}.")
    raise typer.Exit(0 if results.is_correct else 1)


if __name__ == "__main__":
    typer.run(main)
