import functools
import os
import subprocess
from pathlib import Path

import pytest

from safe_plugins._host._compiling import HEADERS
from tests.safe_plugins.tensorrt.compiling import header_options

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def compile_library(tmp_path_factory):
    options, folder = header_options(), tmp_path_factory.mktemp("hosted")
    if not Path(os.environ[HEADERS], "NvInferSafeRuntime.h").exists():
        pytest.skip("the headers lack the safe runtime's")

    @functools.cache
    def compiled(source):
        path = folder / f"{source}.o"
        command = ["g++", "-std=c++17", "-fPIC", "-w", *options, "-c", HERE / source]
        subprocess.run([*command, "-o", path], check=True)
        return path

    def link(name, source, *link_options):
        (folder / name).parent.mkdir(exist_ok=True)
        objects = [compiled(source)] if source else ["-xc", os.devnull]
        command = ["g++", "-shared", *objects, "-Wl,--no-as-needed", *link_options]
        subprocess.run([*command, "-o", folder / name], check=True)
        return folder / name

    return link


@pytest.fixture(scope="session")
def gpu_folder(compile_library):
    driver = compile_library("gpu/libcuda.so.1", "host_gpu.cpp")
    driver.with_name("libcudart.so.13").symlink_to(driver)
    return driver.parent


@pytest.fixture(scope="session")
def library(compile_library, gpu_folder):
    """It needs libcudart and libnvinfer, and neither can be found when it runs."""
    tensorrt = compile_library("absent/libnvinfer.so", None)
    needs = f"-L{gpu_folder}", "-l:libcudart.so.13", f"-L{tensorrt.parent}", "-lnvinfer"
    return compile_library("libscale.so", "plugins.cpp", *needs)


@pytest.fixture
def gpu(gpu_folder, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(gpu_folder))
