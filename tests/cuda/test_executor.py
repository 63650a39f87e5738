"""The executor catches the faults planted in executor/planted.cu, and passes the sound kernels."""

import pytest

from tests.cuda import host

PLANTS = [
    ("block_barrier", "thread", "data race"),
    ("returned_struct", "thread", "data race"),
    ("barrier_before_reuse", "thread", "data race"),
    ("warp_barrier", "thread", "data race"),
    ("global_read", "address", "global-buffer-overflow"),
    ("global_write", "address", "global-buffer-overflow"),
    ("static_overrun", "address", "global-buffer-overflow"),
    ("dynamic_overrun", "address", "heap-buffer-overflow"),
    ("static_unwritten", "address", "wrong output"),
    ("dynamic_unwritten", "address", "wrong output"),
    ("wide_load", "address", "requires 16 byte alignment"),
    ("wide_store", "address", "requires 16 byte alignment"),
    ("late_await", "address", "wrong output"),
    ("late_await", "thread", "data race"),
    ("misaligned_copy", "address", "copy is misaligned"),
    ("copy_overrun", "address", "global-buffer-overflow"),
    ("early_exit", "address", "lanes diverged"),
    ("divergent_shuffle", "address", "lanes diverged"),
    ("different_barriers", "address", "different barriers"),
    ("no_blocks", "address", "the number of blocks"),
    ("too_many_blocks", "address", "the number of blocks"),
    ("too_many_threads", "address", "the number of threads"),
    ("partial_warp", "address", "the number of threads"),
    ("too_much_shared", "address", "the size of shared memory"),
]


@pytest.mark.parametrize(("kernel", "sanitizer", "report"), PLANTS)
def test_a_planted_fault_is_caught(kernel, sanitizer, report):
    result = host.run_planted(sanitizer, kernel, "faulty")
    assert result.returncode != 0
    assert report in result.stderr


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
@pytest.mark.parametrize("kernel", sorted({kernel for kernel, *_ in PLANTS}))
def test_the_same_kernel_passes_without_its_fault(kernel, sanitizer):
    result = host.run_planted(sanitizer, kernel)
    assert (result.returncode, result.stderr) == (0, "")
