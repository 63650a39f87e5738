"""Calls the reference of a user's project, and checks the form of what it returns."""

from __future__ import annotations

import functools
import runpy
import traceback
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from checkers import Checked, DType
from safe_plugins._runtime.identifiers import Identifiers, version_suffixes
from safe_plugins._runtime.project import Project, digest
from safe_plugins.errors import Error
from safe_plugins.reference._float64 import Doubles


def evaluate_project(
    project: Project, checked: Checked, inputs: Sequence[object], attributes: Mapping[str, object]
) -> tuple[Doubles, ...]:
    """As `evaluate`. Raises Error for any fault of the reference."""
    spec, path, specs = checked.spec, project.reference, list(project.specs)
    assert spec is not None
    suffix = version_suffixes(specs)[[of.version for of in specs].index(spec.version)]
    name, names = f"reference{suffix and '_'}{suffix.lower()}", Identifiers(spec)
    arguments = [_argument(value) for value, _ in zip_longest(inputs, spec.inputs)]
    keywords = {
        keyword: _argument(attributes.get(attribute.name))
        for keyword, attribute in zip(names.attributes, spec.attributes, strict=True)
    }
    call = (
        f"for the inputs {', '.join(map(str, checked.call.inputs))} and {dict(checked.attributes)}"
    )
    try:
        result = _definitions(path, digest(path))[name](*arguments, **keywords)
        listed = result if isinstance(result, tuple | list) else (result,)
        outputs = tuple(np.asarray(output, np.float64) for output in listed)
    except Exception as error:
        frames = [
            of for of in traceback.extract_tb(error.__traceback__) if of.filename == str(path)
        ]
        place = f"{path}:{frames[-1].lineno}" if frames else path
        raise Error(f"{place}: {name} fails with {error!r}, {call}") from error
    given, due = [list(of.shape) for of in outputs], [list(of.shape) for of in checked.outputs]
    if given != due:
        raise Error(f"{path}: {name} returns the shapes {given}, and the spec gives {due}, {call}")
    return outputs


def _argument(value: object) -> object:
    """An array is a copy, so that the reference cannot change a kernel's data."""
    if not isinstance(value, np.ndarray):
        return value
    return value.astype(np.float64 if DType(value.dtype.name).is_float else value.dtype)


@functools.cache
def _definitions(path: Path, contents: str) -> dict[str, Any]:
    return runpy.run_path(str(path))
