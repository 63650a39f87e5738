import struct
import zlib

import numpy as np
import pytest

from tests.native.interface import NORM, POOL, Plugin, c, ffi, tensor

WEIGHTS = dict.fromkeys(["gamma", "beta"], np.zeros(7, np.float16))
CREATIONS = [
    (b"MaxPoolPlugin", b"1", POOL | {"pads": [1, 0, 0, 1], "ceil_mode": 1}),
    (b"ROIAlign_TRT", b"2", {"spatial_scale": 0.3, "mode": 2}),
    (b"ROI_Pool", b"1", {"size": [3, 2], "scale": 0.5}),
    (NORM, b"5", {"type_id": 1, "ld": 7, "epsilon": 1e-5} | WEIGHTS),
]

# Spelled out, because state of version 1 must open in every later release.
VERSION_1 = b"".join(
    [
        b"SPLG\1\0\0\0MaxPoolPlugin\0" + b"1\0" + struct.pack("<I", 3),
        b"kernel_shape\0" + struct.pack("<4i", c.SP_INT32, 2, 2, 2),
        b"strides\0" + struct.pack("<4i", c.SP_INT32, 2, 2, 2),
        b"pads\0" + struct.pack("<4i", c.SP_INT32, 2, 0, 0),
    ]
)


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


def state_of(creation):
    plugin = Plugin()
    assert plugin.create(*creation) == c.SP_OK
    return plugin.serialize()


each_creation = pytest.mark.parametrize("creation", CREATIONS, ids=lambda made: made[0].decode())


@pytest.mark.verifies("API-5")
@each_creation
def test_state_round_trips_whatever_the_order_of_the_fields(creation):
    restored, (name, version, values) = Plugin(), creation
    assert restored.restore(state_of(creation)) == c.SP_OK
    assert restored.serialize() == state_of((name, version, list(values.items())[::-1]))


@pytest.mark.verifies("API-5")
def test_state_of_version_1_still_runs():
    plugin, y = Plugin(), np.zeros(4, np.float32)
    assert plugin.restore(sealed(VERSION_1)) == c.SP_OK
    assert plugin.configure(tensor(1, 1, 4, 4)) == c.SP_OK
    assert plugin.enqueue(plugin.launch([np.arange(16, dtype=np.float32)], y)) == c.SP_OK
    assert y.tolist() == [5, 7, 13, 15]


@pytest.mark.verifies("API-5")
@each_creation
def test_every_truncation_and_bit_flip_is_refused(creation):
    state, plugin = state_of(creation), Plugin()
    number = int.from_bytes(state)
    flips = ((number ^ 1 << bit).to_bytes(len(state)) for bit in range(8 * len(state)))
    for damaged in (*(state[:size] for size in range(len(state))), state + b"\0", *flips):
        assert plugin.restore(damaged) == c.SP_CORRUPT_STATE
        assert plugin.reports.pop()[0] == c.SP_CORRUPT_STATE


@each_creation
def test_damage_under_a_good_checksum_is_refused_or_means_what_it_says(creation):
    body, plugin = state_of(creation)[:-4], Plugin()
    for size in range(len(body)):
        assert plugin.restore(sealed(body[:size])) != c.SP_OK
    number = int.from_bytes(body)
    for bit in range(8 * len(body)):
        state = sealed((number ^ 1 << bit).to_bytes(len(body)))
        if plugin.restore(state) == c.SP_OK:
            assert plugin.serialize() == state


def test_state_too_long_to_be_a_plugins_is_refused_before_it_is_read():
    plugin = Plugin()
    status = plugin.restore(sealed(VERSION_1 + bytes(4096)))
    plugin.assert_refused(status, c.SP_CORRUPT_STATE, "not serialised plugin state")


@pytest.mark.verifies("API-5")
def test_a_later_format_version_is_named():
    plugin = Plugin()
    status = plugin.restore(sealed(VERSION_1.replace(b"SPLG\1", b"SPLG\2")))
    plugin.assert_refused(status, c.SP_CORRUPT_STATE, "version 2")


def test_short_and_null_buffers():
    plugin, size = Plugin(), ffi.new("size_t*")
    plugin.create()
    needed = len(plugin.serialize())
    short = ffi.new("char[]", needed)
    for buffer, capacity in ((short, needed - 1), (ffi.NULL, needed)):
        status = c.sp_serialize(plugin.handle, buffer, capacity, size)
        plugin.assert_refused(status, c.SP_BAD_ARGUMENT, f"{needed} bytes")
    assert not any(bytes(ffi.buffer(short)))
    assert c.sp_restore(plugin.handle, 1024, ffi.NULL, 64, ffi.NULL) == c.SP_BAD_ARGUMENT
    state = sealed(VERSION_1)
    assert c.sp_restore(plugin.handle, 1023, state, len(state), ffi.NULL) == c.SP_BAD_ARGUMENT
