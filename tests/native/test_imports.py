"""The kernel libraries import only what is listed here, so no allocator, lock, I/O or abort."""

import re
import subprocess

import pytest

from safe_plugins._runtime import library

HARMLESS = re.compile(
    r"""
      mem(cpy|move|set|cmp) | str(cmp|len|nlen)
    | (ceil|floor|round|rint|nearbyint|trunc|sqrt|fma)f?
    | __u?(div|mod)ti3  # 128-bit division
    | __(stack_chk_(fail|guard)|mem(cpy|move|set)_chk)  # what hardening compilers add
    """,
    re.VERBOSE,
)
LAUNCHING = re.compile(
    r"""
      __cuda\w+ | __cxa_atexit  # how nvcc registers kernels
    | cuda(LaunchKernel\w*|GetLastError|PeekAtLastError|GetError(Name|String))
    """,
    re.VERBOSE,
)


def imports(path):
    """Weak references are left out: they are the C runtime's optional hooks."""
    command = ["nm", "--dynamic", "--undefined-only", "--format=posix", path]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {name.split("@")[0] for name, kind, *_ in map(str.split, lines) if kind == "U"}


def unexpected_imports(path):
    return {name for name in imports(path) if not HARMLESS.fullmatch(name)}


def test_the_cpu_library():
    assert unexpected_imports(library.DIRECTORY / library.CORE) == set()


def test_the_cuda_library():
    path = library.DIRECTORY / library.CUDA
    if not path.exists():
        pytest.skip("the CUDA library was not built")
    assert {name for name in unexpected_imports(path) if not LAUNCHING.fullmatch(name)} == set()


@pytest.mark.parametrize(
    ("allocation", "symbol"), [("__builtin_malloc(8)", "malloc"), ("new int", "_Znwm")]
)
def test_a_library_that_allocates_is_caught(tmp_path, allocation, symbol):
    source, path = f"void* get() {{ return {allocation}; }}", tmp_path / "allocates.so"
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    assert unexpected_imports(path) == {symbol}
