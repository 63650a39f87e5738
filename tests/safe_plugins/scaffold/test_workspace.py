"""A user's workspace may be largest in the middle of a profile. Enqueue must then refuse."""

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins._host import Host, Refused, TensorRange
from safe_plugins._runtime.project import open_project
from safe_plugins.scaffold._new import write_project
from tests.safe_plugins.scaffold import test_adapters
from tests.safe_plugins.tensorrt import hosts, support
from tests.safe_plugins.tensorrt.drivers import PythonDriver

pytestmark = test_adapters.pytestmark

KERNEL = """#include "plugin.hpp"
namespace plugin::SP_TARGET {
int64_t workspace_bytes(const Call& call) { return call.x.shape[0] == 5 ? 129 : 128; }
Error run(const Call&) { return nullptr; }
}"""
REFUSAL = "needs 129 bytes, and the engine has 128"


def rows(count):
    return sp.Tensor("float32", (count, 2))


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    (folder / "Scale.yaml").write_text(test_adapters.SCALE)
    write_project(folder / "Scale.yaml", folder)
    for name in "cpu.cpp", "cuda.cu":
        (folder / name).write_text(KERNEL)
    test_adapters.build(folder, "-DSP_SANITIZERS=OFF", "-DCMAKE_BUILD_TYPE=None")
    return folder / "build"


def stored_by_python(build):
    with_range = [[rows(count)] * 2 for count in (1, 9, 9)]
    plugin = python_plugin(build, {}, "BUILD")
    plugin.configure(with_range)
    assert plugin.workspace_size(with_range) == 128
    return plugin.stored()


def python_plugin(build, fields, phase):
    trt = support.tensorrt()
    from safe_plugins.tensorrt.adapter import Creator
    from safe_plugins.tensorrt.fields import Collection

    project, given = open_project(build), Collection(fields)
    creator = Creator(*project.specs, "cpu", project)
    listed = trt.PluginFieldCollection_(given.fields)
    return PythonDriver(creator.create_plugin("layer", listed, getattr(trt.TensorRTPhase, phase)))


def test_the_python_adapter(build):
    context = python_plugin(build, stored_by_python(build), "RUNTIME").attach(object())
    x, y, workspace = np.zeros((3, 64), np.float32)
    buffers, aligned = [x.ctypes.data, y.ctypes.data], -(-workspace.ctypes.data // 64) * 64
    context.change_shapes([rows(4)] * 2)
    context.enqueue([rows(4)] * 2, buffers, aligned)
    with pytest.raises(sp.Error, match=REFUSAL):
        context.enqueue([rows(5)] * 2, buffers, aligned)


@pytest.mark.parametrize("adapter", [hosts.STANDARD, hosts.SAFE])
def test_the_cpp_adapters(build, adapter):
    profile = [TensorRange(rows(1), (9, 2), (True, False))]
    largest = profile if adapter == hosts.STANDARD else [rows(9)]
    with Host(build / f"libscale_plugin_{adapter}.so") as host:
        creator = host.creator("Scale", "1")
        plugin = creator.create(hosts.to_fields({"factor": 1.0}))
        plugin.configure(largest, largest)
        assert plugin.workspace_size(largest, largest) == 128
        state = plugin.serialize()
        assert set(hosts.to_fields(stored_by_python(build))) <= set(state)
        context = creator.restore(state).attach()
        if adapter == hosts.STANDARD:
            context.change_shapes([rows(4)], [rows(4)])
        context.enqueue([rows(4)], [rows(4)], 128)
        with pytest.raises(Refused, match=REFUSAL):
            context.enqueue([rows(5)], [rows(5)], 128)
