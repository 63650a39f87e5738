"""Several outputs through the life cycle, and bfloat16's rounding, on every back end."""

import platform
import shutil

import numpy as np
import pytest
from ml_dtypes import bfloat16

from checkers import Call, Tensor
from checkers.checking import check_against
from tests.conftest import ROOT
from tests.kernels import spec_cases, tester
from tests.runner.building import build
from tests.runner.process import Runner
from tests.support.two_outputs import BUILD, SOURCE, reference, spec


def emulated_aarch64():
    if platform.machine() != "x86_64" or not all(
        map(shutil.which, ["aarch64-linux-gnu-g++", "qemu-aarch64"])
    ):
        pytest.skip("it needs g++-aarch64-linux-gnu and qemu-user, on x86-64")
    toolchain = f"--toolchain={ROOT / 'native/aarch64.cmake'}"
    program = build(SOURCE, BUILD.with_name("two-outputs-aarch64"), "cpu_runner", toolchain)
    return Runner("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program)


@pytest.fixture(
    scope="module", params=["cpu", "cuda", pytest.param("aarch64", marks=pytest.mark.slow)]
)
def check(request):
    name = request.param
    if name == "aarch64" and not request.config.getoption("slow"):
        pytest.skip("`pytest --slow` runs it")
    runner = (
        emulated_aarch64() if name == "aarch64" else Runner(build(SOURCE, BUILD, f"{name}_runner"))
    )

    def check(case):
        for backend in runner.backends:
            with tester.noting(f"on {backend}", case):
                reply = runner.run(case, backend, against_page=case.misalignment == 1)
                assert reply.status == 0, runner.report()
                tester.verify(case, reply.output, reply.faults)

    with runner:
        assert runner.backends
        yield check


def case_with(a, b, c, keys=(), misalignment=0):
    data = {"a": a, "b": b, "c": np.float32(c), "keys": np.int32(keys)}
    inputs = tuple(Tensor(array.dtype.name, array.shape) for array in data.values())
    checked = check_against(spec(), Call("AddAndShift", "1", inputs, {"offset": 2**31 - 1}))
    return spec_cases.case_from(checked, data, reference, misalignment)


def test_calls_drawn_from_the_spec(check):
    cases = list(spec_cases.cases_from(spec(), 30, reference))
    assert len({(case.inputs[0].dtype, case.inputs[0].format) for case in cases}) == 3
    for case in cases:
        check(case)


@pytest.mark.parametrize("elements", [0, 5])
@pytest.mark.parametrize("keys", [[], [2**31 - 1, -7]])
def test_each_output_may_be_empty(check, elements, keys):
    """The runner passes an empty tensor as null."""
    x = np.arange(elements, dtype=np.float32).reshape(1, 1, -1)
    check(case_with(x, x, x, keys))


@pytest.mark.parametrize("misalignment", [0, 3], ids=["packs", "single elements"])
def test_bfloat16_rounds_to_nearest_even_and_keeps_nan(check, misalignment):
    """Each upper half with the lower halves at and beside a tie, and at both ends."""
    upper = np.arange(2**16, dtype=np.uint32)[:, None] << 16
    c = (upper | np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])).view(np.float32)[None]
    zeros = np.full(c.shape, -0.0, bfloat16)
    check(case_with(zeros, zeros, c, misalignment=misalignment))


@pytest.mark.parametrize("misalignment", [0, 3], ids=["packs", "single elements"])
def test_every_bfloat16_is_read_exactly(check, misalignment):
    a = np.arange(2**16, dtype=np.uint16).view(bfloat16).reshape(1, 1, -1)
    zeros = np.full(a.shape, -0.0, bfloat16)
    check(case_with(a, zeros, zeros, misalignment=misalignment))
