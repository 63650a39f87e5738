"""Writes files whole or not at all, and never over the files that they are made from."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from safe_plugins.onnx.ir.errors import ModelError


@contextmanager
def atomic_write(targets: Sequence[Path], sources: Iterable[Path]) -> Iterator[Path]:
    """A folder in which to write `targets`, which share a folder. On success they are moved.

    The last target is the one that refers to the others. It is never beside those of another run.
    """
    present = [source for source in sources if source.exists()]
    for target in targets:
        if target.is_dir():
            raise ModelError(f"cannot write {target}: it is a folder")
        if target.exists() and not target.is_file():
            raise ModelError(f"cannot write {target}: it is not a regular file")
        if target.exists() and any(map(target.samefile, present)):
            raise ModelError(f"cannot write {target}: it is an input; choose another name")
    try:
        stage = tempfile.TemporaryDirectory(prefix=".safe-plugins-", dir=targets[0].parent)
    except OSError as error:
        raise ModelError(f"cannot write in {targets[0].parent}: {error.strerror}") from error
    with stage as name:
        folder = Path(name).absolute()
        yield folder
        for target in targets:
            with (folder / target.name).open("rb") as file:
                os.fsync(file.fileno())
        if len(targets) == 1:
            (folder / targets[0].name).replace(targets[0])
        else:
            _replace_together(folder, targets)


def _replace_together(stage: Path, targets: Sequence[Path]) -> None:
    """The earlier files wait in a folder that is in plain sight, should the process be killed."""
    aside = Path(tempfile.mkdtemp(prefix="safe-plugins-earlier-", dir=targets[0].parent))
    moves = [(target, aside / target.name) for target in reversed(targets) if target.exists()]
    moves += [(stage / target.name, target) for target in targets]
    begun: list[tuple[Path, Path]] = []
    try:
        for source, destination in moves:
            begun.append((source, destination))  # first, as a signal may follow the rename at once
            source.replace(destination)
    except BaseException:
        _undo(begun, aside)
        raise
    shutil.rmtree(aside)


def _undo(moves: Sequence[tuple[Path, Path]], aside: Path) -> None:
    try:
        for source, destination in reversed(moves):
            if not source.exists():
                destination.replace(source)
    except OSError as error:
        message = f"cannot finish writing in {aside.parent} ({error}); earlier files are in {aside}"
        raise ModelError(message) from error
    aside.rmdir()
