"""Identifies the sources, the libraries and the machine."""

import hashlib
import os
import platform
import subprocess
from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path

from elftools.elf.elffile import ELFFile

from evidence.context import PROJECT
from evidence.results import Subject


def hashes(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    """By each file's path within the folder."""
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(files)
        if path.is_file()
    }


def checksum_list(digests: Mapping[str, str]) -> str:
    """As `sha256sum --check` reads it."""
    return "".join(f"{digest}  {name}\n" for name, digest in digests.items())


def source_hashes(root: Path) -> dict[str, str]:
    names = _git_paths(root, "ls-files", "--cached", "--others", "--exclude-standard")
    return hashes(root, (root / name for name in names))


def identify(root: Path, libraries: Mapping[str, str], tools: Mapping[str, str]) -> Subject:
    changed = _git_paths(root, "diff", "--name-only", "HEAD")
    new = _git_paths(root, "ls-files", "--others", "--exclude-standard")
    return Subject(
        product=f"{PROJECT} {metadata.version(PROJECT)}",
        commit=_git(root, "rev-parse", "HEAD").strip(),
        uncommitted=sorted(changed + new),
        sources_sha256=hashlib.sha256(checksum_list(source_hashes(root)).encode()).hexdigest(),
        libraries=libraries,
        started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        machine=f"{platform.system()} {platform.machine()} with {os.cpu_count()} cores",
        tools={"python": platform.python_version(), **tools},
    )


def compilers(libraries: Iterable[Path]) -> dict[str, str]:
    """What each library says that it was compiled with."""
    return {
        f"compiler of {path.name}": "; ".join(_comments(path)) or "not recorded"
        for path in libraries
    }


def _comments(path: Path) -> list[str]:
    with ELFFile.load_from_path(str(path)) as library:
        section = library.get_section_by_name(".comment")
        return section.data().decode().strip("\0").split("\0") if section else []


def _git(root: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=root, text=True)


def _git_paths(root: Path, *arguments: str) -> list[str]:
    return _git(root, *arguments, "-z").split("\0")[:-1]
