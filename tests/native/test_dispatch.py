"""The back ends that are offered on older processors, which qemu emulates."""

import platform
import shutil
import subprocess
import sys

import pytest

from safe_plugins._runtime import library

LIST_BACKENDS = """
import ctypes, sys
c, name, index = ctypes.CDLL(sys.argv[1]), ctypes.c_char_p(), 0
c.sp_cpu_backend.restype = ctypes.c_void_p
while backend := c.sp_cpu_backend(index):
    c.sp_describe_backend(ctypes.c_void_p(backend), ctypes.byref(name), None)
    print(name.value.decode())
    index += 1
"""


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="it needs x86-64 and qemu-user",
)
@pytest.mark.parametrize(
    ("processor", "expected"),
    [
        ("Haswell", ["avx2", "portable"]),
        ("Nehalem", ["portable"]),
        ("Haswell,-fma", ["portable"]),
        ("Haswell,-f16c", ["portable"]),
        ("Haswell,-avx2", ["portable"]),
        ("Haswell,level=6", ["portable"]),  # too few leaves of cpuid to ask about AVX2
    ],
)
def test_avx2_is_offered_only_with_all_that_it_uses(processor, expected):
    program = sys.executable, "-IS", "-c", LIST_BACKENDS, library.DIRECTORY / "libsafe_plugins.so"
    done = subprocess.run(["qemu-x86_64", "-cpu", processor, *program], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode().split() == expected
