"""The files from which an engine is made, and their hashes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from checkers.registry import BUILTIN_FOLDER, vendor_file
from safe_plugins._runtime import library
from safe_plugins.errors import StateError

Entry: TypeAlias = Mapping[str, object]
"""A file, as a manifest records it."""

Sources: TypeAlias = Mapping[str, Sequence[Path]]
"""Files under a manifest's keys: "model", "specs" and "libraries"."""


def installed(*, has_plugins: bool, recorded: Iterable[str] = ()) -> Sources:
    """Our own files, and the vendors' contracts among the `recorded` names.

    The libraries count only for an engine that holds one of their plugins.
    """
    libraries = [library.DIRECTORY / name for name in (library.CORE, library.CUDA)]
    specs = [*sorted(BUILTIN_FOLDER.glob("*.yaml")), *filter(None, map(vendor_file, recorded))]
    return {"specs": specs} | ({"libraries": libraries} if has_plugins else {})


def files_of(sources: Sources) -> list[Path]:
    return [file for files in sources.values() for file in files]


def entry(file: Path, size: int, sha256: str) -> Entry:
    return {"name": file.name, "bytes": size, "sha256": sha256}


def measure(file: Path) -> Entry:
    with file.open("rb") as stream:
        digest = hashlib.sha256()
        while block := stream.read(2**20):
            digest.update(block)
    return entry(file, file.stat().st_size, digest.hexdigest())


def snapshot(files: Iterable[Path]) -> dict[Path, Entry]:
    """Leaves a missing file for its reader to explain."""
    return {file: measure(file) for file in files if file.is_file()}


def require_unchanged(files: Iterable[Path], before: Mapping[Path, Entry]) -> None:
    for file in files:
        if not file.is_file():
            raise StateError(f"{file} is not a regular file, so no manifest can record it")
        if measure(file) != before.get(file):
            raise StateError(f"{file} changed after the check began, so no engine was written")
