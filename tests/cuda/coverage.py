"""Says what of the CUDA source a run left out, from gcov's counters."""

import json
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from tests.conftest import ROOT
from tests.cuda.host import BUILD

KERNEL_TAG = "B6kernel"  # of __global__ in executor/language.hpp, mangled


def counting_in(folder):
    """The environment in which a program of the coverage build adds its counters to `folder`."""
    return {"GCOV_PREFIX": str(folder), "GCOV_PREFIX_STRIP": str(len(BUILD.parts) - 1)}


class Coverage:
    """Kernels are counted by instance. Lines and branches are summed over all instances."""

    def __init__(self, folder, sources=ROOT / "native"):
        self.kernels, self.lines, self.branches = Counter(), Counter(), defaultdict(Counter)
        for source in _gcov(folder):
            path = Path(source["file"])
            if path.suffix in (".cu", ".cuh") and path.is_relative_to(sources):
                self._add(path.relative_to(ROOT), source)

    def _add(self, path, source):
        for function in source["functions"]:
            if _is_kernel(function["name"]):
                self.kernels[function["name"]] += function["execution_count"]
        for line in source["lines"]:
            place = f"{path}:{line['line_number']}"
            self.lines[place] += line["count"]
            for number, branch in enumerate(line["branches"], 1):
                self.branches[place][number, len(line["branches"])] += branch["count"]

    def idle_kernels(self):
        assert self.kernels, "gcov found no kernel"
        mangled = "\n".join(_unused(self.kernels))
        names = subprocess.check_output(["c++filt", "--no-params"], input=mangled, text=True)
        return [f"never launched: {name}" for name in names.splitlines()]

    def idle_lines(self):
        return [f"{place}: never run" for place in _unused(self.lines)]

    def idle_branches(self):
        """Of the lines that ran."""
        reached = sorted(place for place in self.branches if self.lines[place])
        assert reached, "gcov found no branch"
        return [
            f"{place}: branch {number} of {count} never taken"
            for place in reached
            for number, count in _unused(self.branches[place])
        ]


def _is_kernel(symbol):
    """Whether the tag is on the function itself, and not on one of its template arguments.

    This reads the mangled name, since gcov cannot demangle one that mentions _Float16.
    """
    rest = re.sub(r"^_ZN?", "", symbol)
    while length := re.match(r"\d+", rest):
        rest = rest[length.end() + int(length[0]) :]
    return rest.startswith(KERNEL_TAG)


def _unused(counts):
    return sorted(key for key, count in counts.items() if count == 0)


def _gcov(folder):
    """Every object of a program leaves counters, whether or not any of it ran."""
    for counters in folder.rglob("*.cu.gcda"):
        notes = counters.with_suffix(".gcno")
        notes.unlink(missing_ok=True)
        notes.symlink_to(BUILD / notes.relative_to(folder))
        command = ["gcov", "--json-format", "--stdout", "--branch-probabilities", counters]
        yield from json.loads(subprocess.check_output(command))["files"]
