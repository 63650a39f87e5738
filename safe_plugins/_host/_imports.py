"""What a plugin library, with the libraries that it needs, takes from NVIDIA's."""

from __future__ import annotations

import mmap
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from safe_plugins._host._errors import HostError

CUDA_LIBRARY = re.compile(r"libcu(da|dart|blas|blasLt|dnn\w*|fft|rand|sparse|solver)\.so[.\d]*")
TENSORRT_LIBRARY = re.compile(
    r"lib(nvinfer(_lean|_dispatch|_plugin|_safe)?|tensorrt_rtx)\.so[.\d]*"
)

_FUNCTION = r"cu(?:da|blas|dnn|fft|rand|sparse|solver)?[A-Z]\w*"
# A name that is given to dlsym is only a string. So are the names of types in debugging data.
_STRING = re.compile(rf"\0({_FUNCTION})(?=\0)".encode())
_NOT_A_FUNCTION = re.compile(r"cuda(Error|DevAttr)|\w+_t$")
_STATIC_RUNTIME = b"\0CUDA driver version is insufficient for CUDA runtime version\0"


@dataclass(frozen=True)
class Imports:
    libraries: frozenset[str]
    """NVIDIA's, by the names under which they are needed."""
    functions: frozenset[str]
    """Those of CUDA and its libraries that it may call."""
    static_runtimes: tuple[Path, ...]
    """The files that have the CUDA runtime linked in."""


def read_imports(libraries: Iterable[Path]) -> Imports:
    files, needed = dict.fromkeys(libraries), set()
    for library in list(files):
        for name, path in re.findall(
            r"^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", _run("ldd", library), re.M
        ):
            if CUDA_LIBRARY.fullmatch(name) or TENSORRT_LIBRARY.fullmatch(name):
                needed.add(name)
            elif Path(path).is_file():
                files[Path(path)] = None
    used: set[str] = set()
    defined: set[str] = set()
    static = []
    for file in (file for file in files if file.stat().st_size):
        with file.open("rb") as raw, mmap.mmap(raw.fileno(), 0, prot=mmap.PROT_READ) as content:
            strings = {name.decode() for name in _STRING.findall(content)}
            if content.find(_STATIC_RUNTIME) >= 0:
                static.append(file)
            if not strings and content.find(b"__cuda") < 0:
                continue
        imported, exported = cuda_symbols(file, "--dynamic")
        used |= imported | {name for name in strings if not _NOT_A_FUNCTION.match(name)}
        defined |= exported
    return Imports(frozenset(needed), frozenset(used - defined), tuple(static))


def cuda_symbols(file: Path, table: str) -> tuple[set[str], set[str]]:
    """The undefined and the defined."""
    found = re.findall(rf" (\w) ((?:__)?{_FUNCTION})(?:@.*)?$", _run("nm", table, file), re.M)
    undefined = {name for kind, name in found if kind in "Uwv"}
    return undefined, {name for _, name in found} - undefined


def _run(*command: str | Path) -> str:
    """A file that is no library gives nothing here. The loader then says what is wrong with it."""
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    except OSError as error:
        raise HostError(f"the host needs {command[0]}: {error}") from error
