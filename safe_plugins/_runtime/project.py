"""A plugin of the user's own, as the build of a project from `safe-plugins new` leaves it."""

from __future__ import annotations

import functools
import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from checkers import Registry, Spec, SpecError, builtin_specs
from checkers.dialect.document import Node
from checkers.dialect.formulas import Names
from checkers.dialect.reader import read_spec_file
from checkers.spec import Rule
from safe_plugins.errors import BackendError

MANIFEST = "safe_plugin.json"
VERSION = 1
TEXT_CODE = 64  # SP_CHAR

# Those of native/core, and the room for a list whose length a spec leaves open.
MAX_EXTENT = 2**31 - 1
MAX_ELEMENTS = 2**48
MAX_LIST_LENGTH = 256


@dataclass(frozen=True)
class Project:
    """Opening one reads its manifest and spec. It loads no library and runs no reference."""

    folder: Path
    spec_file: Path
    reference: Path
    cpu_library: Path
    cuda_library: Path | None
    adapters: tuple[Path, ...]
    """Its TensorRT libraries."""
    runners: tuple[Path, ...]
    """The programs that run its kernels under each sanitizer."""
    plugin_bytes: int
    specs: Registry

    @property
    def libraries(self) -> list[Path]:
        return [*filter(None, (self.cpu_library, self.cuda_library)), *self.adapters]


ProjectFolder: TypeAlias = str | os.PathLike[str] | Project
"""The folder that CMake built a project in. Inside the package, it may have been opened."""


def project_or_none(folder: ProjectFolder | None) -> Project | None:
    return None if folder is None else open_project(folder)


def open_projects(folders: Iterable[ProjectFolder]) -> list[Project]:
    if isinstance(folders, str | os.PathLike):
        raise TypeError(f"give a list of folders, such as [{str(folders)!r}]")
    return list(dict.fromkeys(map(open_project, folders)))


def open_project(folder: ProjectFolder) -> Project:
    if isinstance(folder, Project):
        return folder
    path = Path(folder, MANIFEST)
    if not path.is_file():
        raise BackendError(
            f"{folder} holds no built plugin. Name the folder that CMake built a project of "
            "`safe-plugins new` in, once `cmake --build` has succeeded"
        )
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["version"] != VERSION:
            raise ValueError(f"it has version {manifest['version']}, and not {VERSION}")
        base = path.parent.resolve()
        spec_file = Path(os.path.normpath(base / manifest["spec"]))
        if digest(spec_file) != manifest["spec_sha256"]:
            raise BackendError(f"{spec_file} has changed; run `cmake --build {folder}`")
        return Project(
            base,
            spec_file,
            Path(os.path.normpath(base / manifest["reference"])),
            base / manifest["cpu_library"],
            base / manifest["cuda_library"] if manifest["cuda_library"] else None,
            tuple(base / name for name in manifest["adapters"]),
            tuple(base / name for name in manifest["runners"]),
            int(manifest["plugin_bytes"]),
            _specs(spec_file, manifest["spec_sha256"]),
        )
    except SpecError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise BackendError(f"{path} cannot be read: {error}; build the project again") from error


def specs_of(project: Project | None) -> Registry:
    """The contracts of the plugins that have kernels there. None stands for this library.

    A call that is run has no namespace, so each contract is also found in the empty one.
    """
    return builtin_specs() if project is None else _without_namespaces(project.specs)


@functools.cache
def _without_namespaces(specs: Registry) -> Registry:
    return Registry(replace(spec, namespaces=("", *spec.namespaces)) for spec in specs)


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def _specs(path: Path, contents: str) -> Registry:
    return Registry(map(as_generated, read_spec_file(path).specs))


def as_generated(spec: Spec) -> Spec:
    """The contract that generated rules enforce. Where a spec is silent, they have limits."""
    names = Names({attribute.name: attribute for attribute in spec.attributes})
    lists = [of for of in spec.attributes if of.dtypes and not (of.is_weights or of.lengths)]
    texts = [
        Node(f"not present({of.name}) or size({of.name}) <= {MAX_LIST_LENGTH}", of.place)
        for of in lists
        if of.name.isidentifier()
    ]
    checked = (replace(rule, is_unchecked=False) for rule in spec.rules)
    return replace(
        spec,
        known_faults=(),
        inputs=tuple(replace(of, formats=of.formats or {}) for of in spec.inputs),
        rules=(*checked, *(Rule(names.formula(text), "A list is too long.") for text in texts)),
        max_extent=min(spec.max_extent or MAX_EXTENT, MAX_EXTENT),
        max_elements=min(spec.max_elements or MAX_ELEMENTS, MAX_ELEMENTS),
    )
