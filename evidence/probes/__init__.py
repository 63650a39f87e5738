"""Native programs that take every plugin through its life cycle, and measure each call."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evidence.context import ROOT, StepContext
from evidence.probes.calls import encoded_calls
from safe_plugins._runtime.library import CORE
from safe_plugins.audit._elf import read_library


class Reading(NamedTuple):
    calls: int
    total: int
    most: int


class Configuration(NamedTuple):
    plugin: str
    type: str  # these two are the C interface's numbers
    format: str
    backend: str
    threads: str
    faults: str  # the fault word afterwards


@dataclass(frozen=True)
class Measurements:
    readings: Mapping[str, Reading]  # by entry point
    plugins: Sequence[str]  # all that the library lists
    configurations: Sequence[Configuration]  # all that were enqueued
    helper_tasks: int  # those that ran on a thread of the pool

    @property
    def missed_plugins(self) -> set[str]:
        return set(self.plugins) - {one.plugin for one in self.configurations}


def entry_points(libraries: Path) -> set[str]:
    return {name for name in read_library(libraries / CORE).exports if name.startswith("sp_")}


def build_probe(context: StepContext, name: str, libraries: Path, compiler: str) -> Path:
    program = context.scratch / f"{name}-{Path(compiler).name}"
    calls = context.scratch / "probe-calls"
    calls.write_bytes(encoded_calls())
    context.run(
        *(compiler, "-std=c++17", "-O1", "-Wall", "-Wextra", "-pthread", "-rdynamic"),
        *(Path(__file__).with_name(f"{name}.cpp"), f"-I{ROOT / 'native/include'}", "-o", program),
        f"-DPROBE_CALLS={json.dumps(str(calls), ensure_ascii=False)}",
        *(f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lsafe_plugins", "-lsafe_plugins_threads"),
        *("-ldl", "-Wl,-z,now"),  # or the dynamic linker would be measured with each first call
    )
    return program


def measure(context: StepContext, *command: str | Path) -> Measurements:
    lines = defaultdict(list)
    for line in context.run(*command, log_output=False).stdout.splitlines():
        kind, *fields = line.split("\t")
        lines[kind].append(fields)
    return Measurements(
        readings={name: Reading(*map(int, figures)) for name, *figures in lines["reading"]},
        plugins=[name for (name,) in lines["plugin"]],
        configurations=[Configuration(*fields) for fields in lines["ran"]],
        helper_tasks=sum(int(count) for (count,) in lines["helper tasks"]),
    )
