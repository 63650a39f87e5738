import copy
import hashlib
import json
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest

import safe_plugins as sp
from checkers.expressions import symbol
from safe_plugins import reference

NORM = "CustomSkipLayerNormPluginDynamic"
X = np.random.default_rng(2).standard_normal((2, 3, 4, 6), np.float32)
POOL = {"kernel_shape": (2, 2), "strides": (2, 2), "pads": (0, 0)}
POOLED = reference.max_pool(X, kernel=2, stride=2)
GAMMA, BETA = np.float16([[1, 2, 3, 4, 5, 6], [0.5, 0, -0.5, 1, 0, -1]])
STORED_STATE = Path(__file__).with_name("version_1") / "norm.state"


def load_pool(format="linear", **options):
    return sp.load("MaxPoolPlugin", "1", [sp.Tensor("float32", X.shape, format)], POOL, **options)


def load_norm(gamma=GAMMA):
    attributes = {"type_id": 0, "bias": GAMMA[::-1], "gamma": gamma, "beta": BETA, "epsilon": 1e-5}
    return sp.load(NORM, "6", [sp.Tensor("float32", X.shape)] * 2, attributes)


def assert_is_the_norm(plugin):
    y = np.empty_like(X)
    plugin.enqueue([X, X], [y])
    expected = reference.skip_layer_norm(X, X, GAMMA, BETA, bias=GAMMA[::-1], epsilon=1e-5)
    np.testing.assert_allclose(y, expected, atol=1e-5)


def blank():
    return np.empty(POOLED.shape, np.float32)


def test_a_loaded_plugin_describes_itself():
    plugin = load_pool()
    assert plugin.inputs == (sp.Tensor("float32", X.shape),)
    assert plugin.outputs == (sp.Tensor("float32", (2, 3, 2, 3)),)
    assert (plugin.device, plugin.backend) == ("cpu", sp.backends()[0])
    assert load_pool(backend="portable").backend == "portable"
    assert "MaxPoolPlugin 1: float32[2, 3, 4, 6] -> float32[2, 3, 2, 3]" in repr(plugin)


def test_buffers_are_arrays_or_addresses():
    first, second = blank(), blank()
    load_pool().enqueue([X], [first])
    load_pool().enqueue([X.ctypes.data], [second.ctypes.data])
    assert np.array_equal(first, POOLED)
    assert np.array_equal(second, POOLED)


def test_a_channels_last_buffer_has_its_physical_or_its_logical_shape():
    formatted = sp.to_format(X, "HWC")
    for x in (formatted, formatted.data, np.moveaxis(formatted.data, -1, 1)):
        y = np.empty((2, 2, 3, 3), np.float32)
        load_pool("HWC").enqueue([x], [y])
        assert np.array_equal(np.moveaxis(y, -1, 1), POOLED)


def test_fields_may_be_lists_and_numpy_values():
    fields = {"kernel_shape": [2, np.int64(2)], "strides": np.int32([2, 2]), "pads": [0, 0]}
    x = sp.Tensor("float32", np.array(X.shape))
    plugin = sp.load("MaxPoolPlugin", 1, (x,), fields | {"ceil_mode": np.int8(0)})
    assert plugin.serialize() == load_pool().serialize()


def test_weights_are_copied_at_load():
    gamma = GAMMA.copy()
    plugin = load_norm(gamma)
    gamma[:] = 0
    assert_is_the_norm(plugin)
    assert_is_the_norm(sp.restore(plugin.serialize()))


def test_faults_gather_until_they_are_taken():
    inputs = [sp.Tensor("float32", X.shape), sp.Tensor("float32", (1, 5))]
    plugin, y = sp.load("ROIAlign_TRT", "2", inputs, {}), np.empty((1, 3, 1, 1), np.float32)
    for box in ([9, 0, 0, 1, 1], [0, np.nan, 0, 1, 1], [0, 0, 0, 1, 1]):
        plugin.enqueue([X, np.float32([box])], [y])
    assert plugin.take_faults() == sp.Fault.BATCH_INDEX | sp.Fault.BOX_NOT_FINITE
    assert not plugin.take_faults()


def test_the_callers_workspace_is_used_and_measured():
    x, rois = np.ones((1, 32, 20, 20), np.float32), np.float32([[0, 1, 1, 18, 18]] * 50)
    inputs = [sp.Tensor("float32", x.shape), sp.Tensor("float32", rois.shape)]
    plugin = sp.load("ROIAlign_TRT", "2", inputs, {"output_height": 7, "output_width": 7})
    y, workspace = np.empty((50, 32, 7, 7), np.float32), np.zeros(plugin.workspace_size + 64, "u1")
    plugin.enqueue([x, rois], [y], workspace=workspace)
    assert workspace.any()
    np.testing.assert_allclose(y, 1, rtol=1e-6)
    with pytest.raises(sp.ConsistencyError, match=f"with {plugin.workspace_size} bytes"):
        plugin.enqueue([x, rois], [y], workspace=workspace[65:])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"plugin": "MaxPool"}, "MaxPoolPlugin"),
        ({"version": "2"}, "not in version '2'"),
        ({"inputs": [X]}, "Tensor descriptors"),
        ({"inputs": [sp.Tensor("float32", (1, 1, symbol("h"), 4))]}, "shape of inputs"),
        ({"inputs": []}, "input-count"),
        ({"attributes": None}, "must be a mapping"),
        ({"attributes": POOL | {"pads": [[0, 0]]}}, "pads must hold numbers"),
        ({"attributes": POOL | {"pads": (0.0, 0)}}, "attribute-type"),
        ({"attributes": POOL | {"pType": 1}}, "pType"),
        ({"attributes": {"colour": 1}}, "(?s)(?=.*unknown-attribute)(?=.*missing-attribute)"),
        ({"device": "gpu"}, "'cpu', 'cuda' or 'cuda:N'"),
        ({"backend": "cuda"}, "runs only"),
        ({"threads": -1}, "threads is -1"),
    ],
)
def test_load_refusals(change, message):
    good = {"plugin": "MaxPoolPlugin", "version": "1", "attributes": POOL}
    with pytest.raises(sp.ConsistencyError, match=message):
        sp.load(**good | {"inputs": [sp.Tensor("float32", X.shape)]} | change)


@pytest.mark.parametrize(
    ("gamma", "message"),
    [([1.0] * 6, "gamma must be an array"), (np.ones(6), "float64"), (GAMMA[:5], "lengths")],
)
def test_weight_refusals(gamma, message):
    with pytest.raises(sp.ConsistencyError, match=message):
        load_norm(gamma)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": X}, "inputs must be a list"),
        ({"outputs": []}, "outputs must be a list"),
        ({"inputs": [X[:1]]}, r"needs a packed float32\[2, 3, 4, 6\]"),
        ({"inputs": [X[::-1]]}, "needs a packed"),
        ({"inputs": [X.astype(">f4")]}, "is byte-swapped"),
        ({"inputs": [X.view(np.int32)]}, r"inputs\[0\] is int32"),
        ({"inputs": [sp.to_format(X, "HWC")]}, "HWC, not"),
        ({"inputs": [None]}, "must be an array"),
        ({"inputs": [0]}, "X is null"),
        ({"inputs": [-4]}, "not an address"),
        ({"inputs": [X.ctypes.data + 1]}, "not aligned"),
        ({"outputs": [X.ctypes.data]}, "overlaps"),
        ({"outputs": [np.broadcast_to(blank(), POOLED.shape)]}, "read-only"),
        ({"stream": 0}, "stream is for CUDA"),
    ],
)
def test_enqueue_refusals(change, message):
    plugin = load_pool()
    plugin.enqueue([X], [blank()])  # what it remembers of a good call must not hide a bad one
    with pytest.raises(sp.ConsistencyError, match=message):
        plugin.enqueue(**{"inputs": [X], "outputs": [blank()]} | change)


def test_restoring_gives_the_same_plugin():
    for plugin in (load_norm(), load_pool("CHW32")):
        restored = sp.restore(bytearray(plugin.serialize()), backend="portable", threads=3)
        assert (restored.inputs, restored.outputs) == (plugin.inputs, plugin.outputs)
        assert restored.serialize() == plugin.serialize()


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda plugin: pickle.loads(pickle.dumps(plugin))]
)
def test_a_copy_is_the_same_plugin_with_a_fault_word_of_its_own(duplicate):
    assert_is_the_norm(duplicate(load_norm()))
    inputs = [sp.Tensor("float32", X.shape), sp.Tensor("float32", (1, 5))]
    original = sp.load("ROIAlign_TRT", "2", inputs, {}, backend="portable")
    original.enqueue([X, np.float32([[9, 0, 0, 1, 1]])], [np.empty((1, 3, 1, 1), np.float32)])
    other = duplicate(original)
    assert (other.backend, other.serialize()) == ("portable", original.serialize())
    assert (other.take_faults(), original.take_faults()) == (0, sp.Fault.BATCH_INDEX)


def test_state_of_version_1_still_opens():
    assert_is_the_norm(sp.restore(STORED_STATE.read_bytes()))


def test_every_truncation_and_bit_flip_is_refused():
    state = load_norm().serialize()
    number = int.from_bytes(state)
    flips = ((number ^ 1 << bit).to_bytes(len(state)) for bit in range(8 * len(state)))
    for damaged in (*(state[:size] for size in range(len(state))), state + b"\0", *flips):
        with pytest.raises(sp.StateError):
            sp.restore(damaged)


def resealed(version=1, **changes):
    """The stored state with another header, and a checksum that fits."""
    state = STORED_STATE.read_bytes()
    end = 16 + struct.unpack_from("<I", state, 12)[0]
    header = json.dumps(json.loads(state[16:end]) | changes).encode()
    body = state[:8] + struct.pack("<II", version, len(header)) + header + state[end:-32]
    return body + hashlib.sha256(body).digest()


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: "SAFEPLUG", sp.StateError, "must be bytes"),
        (lambda: b"\x08\x09onnx" * 20, sp.StateError, "not a serialised plugin"),
        (lambda: resealed(version=2), sp.StateError, "version 2, and this release reads 1"),
        (lambda: resealed(inputs=7), sp.StateError, "malformed"),
        (lambda: resealed(inputs=[["float32", [-1], "linear"]]), sp.StateError, "malformed"),
        (lambda: resealed(fields={"epsilon": {}}), sp.StateError, "malformed"),
        (lambda: resealed(weights=[]), sp.StateError, "belong to no weight"),
        (lambda: resealed(weights=[["beta", "float16", [2**60]]]), sp.StateError, "malformed"),
        (lambda: resealed(fields={"type_id": 1}), sp.ConsistencyError, "type_id"),
        (lambda: resealed(plugin="Other"), sp.ConsistencyError, "unknown-plugin"),
    ],
)
def test_restore_explains_itself(make, error, message):
    with pytest.raises(error, match=message):
        sp.restore(make())


def test_an_address_may_be_a_numpy_integer():
    plugin, y = load_pool(), blank()
    scratch = np.empty(plugin.workspace_size + 64, np.uint8)
    aligned = scratch[-scratch.ctypes.data % 64 :]
    source, target, workspace = np.uint64([array.ctypes.data for array in (X, y, aligned)])
    plugin.enqueue([source], [target], workspace=workspace)
    assert np.array_equal(y, POOLED)
    with pytest.raises(sp.ConsistencyError, match="-1, given for inputs, is not an address"):
        plugin.enqueue([np.int64(-1)], [y])
