"""bfloat16 as a storage type, wherever an array enters or leaves."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import safe_plugins as sp
from checkers import Call, Tolerance, Weights
from safe_plugins import reference
from safe_plugins._runtime import serialization
from safe_plugins.verification import compare, verify_call
from tests.safe_plugins._runtime.test_dlpack import TYPE_CODE, Edited
from tests.safe_plugins._runtime.test_library import run
from tests.safe_plugins.tensorrt import support
from tests.safe_plugins.test_functions import POOL, channels_last, misaligned

X = np.random.default_rng(0).standard_normal((2, 8, 7, 9)).astype(bfloat16)
Y = reference.max_pool(X, **POOL).astype(bfloat16, order="C")
FIELDS = {"kernel_shape": POOL["kernel"], "strides": POOL["stride"], "pads": POOL["padding"]}


def by_dlpack(array):
    return Edited(array.view(np.uint16), TYPE_CODE, b"\4")  # kDLBfloat


def assert_right(result):
    assert (result.dtype, result.shape, result.tobytes()) == (Y.dtype, Y.shape, Y.tobytes())


@pytest.mark.parametrize("layout", [np.copy, np.asfortranarray, channels_last, misaligned])
@pytest.mark.parametrize("wrap", [np.asarray, by_dlpack])
def test_a_function(wrap, layout):
    assert_right(sp.max_pool(wrap(layout(X)), **POOL))
    sp.max_pool(X, **POOL, out=wrap(out := layout(np.zeros_like(Y))))
    assert_right(out)


def test_channels_last_is_kept():
    assert sp.max_pool(channels_last(X), **POOL).strides == channels_last(Y).strides


def test_a_padded_format():
    x = sp.to_format(X[:, :5], "HWC8")
    assert not x.data[..., 5:].any()
    assert sp.from_format(sp.max_pool(x, **POOL)).tobytes() == Y[:, :5].tobytes()


@pytest.mark.parametrize("wrap", [np.asarray, by_dlpack])
def test_a_loaded_plugin(wrap):
    plugin = sp.load("MaxPoolPlugin", "1", [sp.Tensor(X.dtype, X.shape)], FIELDS)
    plugin.enqueue([wrap(X)], [wrap(out := np.zeros_like(Y))])
    assert_right(out)


@pytest.mark.torch
def test_tensors_alone_and_beside_numpy():
    import torch

    x = torch.tensor(X.astype(np.float32)).bfloat16()
    y = sp.max_pool(x, **POOL)
    assert y.dtype == torch.bfloat16
    assert_right(sp.to_format(y, "linear").data)
    sp.max_pool(x, **POOL, out=(array := np.zeros_like(Y)))
    assert_right(array)
    assert torch.equal(sp.max_pool(X, **POOL, out=torch.zeros_like(y)), y)


def test_verification_needs_no_import_by_the_caller():
    run(f"""
from checkers import Call
from safe_plugins.verification import verify_call
assert verify_call(Call("MaxPoolPlugin", "1", (sp.Tensor("bfloat16", {X.shape}),), {FIELDS})).passed
""")


def test_verification_in_a_padded_format():
    call = Call("MaxPoolPlugin", "1", (sp.Tensor("bfloat16", (2, 5, 7, 9), "HWC8"),), FIELDS)
    assert verify_call(call).passed


def test_infinity_stands_only_for_what_is_too_large_to_store():
    given, tolerance = np.array([np.inf], bfloat16), Tolerance(0, 2**-8)
    verdicts = [compare(given, np.array([of]), tolerance)[0] for of in (4e38, 3e38)]
    assert verdicts == [True, False]


def test_weights_in_a_state():
    call = Call("Any", "1", (), {"gamma": Weights("bfloat16", X.shape)})
    restored, weights = serialization.decode(serialization.encode(call, {"gamma": X}))
    assert restored == call
    assert (weights["gamma"].dtype, weights["gamma"].tobytes()) == (X.dtype, X.tobytes())


def test_weights_in_tensorrts_fields():
    trt = support.tensorrt()
    from safe_plugins.tensorrt import fields

    collection = fields.Collection({"gamma": Y.ravel()})
    field = collection.fields[0]
    assert_right(fields._values(field).reshape(Y.shape))
    assert (field.type, field.size) == (trt.PluginFieldType.BF16, Y.size)
