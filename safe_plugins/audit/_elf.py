"""Reads a library as the dynamic loader would: by its segments, which stripping leaves alone."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.common.utils import parse_cstring_from_stream, struct_parse
from elftools.construct import ConstructError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_DT_FLAGS, ENUM_DT_FLAGS_1
from elftools.elf.relocation import RelocationTable
from elftools.elf.sections import Symbol, SymbolTableSection

from safe_plugins.errors import Error

# pyelftools trusts the offsets and counts that it reads, so damage shows in all these ways.
_PARSE_ERRORS = (
    *(ELFError, ConstructError, struct.error, ValueError, LookupError, TypeError),
    *(ArithmeticError, AssertionError, AttributeError, RuntimeError, StopIteration, OSError),
)
_LINK_IT = "link it into a shared library, and audit that"


class LibraryError(Error, ValueError):
    """The file is not a library that can be audited."""


@dataclass(frozen=True)
class Library:
    path: Path
    machine: str
    bits: int
    name: str
    """What other libraries call it when they need it."""
    needs: tuple[str, ...]
    imports: frozenset[str]
    """Weak references too: they are called if anything defines them."""
    exports: frozenset[str]
    definitions: frozenset[str]
    """The exports, and whatever else has kept its name."""
    is_static: bool
    has_device_code: bool
    has_lazy_thread_storage: bool


def read_library(path: Path) -> Library:
    if path.exists() and not path.is_file():
        kind = "a folder" if path.is_dir() else "not a regular file"
        raise LibraryError(f"{path} is {kind}; name a shared library")
    with path.open("rb") as stream:
        if problem := _why_not_elf(stream.read(1024)):
            raise LibraryError(f"{path} {problem}")
        try:
            elf = ELFFile(stream)
            problem = _why_not_loadable(elf)
            if not problem:
                return _read(path, elf)
        except _PARSE_ERRORS as error:
            raise LibraryError(f"{path} is a damaged or truncated ELF file") from error
    raise LibraryError(f"{path} {problem}")


def _why_not_elf(start: bytes) -> str:
    if start.startswith(b"\x7fELF"):
        return ""
    if start.startswith((b"!<arch>", b"!<thin>")):
        return f"is a static archive; {_LINK_IT}"
    if start.isascii() and (b"GROUP" in start or b"INPUT" in start) and b".so" in start:
        return "is a linker script; audit the library that it names"
    return "is not an ELF file" if start else "is empty"


def _why_not_loadable(elf: ELFFile) -> str:
    if elf["e_type"] == "ET_REL":
        return f"is an object file; {_LINK_IT}"
    if elf["e_type"] not in ("ET_DYN", "ET_EXEC") or elf["e_machine"] == "EM_CUDA":
        return "is an ELF file, but not a library or a program for a CPU"
    segments = list(elf.iter_segments())
    ends = [part["p_offset"] + part["p_filesz"] for part in segments if part["p_filesz"]]
    if max(ends, default=0) > elf.stream_len:
        return "is a truncated ELF file"
    if not any(segment["p_type"] == "PT_LOAD" for segment in segments) or any(
        segment["p_type"] == "PT_DYNAMIC" and not segment["p_filesz"] for segment in segments
    ):
        return "has nothing to load; if it holds debugging information, audit its library"
    return ""


def _read(path: Path, elf: ELFFile) -> Library:
    dynamic = next((part for part in elf.iter_segments() if isinstance(part, DynamicSegment)), None)
    tags = list(dynamic.iter_tags()) if dynamic else []
    values = {tag["d_tag"]: tag["d_val"] for tag in tags}
    needs = tuple(vars(tag)["needed"] for tag in tags if tag["d_tag"] == "DT_NEEDED")
    sonames = (vars(tag)["soname"] for tag in tags if tag["d_tag"] == "DT_SONAME")
    symbols = [symbol for symbol in _dynamic_symbols(dynamic) if symbol.name] if dynamic else []
    imports = frozenset(symbol.name for symbol in symbols if not _is_defined(symbol))
    exports = frozenset(symbol.name for symbol in symbols if _is_defined(symbol))
    is_program = elf["e_type"] == "ET_EXEC" or bool(
        values.get("DT_FLAGS_1", 0) & ENUM_DT_FLAGS_1["DF_1_PIE"]
    )
    has_static_storage = values.get("DT_FLAGS", 0) & ENUM_DT_FLAGS["DF_STATIC_TLS"]
    return Library(
        path=path,
        machine=elf.get_machine_arch(),
        bits=elf.elfclass,
        name=next(sonames, path.name),
        needs=needs,
        imports=imports,
        exports=exports,
        definitions=exports.union(_named_definitions(elf)),
        is_static=not imports or (is_program and not needs),
        has_device_code=elf.has_section(".nv_fatbin"),
        has_lazy_thread_storage=not (is_program or has_static_storage)
        and any(segment["p_type"] == "PT_TLS" for segment in elf.iter_segments()),
    )


def _dynamic_symbols(dynamic: DynamicSegment) -> list[Symbol]:
    symbols = list(_symbols_at(dynamic, range(dynamic.num_symbols())))
    if any(symbol.name and _is_defined(symbol) for symbol in symbols):
        return symbols
    # The count comes from the hash table of the exports. With none, it leaves the imports out.
    tables = dynamic.get_relocation_tables().values()
    used = {
        relocation["r_info_sym"]
        for table in tables
        if isinstance(table, RelocationTable)
        for relocation in table.iter_relocations()
    }
    return [*symbols, *_symbols_at(dynamic, used)]


def _symbols_at(dynamic: DynamicSegment, indices: Iterable[int]) -> Iterator[Symbol]:
    """As `get_symbol`, which is several times slower: it searches the tags again for each."""
    (_, table), (_, names) = map(dynamic.get_table_offset, ("DT_SYMTAB", "DT_STRTAB"))
    if table is None or names is None:
        raise ELFError("there is no symbol table")
    layout = dynamic.elffile.structs.Elf_Sym
    size = layout.sizeof()
    for index in indices:
        entry = struct_parse(layout, dynamic.stream, table + index * size)
        name = parse_cstring_from_stream(dynamic.stream, names + entry["st_name"])
        if name is None:
            raise ELFError("a symbol's name has no end")
        yield Symbol(entry, name.decode(errors="backslashreplace"))


def _named_definitions(elf: ELFFile) -> Iterator[str]:
    for section in elf.iter_sections("SHT_SYMTAB"):
        assert isinstance(section, SymbolTableSection)
        yield from (symbol.name for symbol in section.iter_symbols() if _is_defined(symbol))


def _is_defined(symbol: Symbol) -> bool:
    return bool(symbol["st_shndx"] != "SHN_UNDEF")
