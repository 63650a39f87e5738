import os
import shlex
import shutil
import sys

import pytest

from tests.conftest import ROOT
from tests.docs.pages import repository_entries, repository_files
from tests.docs.shell import Shell, variables_with


@pytest.fixture
def built_tree(tmp_path, monkeypatch):
    """Looks like the repository after `make test`, with an empty build folder."""
    for name in {path.parts[0] for path in repository_files()} - {"examples"}:
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "build").mkdir()
    (command := tmp_path / "bin" / "safe-plugins").parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m safe_plugins "$@"\n')
    command.chmod(0o755)
    monkeypatch.chdir(tmp_path)
    return Shell(variables_with(command.parent, PYTHONPATH=str(ROOT)))


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """A copy of the repository's files, after `make run`. pip installs into its .venv."""
    folder = tmp_path_factory.mktemp("checkout")
    for path in repository_entries():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, folder / path, follow_symlinks=False)
    variables = variables_with(
        folder / ".venv" / "bin",
        HEADERS=os.environ.get("SP_TENSORRT_INCLUDE", ""),
        CUDACXX="false",  # no nvcc, until a page names one
        PYTHONPATH="",
        SP_TENSORRT_INCLUDE="",
        # To save minutes, pip's builds share their object files, and are for one GPU.
        SKBUILD_BUILD_DIR="build/wheel",
        SKBUILD_CMAKE_DEFINE="SP_CUDA_ARCHITECTURES=80-real",
    )
    shell = Shell(variables, is_installed=True)
    shell.run(f"make -C {shlex.quote(str(folder))} run")
    return folder, shell


@pytest.fixture
def fresh_tree(checkout, monkeypatch):
    folder, shell = checkout
    monkeypatch.chdir(folder)
    shell.stood_in.clear()
    return shell
