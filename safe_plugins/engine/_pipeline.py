"""The steps from a model to a report, which the commands and the Python functions share."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from onnx import ModelProto

from checkers import Registry, default_specs, load_specs
from checkers.provenance import Release
from checkers.registry import added_files
from safe_plugins._runtime.project import Project, open_projects
from safe_plugins.engine import _manifest
from safe_plugins.engine._input_files import files_of, snapshot
from safe_plugins.engine._report import Report
from safe_plugins.onnx.analysis.results import ModelResult, NodeResult
from safe_plugins.onnx.analysis.several_profiles import check_profiles
from safe_plugins.onnx.analysis.shape_tensors import find_shape_tensors
from safe_plugins.onnx.analysis.target import Target
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.profile_flags import ProfileFlags
from safe_plugins.onnx.ir.reading import read_model
from safe_plugins.onnx.ir.saving import save_model, source_files, weight_files
from safe_plugins.onnx.rewrite.rewriting import Rewrite, may_proceed, rewrite_model


@contextmanager
def _without_collection() -> Iterator[None]:
    """A large graph's objects all stay alive, and the collector would scan them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Pipeline:
    @_without_collection()
    def __init__(
        self,
        model: Path | ModelProto,
        flags: ProfileFlags,
        specs: Iterable[Path],
        time_limit: float,
        tensorrt: str | None = None,
        projects: Iterable[Path] = (),
    ) -> None:
        self._used, self._time_limit, self._projects = (
            flags.used,
            time_limit,
            open_projects(projects),
        )
        self._specs = _spec_files(specs, self._projects)
        self._as_checked = snapshot(self._specs)
        self._registry = _registry(self._specs, self._projects)
        try:
            self._target = Target(
                named_release=None if tensorrt is None else Release.parse(tensorrt)
            )
        except ValueError as error:
            raise ModelError(str(error)) from None
        self._model = read_model(model, plugins=self._registry.own_names)
        self._profiles = flags.bind(self._model.inputs, find_shape_tensors(self._model))

    def check(self, safe: bool = False) -> Report:
        return Report.of_model("check", self._checked(is_rewritten=False, is_safe=safe))

    def verify(
        self,
        device: str,
        threads: int | None,
        seed: int,
        track: Callable[[Sequence[NodeResult]], Iterable[NodeResult]],
    ) -> Report:
        from safe_plugins.engine._verify import RunOptions, verify_model

        options = RunOptions(device, threads, seed, self._used, self._projects)
        arguments = self._model, self._checked(), options, self._registry, self._time_limit
        return Report.of_model("verify", verify_model(*arguments, track))

    def rewrite(self, output: Path, accept_unproved: bool, safe: bool = False) -> Report:
        if not may_proceed(result := self._checked(is_safe=safe), accept_unproved):
            return Report.of_model("rewrite", result)
        done = rewrite_model(self._model, result, accept_unproved=accept_unproved)
        return _report("rewrite", done, save_model(done.proto, self._model, output, self._specs))

    def build(
        self,
        output: Path,
        accept_unproved: bool,
        libraries: Sequence[Path],
        progress: Callable[[str], None] = lambda step: None,
    ) -> Report:
        from safe_plugins.engine._build import BuildRefusedError, build_engine

        model, weights = self._model, weight_files(self._model)
        libraries = [*libraries, *(path for of in self._projects for path in of.libraries)]
        as_checked = self._as_checked | snapshot([*libraries, *weights])
        progress("checking")
        if not may_proceed(result := self._checked(), accept_unproved):
            return Report.of_model("build", result)
        done = rewrite_model(model, result, accept_unproved=accept_unproved, inline=True)
        sources = {"model": [model.path, *weights], "specs": self._specs, "libraries": libraries}
        try:
            result, written = build_engine(
                done, self._registry, output, sources, as_checked, progress, self._projects
            )
        except BuildRefusedError as error:
            return Report.of_model("build", error.result)
        return _report("build", replace(done, result=result), written)

    @_without_collection()
    def _checked(self, *, is_rewritten: bool = True, is_safe: bool = False) -> ModelResult:
        target = replace(self._target, is_rewritten=is_rewritten, is_safe=is_safe)
        return check_profiles(self._model, self._profiles, self._registry, self._time_limit, target)


def check_engine(
    engine: Path,
    manifest: Path | None,
    model: Path | None,
    specs: Iterable[Path],
    libraries: Sequence[Path],
    folders: Iterable[Path] = (),
) -> Report:
    projects = open_projects(folders)
    libraries = [*libraries, *(path for project in projects for path in project.libraries)]
    model_files = source_files(read_model(model)) if model else []
    sources = {"model": model_files, "specs": _spec_files(specs, projects), "libraries": libraries}
    findings = _manifest.check_engine(engine, manifest or _manifest.path_of(engine), sources)
    named = (Path(finding.place.file) for finding in findings if finding.place.file)
    files = dict.fromkeys((engine, *files_of(sources), *named))
    return Report("check-engine", findings, list(files))


def _spec_files(paths: Iterable[Path], projects: Iterable[Project]) -> list[Path]:
    files = [file for path in paths for file in added_files(path)]
    return files + [project.spec_file for project in projects]


def _registry(files: Iterable[Path], projects: Iterable[Project]) -> Registry:
    """A project's contracts are those of its library, with the limits that it adds."""
    built = {
        (of.name, of.version, of.namespaces): of for project in projects for of in project.specs
    }
    read = load_specs(*files, base=default_specs()).added
    specs = (built.get((spec.name, spec.version, spec.namespaces), spec) for spec in read)
    return Registry(specs, [default_specs()])


def _report(command: str, done: Rewrite, written: Sequence[Path]) -> Report:
    report = Report.of_model(command, done.result)
    return replace(report, written=written, rewritten=done.rewritten, left=done.left)
