"""The library's function pointers: how a call through each is written, and what each can hold.

A call may reach every function whose address is taken and whose parameters are the pointer's. A
call or a function that fits no entry here fails the analysis, so a new pointer cannot be missed.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pydemumble

_FIELDS = re.compile(r"sp::Field const \(&\) \[\d+\]")


@dataclass(frozen=True)
class Pointer:
    call: str  # a pattern for the text before the call's parenthesis
    parameters: str  # of the library's own functions that it can lead to
    extra: str = ""  # the caller's function that it can hold

    def can_reach(self, symbol: str) -> bool:
        declaration = _FIELDS.sub("Fields", pydemumble.demangle(symbol) or "")
        return bool(self.parameters) and declaration.endswith(self.parameters)


_MEMBER = r"(\.|->)"
_BUILDER = "the shape builder"

# The caller's parallel-for may run tasks on the calling thread, beneath its own frames.
TASKS = Pointer(rf"parallel_for{_MEMBER}run", "(void*, int)", "the parallel-for")

POINTERS = (
    Pointer(f"{_MEMBER}accepts", "(Fields, int, sp_tensor const*)"),
    Pointer(f"{_MEMBER}shape", "(sp::ShapeScope const&)"),
    Pointer(f"{_MEMBER}storage", "(Fields, sp_tensor const*)"),
    Pointer(f"{_MEMBER}plan", "(sp::Call const&, sp::ProblemStorage&)"),
    Pointer(f"{_MEMBER}check_fields", "(Fields, sp::Reporter const&)"),
    Pointer(f"{_MEMBER}workspace_bytes", "(void const*, int)"),
    Pointer(rf"kernel\S*{_MEMBER}run", "(void const*, sp::Launch const&)"),
    Pointer(f"{_MEMBER}tactic_count", ""),  # only the CUDA library's kernels have tactics
    Pointer(f"{_MEMBER}constant", "(void*, long)", _BUILDER),
    Pointer(f"{_MEMBER}field", "(void*, char const*, int, long)", _BUILDER),
    Pointer(f"{_MEMBER}operation", "(void*, int, long, long)", _BUILDER),
    Pointer(f"{_MEMBER}report", "", "the recorder"),
    TASKS,
)


def pointers_called_at(site: str) -> list[Pointer]:
    """GCC places a call at its parenthesis, at the member's name, or at a macro around it."""
    if not site:
        return []
    file, line, column = site.rsplit(":", 2)
    lines = Path(file).read_text().splitlines(keepends=True)[int(line) - 1 :]
    text, start = "".join(lines), int(column) - 1
    if member := re.compile(r"[a-z_0-9]*(?=\()").match(text, start):
        call, ending = text[: member.end()], "$"
    else:
        call, ending = text[start:].partition(";")[0], r"\("
    return [pointer for pointer in POINTERS if re.search(pointer.call + ending, call)]
