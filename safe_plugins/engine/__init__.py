"""Checks a model, rewrites it, or builds its TensorRT engine, as the commands of these names do.

A violation is a report, not an exception. What keeps a command from running raises `ModelError`,
`checkers.SpecError`, `safe_plugins.Error` or `OSError`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from safe_plugins.engine._report import Report
from safe_plugins.onnx.analysis.results import DEFAULT_TIME_LIMIT
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.profile_flags import GivenShapes, ProfileFlags, flags_of

if TYPE_CHECKING:
    from onnx import ModelProto

    from safe_plugins.engine._pipeline import Pipeline

__all__ = ["ModelError", "Report", "build", "check", "rewrite"]

_Path: TypeAlias = str | PathLike[str]


def check(
    model: _Path | ModelProto,
    *,
    shapes: GivenShapes | None = None,
    min_shapes: GivenShapes | None = None,
    opt_shapes: GivenShapes | None = None,
    max_shapes: GivenShapes | None = None,
    profiles: Sequence[Mapping[str, GivenShapes]] | None = None,
    specs: Iterable[_Path] = (),
    projects: Iterable[_Path] = (),
    time_limit: float = DEFAULT_TIME_LIMIT,
    tensorrt: str | None = None,
    safe: bool = False,
) -> Report:
    """Proves every node of a model.

    Shapes are given by input name, or as trtexec's text. Several `profiles` each have the keys
    "min", "opt" and "max". A ModelProto's external data is looked for in the working folder.
    `projects` are the build folders of plugins from `safe-plugins new`.
    `tensorrt` is the release to deploy on, such as "10.3", if it is not the installed one.
    `safe` also applies the published restrictions of its safety runtime.
    """
    flags = flags_of(shapes, {"min": min_shapes, "opt": opt_shapes, "max": max_shapes}, profiles)
    return _pipeline_of(model, flags, specs, projects, time_limit, tensorrt).check(safe)


def rewrite(
    model: _Path | ModelProto,
    output: _Path,
    *,
    shapes: GivenShapes | None = None,
    min_shapes: GivenShapes | None = None,
    opt_shapes: GivenShapes | None = None,
    max_shapes: GivenShapes | None = None,
    profiles: Sequence[Mapping[str, GivenShapes]] | None = None,
    specs: Iterable[_Path] = (),
    projects: Iterable[_Path] = (),
    time_limit: float = DEFAULT_TIME_LIMIT,
    tensorrt: str | None = None,
    safe: bool = False,
    accept_unproved: bool = False,
) -> Report:
    """As `check`, then writes the model with plugin nodes, unless the check stops it."""
    flags = flags_of(shapes, {"min": min_shapes, "opt": opt_shapes, "max": max_shapes}, profiles)
    return _pipeline_of(model, flags, specs, projects, time_limit, tensorrt).rewrite(
        Path(output), accept_unproved, safe
    )


def build(
    model: _Path | ModelProto,
    output: _Path,
    *,
    shapes: GivenShapes | None = None,
    min_shapes: GivenShapes | None = None,
    opt_shapes: GivenShapes | None = None,
    max_shapes: GivenShapes | None = None,
    profiles: Sequence[Mapping[str, GivenShapes]] | None = None,
    specs: Iterable[_Path] = (),
    projects: Iterable[_Path] = (),
    time_limit: float = DEFAULT_TIME_LIMIT,
    tensorrt: str | None = None,
    accept_unproved: bool = False,
    libraries: Iterable[_Path] = (),
) -> Report:
    """As `rewrite`, but writes an engine and its manifest. `libraries` hold your own plugins."""
    flags = flags_of(shapes, {"min": min_shapes, "opt": opt_shapes, "max": max_shapes}, profiles)
    pipeline = _pipeline_of(model, flags, specs, projects, time_limit, tensorrt)
    return pipeline.build(Path(output), accept_unproved, _paths(libraries))


def _pipeline_of(
    model: _Path | ModelProto,
    flags: ProfileFlags,
    specs: Iterable[_Path],
    projects: Iterable[_Path],
    time_limit: float,
    tensorrt: str | None,
) -> Pipeline:
    from safe_plugins.engine._pipeline import Pipeline  # the command line starts without onnx

    source = Path(model) if isinstance(model, str | PathLike) else model
    return Pipeline(source, flags, _paths(specs), time_limit, tensorrt, _paths(projects))


def _paths(given: Iterable[_Path]) -> list[Path]:
    if isinstance(given, str | PathLike):
        raise TypeError(f"give a list of paths, such as [{str(given)!r}]")
    return list(map(Path, given))
