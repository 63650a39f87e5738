"""A native program replaces the allocator for its whole process: the malloc family, which operator
new and operator delete end in, and mmap, munmap, brk and sbrk. It makes a thread pool, then takes
every plugin through its life cycle: describe, create, serialise, restore, the queries, configure
and enqueue, with refusals too. It does so for each type and format that the plugin accepts, on each
CPU back end of this processor, alone and on the pool. Calls of the allocator are counted on all
threads while the installed library runs, and the pool's own threads must run tasks.

To show that the count can rise, each kind of allocation is then planted once on a thread of the
pool.

This sees only the paths that these calls take, and no direct system call. The audit of the imports
covers every path. The CUDA library is not run.
"""

from collections import Counter

from evidence.context import StepContext
from evidence.outcome import Cell, Outcome, Table
from evidence.probes import Measurements, build_probe, entry_points, measure
from safe_plugins._runtime.library import DIRECTORY

TITLE = "Allocations at run time"

PLANTED_KINDS = ("malloc", "new", "aligned-new", "strdup", "mmap", "sbrk")


def run(context: StepContext) -> Outcome:
    probe = build_probe(context, "allocations", DIRECTORY, context.tool("g++", "g++"))
    found = measure(context, probe)
    planted = {kind: allocations(measure(context, probe, kind)) for kind in PLANTED_KINDS}
    missed = sorted(found.missed_plugins | (entry_points(DIRECTORY) - found.readings.keys()))
    figures = {
        "allocator calls": allocations(found),
        "library calls": sum(reading.calls for reading in found.readings.values()),
        "configurations": len(found.configurations),
        "tasks on pool threads": found.helper_tasks,
        "plants caught": sum(map(bool, planted.values())),
    }
    summary = (
        f"{figures['allocator calls']} calls of the allocator in {figures['library calls']:,} calls"
        f" of the library, with {found.helper_tasks:,} tasks on the pool's threads;"
        f" {figures['plants caught']} of {len(PLANTED_KINDS)} planted allocations were caught."
    )
    is_complete = not missed and found.helper_tasks > 0 and all(planted.values())
    calls: list[list[Cell]] = [[name, row.calls, row.total] for name, row in found.readings.items()]
    enqueued = Counter((row.plugin, row.backend) for row in found.configurations)
    return Outcome(
        passed=is_complete and allocations(found) == 0,
        summary=summary + (f" Not exercised: {', '.join(missed)}." if missed else ""),
        figures=figures,
        tables=[
            Table("Entry points", ["Entry point", "Calls", "Allocator calls"], calls),
            Table(
                "What was enqueued",
                ["Plugin", "Back end", "Configurations"],
                [(*key, count) for key, count in sorted(enqueued.items())],
            ),
            Table("Planted on a pool thread", ["Plant", "Allocator calls"], list(planted.items())),
        ],
    )


def allocations(found: Measurements) -> int:
    return sum(reading.total for reading in found.readings.values())
