"""The record of how an engine was made, and the check of an engine against it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from checkers import Code, Finding, Place, Severity, Verdict
from checkers.registry import BUILTIN_FOLDER, vendor_file_names
from safe_plugins.engine._input_files import Entry, Sources, installed, measure
from safe_plugins.engine._json import (
    TOOL,
    finding_json,
    jsonable,
    left_json,
    model_json,
    tool_version,
)
from safe_plugins.errors import StateError

if TYPE_CHECKING:
    from safe_plugins.onnx.rewrite.rewriting import Rewrite

FORMAT = "safe-plugins manifest"
FORMAT_VERSION = 1
WHOLE_MODEL = "whole model"
MAX_BYTES = 2**28


def path_of(engine: Path) -> Path:
    return Path(f"{engine}.json")


def require_replaceable(path: Path) -> None:
    """The user names only the engine, so another file may have the name of its manifest."""
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if FORMAT.encode() not in file.read(MAX_BYTES):
                raise StateError(f"cannot write {path}: it is not a manifest; choose another name")


def render(
    engine: Path,
    sources: Sources,
    entries: Mapping[Path, Entry],
    tensorrt: Mapping[str, str],
    rewrite: Rewrite,
) -> str:
    result, ours = rewrite.result, installed(has_plugins=bool(rewrite.rewritten))
    facts = model_json(result)
    findings = {
        severity: [finding_json(one) for one in result.findings if one.severity is severity]
        for severity in Severity
    }
    files = {
        kind: [*map(measure, ours.get(kind, ())), *(entries[file] for file in given)]
        for kind, given in sources.items()
    }
    files["specs"] += _vendor_contracts(rewrite)
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "tool": {"name": TOOL, "version": tool_version()},
        "tensorrt": tensorrt,
        "engine": measure(engine),
        **files,
        "checked": WHOLE_MODEL,
        **{key: facts[key] for key in ("profile", "profiles", "verdict", "nodes")},
        "rewritten": rewrite.rewritten,
        "left": left_json(rewrite.left),
        "accepted_unproved": findings[Severity.UNPROVED],
        "warnings": findings[Severity.WARNING],
    }
    return json.dumps(jsonable(document), indent=2) + "\n"


def _vendor_contracts(rewrite: Rewrite) -> list[Entry]:
    """Those on which the proof may rest. Each is named with its folder."""
    from safe_plugins.onnx.parser.plugin_layers import PLUGIN_LAYERS

    kinds = {node.op_type for node in rewrite.source.graph.walk()}
    plugins = [PLUGIN_LAYERS[kind].plugin for kind in kinds & PLUGIN_LAYERS.keys()]
    named = (node.match.fallback or node.match for node in rewrite.result.results)
    plugins += [match.plugin for match in named if match.vendor]
    return [{**measure(BUILTIN_FOLDER / name), "name": name} for name in vendor_file_names(plugins)]


def check_engine(engine: Path, manifest: Path, sources: Sources) -> list[Finding]:
    """How the engine, the given sources and this installation differ from the manifest."""
    document = _read(manifest)
    try:
        if not _is_consistent(document):
            raise StateError(f"{manifest} is a damaged manifest: no build gives its verdicts")
        return list(_differences(engine, document, sources))
    except (KeyError, TypeError) as error:
        raise StateError(f"{manifest} is a damaged manifest: {error!r}") from error


def _read(manifest: Path) -> dict[str, Any]:
    if manifest.stat().st_size > MAX_BYTES:
        raise StateError(f"{manifest} is not a manifest: it has over {MAX_BYTES:,} bytes")
    try:
        document = json.loads(manifest.read_bytes())
    except (ValueError, RecursionError) as error:
        raise StateError(f"{manifest} is not a manifest: {error}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise StateError(f"{manifest} is not a manifest of {TOOL}")
    if (version := document.get("version")) != FORMAT_VERSION:
        raise StateError(
            f"{manifest} has version {version!r}, and this release reads {FORMAT_VERSION}"
        )
    return document


def _is_consistent(document: Mapping[str, Any]) -> bool:
    allowed = {Verdict.PROVED, Verdict.UNREACHED}
    verdict = Verdict.PROVED if document["accepted_unproved"] == [] else Verdict.UNPROVED
    if document["accepted_unproved"]:
        allowed.add(Verdict.UNPROVED)
    found = {document["verdict"], *(node["verdict"] for node in document["nodes"])}
    return document["verdict"] == verdict and found <= allowed


def _differences(engine: Path, document: Mapping[str, Any], sources: Sources) -> Iterator[Finding]:
    def unrecorded(files: Sequence[Path], kind: str, finding: Finding) -> Iterator[Finding]:
        entries = [document[kind]] if kind == "engine" else document[kind]
        recorded = [entry["sha256"] for entry in entries]
        for index, file in enumerate(files):
            # Weight files that change places make another model.
            candidates = recorded[index : index + 1] if kind == "model" else recorded
            if (digest := str(measure(file)["sha256"])) not in candidates:
                yield replace(finding, actual={"sha256": digest}, place=Place(file=str(file)))

    rebuild = "Build the engine again."
    for kind, files in {"engine": [engine], **sources}.items():
        message = f"The manifest does not record this file under {kind!r}."
        yield from unrecorded(files, kind, Finding(Code.MANIFEST_MISMATCH, message, fix=rebuild))
    names = [str(entry["name"]) for entry in document["specs"]]
    for kind, files in installed(
        has_plugins=document.get("rewritten") != [], recorded=names
    ).items():
        fix = f"Install the build of {TOOL} {document['tool']['version']} that made it, or rebuild."
        message = "The engine needs this file, and this installation lacks it."
        lacking = Finding(Code.OTHER_INSTALLATION, message, fix=fix)
        yield from (lacking.at(Place(file=str(file))) for file in files if not file.is_file())
        message = "The engine was checked and built with another copy of this file."
        present = [file for file in files if file.is_file()]
        yield from unrecorded(present, kind, Finding(Code.OTHER_INSTALLATION, message, fix=fix))
    if document.get("checked") != WHOLE_MODEL:
        message = "The release that built this engine checked only its plugin nodes."
        yield Finding(Code.UNPROVED, message, fix=rebuild, place=Place(file=str(engine)))
    for accepted in document["accepted_unproved"]:
        where = accepted["place"]["node"] or "the model"
        message = f"Accepted at build time, for {where}: {accepted['message']}"
        yield Finding(Code.UNPROVED, message, str(accepted["rule"]), place=Place(file=str(engine)))
