"""Files that belong together are replaced together, wherever a failure comes."""

import itertools
import os
from pathlib import Path

import pytest

from safe_plugins.onnx.ir.atomic_write import atomic_write
from safe_plugins.onnx.ir.errors import ModelError

OLD, NEW = ({"e": f"{age} e", "e.json": f"{age} e.json"} for age in ("old", "new"))


def contents(folder):
    return {file.name: file.is_file() and file.read_text() for file in folder.iterdir()}


def write(folder, texts):
    with atomic_write([folder / name for name in texts], []) as stage:
        for name, text in texts.items():
            (stage / name).write_text(text)


def break_renames(monkeypatch, numbers, error, watch=lambda: None):
    count, replace = itertools.count(), os.replace

    def failing(source, target):
        watch()
        if next(count) in numbers:
            raise error
        replace(source, target)

    monkeypatch.setattr(Path, "replace", failing)


@pytest.mark.parametrize("error", [OSError("no space"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize(("before", "renames"), [(OLD, 4), ({}, 2)], ids=["replaced", "first"])
def test_a_failure_at_any_rename_leaves_what_was_there(
    tmp_path, monkeypatch, before, renames, error
):
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    for number in range(renames):
        break_renames(monkeypatch, [number], error)
        with pytest.raises(type(error)):
            write(tmp_path, NEW)
        assert contents(tmp_path) == before
    break_renames(monkeypatch, [renames], error)
    write(tmp_path, NEW)
    assert contents(tmp_path) == NEW


def test_a_process_that_is_killed_leaves_no_mixed_pair(tmp_path, monkeypatch):
    write(tmp_path, OLD)
    moments = []
    break_renames(monkeypatch, [], None, lambda: moments.append(contents(tmp_path)))
    write(tmp_path, NEW)
    pairs = [{name: seen.get(name) for name in OLD} for seen in moments if "e.json" in seen]
    assert pairs == [OLD]


def test_files_that_cannot_be_put_back_are_kept_and_named(tmp_path, monkeypatch):
    write(tmp_path, OLD)
    break_renames(monkeypatch, range(3, 9), OSError("the disk is gone"))
    with pytest.raises(ModelError, match="earlier files are in") as raised:
        write(tmp_path, NEW)
    (kept,) = (one for one in tmp_path.iterdir() if one.is_dir())
    assert (contents(kept), str(kept) in str(raised.value)) == (OLD, True)
    assert not (tmp_path / "e.json").exists()
