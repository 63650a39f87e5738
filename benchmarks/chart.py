"""A run as a chart: each library's time, in plain copies of the same bytes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from benchmarks.measure import BASE, COPY, OURS, Row
from benchmarks.peers import PEERS

_STYLES = ("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "D")


def draw(rows: Sequence[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    counts = sorted({row.threads for row in rows})
    height = 1.5 + 0.35 * len({row.workload.name for row in rows})
    figure = Figure(figsize=(2 + 4.5 * len(counts), height), layout="constrained")
    panels = figure.subplots(1, len(counts), sharex=True, sharey=True, squeeze=False)[0]
    for panel, threads in zip(panels, counts, strict=True):
        shown = [row for row in rows if row.threads == threads and row.variant == BASE]
        for name, (colour, marker) in zip((OURS, *PEERS), _STYLES, strict=True):
            timed = [(y, row.seconds) for y, row in enumerate(shown) if name in row.seconds]
            panel.scatter(
                [seconds[name] / seconds[COPY] for _, seconds in timed],
                [y for y, _ in timed],
                s=70 if name == OURS else 35,
                color=colour,
                marker=marker,
                label=name,
                zorder=3,
            )
        panel.axvline(1, color="0.3", linewidth=1)
        panel.grid(color="0.9")
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.set_yticks(range(len(shown)), [row.workload.name for row in shown])
        panel.set_ylim(len(shown) - 0.5, -0.5)
        panel.set_title(f"{threads} thread{'s' * (threads > 1)}")
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Time, in plain copies of the same bytes (less is better)", fontsize="medium")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=len(_STYLES), frameon=False)
    figure.savefig(path, dpi=110)
