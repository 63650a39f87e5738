"""The package's lib folder, which `make native` lays out as a wheel does."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

from safe_plugins._runtime import library
from tests.conftest import ROOT
from tests.packaging.support import (
    EXAMPLE,
    EXAMPLE_OUTPUT,
    attempt,
    build_example,
    dynamic_section,
    run,
)

NAMES = ["safe_plugins", "safe_plugins_threads", "safe_plugins_cuda", "safe_plugins_tensorrt"]
NAMES += ["safe_plugins_safety", "safe_plugins_safety_runtime"]
BUILT = [name for name in NAMES if (library.DIRECTORY / f"lib{name}.so").exists()]

COUNT_COPIES = """
import ctypes, sys
functions = [ctypes.CDLL(path).sp_create for path in sys.argv[1:]]
print(len({ctypes.cast(function, ctypes.c_void_p).value for function in functions}))
"""


def test_a_cmake_project_links_every_library_that_was_built(tmp_path):
    folder = run(sys.executable, "-m", "safe_plugins", "--cmake-dir", cwd=ROOT).strip()
    options = f"-DSafePlugins_DIR={folder}", "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed"
    shutil.copy(EXAMPLE, tmp_path)
    project = EXAMPLE.with_name("CMakeLists.txt").read_text()
    targets = " ".join(f"SafePlugins::{name}" for name in BUILT)
    (tmp_path / "CMakeLists.txt").write_text(f"{project}target_link_libraries(max_pool {targets})")
    program = build_example(tmp_path, *options, project=tmp_path)
    assert run(program) == EXAMPLE_OUTPUT
    assert all(f"[lib{name}.so.0]" in dynamic_section(program) for name in BUILT)


def test_the_compiler_alone_links_the_example(tmp_path):
    folder, program = library.DIRECTORY, tmp_path / "max_pool"
    run("cc", EXAMPLE, f"-I{folder}", f"-L{folder}", "-lsafe_plugins", "-o", program)
    assert run(program, LD_LIBRARY_PATH=folder) == EXAMPLE_OUTPUT


@pytest.mark.skipif("safe_plugins_tensorrt" not in BUILT, reason="it was not built")
def test_the_linker_finds_what_the_tensorrt_library_needs(tmp_path):
    (source := tmp_path / "main.c").write_text("int main(void) { return 0; }")
    libraries = f"-L{library.DIRECTORY}", "-Wl,--no-as-needed", "-lsafe_plugins_tensorrt"
    run("cc", source, *libraries, "-o", tmp_path / "main")
    assert f"[{library.TENSORRT_SONAME}]" in dynamic_section(tmp_path / "main")


@pytest.mark.parametrize("suffixes", [("", ".0"), (".0", "")])
def test_both_names_of_a_library_load_one_copy(suffixes, tmp_path):
    shutil.copy(library.DIRECTORY / library.CORE, tmp_path)  # another installation, to be ignored
    paths = [library.DIRECTORY / f"{library.CORE}{suffix}" for suffix in suffixes]
    command = sys.executable, "-IS", "-c", COUNT_COPIES, *paths
    assert run(*command, LD_LIBRARY_PATH=tmp_path) == "1\n"


def test_a_later_major_version_is_not_offered(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\n"
        "project(consumer NONE)\n"
        "find_package(SafePlugins 99 REQUIRED)\n"
    )
    folder = library.DIRECTORY / "cmake" / "SafePlugins"
    done = attempt("cmake", "-S", tmp_path, "-B", tmp_path / "b", f"-DSafePlugins_DIR={folder}")
    assert done.returncode != 0
    assert "version: 0." in done.stderr


def test_another_project_s_specs_folder_is_not_read(tmp_path):
    shutil.copytree(ROOT / "checkers", tmp_path / "checkers")
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs" / "openapi.yaml").write_text("[not a spec")
    script = (
        "import checkers; print(checkers.__file__, *(s.name for s in checkers.builtin_specs()))"
    )
    packages = str(Path(yaml.__file__).parents[1])  # -S keeps an editable install out of the way
    file, *names = run(sys.executable, "-Sc", script, cwd=tmp_path, PYTHONPATH=packages).split()
    assert file.startswith(str(tmp_path))
    assert "MaxPoolPlugin" in names
