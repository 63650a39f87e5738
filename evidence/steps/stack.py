"""The CPU library is built with its release flags, and GCC states each function's frame and calls.
An entry point's bound is its deepest chain of frames. Bytes that a function skips to align its
stack are added, and so is the red zone of x86-64. A frame that grows by a stated amount to pass
arguments counts at its largest. A call through one of the library's tables may reach every function
of that signature whose address is taken, so a chain may join the functions of two operators.
Recursion, a variable frame, a call that cannot be resolved and a bound over the budget each fail
the step.

As a cross-check, a program paints the stack, takes every plugin through its life cycle, and reads
how deep each call went. No reading may exceed its bound. On aarch64 it runs under qemu-user.

The bounds hold for this compiler and these flags, and the host's build must have the same machine
code as the installed library. They leave out what is listed as extra: the caller's own callbacks,
and the memory, string and arithmetic functions of libc and libgcc. They also leave out signal
handlers. A pool thread needs a task's bound on top of the pool's own frames.

The host side of the CUDA library calls the CUDA runtime, and has no bound. Its device code has no
stack at all: the tests of MEM-7 find no stack frame and no local memory in any kernel.
"""

import platform
import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile

from evidence.context import AARCH64_TOOLCHAIN, StepContext
from evidence.outcome import Cell, NotRunError, Outcome, Table
from evidence.probes import Reading, build_probe, entry_points, measure
from evidence.stack.call_graph import Analysis, UnboundedError, analyse, declaration
from evidence.stack.object_files import FLAGS, Name, read_object_file
from safe_plugins._runtime.library import CORE, DIRECTORY
from safe_plugins.audit._elf import read_library

TITLE = "Stack bounds"

BUDGET = 8192  # bytes; docs/safety.md promises it
TASK = "a task"  # as the probe names it


@dataclass(frozen=True)
class Target:
    machine: str
    prefix: str = ""  # of its tools' names
    options: Sequence[str] = ("-DCMAKE_CXX_COMPILER=g++",)

    @property
    def red_zone(self) -> int:
        """What a leaf function may use below the stack pointer, and GCC does not count."""
        return 128 if self.machine == "x86_64" else 0


_CROSS = Target("aarch64", "aarch64-linux-gnu-", (AARCH64_TOOLCHAIN,))


def run(context: StepContext) -> Outcome:
    host = Target(platform.machine())
    outcomes, left_out = [_run_on(context, host)], []
    if host.machine != _CROSS.machine:
        try:
            outcomes.append(_run_on(context, _CROSS))
        except NotRunError as error:
            left_out.append(f"{_CROSS.machine}: {error}")
    return Outcome(
        passed=all(outcome.passed for outcome in outcomes),
        summary=" ".join(outcome.summary for outcome in outcomes),
        figures={name: value for outcome in outcomes for name, value in outcome.figures.items()},
        tables=[table for outcome in outcomes for table in outcome.tables],
        left_out=left_out,
    )


def _run_on(context: StepContext, target: Target) -> Outcome:
    package = f"g++-{target.prefix}".rstrip("-")
    compiler = context.tool(f"{target.prefix}g++", package)
    objdump = context.tool(f"{target.prefix}objdump", package)
    emulator = []
    if target.prefix:
        qemu = context.tool(f"qemu-{target.machine}", "qemu-user")
        emulator = [qemu, "-L", f"/usr/{target.prefix.rstrip('-')}"]

    flags = f"-DCMAKE_CXX_FLAGS={' '.join(FLAGS)}"
    libraries = context.build(target.machine, *target.options, flags)
    objects = [read_object_file(context, path, objdump) for path in _object_paths(context, target)]
    try:
        analysis = analyse(objects, read_library(libraries / CORE).imports)
    except UnboundedError as error:
        reasons = Table(
            f"Why {target.machine} has none", ["Reason"], [[text] for text in error.args]
        )
        return Outcome(False, f"On {target.machine} there is no bound.", tables=[reasons])

    if not target.prefix and _machine_code(libraries) != _machine_code(DIRECTORY):
        raise NotRunError(f"{CORE} has other code than g++ makes of these sources, so no bound")
    probe = build_probe(context, "stack", libraries, compiler)
    readings = measure(context, *emulator, probe, str(2 * BUDGET)).readings
    return judge(target, analysis, entry_points(libraries), readings)


def _machine_code(libraries: Path) -> bytes:
    with ELFFile.load_from_path(str(libraries / CORE)) as library:
        return b"".join(part.data() for part in library.iter_sections() if part.name == ".text")


def _object_paths(context: StepContext, target: Target) -> list[Path]:
    folder = context.scratch / target.machine
    inputs = context.run("ninja", "-C", folder, "-t", "inputs", f"native/{CORE}").stdout
    return [folder / line for line in inputs.splitlines() if line.endswith(".o")]


def judge(
    target: Target, analysis: Analysis, entries: Collection[str], readings: Mapping[str, Reading]
) -> Outcome:
    """Each bound must lie between the measured depth and the budget. One not measured fails."""
    bounds = {symbol: analysis.bounds[Name(symbol)] for symbol in sorted(entries)}
    if analysis.tasks:
        tasks = (analysis.bounds[task] for task in analysis.tasks)
        bounds[TASK] = max(tasks, key=lambda bound: bound.bytes)
    limits = {name: bound.bytes + target.red_zone for name, bound in bounds.items()}
    measured = {name: readings[name].most if name in readings else 0 for name in bounds}
    failed = [n for n in bounds if n not in readings or not measured[n] <= limits[n] <= BUDGET]
    rows: list[list[Cell]] = [
        [name, limits[name], measured[name], ", ".join(sorted(bound.extras))]
        for name, bound in bounds.items()
    ]
    deepest = max(bounds, key=limits.__getitem__)
    chain = [(_short_declaration(name), frame) for name, frame in bounds[deepest].chain]
    machine = target.machine
    summary = f"On {machine}, {deepest} needs the most: {limits[deepest]:,} bytes"
    summary += f" ({measured[deepest]:,} measured)."
    if failed:
        summary += f" Not measured, over the bound or over the budget: {', '.join(failed)}."
    return Outcome(
        passed=not failed,
        summary=summary,
        figures={
            f"{machine} bound": limits[deepest],
            f"{machine} measured": max(measured.values()),
            f"{machine} functions": len(analysis.bounds),
            f"{machine} task functions": len(analysis.tasks),
        },
        tables=[
            Table(f"Bytes on {machine}", ["Entry point", "Bound", "Measured", "Extra"], rows),
            Table(f"The deepest chain on {machine}", ["Function", "Frame"], chain),
        ],
    )


def _short_declaration(name: Name) -> str:
    return textwrap.shorten(declaration(name).replace("(anonymous namespace)::", ""), 160)
