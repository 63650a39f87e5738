"""The CycloneDX bill of materials: what is shipped, what it needs, and what built it."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from cyclonedx.contrib.license.factories import LicenseFactory
from cyclonedx.model import HashAlgorithm, HashType, Property
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentScope, ComponentType
from cyclonedx.output.json import JsonV1Dot6
from packageurl import PackageURL
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from evidence.context import PROJECT
from safe_plugins.audit._elf import read_library

_LONGEST_LICENCE_NAME = 80  # some packages put the whole text into that field


def bill_of_materials(libraries: Sequence[Path], tools: Mapping[str, str]) -> str:
    """`tools` gives each build tool's version by its name."""
    project = metadata.distribution(PROJECT)
    root = _package(PROJECT, project.version)
    root.description = project.metadata["Summary"]
    bom = Bom()
    bom.metadata.component = root
    bom.metadata.tools.components.update(
        Component(
            name=name, version=version, type=ComponentType.APPLICATION, bom_ref=f"tool:{name}"
        )
        for name, version in tools.items()
    )
    for parent, dependency in (
        *_native(root, libraries),
        *_python(root, project.requires or ()),
    ):
        bom.components.add(dependency)
        bom.register_dependency(parent, [dependency])
    return JsonV1Dot6(bom).output_as_string(indent=2)


def _native(root: Component, paths: Sequence[Path]) -> Iterator[tuple[Component, Component]]:
    """Each component with a dependency. A system library's version is the deployer's choice."""
    libraries = [read_library(path) for path in paths]
    components = {
        library.name: Component(
            name=library.name,
            version=root.version,
            bom_ref=library.name,
            hashes=[_hash(library.path)],
            properties=[Property(name="safe-plugins:machine", value=library.machine)],
        )
        for library in libraries
    }
    for library in libraries:
        yield root, components[library.name]
        for name in library.needs:
            system = Component(
                name=name,
                bom_ref=name,
                scope=ComponentScope.REQUIRED,
                description="Linked dynamically, and not shipped.",
            )
            yield components[library.name], components.setdefault(name, system)


def _hash(path: Path) -> HashType:
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return HashType(alg=HashAlgorithm.SHA_256, content=digest)


def _python(root: Component, requirements: Iterable[str]) -> Iterator[tuple[Component, Component]]:
    """The same for the installed packages, with the extras that are asked of each."""
    components: dict[str, Component] = {}
    visited = set()
    pending = [(root, requirement) for requirement in _applicable(requirements, "")]
    while pending:
        parent, requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        installed = metadata.distribution(name)
        if name not in components:
            components[name] = _package(name, installed.version, _licences(installed))
        if parent is not components[name]:  # an extra may be defined by the package's other extras
            yield parent, components[name]
        for extra in ("", *requirement.extras):
            if (name, extra) not in visited:
                visited.add((name, extra))
                needed = _applicable(installed.requires or (), extra)
                pending += [(components[name], dependency) for dependency in needed]


def _applicable(requirements: Iterable[str], extra: str) -> list[Requirement]:
    parsed = map(Requirement, requirements)
    return [item for item in parsed if not item.marker or item.marker.evaluate({"extra": extra})]


def _package(name: str, version: str, licences: Iterable[str] = ()) -> Component:
    purl = PackageURL("pypi", name=name, version=version)
    made = map(LicenseFactory().make_from_string, licences)
    return Component(name=name, version=version, purl=purl, bom_ref=str(purl), licenses=made)


def _licences(installed: metadata.Distribution) -> list[str]:
    """As the package declares them, in the most exact of the three ways that it uses."""
    fields = installed.metadata
    for text in (*fields.get_all("License-Expression", []), *fields.get_all("License", [])):
        if 0 < len(text) <= _LONGEST_LICENCE_NAME and text != "UNKNOWN":
            return [text]
    classifiers = fields.get_all("Classifier", [])
    return [text.rpartition(" :: ")[2] for text in classifiers if text.startswith("License :: ")]
