"""What is fuzzed, one case of a campaign, and the file in which a case is saved.

A saved case is one JSON object, of version 1. docs/fuzzing.md describes it.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from checkers import AttributeValue, Call, Registry, Spec, Tensor, Weights, load_specs
from safe_plugins.errors import Error

VERSION = 1
_MAX_FILE_BYTES = 1 << 20


class FuzzError(Error):
    """A campaign cannot run."""


@dataclass(frozen=True)
class Subject:
    """A contract, and the implementation that is held to it. None stands for this library's."""

    plugin: str
    version: str
    namespace: str
    spec_path: Path | None
    library: Path | None

    def spec(self) -> Spec:
        registry = specs_at(self.spec_path)
        spec = registry.find(self.plugin, self.version, self.namespace)
        if spec is None:
            missing = registry.explain_missing(self.plugin, self.version, self.namespace)
            raise FuzzError(f"{missing.message} {missing.fix}")
        return spec


def specs_at(path: Path | None) -> Registry:
    return load_specs() if path is None else load_specs(path, base=Registry())


class Kind(StrEnum):
    FIELDS = "fields"  # what the creator declares
    SHAPES = "shapes"  # whether the call is accepted, and its outputs
    KERNELS = "kernels"
    LIFE_CYCLE = "life-cycle"


@dataclass(frozen=True)
class Case:
    kind: Kind
    call: Call
    seed: int = 0
    """Of the tensors' data."""
    trouble: str = "none"
    steps: tuple[str, ...] = ()
    """Of the life cycle."""

    def describe(self) -> dict[str, str]:
        attributes = (f"{name}={_spell(value)}" for name, value in self.call.attributes.items())
        facts = {
            "inputs": f"({', '.join(map(str, self.call.inputs))})",
            "attributes": f"({', '.join(attributes)})",
        }
        if self.kind is Kind.KERNELS:
            facts["data"] = f"seed {self.seed}, trouble: {self.trouble}"
        if self.kind is Kind.LIFE_CYCLE:
            facts["steps"] = " ".join(self.steps)
        return {} if self.kind is Kind.FIELDS else facts


def _spell(value: AttributeValue) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spell, value))}]"
    return repr(float(f"{value:.9g}")) if isinstance(value, float) else str(value)


def save(subject: Subject, case: Case, folder: Path, label: str) -> Path:
    """Paths are kept relative to the file, so that it can be committed beside them."""
    folder.mkdir(parents=True, exist_ok=True)
    spec, library = (
        path and os.path.relpath(path.resolve(), folder.resolve())
        for path in (subject.spec_path, subject.library)
    )
    content = {
        "version": VERSION,
        "plugin": subject.plugin,
        "plugin_version": subject.version,
        "namespace": subject.namespace,
        "spec": spec,
        "library": library,
        "kind": case.kind,
        "inputs": [[of.dtype, of.extents, of.format] for of in case.call.inputs],
        "attributes": {name: _stored(value) for name, value in case.call.attributes.items()},
        "seed": case.seed,
        "trouble": case.trouble,
        "steps": case.steps,
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    name = re.sub(r"\W", "_", subject.plugin, flags=re.ASCII)[:80]
    path = folder / f"{name}-{label}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.json"
    path.write_text(text)
    return path


def _stored(value: AttributeValue) -> object:
    """A float is text: JSON has no NaN, and its tools rewrite 1.0 as 1."""
    match value:
        case Weights(dtype, shape):
            return {"dtype": dtype, "shape": shape}
        case float():
            return {"float": repr(value)}
        case tuple():
            return list(map(_stored, value))
    return value


def load(path: Path) -> tuple[Subject, Case]:
    with path.open("rb") as file:
        data = file.read(_MAX_FILE_BYTES)
    try:
        content = json.loads(data)
        if content["version"] != VERSION:
            version = repr(content["version"])
            raise FuzzError(f"{path} has version {version}, and this release reads {VERSION}")
        return _read(content, path.parent)
    except KeyError as error:
        raise FuzzError(f"{path} is not a saved case: it has no {error}") from error
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        raise FuzzError(f"{path} is not a saved case: {error}") from error


def _read(content: Any, folder: Path) -> tuple[Subject, Case]:
    plugin, version, namespace = (
        str(content[key]) for key in ("plugin", "plugin_version", "namespace")
    )
    spec, library = (
        None if content[key] is None else Path(os.path.relpath(folder.resolve() / content[key]))
        for key in ("spec", "library")
    )
    inputs = tuple(
        Tensor(dtype, tuple(map(int, shape)), format) for dtype, shape, format in content["inputs"]
    )
    attributes = {name: _restored(value) for name, value in content["attributes"].items()}
    call = Call(plugin, version, inputs, attributes, namespace)
    rest = abs(int(content["seed"])), str(content["trouble"]), tuple(map(str, content["steps"]))
    subject = Subject(plugin, version, namespace, spec, library)
    return subject, Case(Kind(content["kind"]), call, *rest)


def _restored(value: Any) -> AttributeValue:
    if isinstance(value, dict) and "dtype" in value:
        return Weights(value["dtype"], value["shape"])
    return tuple(map(_element, value)) if isinstance(value, list) else _element(value)


def _element(value: Any) -> int | float | str:
    return value if isinstance(value, int | float | str) else float(value["float"])
