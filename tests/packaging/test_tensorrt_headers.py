"""Which of TensorRT's headers a build takes. A project of its own spares the search for nvcc."""

import os

import pytest

from tests.conftest import ROOT
from tests.packaging.support import attempt

PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(search CXX)
set(cudart_folder /cuda/lib)
include("{ROOT}/native/tensorrt/headers.cmake")
file(WRITE ${{CMAKE_BINARY_DIR}}/found "${{tensorrt_include}}")
"""
# Of each version's headers, what tells them apart.
TENSORRT_8 = "namespace nvinfer1 { class IPluginV2DynamicExt {}; }"
TENSORRT_10 = "namespace nvinfer1 { class IPluginV3OneBuild {}; }"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    return folder


@pytest.fixture
def search(project, tmp_path):
    """Searches as if `tmp_path` were the root folder. Returns what it took, and what it said."""

    def configure(**variables):
        root = f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
        done = attempt("cmake", "-S", project, "-B", project / "b", "-GNinja", *root, **variables)
        found = None if done.returncode else (project / "b" / "found").read_text()
        return found and found.rstrip("/"), " ".join(done.stderr.split())

    return configure


def headers(folder, text):
    folder.mkdir(parents=True)
    (folder / "NvInferRuntime.h").write_text(text)
    return str(folder)


def test_a_named_folder_comes_before_a_tarball_and_that_before_the_system_s(search, tmp_path):
    # Debian's and JetPack's packages use the folder of the compiler's triplet.
    triplet = attempt(os.environ.get("CXX", "c++"), "-print-multiarch").stdout.strip()
    system = headers(tmp_path / "usr" / "include" / triplet, TENSORRT_10)
    tarball = headers(tmp_path / "TensorRT 10" / "include", TENSORRT_10)
    named = headers(tmp_path / "named", TENSORRT_10)
    root = tmp_path / "TensorRT 10"
    assert search() == (system, "")
    assert search(TensorRT_ROOT=root) == (tarball, "")
    assert search(TensorRT_ROOT=root, SP_TENSORRT_INCLUDE=named) == (named, "")


def test_old_headers_are_passed_over_unless_they_are_named(search, tmp_path):
    old = headers(tmp_path / "usr" / "include", TENSORRT_8)
    found, said = search()
    assert found.endswith("NOTFOUND")
    assert "TensorRT 10 or later" in said

    found, said = search(SP_TENSORRT_INCLUDE=old)
    assert found is None
    assert "TensorRT 10 or later" in said


def test_a_named_folder_without_headers_is_refused(search, tmp_path):
    found, said = search(SP_TENSORRT_INCLUDE=tmp_path)
    assert found is None
    assert "has no NvInferRuntime.h" in said
