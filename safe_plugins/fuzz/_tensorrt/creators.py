"""Loads a library or a Python module, and finds the creator of a spec's plugin."""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path

from checkers import Spec
from safe_plugins.fuzz._cases import FuzzError
from safe_plugins.tensorrt.bindings import trt

_held: list[object] = []  # the registry does not own its creators


def load_creator(spec: Spec, library: Path) -> tuple[trt.IPluginCreatorV3One, str]:
    """The creator, and the namespace in which it is registered."""
    registry = trt.get_plugin_registry()
    # One of TensorRT's own plugins may have this name, and must not answer for the user's.
    for namespace in spec.namespaces:
        if built_in := registry.get_creator(spec.name, spec.version, namespace):
            registry.deregister_creator(built_in)
    before = _identities()
    if library.suffix == ".py":
        _import(library)
    elif registry.load_library(str(library.resolve())) is None:
        raise FuzzError(
            f"TensorRT cannot load {library}: it must be a shared library that exports getCreators "
            "and setLoggerFinder, or a .py file"
        )
    for namespace in spec.namespaces:
        if creator := registry.get_creator(spec.name, spec.version, namespace):
            if not isinstance(creator, trt.IPluginCreatorV3One):
                raise FuzzError(f"the creator of {spec} in {library} is not an IPluginCreatorV3One")
            return creator, namespace
    offered = "; ".join(sorted(_identities() - before)) or "no creator"
    raise FuzzError(f"{library} lacks {spec} in namespace {spec.namespaces[0]!r}; it has {offered}")


def register(creator: trt.IPluginCreatorV3One) -> None:
    _held.append(creator)
    trt.get_plugin_registry().register_creator(creator, creator.plugin_namespace)


def _identities() -> set[str]:
    creators = trt.get_plugin_registry().all_creators or ()
    return {f"{c.name} {c.plugin_version} in namespace {c.plugin_namespace!r}" for c in creators}


def _import(path: Path) -> None:
    """If the module registers no creator, this registers those that it defines."""
    for name in ("tensorrt", "tensorrt_rtx"):  # whichever it was written for
        sys.modules[name] = trt
    sys.path.insert(0, str(path.resolve().parent))
    found = importlib.util.spec_from_file_location("fuzzed_plugin", path)
    assert found is not None
    assert found.loader is not None
    module = sys.modules[found.name] = importlib.util.module_from_spec(found)
    before = _identities()
    try:
        found.loader.exec_module(module)
        for value in list(vars(module).values()) if _identities() == before else ():
            is_own = isinstance(value, type) and value.__module__ == found.name
            if is_own and issubclass(value, trt.IPluginCreatorV3One):
                register(value())
    except Exception as error:
        raise FuzzError(f"{path} cannot be imported: {type(error).__name__}: {error}") from error
