"""clang-tidy 19 reads the native sources with every CERT and bugprone check, the static analyser,
the check for recursion and the compiler's own warnings. Each source is read with the options of
its real build, and the CPU kernels once for each back end. The CUDA kernels are read as the host
executor compiles them, as C++.

The step fails on any finding, and on any deviation that gives no reason. A deviation is a check
that is disabled or narrowed, or a NOLINT comment. As a control, a source and a header with planted
faults must be reported under the same configuration.

The CERT checks cover only those rules of the standard that clang-tidy implements, so a clean run
does not show conformance to it. Nothing here checks MISRA or AUTOSAR.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evidence import deviations
from evidence.outcome import NotRunError, Outcome, Table
from evidence.workshop import ROOT, Workshop

TITLE = "Static analysis"

CONFIGURATION, NATIVE = ROOT / ".clang-tidy", ROOT / "native"
_SUFFIXES = {".h", ".hpp", ".cpp", ".cu", ".cuh"}
_FINDING = re.compile(r"^(.+?):(\d+):\d+: (?:error|warning): (.*) \[([^\]]+)\]$", re.MULTILINE)

_KERNEL_STATES = 10_000
_IN_KERNELS = [
    f"--extra-arg={of}"
    for of in ("-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={_KERNEL_STATES}")
]
_KERNEL_DEVIATION = deviations.Deviation(
    Path(__file__),
    0,
    f"In the kernels, the analyser leaves a function after {_KERNEL_STATES:,} states",
    "Their nested loops exhaust any limit, once for each instance of each template. The life "
    "cycle, the thread pool and the adapter keep the default limit.",
)

_PLANTED_HEADER = """
inline long area(int height, int width) { return height * width; }
inline int depth(int level) { return level > 0 ? depth(level - 1) : 0; }
"""
_PLANTED_SOURCE = """
#include "planted.hpp"
int follow(int* pointer) { return pointer == nullptr ? *pointer : 0; }
void count() { for (float step = 0; step < 1; step += 0.1F) {} }
"""
_PLANTED_FAULTS = (
    "bugprone-implicit-widening-of-multiplication-result",
    "misc-no-recursion",
    "clang-analyzer-core.NullDereference",
    "cert-flp30-c",
)


class Finding(NamedTuple):
    file: str
    line: int
    check: str
    message: str


class Part(NamedTuple):
    name: str
    commands: Sequence[dict[str, str]]  # entries of a compilation database
    options: Sequence[str] = ()


class Reading(NamedTuple):
    part: Part
    status: int
    findings: set[Finding]

    @property
    def is_clean(self) -> bool:
        return bool(self.part.commands) and self.status == 0 and not self.findings


def run(workshop: Workshop) -> Outcome:
    tidy = workshop.tool("clang-tidy-19", "clang-tidy-19")
    left_out = ["native/cuda/platform.cuh and limits.cuh: the host executor replaces them."]
    readings = [_read(workshop, tidy, part) for part in _parts(workshop, left_out.append)]
    return judge(readings, project_deviations(), missed_faults(workshop, tidy), left_out)


def project_deviations() -> list[deviations.Deviation]:
    sources = sorted(path for path in NATIVE.rglob("*") if path.suffix in _SUFFIXES)
    configured = deviations.in_configuration(CONFIGURATION)
    return [*configured, _KERNEL_DEVIATION, *deviations.in_sources(sources)]


def judge(
    readings: Sequence[Reading],
    departures: Sequence[deviations.Deviation],
    missed: Sequence[str],
    left_out: Sequence[str] = (),
) -> Outcome:
    findings = sorted({finding for reading in readings for finding in reading.findings})
    units = sum(len(reading.part.commands) for reading in readings)
    unexplained = sum(not departure.reason for departure in departures)
    parts = [
        (of.part.name, len(of.part.commands), len(of.findings), "yes" if of.is_clean else "NO")
        for of in readings
    ]
    reasons = [
        (_relative(of.file), of.line or "", of.subject, of.reason or "NONE GIVEN")
        for of in departures
    ]
    controls = [(check, "NO" if check in missed else "yes") for check in _PLANTED_FAULTS]
    tables = [
        Table("Sources", ("Part", "Translation units", "Findings", "Clean"), parts),
        Table("Findings", ("File", "Line", "Check", "Message"), findings),
        Table("Deviations", ("File", "Line", "Deviation", "Reason"), reasons),
        Table("Planted faults", ("Check", "Reported"), controls),
    ]
    return Outcome(
        passed=units > 0 and all(of.is_clean for of in readings) and not (unexplained or missed),
        summary=f"{len(findings)} findings in {units} translation units, and "
        f"{len(departures)} deviations, {unexplained} of them without a reason.",
        figures={
            "translation_units": units,
            "findings": len(findings),
            "deviations": len(departures),
            "deviations_without_reason": unexplained,
        },
        tables=[table for table in tables if table.rows],
        left_out=left_out,
    )


def missed_faults(workshop: Workshop, tidy: str) -> list[str]:
    folder = workshop.scratch / "control" / "native"
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / "planted.cpp"
    source.write_text(_PLANTED_SOURCE)
    source.with_suffix(".hpp").write_text(_PLANTED_HEADER)
    command = {"directory": str(folder), "file": str(source), "command": f"c++ -c '{source}'"}
    reading = _read(workshop, tidy, Part("Control", [command]))
    reported = {check for finding in reading.findings for check in finding.check.split(",")}
    return [check for check in _PLANTED_FAULTS if check not in reported or reading.status == 0]


def _parts(workshop: Workshop, leave_out: Callable[[str], None]) -> Iterator[Part]:
    host = _targets(workshop, "host", ROOT, "-DSP_CUDA=OFF")
    yield Part("Life cycle and rules", host.pop("life_cycle") + host.pop("safe_plugins"))
    yield Part("Thread pool", host.pop("safe_plugins_threads"))
    if "cpu_neon" not in host:
        try:
            workshop.tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
        except NotRunError as error:
            leave_out(f"The NEON kernels: {error}.")
        else:
            options = "-DSP_CUDA=OFF", f"--toolchain={NATIVE / 'aarch64.cmake'}"
            cross = _targets(workshop, "aarch64", ROOT, *options)
            host["cpu_neon"] = cross["cpu_neon"] + cross["safe_plugins"]
    for target, commands in host.items():
        yield Part(f"CPU kernels, {target.removeprefix('cpu_')}", commands, _IN_KERNELS)
    executor = _targets(workshop, "executor", ROOT / "tests" / "cuda" / "executor")
    yield Part("CUDA kernels", executor["runner_coverage"], _IN_KERNELS)
    if not os.environ.get("SP_TENSORRT_INCLUDE"):
        leave_out("The TensorRT adapter: SP_TENSORRT_INCLUDE does not name TensorRT's headers.")
    elif adapter := _targets(workshop, "tensorrt", ROOT).get("safe_plugins_tensorrt"):
        yield Part("TensorRT adapter", adapter)
    else:
        leave_out("The TensorRT adapter: nvcc was not found.")


def _targets(
    workshop: Workshop, name: str, project: Path, *options: str
) -> dict[str, list[dict[str, str]]]:
    """The commands that would compile each CMake target's sources under native/."""
    folder = workshop.scratch / name
    export = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    workshop.run("cmake", "-S", project, "-B", folder, "-G", "Ninja", export, *options)
    targets: dict[str, list[dict[str, str]]] = {}
    for command in json.loads((folder / "compile_commands.json").read_text()):
        if Path(command["file"]).resolve().is_relative_to(NATIVE.resolve()):
            target = re.findall(r"CMakeFiles/(\w+)\.dir", command["command"])[0]
            targets.setdefault(target, []).append(command)
    return targets


def _read(workshop: Workshop, tidy: str, part: Part) -> Reading:
    (workshop.scratch / "compile_commands.json").write_text(json.dumps(part.commands))
    options = "--quiet", f"--config-file={CONFIGURATION}", f"-p={workshop.scratch}", *part.options
    done = workshop.run(tidy, *options, *(of["file"] for of in part.commands), check=False)
    findings = {
        Finding(_relative(Path(file)), int(line), check.removesuffix(",-warnings-as-errors"), text)
        for file, line, text, check in _FINDING.findall(done.stdout)
    }
    return Reading(part, done.returncode, findings)


def _relative(path: Path) -> str:
    return os.path.relpath(path, ROOT)
