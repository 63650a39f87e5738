"""Compiles the C++ that these tests need, once for each process."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import cffi
import pytest
from cuda import pathfinder

from safe_plugins._runtime import library
from tests.conftest import ROOT
from tests.safe_plugins.tensorrt.support import HEADERS

HERE = Path(__file__).parent


@functools.cache  # which keeps the folder until the process ends
def _folder():
    return tempfile.TemporaryDirectory()


def compiled(name, sources, *options):
    unit, path = Path(_folder().name, f"{name}.cpp"), Path(_folder().name, name)
    unit.write_text("".join(f'#include "{source}"\n' for source in sources))
    command = ["g++", "-std=c++17", "-shared", "-fPIC", "-Wl,-Bsymbolic", unit, "-o", path]
    command += [f"-I{ROOT}/native", f"-I{ROOT}/native/include", library.DIRECTORY / library.CORE]
    subprocess.run([*command, *options, f"-Wl,-rpath,{library.DIRECTORY}"], check=True)
    return path


def header_options():
    if not (headers := os.environ.get(HEADERS)):
        pytest.skip(f"{HEADERS} does not name the folder of TensorRT's headers")
    # TensorRT's headers include CUDA's, which pip spreads over two packages.
    folders = headers, pathfinder.find_nvidia_header_directory("cudart"), "/usr/local/cuda/include"
    return [f"-isystem{folder}" for folder in folders if folder]


@functools.cache
def simulated_cuda_path():
    """It has no soname, so opening it by this path does not make it the process's driver."""
    return compiled("libcuda.so.1", [HERE / "simulated_cuda.cpp"])


def simulated_cuda(path=None):
    ffi = cffi.FFI()
    ffi.cdef("""
        extern int32_t primary_count, is_capturing, reads_before_failure;
        extern uint32_t bits_set_after_a_read;
        int32_t allocation_count(void);
        const char* kernel_text(void);
        void leave_running_on(uintptr_t stream);
    """)
    return ffi.dlopen(str(path or simulated_cuda_path()), os.RTLD_NOW | os.RTLD_NODELETE)
