"""What nvcc made of the kernels, and proof that each check can fail."""

import os
from pathlib import Path

import pytest

from safe_plugins._runtime.library import CUDA, DIRECTORY
from tests.cuda import host
from tests.cuda import machine_code as code
from tests.cuda.coverage import Coverage, counting_in

LIBRARY = DIRECTORY / CUDA
IN_CI = bool(os.environ.get("CI"))

# Fast paths whose template arguments do not say that they move 16 bytes at a time.
STAGING_KERNELS = ["max_pool_planar"]
TUNED_KERNELS = (
    "deformable_attention",
    "max_pool",
    "pool_regions",
    "roi_align_grad",
    "skip_layer_norm",
)

pytestmark = pytest.mark.skipif(not IN_CI and not LIBRARY.exists(), reason=f"{CUDA} is not built")


def test_the_executor_accounts_for_as_many_kernels_as_the_library_has(tmp_path):
    with host.Runner("coverage", **counting_in(tmp_path)):
        pass
    compiled = {kernel.name for kernel in code.kernels(LIBRARY, "-res-usage")}
    assert len(Coverage(tmp_path).kernels) == len(compiled), "is the library out of date?"


@pytest.mark.verifies("MEM-7")
def test_no_kernel_spills_or_has_a_stack_frame():
    findings = code.with_local_memory(LIBRARY)
    assert not findings, "\n".join(findings)


@pytest.mark.verifies("MEM-7")
def test_no_kernel_calls_the_heap_or_anything_else_outside():
    assert code.outside_functions(LIBRARY) == set()


def test_the_tuned_operators_have_wide_instances_and_they_move_16_bytes_at_a_time():
    kernels = code.kernels(LIBRARY)
    wide = [kernel for kernel in kernels if kernel.is_wide]
    tuned = {kernel.unit for kernel in kernels if kernel.name.startswith(TUNED_KERNELS)}
    assert tuned
    assert tuned <= {kernel.unit for kernel in wide}
    assert code.without_wide_accesses(wide) == []


@pytest.mark.parametrize("name", STAGING_KERNELS)
def test_staging_moves_16_bytes_at_a_time(name):
    instances = [kernel for kernel in code.kernels(LIBRARY) if kernel.name.startswith(name)]
    assert instances
    assert code.without_wide_accesses(instances) == []


@pytest.mark.verifies("MEM-7")
def test_there_are_no_floating_point_atomics():
    assert code.with_floating_point_atomics(LIBRARY) == []


@pytest.mark.skipif(not IN_CI, reason="only CI builds for Orin and Hopper")
def test_orin_hopper_and_ptx_are_present():
    assert code.missing_architectures(LIBRARY) == []


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    source = Path(__file__).with_name("planted_code.cu")
    targets = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (80, 90)]
    code.tool("nvcc", *targets, "-Xcompiler=-fPIC", "-c", source, "-o", folder / "planted.o")
    code.tool("g++", "-shared", folder / "planted.o", "-o", folder / "planted.so")
    return folder / "planted.so"


def kernels_named_in(findings):
    return {finding.partition(":")[0] for finding in findings}


def on_both(*names):
    return {f"{name} on {architecture}" for name in names for architecture in ("sm_80", "sm_90")}


def test_a_planted_spill_and_frame_are_found(planted):
    assert kernels_named_in(code.with_local_memory(planted)) == on_both("spills", "has_a_frame")


def test_a_planted_allocation_is_found(planted):
    assert code.outside_functions(planted) == {"malloc"}


def test_planted_narrow_accesses_are_found(planted):
    wide = [kernel for kernel in code.kernels(planted) if kernel.is_wide]
    assert set(map(str, wide)) == on_both("narrow<float, 4>", "wide<__half, 8>")
    assert set(code.without_wide_accesses(wide)) == {
        f"{kernel}: no {access}.128"
        for kernel in on_both("narrow<float, 4>")
        for access in ("LDG", "STG")
    }


def test_planted_floating_point_atomics_are_found(planted):
    found = kernels_named_in(code.with_floating_point_atomics(planted))
    assert found == on_both("adds_floats", "adds_halves", "adds_shared_floats")


def test_missing_architectures_are_found(planted):
    assert code.missing_architectures(planted) == ["sm_87", "PTX"]
