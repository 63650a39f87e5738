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

from evidence.context import AARCH64_TOOLCHAIN, CUDA_EXECUTOR, NATIVE, ROOT, StepContext
from evidence.outcome import NotRunError, Outcome, Table
from evidence.tidy_deviations import Deviation, in_configuration, in_sources

TITLE = "Static analysis"

CONFIGURATION = ROOT / ".clang-tidy"
_SUFFIXES = {".h", ".hpp", ".cpp", ".cu", ".cuh"}
_FINDING = re.compile(r"^(.+?):(\d+):\d+: (?:error|warning): (.*) \[([^\]]+)\]$", re.MULTILINE)

_KERNEL_STATES = 10_000
_IN_KERNELS = [
    f"--extra-arg={word}"
    for word in ("-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={_KERNEL_STATES}")
]
_KERNEL_DEVIATION = Deviation(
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


class TidyRun(NamedTuple):
    part: Part
    status: int
    findings: set[Finding]

    @property
    def is_clean(self) -> bool:
        return bool(self.part.commands) and self.status == 0 and not self.findings


def run(context: StepContext) -> Outcome:
    tidy = context.tool("clang-tidy-19", "clang-tidy-19")
    left_out = ["native/cuda/platform.cuh and limits.cuh: the host executor replaces them."]
    runs = [_run_tidy(context, tidy, part) for part in _parts(context, left_out.append)]
    return judge(runs, project_deviations(), missed_faults(context, tidy), left_out)


def project_deviations() -> list[Deviation]:
    sources = sorted(path for path in NATIVE.rglob("*") if path.suffix in _SUFFIXES)
    configured = in_configuration(CONFIGURATION)
    return [*configured, _KERNEL_DEVIATION, *in_sources(sources)]


def judge(
    runs: Sequence[TidyRun],
    deviations: Sequence[Deviation],
    missed: Sequence[str],
    left_out: Sequence[str] = (),
) -> Outcome:
    findings = sorted({finding for result in runs for finding in result.findings})
    units = sum(len(result.part.commands) for result in runs)
    unexplained = sum(not deviation.reason for deviation in deviations)
    parts = [
        (row.part.name, len(row.part.commands), len(row.findings), "yes" if row.is_clean else "NO")
        for row in runs
    ]
    reasons = [
        (_relative(file), line or "", subject, reason or "NONE GIVEN")
        for file, line, subject, reason in deviations
    ]
    controls = [(check, "NO" if check in missed else "yes") for check in _PLANTED_FAULTS]
    tables = [
        Table("Sources", ("Part", "Translation units", "Findings", "Clean"), parts),
        Table("Findings", ("File", "Line", "Check", "Message"), findings),
        Table("Deviations", ("File", "Line", "Deviation", "Reason"), reasons),
        Table("Planted faults", ("Check", "Reported"), controls),
    ]
    return Outcome(
        passed=units > 0 and all(row.is_clean for row in runs) and not (unexplained or missed),
        summary=f"{len(findings)} findings in {units} translation units, and "
        f"{len(deviations)} deviations, {unexplained} of them without a reason.",
        figures={
            "translation_units": units,
            "findings": len(findings),
            "deviations": len(deviations),
            "deviations_without_reason": unexplained,
        },
        tables=[table for table in tables if table.rows],
        left_out=left_out,
    )


def missed_faults(context: StepContext, tidy: str) -> list[str]:
    folder = context.scratch / "control" / "native"
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / "planted.cpp"
    source.write_text(_PLANTED_SOURCE)
    source.with_suffix(".hpp").write_text(_PLANTED_HEADER)
    command = {"directory": str(folder), "file": str(source), "command": f"c++ -c '{source}'"}
    result = _run_tidy(context, tidy, Part("Control", [command]))
    reported = {check for finding in result.findings for check in finding.check.split(",")}
    return [check for check in _PLANTED_FAULTS if check not in reported or result.status == 0]


def _parts(context: StepContext, leave_out: Callable[[str], None]) -> Iterator[Part]:
    host = _targets(context, "host", ROOT, "-DSP_CUDA=OFF")
    kernels = {name: host.pop(name) for name in list(host) if name.startswith("cpu_")}
    yield Part("Thread pool", host.pop("safe_plugins_threads"))
    yield Part("Life cycle and rules", [entry for commands in host.values() for entry in commands])
    if "cpu_neon" not in kernels:
        try:
            context.tool("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
        except NotRunError as error:
            leave_out(f"The NEON kernels: {error}.")
        else:
            cross = _targets(context, "aarch64", ROOT, "-DSP_CUDA=OFF", AARCH64_TOOLCHAIN)
            kernels["cpu_neon"] = cross["cpu_neon"] + cross["safe_plugins"]
    for target, commands in kernels.items():
        yield Part(f"CPU kernels, {target.removeprefix('cpu_')}", commands, _IN_KERNELS)
    executor = _targets(context, "executor", CUDA_EXECUTOR)
    yield Part("CUDA kernels", executor["runner_coverage"], _IN_KERNELS)
    if not os.environ.get("SP_TENSORRT_INCLUDE"):
        leave_out("The TensorRT adapter: SP_TENSORRT_INCLUDE does not name TensorRT's headers.")
    elif adapters := [
        entry
        for commands in _targets(context, "tensorrt", ROOT).values()
        for entry in commands
        if Path(entry["file"]).resolve().is_relative_to(NATIVE / "tensorrt")
    ]:
        yield Part("TensorRT adapter", adapters)
    else:
        leave_out("The TensorRT adapter: nvcc was not found.")


def _targets(
    context: StepContext, name: str, project: Path, *options: str
) -> dict[str, list[dict[str, str]]]:
    """The commands that would compile each CMake target's sources under native/."""
    folder = context.configure(name, project, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *options)
    targets: dict[str, list[dict[str, str]]] = {}
    for command in json.loads((folder / "compile_commands.json").read_text()):
        if Path(command["file"]).resolve().is_relative_to(NATIVE):
            target = re.findall(r"CMakeFiles/(\w+)\.dir", command["command"])[0]
            targets.setdefault(target, []).append(command)
    return targets


def _run_tidy(context: StepContext, tidy: str, part: Part) -> TidyRun:
    (context.scratch / "compile_commands.json").write_text(json.dumps(part.commands))
    options = "--quiet", f"--config-file={CONFIGURATION}", f"-p={context.scratch}", *part.options
    done = context.run(tidy, *options, *(entry["file"] for entry in part.commands), check=False)
    findings = {
        Finding(_relative(Path(file)), int(line), check.removesuffix(",-warnings-as-errors"), text)
        for file, line, text, check in _FINDING.findall(done.stdout)
    }
    return TidyRun(part, done.returncode, findings)


def _relative(path: Path) -> str:
    return os.path.relpath(path, ROOT)
