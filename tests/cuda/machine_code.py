"""Reads a CUDA library's kernels with NVIDIA's tools, and lists what is wrong with them."""

import functools
import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import NamedTuple

ELEMENT_BYTES = {"float": 4, "__half": 2, "sp::BFloat16": 2, "signed char": 1}
WIDE_BYTES = 16

_TOOL_FOLDERS = [
    os.environ["PATH"],
    str(Path(sysconfig.get_path("platlib"), "nvidia", "cu13", "bin")),
    "/usr/local/cuda/bin",
]
_ATOMIC = re.compile(r"(ATOM[GS]?|REDG?)\.")
_FLOATING = re.compile(r"\.(B?F\d\d|CAS)")  # where a type has no atomic, CAS loops stand in for it


def tool(*command, text=None):
    environment = os.environ | {"PATH": os.pathsep.join(_TOOL_FOLDERS)}
    return subprocess.check_output(command, input=text, env=environment, text=True)


class Kernel(NamedTuple):
    name: str  # with its template arguments
    architecture: str
    unit: int  # kernels of one source file and architecture share it
    text: str  # what cuobjdump says of it

    def __str__(self):
        return f"{self.name} on {self.architecture}"

    @property
    def opcodes(self):
        return set(re.findall(r"\*/\s+(?:@\S+\s+)?([A-Z][\w.]*)", self.text))

    @property
    def is_wide(self):
        """Whether it is an instance <T, ..., N, ...> whose N elements of T make 16 bytes."""
        arguments = self.name.partition("<")[2].removesuffix(">")
        element, *others = re.sub("<.*>", "", arguments).split(", ")
        return element in ELEMENT_BYTES and str(WIDE_BYTES // ELEMENT_BYTES[element]) in others


@functools.cache
def kernels(library, listing="-sass"):
    found = []
    for unit, part in enumerate(tool("cuobjdump", listing, library).split("Fatbin elf code:")[1:]):
        architecture = re.search(r"arch = (\w+)", part)[1]
        pieces = re.split(r"Function (?:: )?(\w+)", part)[1:]
        names = tool("c++filt", "--no-params", text="\n".join(pieces[::2]))
        names = re.sub(r"sp::cuda::|\(anonymous namespace\)::", "", names).splitlines()
        for name, text in zip(names, pieces[1::2], strict=True):
            found.append(Kernel(name, architecture, unit, text))
    assert found, f"{library} holds no machine code"
    return found


def with_local_memory(library):
    """Spilled registers and arrays that are indexed at run time both go there."""
    return [
        f"{kernel}: {use}"
        for kernel in kernels(library, "-res-usage")
        for use in re.search(r"(STACK:\S+).*(LOCAL:\S+)", kernel.text).groups()
        if not use.endswith(":0")
    ]


def outside_functions(library):
    """What device code calls but does not hold: malloc, free, printf and the like."""
    return set(re.findall(r"(?m)^\w*FUNC\b.* U +(\S+)$", tool("cuobjdump", "-symbols", library)))


def without_wide_accesses(fast_paths):
    return [
        f"{kernel}: no {access}.128"
        for kernel in fast_paths
        for access in ("LDG", "STG")
        if not any(re.match(rf"{access}.*\.128", opcode) for opcode in kernel.opcodes)
    ]


def with_floating_point_atomics(library):
    return [
        f"{kernel}: {opcode}"
        for kernel in kernels(library)
        for opcode in kernel.opcodes
        if _ATOMIC.match(opcode) and _FLOATING.search(opcode)
    ]


def missing_architectures(library):
    present = {kernel.architecture for kernel in kernels(library, "-res-usage")}
    missing = [name for name in ("sm_87", "sm_90") if name not in present]
    return missing + ["PTX"] * ("PTX file" not in tool("cuobjdump", "--list-ptx", library))
