"""For a user's library: which contracts to fuzz it against, and whether the host can take it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from checkers import Spec, builtin_specs, default_specs, vendor_specs
from safe_plugins._host import Host
from safe_plugins._host._compiling import MissingHeaders, host_folder
from safe_plugins.errors import BackendError
from safe_plugins.fuzz._cases import FuzzError
from safe_plugins.fuzz._settings import PluginUnderTest
from safe_plugins.tensorrt.library import module_name

_OUR_NAMESPACE = "safe_plugins"
_MAX_LISTED = 8


def with_driver(plugin: PluginUnderTest) -> tuple[PluginUnderTest, str]:
    """Also gives why a compiled library must do with the builder, if it must."""
    if plugin.library is None:
        return plugin, ""
    plugin.library.open("rb").close()
    if plugin.library.suffix == ".py":
        return replace(plugin, uses_builder=True), ""
    if (reason := _why_no_host()) and not has_builder():
        raise FuzzError(reason)
    return replace(plugin, uses_builder=bool(reason)), reason


def has_builder() -> bool:
    try:
        return bool(module_name())
    except BackendError:
        return False


def _why_no_host() -> str:
    """Compiles it on first use, before any worker's time runs."""
    try:
        host_folder()
    except MissingHeaders as error:
        return str(error)
    return ""


def shipped_contracts(name: str | None, library: Path) -> list[PluginUnderTest]:
    """Ours and the vendors'. Where one version comes twice, the first that is there counts."""
    library.open("rb").close()
    if name is not None and name not in default_specs().names:
        missing = default_specs().explain_missing(name, version="")
        raise FuzzError(f"{missing.message} {missing.fix} For a plugin of your own, give --spec.")
    names = builtin_specs().names if name is None else (name,)
    if library.suffix == ".py" or _why_no_host():
        return [plugin for one in names for plugin in _contracts_named(one, library, ())]
    with Host(library) as host:
        listed = sorted({creator[0] for creator in host.creators()})
        # A safe library lists nothing, and answers only when asked by name.
        names = names if name else tuple(dict.fromkeys((*names, *listed)))
        known = [plugin for one in names for plugin in _contracts_named(one, library, listed)]
        present = [one for one in known if host.creator(one.name, one.version, one.namespace)]
    if not present and name is None:
        offered = ", ".join(listed[:_MAX_LISTED]) or "none that it lists"
        raise FuzzError(f"{library} has no plugin with a shipped spec ({offered}); give --spec")
    return present or known


def _contracts_named(name: str, library: Path, listed: Sequence[str]) -> Iterator[PluginUnderTest]:
    """Outside our namespace, a vendor's plugin keeps its name."""

    def plugin(spec: Spec, namespace: str) -> PluginUnderTest:
        return PluginUnderTest(name, spec.version, namespace, None, library, vendor=spec.vendor)

    ours, theirs = builtin_specs().named(name), vendor_specs().named(name)
    if len({spec.vendor for spec in theirs}) > 1:  # the library's other plugins tell whose it is
        votes = Counter(spec.vendor for other in listed for spec in vendor_specs().named(other))
        theirs = tuple(sorted(theirs, key=lambda spec: -votes[spec.vendor]))
    yield from (plugin(spec, _OUR_NAMESPACE) for spec in ours)
    yield from (plugin(spec, "") for spec in theirs)
    yield from (plugin(spec, "") for spec in ours)
