"""The contracts that calls are checked against: ours, other vendors' and a user's own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path

from checkers.dialect.reader import read_spec_file
from checkers.findings import Code, Finding, Place, SpecError, suggest
from checkers.spec import Spec

BUILTIN_FOLDER = Path(__file__).parent / "specs"  # in a checkout, a link to the top-level folder
VENDORS = {"mmdeploy": "mmdeploy", "nvidia": "NVIDIA"}
"""By their folders in `BUILTIN_FOLDER`. Of two plugins with one name, the later is the default."""
_SUFFIX = "_PluginConfig.yaml"


class Registry:
    """Specs by name, version and namespace. Where two claim the same, the later one wins.

    `specs` come after those of the `bases`, which are read only as far as they are asked for.
    """

    def __init__(self, specs: Iterable[Spec] = (), bases: Sequence[Registry] = ()) -> None:
        self._bases = bases
        self._own: dict[str, list[Spec]] = {}
        for spec in specs:
            self._own.setdefault(spec.name, []).append(spec)

    def __iter__(self) -> Iterator[Spec]:
        return (spec for name in self.names for spec in self.named(name))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def names(self) -> tuple[str, ...]:
        """Of all its plugins. No file is read for them."""
        inherited = (name for base in self._bases for name in base.names)
        return tuple(dict.fromkeys((*inherited, *self._own)))

    @property
    def own_names(self) -> frozenset[str]:
        """Those of plugins that are ours or the user's, and not only a vendor's."""
        return frozenset(self._own).union(*(base.own_names for base in self._bases))

    @property
    def added(self) -> tuple[Spec, ...]:
        """The specs that it has over those of its bases."""
        return tuple(spec for specs in self._own.values() for spec in specs)

    def find(self, name: str, version: str, namespace: str = "", domain: str = "") -> Spec | None:
        """`domain` is that of an ONNX node, which tells two vendors' plugins of one name apart."""
        found = [
            spec
            for spec in reversed(self._claims(name))
            if spec.version == version and namespace in spec.namespaces
        ]
        if found and found[0].vendor:
            return next((spec for spec in found if domain in spec.domains), found[0])
        return next(iter(found), None)

    def named(self, name: str) -> tuple[Spec, ...]:
        """Every version of a plugin, in any namespace."""
        return tuple(
            spec
            for spec in self._claims(name)
            if any(
                self.find(name, spec.version, namespace, domain) is spec
                for namespace in spec.namespaces
                for domain in ("", *spec.domains)
            )
        )

    def _claims(self, name: str) -> list[Spec]:
        inherited = (spec for base in self._bases for spec in base._claims(name))
        return list(dict.fromkeys((*inherited, *self._own.get(name, ()))))

    def explain_missing(self, name: str, version: str, namespace: str = "") -> Finding:
        """Names the nearest match, and the field in which it differs."""
        known = [(spec.version, space) for spec in self.named(name) for space in spec.namespaces]
        actual = {"name": repr(name), "version": repr(version), "namespace": repr(namespace)}
        if not known:
            fix = suggest(name, self.names)
            return Finding(Code.UNKNOWN_PLUGIN, f"No plugin is named {name!r}.", "", actual, fix)
        if any(key[0] == version for key in known):
            message = f"{name} {version} exists, but not in the namespace {namespace!r}."
            field, choices = "namespace", {key[1] for key in known if key[0] == version}
        else:
            message = f"{name} exists, but not in version {version!r}."
            field, choices = "version", {key[0] for key in known}
        fix = f"Set the {field} to {' or '.join(map(repr, sorted(choices)))}."
        return Finding(Code.UNKNOWN_PLUGIN, message, "", actual, fix)


class _Folder(Registry):
    """Files that are named for their plugins. Each is read when its plugin is first asked for."""

    def __init__(self, folder: Path, vendor: str = "") -> None:
        super().__init__()
        self._vendor = vendor
        self._files: Mapping[str, Path] = dict(
            sorted((file.name.removesuffix(_SUFFIX), file) for file in folder.glob(f"*{_SUFFIX}"))
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._files)

    @property
    def own_names(self) -> frozenset[str]:
        return frozenset(() if self._vendor else self._files)

    def _claims(self, name: str) -> list[Spec]:
        if name in self._files and name not in self._own:
            read = sorted(read_spec_file(self._files[name]).specs, key=lambda spec: spec.version)
            assert all(spec.name == name for spec in read), f"{self._files[name]} is misnamed"
            # Of two threads that read a file at once, both return the specs of the first.
            self._own.setdefault(name, [replace(spec, vendor=self._vendor) for spec in read])
        return self._own.get(name, [])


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


def added_files(path: str | PathLike[str]) -> list[Path]:
    """As `spec_files`, less the vendors' contracts in a copy of `BUILTIN_FOLDER`.

    Those apply already, and several have the name of one of ours.
    """

    def is_shipped(file: Path) -> bool:
        shipped = vendor_file(file.relative_to(path).as_posix())
        return bool(shipped and shipped.is_file() and shipped.read_bytes() == file.read_bytes())

    files = spec_files(path)
    return [file for file in files if not is_shipped(file)] or files


def vendor_file(name: str) -> Path | None:
    """Where a file such as "nvidia/X.yaml" is installed. None if it is in no vendor's folder."""
    return BUILTIN_FOLDER / name if name.rpartition("/")[0] in VENDORS else None


def vendor_file_names(plugins: Iterable[str]) -> list[str]:
    """Of the vendors' contracts for these plugins, as `vendor_file` takes them."""
    files = {f"{plugin}{_SUFFIX}" for plugin in plugins}
    shipped = (file for key in VENDORS for file in sorted((BUILTIN_FOLDER / key).iterdir()))
    return [f"{file.parent.name}/{file.name}" for file in shipped if file.name in files]


def load_specs(*paths: str | PathLike[str], base: Registry | None = None) -> Registry:
    """The specs in these files and folders, over those of `base`, which defaults to ours.

    Raises OSError or SpecError for a file that cannot be read at all. A spec with lesser defects
    is kept, and reports them when a call is checked against it.
    """
    files = {file.resolve(): file for path in paths for file in added_files(path)}
    specs = [spec for file in files.values() for spec in read_spec_file(file).specs]
    claimed: dict[tuple[str, str, str], Spec] = {}
    for spec in specs:
        for namespace in spec.namespaces:
            first = claimed.setdefault((spec.name, spec.version, namespace), spec)
            if first is not spec:
                message = f"{spec} is already specified at {first.place}."
                raise SpecError(Finding(Code.DUPLICATE_KEY, message, place=spec.place))
    return Registry(specs, [builtin_specs() if base is None else base])


@cache
def builtin_specs() -> Registry:
    """The contracts of this library's own plugins."""
    return _Folder(BUILTIN_FOLDER)


@cache
def vendor_specs() -> Registry:
    """Our contracts for the plugins of NVIDIA and mmdeploy."""
    return Registry(bases=[_Folder(BUILTIN_FOLDER / key, name) for key, name in VENDORS.items()])


@cache
def default_specs() -> Registry:
    """What a model's nodes are held to. Outside our namespace, a vendor's plugin keeps its name."""
    return Registry(bases=[builtin_specs(), vendor_specs()])
