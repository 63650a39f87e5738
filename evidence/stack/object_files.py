"""Reads what GCC says of one object file's functions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from evidence.context import StepContext

# These write files, and change no code.
FLAGS = ("-fcallgraph-info=su", "-fdump-ipa-cgraph")

_FRAME = re.compile(r'node: { title: "(?:[^"]*:)?(.+?)" label: ".*\\n(\d+) bytes \(([\w,]+)\)')
_CALL = re.compile(
    r'edge: { sourcename: "(?:[^"]*:)?(.+?)" targetname: "(?:[^"]*:)?(.+?)"(?: label: "(.*)")?'
)
_ADDRESS_TAKEN = re.compile(r"^(\S+)/\d+ .*\n(?:  .*\n)*?  Address is taken", re.M)
_REALIGNMENT = re.compile(r"^\w+ <(.+)>:$|\band +\$0x(f\w+),%rsp", re.M)


@dataclass(frozen=True, order=True)
class Name:
    symbol: str
    file: str = ""  # the object file, if no other can see the symbol


@dataclass
class Function:
    name: Name
    frame: int | None = None  # in bytes; None if the compiler did not state it
    is_variable: bool = False
    callees: set[Name] = field(default_factory=set)
    pointer_calls: set[str] = field(default_factory=set)  # each as file:line:column


@dataclass(frozen=True)
class ObjectFile:
    functions: list[Function]
    address_taken: set[Name]


def read_object_file(context: StepContext, path: Path, objdump: str) -> ObjectFile:
    symbols = list(_symbols(path))
    local = {symbol for symbol, is_local, _ in symbols if is_local}

    def name(symbol: str) -> Name:
        return Name(symbol, str(path) if symbol in local else "")

    # A cold part runs in the frame of its function.
    places = {symbol: at for symbol, _, at in symbols if at and not symbol.endswith(".cold")}
    functions = {symbol: Function(name(symbol)) for symbol in places}
    graph = path.with_suffix(".ci").read_text()
    padding = _realignments(context.run(objdump, "-d", path, log_output=False).stdout)
    for symbol, size, kind in _FRAME.findall(graph):
        functions[symbol].frame = int(size) + padding[symbol]
        functions[symbol].is_variable = kind not in ("static", "dynamic,bounded")
    for caller, callee, site in _CALL.findall(graph):
        if callee == "__indirect_call":
            functions[caller].pointer_calls.add(site)
        else:
            functions[caller].callees.add(name(callee))

    stated = {places[symbol]: symbol for symbol in functions if functions[symbol].frame is not None}
    for symbol, function in functions.items():
        if function.frame is None and places[symbol] in stated:  # a second name for the same code
            function.frame, function.callees = 0, {name(stated[places[symbol]])}

    (dump,) = path.parent.glob(f"{path.stem}.*cgraph")
    taken = _ADDRESS_TAKEN.findall(dump.read_text().split("Optimized Symbol table:")[1])
    kept = {symbol for symbol, _, _ in symbols}
    return ObjectFile(
        list(functions.values()), {name(symbol) for symbol in kept.intersection(taken)}
    )


def _symbols(path: Path) -> Iterator[tuple[str, bool, tuple[int, int] | None]]:
    """Each name, whether it is local, and its section and offset if it is a function here."""
    with path.open("rb") as stream:
        table = ELFFile(stream).get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        for symbol in table.iter_symbols():
            info, section = symbol["st_info"], symbol["st_shndx"]
            is_function = info["type"] == "STT_FUNC" and section != "SHN_UNDEF"
            place = (section, symbol["st_value"]) if is_function else None
            yield symbol.name, info["bind"] == "STB_LOCAL", place


def _realignments(disassembly: str) -> dict[str, int]:
    """On x86-64, aligning the stack pointer skips bytes that GCC's figure need not include."""
    padding: dict[str, int] = defaultdict(int)
    function = ""
    for label, mask in _REALIGNMENT.findall(disassembly):
        if label:
            function = label.removesuffix(".cold")
        else:
            padding[function] = max(padding[function], 2**64 - int(mask, 16))
    return padding
