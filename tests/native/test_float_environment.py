"""The library works in the default floating-point mode, whatever its caller's is."""

import contextlib
import ctypes
import platform
import struct

import numpy as np
import pytest

from tests.native.interface import NORM, Plugin, c, ffi, tensor
from tests.native.test_threads import thread_pool

pytestmark = [
    pytest.mark.verifies("DET-1"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the modes are bits of x86's MXCSR"),
]

MATHS = ctypes.CDLL("libm.so.6")
MXCSR_OFFSET = 28  # in fenv_t
DEFAULT = 0x1F80
MODES = {
    "upward": DEFAULT | 0x4000,
    "toward zero": DEFAULT | 0x6000,
    "flush to zero": DEFAULT | 0x8040,
    "traps on overflow and invalid operations": DEFAULT & ~0x0480,
    "the overflow flag raised": DEFAULT | 0x0008,
}


def environment():
    saved = ctypes.create_string_buffer(32)
    MATHS.fegetenv(saved)
    return saved


@contextlib.contextmanager
def mode(mxcsr):
    usual, changed = environment(), environment()
    struct.pack_into("I", changed, MXCSR_OFFSET, mxcsr)
    MATHS.fesetenv(changed)
    try:
        yield
    finally:
        MATHS.fesetenv(usual)


@pytest.mark.parametrize("name", MODES)
@pytest.mark.parametrize("threads", [1, 3])
def test_the_callers_mode_changes_no_bit_and_is_given_back(name, threads):
    rng = np.random.default_rng(0)
    terms = rng.standard_normal((2, 48, 520), np.float32)
    terms[:, ::3] *= np.float32(1e-42)
    terms[:, 1], terms[:, 2, 0] = 3e38, np.inf
    weights = rng.standard_normal((2, 520), np.float32)

    def result(mxcsr):
        plugin, y = Plugin(), np.zeros_like(terms[0])
        plugin.create(NORM, b"6", {"type_id": 0, "gamma": weights[0], "beta": weights[1]})
        assert plugin.configure(tensor(48, 520), tensor(48, 520), threads=threads) == c.SP_OK
        launch = plugin.launch(terms, y, weights)

        with thread_pool(threads) as pool:
            # As a pool of the user's own might, this one runs its tasks in that mode.
            @ffi.callback("void(void*, int32_t, void(*)(void*, int32_t), void*)")
            def run(_, count, task, argument):
                with mode(mxcsr):
                    pool.run(pool.context, count, task, argument)

            parallel_for = ffi.new("sp_parallel_for*", {"run": run})
            launch.struct.parallel_for = parallel_for
            with mode(mxcsr):
                status, after = plugin.enqueue(launch), environment()
        assert (status, *struct.unpack_from("I", after, MXCSR_OFFSET)) == (c.SP_OK, mxcsr)
        return y.tobytes()

    assert result(MODES[name]) == result(DEFAULT)


def test_a_subnormal_field_is_not_taken_for_zero():
    scale, size = np.float32([1e-42]), np.int32([1, 1])
    fields = ffi.new("sp_field[2]")
    names = [ffi.new("char[]", name) for name in (b"size", b"scale")]
    fields[0] = names[0], ffi.from_buffer(size), c.SP_INT32, 2
    fields[1] = names[1], ffi.from_buffer(scale), c.SP_FLOAT32, 1
    plugin = Plugin()
    with mode(MODES["flush to zero"]):
        status = c.sp_create(
            plugin.handle, c.SP_PLUGIN_BYTES, b"ROI_Pool", b"1", fields, 2, ffi.NULL
        )
    assert status == c.SP_OK
