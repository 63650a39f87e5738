"""Opens TensorRT or TensorRT-RTX. Neither needs a GPU to be opened."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.util
import os
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from safe_plugins.errors import BackendError

VARIABLE = "SAFE_PLUGINS_TENSORRT"
_MODULES = ("tensorrt", "tensorrt_rtx", "tensorrt_rtx_bindings")
_RTX_LIBRARIES = "tensorrt_rtx_libs"


def module_name() -> str:
    """The one that the environment names, else one that is imported, else one that is installed."""
    chosen = os.environ.get(VARIABLE)
    names = [chosen] if chosen else sorted(_MODULES, key=lambda name: name not in sys.modules)
    for name in names:
        if name.isidentifier() and (name in sys.modules or importlib.util.find_spec(name)):
            return name
    if chosen:
        raise BackendError(f"{VARIABLE} is {chosen!r}, but no such module is installed")
    raise BackendError(
        "TensorRT is not installed; install this package with the extra [tensorrt], "
        "or with [tensorrt-rtx], which builds engines without a GPU"
    )


@functools.cache
def open_tensorrt() -> ModuleType:
    """TensorRT's Python module. Call this before anything else imports TensorRT-RTX."""
    name = module_name()
    try:
        if name.startswith("tensorrt_rtx") and _RTX_LIBRARIES not in sys.modules:
            _open_rtx_libraries()
        return importlib.import_module(name)
    except (ImportError, OSError) as error:
        raise BackendError(f"{name} is installed, but cannot be opened: {error}") from error


def outlive_tensorrt(plugin: object) -> None:
    """Keeps a Python plugin for good, so that TensorRT alone deletes it.

    Otherwise the bindings free a clone twice if TensorRT drops it unused, as a failed build does.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(plugin))


@functools.cache  # which keeps the folder until the process ends
def _open_rtx_libraries() -> tempfile.TemporaryDirectory[str] | None:
    """Opens the wheel's libraries through a folder of links.

    On a plugin node the parser looks beside itself for libtensorrt_rtx.so, and aborts without it.
    The wheel has only the versioned name.
    """
    wheel = importlib.util.find_spec(_RTX_LIBRARIES)
    if wheel is None or wheel.origin is None:
        return None
    links = tempfile.TemporaryDirectory(prefix="safe-plugins-")
    for name in ("libtensorrt_rtx.so", "libtensorrt_onnxparser_rtx.so"):
        for link in (name, f"{name}.1"):
            Path(links.name, link).symlink_to(Path(wheel.origin).with_name(f"{name}.1"))
        ctypes.CDLL(str(Path(links.name, f"{name}.1")))
    return links
