"""Two projects' TensorRT libraries, in one process with ours. One is the manual's example."""

import os
import shutil
import sys
from importlib.util import find_spec

import pytest

from safe_plugins._runtime import library
from safe_plugins.scaffold._new import write_project
from tests.conftest import ROOT
from tests.docs.pages import Page
from tests.packaging.support import run

HEADERS = os.environ.get("SP_TENSORRT_INCLUDE")
SCALE = Page(ROOT / "docs" / "own-plugins.md").blocks[0].text
FIELDS = (
    SCALE.replace("name: Scale", 'name: Fields\nnamespaces: ["", mine]')
    .replace("[factor]", "[factor, mode, big]\n    attributes_required: [mode, big]")
    .replace("{factor: float32}", "{factor: float32, mode: char, big: int64}")
    .replace("{factor: 1}", "{factor: 1, big: 1}")
    .replace('"x_0, x_1"', "\"x_0 * (2 if mode == 'twice' else 1), x_1 // big\"")
)
MODEL = """<ir_version: 10, opset_import: ["" : 18]>
g (float[n, 8] x, float[1, 1, 4, 4] image) => (float[rows, 4] z, float[1, 1, 2, 2] pooled) {
  y = Scale <factor = 2.0> (x)
  z = Fields <mode = "twice", big = 2, plugin_namespace = "mine"> (y)
  pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (image)
}"""
CPU_KERNEL = """#include "plugin.hpp"
namespace plugin::cpu {
int64_t workspace_bytes(const Call&) { return 0; }
Error run(const Call& call) {
  call.x.with_type([&](auto zero) {
    using T = decltype(zero);
    const auto x = call.x.as<T>();
    for (int64_t at = 0; at < x.size(); ++at) call.y.as<T>()[at] = x[at] * call.factor;
  });
  return nullptr;
}
}"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not HEADERS, reason="SP_TENSORRT_INCLUDE is not set"),
    pytest.mark.skipif(not find_spec("tensorrt_rtx_bindings"), reason="it needs TensorRT-RTX"),
]


def build(folder, *options):
    options += "-DSP_CUDA_ARCHITECTURES=80", f"-DSP_TENSORRT_INCLUDE={HEADERS}"
    run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "build")


def test_several_projects_build_one_engine(tmp_path):
    for name, text in ("scale", SCALE), ("fields", FIELDS):
        (tmp_path / f"{name}.yaml").write_text(text)
        write_project(tmp_path / f"{name}.yaml", tmp_path / name)
    shutil.copy(ROOT / "examples" / "scale.cu", tmp_path / "scale" / "cuda.cu")
    (tmp_path / "scale" / "cpu.cpp").write_text(CPU_KERNEL)
    (tmp_path / "scale" / "reference.py").write_text("def reference(x, factor): return x * factor")
    build(tmp_path / "scale")
    run("ctest", "--test-dir", tmp_path / "scale" / "build", "--output-on-failure")
    build(tmp_path / "fields", "-DSP_SANITIZERS=OFF", "-DCMAKE_BUILD_TYPE=None")

    (tmp_path / "model.onnxtxt").write_text(MODEL)
    tool = sys.executable, "-m", "safe_plugins"
    command = [*tool, "build", "model.onnxtxt", "--minShapes=x:1x8", "--maxShapes=x:9x8"]
    in_python = "--project=scale/build", "--project=fields/build"
    in_cpp = [f"--spec={name}.yaml" for name in ("scale", "fields")]
    in_cpp += [f"--library={of}/build/lib{of}_plugin_tensorrt.so" for of in ("scale", "fields")]
    in_cpp.append(f"--library={library.DIRECTORY / 'libsafe_plugins_tensorrt.so'}")
    for name, options in ("python", in_python), ("cpp", in_cpp):
        run(*command, *options, "-o", name, cwd=tmp_path)
        assert b"twice" in (tmp_path / name).read_bytes()
