"""State that only a struct, an enum or an extern "C" kernel's argument carries."""

import functools
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from checkers import Call, Code, Tensor
from safe_plugins._host._calls import CallKind, CudaCall
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._hosted.life_cycle import _difference
from safe_plugins.fuzz._hosted.target import HostTarget
from safe_plugins.fuzz._settings import PluginUnderTest

HERE = Path(__file__).parent
CODE = {
    "ptx": ["-arch=sm_80"],
    "debug": ["-arch=sm_80", "-G"],
    "lz4": ["-gencode=arch=compute_80,code=compute_80", "--compress-mode=speed"],
    "cubin": ["-gencode=arch=compute_80,code=sm_80", "-Xfatbin=-compress-all"],
    "older ptx": [
        "-gencode=arch=compute_80,code=compute_80",
        "-gencode=arch=compute_90,code=sm_90",
    ],
}
LOST, UNPROVED = [Code.STATE_LOST], [Code.UNSEEN_CALLS]


@pytest.fixture(scope="module")
def library_with(compile_library, tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("there is no nvcc")

    @functools.cache
    def link(code):
        kernels = tmp_path_factory.mktemp("kernels") / "structs.o"
        options = *CODE[code], "-Xcompiler=-fPIC", "-c", HERE / "structs.cu"
        subprocess.run(["nvcc", *options, "-o", kernels], check=True)
        return compile_library(f"lib{code}.so", "plugins.cpp", kernels)

    return link


def failures(library):
    spec = PluginUnderTest("Scale", "v3", "", HERE / "Scale.yaml", library).spec()
    call = Call("Scale", "v3", (Tensor("float32", (2, 3)),), {"gain": 5, "bias": 2})
    with closing(HostTarget(spec, library, [""])) as target:
        [answer] = target.answers([Case(Kind.LIFE_CYCLE, call)], timeout=60)
    assert answer.runs > 3
    return list({failure.code: failure for failure in answer.failures}.values())


@pytest.mark.parametrize(
    ("code", "kernel", "fault", "is_zeroed", "expected"),
    [
        ("ptx", "struct", "", False, []),
        ("ptx", "struct", "argument lost", False, LOST),
        ("ptx", "struct", "weights lost", False, LOST),
        ("ptx", "struct", "lost in a clone", False, LOST),
        ("ptx", "enum", "", False, []),
        ("ptx", "enum", "argument lost", False, LOST),
        ("ptx", "c", "", False, []),
        ("ptx", "c", "argument lost", False, LOST),
        ("ptx", "table", "", True, []),
        ("debug", "table", "", False, UNPROVED),  # its padding is copied to the stack
        ("ptx", "table", "argument lost", True, UNPROVED),  # at an address that is computed
        ("lz4", "struct", "", False, []),
        ("lz4", "struct", "argument lost", False, LOST),
        ("cubin", "struct", "", True, []),
        ("cubin", "struct", "", False, UNPROVED),
        ("cubin", "struct", "argument lost", True, UNPROVED),
        ("older ptx", "struct", "", False, UNPROVED),
        ("older ptx", "struct", "argument lost", False, LOST + UNPROVED),
    ],
)
def test_members_are_compared_and_padding_is_no_fault(
    library_with, code, kernel, fault, is_zeroed, expected, monkeypatch
):
    monkeypatch.setenv("KERNEL", kernel)
    monkeypatch.setenv("FAULT", fault)
    if is_zeroed:
        monkeypatch.setenv("ZEROED", "1")
    found = failures(library_with(code))
    assert [failure.code for failure in found] == expected, found


def test_a_long_launch_is_shown_by_what_differs():
    def work(gain):
        members = ", ".join(f"+{4 * at}: {gain if at == 40 else 0}" for at in range(80))
        return [CudaCall(CallKind.WORK, "scale", 0, f"<<<1, 1, 0>>>({{{members}}})")]

    launch = "scale<<<1, 1, 0>>>({{+0: 0, ..., +160: {}, ..., +316: 0}})".format
    assert _difference(work(5), work(1)) == f"runs {launch(1)}, where the original runs {launch(5)}"


def test_originals_that_differ_are_unproved(library, monkeypatch):
    monkeypatch.setenv("FAULT", "counted launches")
    [failure] = failures(library)
    assert (failure.code, failure.subject) == (Code.UNSEEN_CALLS, "originals")
