"""A module for each operator, which is found by being here.

Its `KINDS` gives the `Workload` class of each array function, and `WORKLOADS` any built-in shapes.
"""

from __future__ import annotations

import importlib
import json
import pkgutil
from pathlib import Path
from typing import Any

from benchmarks.workloads import Workload

DEFAULT_PATH = Path("../shared/workloads.json")

_MODULES = [
    importlib.import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
]
KINDS: dict[str, type[Workload]] = {
    op: kind for module in _MODULES for op, kind in module.KINDS.items()
}
BUILT_IN: list[Workload] = [
    workload for module in _MODULES for workload in getattr(module, "WORKLOADS", ())
]


def read_workloads(path: Path) -> list[Workload]:
    return [workload_from(entry) for entry in json.loads(path.read_bytes())["workloads"]]


def workload_from(entry: dict[str, Any]) -> Workload:
    """`x` is the shape. Keys that are not fields of the operator's class are ignored."""
    kind = KINDS[entry["op"]]
    fields = {key: value for key, value in entry.items() if key in kind.__dataclass_fields__}
    return kind(**_with_tuples(fields | {"shape": entry["x"]}))


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
