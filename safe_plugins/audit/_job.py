"""The job behind `safe-plugins audit`: turns what libraries import and define into findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from checkers import Code, Finding, Place, Severity
from safe_plugins._runtime import library as installation
from safe_plugins.audit._demangling import readable
from safe_plugins.audit._elf import Library, LibraryError, read_library
from safe_plugins.audit._known_functions import (
    AUDITED,
    LAUNCH_STUBS,
    UNKNOWN,
    Group,
    group_of,
    runtimes_among,
)

NOT_SEEN = (
    "what statically linked or inlined code does",
    "direct system calls and trap instructions",
    "calls through pointers, such as a caller's callbacks",
    "what the libraries that it needs do",
    "device code",
    "whether a call is reached, and in which step of the life cycle",
)

_REGISTRATION = "__cudaRegisterFatBinary"


@dataclass(frozen=True)
class Import:
    symbol: str
    name: str
    group: Group | None
    """None if it is harmless."""


@dataclass(frozen=True)
class Audit:
    library: Library
    imports: Sequence[Import]
    findings: Sequence[Finding]


def _kernel_libraries() -> list[Path]:
    """The CUDA library is optional."""
    core, cuda = (installation.DIRECTORY / name for name in (installation.CORE, installation.CUDA))
    if not core.exists():
        raise LibraryError(f"this installation has no {core}; run `make native`")
    return [core, cuda] if cuda.exists() else [core]


def audit_libraries(paths: Sequence[Path] | None = None) -> list[Audit]:
    """By default, the installed kernel libraries."""
    libraries = [read_library(path) for path in dict.fromkeys(paths or _kernel_libraries())]
    return [_audit(library, libraries) for library in libraries]


def _audit(library: Library, audited: Sequence[Library]) -> Audit:
    needed = [other for other in audited if other.name in library.needs]
    imports = [_import(symbol, library, needed) for symbol in sorted(library.imports)]
    place = Place(file=str(library.path))
    findings = [found.at(place) for found in (*_group_imports(imports), *_hidden_calls(library))]
    findings.sort(key=lambda f: (list(Severity).index(f.severity), list(Code).index(f.code)))
    return Audit(library, imports, findings)


def _import(symbol: str, library: Library, needed: Sequence[Library]) -> Import:
    name = readable(symbol)
    group = group_of(name)
    if group is UNKNOWN and any(symbol in other.exports for other in needed):
        group = AUDITED
    elif symbol == "__cxa_atexit" and _REGISTRATION in library.imports:
        group = LAUNCH_STUBS  # they unregister the kernels at exit
    return Import(symbol, name, group)


def _group_imports(imports: Sequence[Import]) -> Iterator[Finding]:
    names = defaultdict(set)
    for imported in imports:
        if imported.group:
            names[imported.group].add(imported.name)
    for group, found in names.items():
        yield Finding(
            group.code, f"{group.description}: {', '.join(sorted(found))}.", fix=group.fix
        )


def _hidden_calls(library: Library) -> Iterator[Finding]:
    """The signs that the library makes calls that are not among its imports."""

    def hidden(message: str, fix: str = "Link it dynamically, and audit that build.") -> Finding:
        return Finding(Code.HIDDEN_CALLS, message, fix=fix)

    if library.is_static:
        yield hidden("Has no imports to check: it is linked statically, or calls nothing.")
    for what, symbols in runtimes_among(library.definitions).items():
        names = ", ".join(sorted(set(map(readable, symbols))))
        yield hidden(f"Contains {what}, and calls to that are not imports: {names}.")
    if library.has_device_code and _REGISTRATION not in library.imports | library.definitions:
        message = "Has device code but imports no CUDA runtime, which must be linked in."
        yield hidden(message, "Build with nvcc --cudart=shared, and audit that build.")
    if library.has_lazy_thread_storage and not any("tls_get_" in name for name in library.imports):
        message = "Has thread-local storage, which the loader may allocate at a thread's first use."
        yield hidden(message, "Keep that state in memory from the caller.")
