"""What the C++ library exports, and how the Python adapter finds TensorRT."""

import re
import subprocess
import sys

import numpy as np
import pytest

from safe_plugins import BackendError
from safe_plugins._runtime import library
from safe_plugins.tensorrt.library import VARIABLE, module_name
from tests.conftest import ROOT
from tests.native import interface
from tests.native.interface import c, tensor
from tests.safe_plugins.tensorrt import support


def test_the_library_exports_its_entry_points_and_needs_none_of_tensorrts():
    path = support.plugin_library()
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", path], text=True)
    assert set(symbols.split()) == {
        "getCreators",
        "setLoggerFinder",
        "sp_tensorrt_set_fault_owner",
        "sp_tensorrt_take_faults",
        "sp_tensorrt_take_owner_faults",
        "sp_tensorrt_validate",
    }
    needed = re.findall(
        r"NEEDED.*\[(.*)\]", subprocess.check_output(["readelf", "-d", path], text=True)
    )
    assert f"{library.CORE}.0" in needed
    assert not any(re.search("nvinfer|tensorrt|libcuda.so", name) for name in needed)


@pytest.fixture
def validate():
    path, ffi = support.plugin_library(), interface.ffi
    header = (ROOT / "native/tensorrt/safe_plugins_tensorrt.h").read_text()
    ffi.cdef(re.sub(r"(?ms)^#ifdef __cplusplus.*?^#endif|^#[^\n]*", "", header), override=True)
    opened, listener = ffi.dlopen(str(path)), interface.Plugin()

    def call(inputs, outputs, fields=interface.POOL, name=b"MaxPoolPlugin"):
        held = [(ffi.new("char[]", key.encode()), np.int32(value)) for key, value in fields.items()]
        given = [(key, interface.address(data), c.SP_INT32, data.size) for key, data in held]
        listener.reports[:] = []
        lists = inputs, len(inputs), outputs, len(outputs), given, len(given)
        status = opened.sp_tensorrt_validate(name, b"1", *lists, listener.recorder)
        assert [report[0] for report in listener.reports] == [status] * bool(status)
        return status

    return call


def test_validation_by_name(validate):
    x, y, stored = [tensor(1, 2, 4, 6)], [tensor(1, 2, 2, 3)], {"safe_plugins_format": [1]}
    assert validate(x, y) == c.SP_OK
    assert validate(x, y, stored | interface.POOL) == c.SP_OK
    assert validate(x, y, {"safe_plugins_format": [2]} | interface.POOL) == c.SP_BAD_FIELD
    assert validate(x, y, interface.POOL | {"strides": [0, 2]}) == c.SP_BAD_FIELD
    assert validate(x, y, name=b"MaxPool") == c.SP_UNKNOWN_PLUGIN
    assert validate([tensor(1, 2, 1, 6)], y) == c.SP_BAD_TENSOR
    for wrong in ([], y * 2, [tensor(1, 2, 3, 2)], [tensor(1, 2, 2, 3, type=c.SP_FLOAT16)]):
        assert validate(x, wrong) == c.SP_BAD_TENSOR


def test_a_module_that_is_not_installed_is_named(monkeypatch):
    monkeypatch.setenv(VARIABLE, "tensorrt_of_another_kind")
    with pytest.raises(BackendError, match="tensorrt_of_another_kind"):
        module_name()


def test_importing_opens_nothing():
    program = "import sys, safe_plugins.tensorrt, safe_plugins.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).split()
    assert not [name for name in modules if name.startswith(("tensorrt", "onnx", "cuda"))]
