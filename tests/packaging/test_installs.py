"""Installs of the last commit, used outside the checkout. They build, and need a package index.

SAFE_PLUGINS_PYTHONS lists the interpreters to install for, separated as in PATH. The default is
the one that runs the tests. SAFE_PLUGINS_NVCC_12 names an nvcc of CUDA 12.
"""

import os
import sys
import zipfile
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.docs.shell import Shell, variables_with
from tests.packaging.support import EXAMPLE_OUTPUT, build_example, dynamic_section, run
from tests.safe_plugins.scaffold import test_tutorial

pytestmark = pytest.mark.slow

PYTHONS = os.environ.get("SAFE_PLUGINS_PYTHONS", sys.executable).split(os.pathsep)
NVCC_12 = os.environ.get("SAFE_PLUGINS_NVCC_12")
CPU_ONLY = {"CMAKE_ARGS": "-DSP_CUDA=OFF", "SKBUILD_BUILD_DIR": "build/wheel"}
CPU_LIBRARIES = "safe_plugins", "safe_plugins_threads"
# The sources that a project from `safe-plugins new` compiles.
SHIPPED = [
    "harness",
    *(f"native/{name}" for name in ("core", "include", "scaffold", "tensorrt", "threads")),
]
SHIPPED += ["native/cuda/enable.cmake", "native/cuda/toolchain.cmake"]

POOL = """
import numpy as np, safe_plugins as sp
x = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
print(*sp.max_pool(x, kernel=2, stride=2).astype(int).ravel())
"""


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", ROOT, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Built in a clone that has been worked in."""
    for litter in "safe_plugins/lib/libstale.so", "checkers/__pycache__/stale.pyc":
        (clone / litter).parent.mkdir()
        (clone / litter).touch()
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, clone, **CPU_ONLY)
    (path,) = folder.iterdir()
    return path


def test_the_wheel_holds_the_packages_and_nothing_else(wheel, clone):
    sources = run("git", "ls-files", "safe_plugins", "checkers", "specs", cwd=clone).split()
    expected = {f"checkers/{name}" if name.startswith("specs/") else name for name in sources}
    expected.remove("checkers/specs")
    built = [f"lib{name}.so{suffix}" for name in CPU_LIBRARIES for suffix in ("", ".0")]
    built += [path.name for path in (clone / "native" / "include").iterdir()]
    package = "Config", "ConfigVersion", "Targets", "Targets-release"
    built += [f"cmake/SafePlugins/SafePlugins{name}.cmake" for name in package]
    built += [
        f"cmake/SafePlugins/{name}" for name in run("git", "ls-files", *SHIPPED, cwd=clone).split()
    ]
    expected |= {f"safe_plugins/lib/{name}" for name in built}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_verifies_pools_and_links(source, python, clone, request, tmp_path):
    what = request.getfixturevalue("wheel") if source == "wheel" else f"git+{clone.as_uri()}"
    run(python, "-m", "venv", tmp_path / "venv")
    commands = tmp_path / "venv" / "bin"
    run(commands / "pip", "install", "--no-compile", what, **CPU_ONLY)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "specs").mkdir()
    (packages / "specs" / "openapi.yaml").write_text("[another project's file")

    model, shapes = ROOT / "examples/detector.onnxtxt", "--shapes=images:2x3x224x224,boxes:16x5"
    assert "ROIAlign_TRT" in run(commands / "safe-plugins", "verify", model, shapes, cwd=tmp_path)
    assert "libsafe_plugins.so" in run(commands / "safe-plugins", "audit", cwd=tmp_path)
    assert run(commands / "python", "-c", POOL, cwd=tmp_path) == EXAMPLE_OUTPUT

    folder = run(commands / "safe-plugins", "--cmake-dir", cwd=tmp_path).strip()
    assert Path(folder).is_relative_to(packages)
    assert run(build_example(tmp_path, f"-DSafePlugins_DIR={folder}")) == EXAMPLE_OUTPUT


def test_a_cmake_install_can_be_moved_and_linked(clone, tmp_path):
    build, prefix = clone / "build" / "plain", tmp_path / "moved"
    run("cmake", "-S", clone, "-B", build, "-G", "Ninja", "-DSP_CUDA=OFF")
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", tmp_path / "first")
    (tmp_path / "first").rename(prefix)

    program = build_example(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert run(program) == EXAMPLE_OUTPUT
    assert "[libsafe_plugins.so.0]" in dynamic_section(program)
    assert (prefix / "include" / "safe_plugins.h").is_file()
    names = list(prefix.glob("lib*/libsafe_plugins.so*"))
    assert (len(names), len({name.resolve() for name in names})) == (3, 1)


@pytest.mark.skipif(not NVCC_12, reason="SAFE_PLUGINS_NVCC_12 is not set")
def test_the_cuda_library_compiles_with_cuda_12(clone):
    build = clone / "build" / "cuda12"
    options = "-DSP_CUDA=ON", "-DSP_CUDA_ARCHITECTURES=87-real"
    options += ("-DCMAKE_BUILD_WITH_INSTALL_RPATH=ON",)  # by which it must find its runtime
    run("cmake", "-S", clone, "-B", build, "-G", "Ninja", *options, CUDACXX=NVCC_12)
    run("cmake", "--build", build, "--target", "safe_plugins_cuda")
    path = build / "native" / "libsafe_plugins_cuda.so"
    assert "[libcudart.so.12]" in dynamic_section(path)
    run(sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1]).sp_cuda_backend", path)


def test_the_tutorial_works_from_a_wheel(wheel, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    commands = tmp_path / "venv" / "bin"
    run(commands / "pip", "install", "--no-compile", f"{wheel}[tensorrt-rtx]")
    variables = variables_with(commands, TUTORIAL=str(test_tutorial.TUTORIAL), PYTHONPATH="")
    (folder := tmp_path / "empty").mkdir()
    test_tutorial.follow(folder, Shell(variables, is_installed=True))
    assert str(tmp_path / "venv") in (folder / "bev/build/CMakeCache.txt").read_text()
