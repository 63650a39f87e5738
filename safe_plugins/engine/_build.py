"""From a checked model to an engine and its manifest. TensorRT runs in another process."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from checkers import Finding, Place, Registry, Severity, Verdict
from safe_plugins._runtime.library import CUDA, open_library
from safe_plugins._runtime.native import cuda_library
from safe_plugins._runtime.project import Project
from safe_plugins.engine import _build_job, _manifest
from safe_plugins.engine._builder_process import run_builder
from safe_plugins.engine._input_files import Entry, Sources, entry, files_of, require_unchanged
from safe_plugins.onnx.analysis.results import ModelResult
from safe_plugins.onnx.ir.atomic_write import atomic_write
from safe_plugins.onnx.ir.reading import read_model
from safe_plugins.onnx.ir.saving import save_model
from safe_plugins.onnx.rewrite.rewriting import Rewrite
from safe_plugins.tensorrt.jobs import Job
from safe_plugins.tensorrt.library import module_name


class BuildRefusedError(Exception):
    """TensorRT's parser refused a node, or kept one from its plugin. `result` says which."""

    def __init__(self, result: ModelResult) -> None:
        super().__init__(f"TensorRT does not take {result.path} as it was checked")
        self.result = result


def build_engine(
    rewrite: Rewrite,
    registry: Registry,
    engine: Path,
    sources: Sources,
    as_checked: Mapping[Path, Entry],
    report: Callable[[str], None],
    projects: Sequence[Project] = (),
) -> tuple[ModelResult, list[Path]]:
    """Writes the engine and its manifest, or nothing. The result has TensorRT's warnings.

    `sources` are the user's files, and `as_checked` has their hashes from before the check.
    """
    module = module_name()
    if rewrite.rewritten:
        open_library(CUDA)  # its kernels say how much workspace the engine must reserve
    for project in projects:
        cuda_library(project)
    built_in_projects = {path for project in projects for path in project.libraries}
    libraries = [path for path in sources["libraries"] if path not in built_in_projects]
    source, record = rewrite.source, _manifest.path_of(engine)
    with (
        atomic_write([engine, record], files_of(sources)) as stage,
        tempfile.TemporaryDirectory(prefix="safe-plugins-") as scratch,
    ):
        _manifest.require_replaceable(record)
        report("rewriting")
        model, names = Path(scratch, "model.onnx"), dict[str, str]()
        _build_job.name_nodes(rewrite.proto.graph, names)
        save_model(rewrite.proto, source, model)
        written = read_model(model, plugins=registry.own_names)
        job: Job = {
            "model": str(model),
            "engine": str(stage / engine.name),
            "profiles": list(map(_build_job.job_profile, rewrite.result.profiles)),
            "libraries": [str(library.absolute()) for library in libraries],
            "projects": [str(project.folder) for project in projects],
            "plugin_nodes": list(_build_job.plugin_nodes(written, registry)),
        }
        del written  # a copy of the weights, which the builder's process needs room for
        tensorrt, findings = run_builder(job, module, registry, Path(scratch), report)
        result = _with_findings(rewrite.result, findings, names)
        if tensorrt is None:
            raise BuildRefusedError(result)
        # The model's own file is read only once. The others are read again after the check.
        require_unchanged((file for file in files_of(sources) if file != source.path), as_checked)
        entries = {**as_checked, source.path: entry(source.path, source.size, source.sha256)}
        built = replace(rewrite, result=result)
        text = _manifest.render(stage / engine.name, sources, entries, tensorrt, built)
        (stage / record.name).write_text(text)
    return result, [engine, record]


def _with_findings(
    result: ModelResult, findings: Sequence[Finding], names: Mapping[str, str]
) -> ModelResult:
    """`names` leads from TensorRT's names for nodes to the report's."""
    placed = [
        one.at(Place(one.place.node and names.get(one.place.node), str(result.path)))
        for one in findings
    ]
    nodes = []
    for node in result.results:
        if errors := [
            one for one in placed if one.place.node == node.name and one.severity is Severity.ERROR
        ]:
            placed = [one for one in placed if one not in errors]
            node = replace(node, verdict=Verdict.VIOLATED, findings=[*node.findings, *errors])
        nodes.append(node)
    return replace(result, results=nodes, other_findings=[*result.other_findings, *placed])
