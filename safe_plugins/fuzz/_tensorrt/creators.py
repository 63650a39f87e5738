"""Loads a library or a Python module, and finds the creator of a spec's plugin."""

from __future__ import annotations

import ctypes
import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from checkers import Spec
from safe_plugins.fuzz._cases import FuzzError, MissingPlugin
from safe_plugins.tensorrt.bindings import trt

_held: list[object] = []  # the registry does not own its creators


def load_creator(
    spec: Spec, library: Path, namespaces: Sequence[str]
) -> tuple[trt.IPluginCreatorV3One, str]:
    """The creator, and the namespace in which it is registered."""
    registry = trt.get_plugin_registry()
    # TensorRT's own must not answer for the user's, and it refuses a library that shares any name.
    for built_in in list(registry.all_creators or ()):
        registry.deregister_creator(built_in)
    if library.suffix == ".py":
        _import(library)
    else:
        _load(library)
    for namespace in namespaces:
        if creator := registry.get_creator(spec.name, spec.version, namespace):
            if not isinstance(creator, trt.IPluginCreatorV3One):
                raise FuzzError(f"the creator of {spec} in {library} is not an IPluginCreatorV3One")
            return creator, namespace
    raise MissingPlugin.of(library, spec, namespaces[0], _identities())


def register(creator: trt.IPluginCreatorV3One) -> None:
    _held.append(creator)
    trt.get_plugin_registry().register_creator(creator, creator.plugin_namespace)


def _identities() -> set[tuple[str, str, str]]:
    creators = trt.get_plugin_registry().all_creators or ()
    return {(one.name, one.plugin_version, one.plugin_namespace) for one in creators}


def _load(library: Path) -> None:
    # One that registers itself may expect TensorRT's functions without being linked to them.
    mapped = Path("/proc/self/maps").read_text(errors="replace")
    for path in set(re.findall(r" (/.*/lib(?:nvinfer|tensorrt_rtx)\.so[.\d]*)$", mapped, re.M)):
        ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    try:
        opened = ctypes.CDLL(str(library.resolve()))
    except OSError as error:
        raise FuzzError(f"{library} cannot be loaded: {error}") from error
    if hasattr(opened, "getCreators") and hasattr(opened, "setLoggerFinder"):
        trt.get_plugin_registry().load_library(str(library.resolve()))
    elif hasattr(opened, "getCreators") and not _identities():
        raise FuzzError(f"TensorRT refuses {library}, as it does not export setLoggerFinder")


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
