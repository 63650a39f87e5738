"""The command behind `make gpu`."""

from __future__ import annotations

import time
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import click
import torch

from benchmarks.gpu import report
from benchmarks.gpu.checks import SECONDS_TO_STOP, run_checks
from benchmarks.gpu.libraries import OUR_LIBRARY
from benchmarks.gpu.measure import Device
from benchmarks.gpu.results import Results, Step, source_hash
from benchmarks.gpu.run import Run
from benchmarks.gpu.schedule import stages
from benchmarks.operators import BUILT_IN, DEFAULT_PATH, read_workloads
from benchmarks.workloads import Workload
from safe_plugins.cli.command import Command

_SHARE_FOR_CHECKS = 0.35
_SECONDS_TO_REPORT = 5


@click.command(cls=Command)
@click.argument("workloads", type=click.Path(dir_okay=False, path_type=Path), default=DEFAULT_PATH)
@click.option("--built-in", is_flag=True, help="Add the shapes in benchmarks/operators.")
@click.option(
    "--library",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="A plugin library to time beside ours.",
)
@click.option("--output", type=Path, default="build/gpu", help="For the results and logs.")
@click.option("--seconds", type=click.FloatRange(1), default=480, help="It ends after this long.")
@click.option("--since", type=float, help="The Unix time that --seconds counts from.")
def main(
    workloads: Path,
    built_in: bool,
    library: tuple[Path, ...],
    output: Path,
    seconds: float,
    since: float | None,
) -> None:
    """Tests and times the CUDA kernels. Exits 1 on a wrong result; speed is only reported."""
    deadline = (since or time.time()) + seconds - _SECONDS_TO_REPORT
    if not torch.cuda.is_available():
        click.echo("error: PyTorch finds no CUDA device", err=True)
        raise SystemExit(2)
    card = torch.cuda.get_device_properties(0)
    versions = {"CUDA": torch.version.cuda}
    versions |= {name: version(name) for name in ("torch", "torchvision")}
    results = Results(card.name, versions, source_hash())
    output.mkdir(parents=True, exist_ok=True)
    click.echo(f"testing on {card.name}; the logs are in {output}", err=True)

    with closing(Run(results, output, deadline - time.time())) as run:
        chosen = _read(workloads, run) + BUILT_IN * built_in
        if library and not OUR_LIBRARY.exists():
            reason = "not run: ours was not built, so set SP_TENSORRT_INCLUDE"
            run.record([Step("other libraries", False, reason, 0)])
            library = ()
        planned = stages(chosen, Device("cuda", card.L2_cache_size), list(library))
        # The first stage checks each operator too, and is quick. Nothing is timed beside the tests.
        for stage in planned[:1]:
            run.measure(*stage)
        for_checks = min(_SHARE_FOR_CHECKS * seconds, run.seconds_left - SECONDS_TO_STOP)
        run.record(run_checks(output, max(for_checks, 0)))
        for stage in planned[1:]:
            run.measure(*stage)
    click.echo(f"{report.summary(results)}\n\nAll the figures are in {output / 'results.md'}.")
    raise SystemExit(0 if results.is_correct else 1)


def _read(path: Path, run: Run) -> list[Workload]:
    """Time on a GPU is too dear to give up for want of this file."""
    if path.exists():
        return read_workloads(path)
    run.record([Step("workloads", False, f"not run: there is no {path}", 0)])
    return []


if __name__ == "__main__":
    main()
