"""The file in which a case is saved: one JSON object, which docs/fuzzing.md describes."""

from __future__ import annotations

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from checkers import AttributeValue, Call, Tensor, Weights
from safe_plugins.fuzz._cases import Case, FuzzError, Kind
from safe_plugins.fuzz._settings import PluginUnderTest

VERSION = 1
_MAX_FILE_BYTES = 1 << 20


def save(plugin: PluginUnderTest, case: Case, folder: Path, label: str) -> Path:
    """Paths are kept relative to the file, so that it can be committed beside them."""
    folder.mkdir(parents=True, exist_ok=True)
    spec, library = (
        path and os.path.relpath(path.resolve(), folder.resolve())
        for path in (plugin.spec_path, plugin.library)
    )
    content = {
        "version": VERSION,
        "plugin": plugin.name,
        "plugin_version": plugin.version,
        "namespace": plugin.namespace,
        "spec": spec,
        "library": library,
        "vendor": plugin.vendor,
        "kind": case.kind,
        "inputs": [[tensor.dtype, tensor.extents, tensor.format] for tensor in case.call.inputs],
        "attributes": {name: _encode(value) for name, value in case.call.attributes.items()},
        "values": case.call.values,
        "seed": case.seed,
        "trouble": case.data_kind,
        "steps": case.steps,
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    name = re.sub(r"\W", "_", plugin.name, flags=re.ASCII)[:80]
    path = folder / f"{name}-{label}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.json"
    path.write_text(text)
    return path


def _encode(value: AttributeValue) -> object:
    """A float is text: JSON has no NaN, and its tools rewrite 1.0 as 1."""
    match value:
        case Weights(dtype, shape):
            return {"dtype": dtype, "shape": shape}
        case float():
            return {"float": repr(value)}
        case tuple():
            return list(map(_encode, value))
    return value


def load(path: Path) -> tuple[PluginUnderTest, Case]:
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


def _read(content: Any, folder: Path) -> tuple[PluginUnderTest, Case]:
    name, version, namespace = (
        str(content[key]) for key in ("plugin", "plugin_version", "namespace")
    )
    spec, library = (
        None if content[key] is None else Path(os.path.relpath(folder.resolve() / content[key]))
        for key in ("spec", "library")
    )
    inputs = tuple(
        Tensor(dtype, tuple(map(int, shape)), format) for dtype, shape, format in content["inputs"]
    )
    attributes = {key: _decode(value) for key, value in content["attributes"].items()}
    values = {int(at): tuple(map(int, given)) for at, given in content.get("values", {}).items()}
    call = Call(name, version, inputs, attributes, namespace, values)
    rest = abs(int(content["seed"])), str(content["trouble"]), tuple(map(str, content["steps"]))
    plugin = PluginUnderTest(
        name, version, namespace, spec, library, vendor=str(content.get("vendor") or "")
    )
    return plugin, Case(Kind(content["kind"]), call, *rest)


def _decode(value: Any) -> AttributeValue:
    if isinstance(value, dict) and "dtype" in value:
        return Weights(value["dtype"], value["shape"])
    return tuple(map(_decode_scalar, value)) if isinstance(value, list) else _decode_scalar(value)


def _decode_scalar(value: Any) -> int | float | str:
    return value if isinstance(value, int | float | str) else float(value["float"])
