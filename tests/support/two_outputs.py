"""An operator with four inputs and two outputs, which only the tests have: tests/two_outputs."""

import contextlib
import functools
from unittest import mock

import numpy as np

from checkers import load_specs
from safe_plugins._runtime import dispatch, library, native
from tests.conftest import ROOT
from tests.runner.building import build

SOURCE = ROOT / "tests" / "two_outputs"
BUILD = ROOT / "build" / "two-outputs"
SPEC = SOURCE / "AddAndShift_PluginConfig.yaml"


@functools.cache
def spec():
    return load_specs(SPEC).find("AddAndShift", "1")


def libraries():
    """A folder of CPU libraries that hold this operator alone, with their headers."""
    return build(SOURCE, BUILD, "libraries").parent


@contextlib.contextmanager
def installed():
    """Has this process open those libraries in place of the package's."""
    with mock.patch.object(library, "DIRECTORY", libraries()):
        _forget_libraries()
        try:
            yield
        finally:
            _forget_libraries()


def _forget_libraries():
    for cached in library.open_library, native.declared_fields, native.cpu_backends:
        cached.cache_clear()
    dispatch._plans.clear()


@np.errstate(all="ignore")
def reference(inputs, attributes):
    a, b, c, keys = inputs
    total = (a.astype(np.float32) + b.astype(np.float32) + c).astype(a.dtype)
    return total.astype(float), keys.astype(float) + attributes["offset"]
