"""The contracts that calls are checked against: ours, and those that a user adds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from os import PathLike
from pathlib import Path

from checkers.dialect.reader import read_spec_file
from checkers.findings import Code, Finding, Place, SpecError, suggest
from checkers.spec import Spec

BUILTIN_FOLDER = Path(__file__).parent / "specs"  # in a checkout, a link to the top-level folder


class Registry:
    """Specs by name, version and namespace. Where two claim the same, the later one wins."""

    def __init__(self, specs: Iterable[Spec] = ()) -> None:
        self._specs = {
            (spec.name, spec.version, namespace): spec
            for spec in specs
            for namespace in spec.namespaces
        }

    def __iter__(self) -> Iterator[Spec]:
        return iter(dict.fromkeys(self._specs.values()))

    def __len__(self) -> int:
        return len(set(self._specs.values()))

    def find(self, name: str, version: str, namespace: str = "") -> Spec | None:
        return self._specs.get((name, version, namespace))

    def named(self, name: str) -> tuple[Spec, ...]:
        """Every version of a plugin, in any namespace."""
        return tuple(spec for spec in self if spec.name == name)

    def explain_missing(self, name: str, version: str, namespace: str = "") -> Finding:
        """Names the nearest match, and the field in which it differs."""
        known = [key for key in self._specs if key[0] == name]
        actual = {"name": repr(name), "version": repr(version), "namespace": repr(namespace)}
        if not known:
            fix = suggest(name, {spec.name for spec in self})
            return Finding(Code.UNKNOWN_PLUGIN, f"No plugin is named {name!r}.", "", actual, fix)
        if any(key[1] == version for key in known):
            message = f"{name} {version} exists, but not in the namespace {namespace!r}."
            field, choices = "namespace", {key[2] for key in known if key[1] == version}
        else:
            message = f"{name} exists, but not in version {version!r}."
            field, choices = "version", {key[1] for key in known}
        fix = f"Set the {field} to {' or '.join(map(repr, sorted(choices)))}."
        return Finding(Code.UNKNOWN_PLUGIN, message, "", actual, fix)


def spec_files(path: str | PathLike[str]) -> list[Path]:
    """The file itself, or the YAML files in a folder and below it. Hidden ones are passed over."""
    root = Path(path)
    if not root.is_dir():
        return [root]
    files = sorted(
        file
        for file in root.rglob("*")
        if file.suffix.lower() in (".yaml", ".yml")
        and not any(part.startswith(".") for part in file.relative_to(root).parts)
        and file.is_file()
    )
    if not files:
        message = "The folder holds no .yaml or .yml file."
        raise SpecError(Finding(Code.SPEC_UNREADABLE, message, place=Place(file=str(root))))
    return files


def load_specs(*paths: str | PathLike[str], base: Registry | None = None) -> Registry:
    """The specs in these files and folders, over those of `base`, which defaults to ours.

    Raises OSError or SpecError for a file that cannot be read at all. A spec with lesser defects
    is kept, and reports them when a call is checked against it.
    """
    files = {file.resolve(): file for path in paths for file in spec_files(path)}
    specs = [spec for file in files.values() for spec in read_spec_file(file).specs]
    claimed: dict[tuple[str, str, str], Spec] = {}
    for spec in specs:
        for namespace in spec.namespaces:
            first = claimed.setdefault((spec.name, spec.version, namespace), spec)
            if first is not spec:
                message = f"{spec} is already specified at {first.place}."
                raise SpecError(Finding(Code.DUPLICATE_KEY, message, place=spec.place))
    return Registry([*(builtin_specs() if base is None else base), *specs])


@cache
def builtin_specs() -> Registry:
    """The contracts of this library's own plugins."""
    specs = load_specs(BUILTIN_FOLDER, base=Registry())
    return Registry(sorted(specs, key=lambda spec: (spec.name, spec.version)))
