import pickle
import tracemalloc

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins import reference
from safe_plugins._runtime import dispatch
from tests.kernels import vectors

RNG = np.random.default_rng(1)
X = RNG.standard_normal((2, 5, 9, 11), np.float32)
ROIS = np.float32([[0, 1, 2, 9, 7], [1, 4.5, 0, 10, 6], [1, -3, 5, 8, 20]])
GAMMA, BETA, BIAS = RNG.standard_normal((3, 11), np.float32)
POOL = {"kernel": (3, 2), "stride": (2, 1), "padding": (1, 0, 1, 1)}
SAMPLING = {"spatial_scale": 0.5, "sampling_ratio": 2}
ALIGN = {"output_size": (3, 2), "aligned": True, **SAMPLING}
CALLS = {
    "max_pool": ((X,), POOL),
    "roi_align": ((X, ROIS[:, 1:].copy(), np.int64([0, 1, 1])), ALIGN),
    "roi_pool": ((X, ROIS, None), {"output_size": (3, 2), "spatial_scale": 0.5}),
    "roi_align_grad": (
        (RNG.standard_normal((3, 5, 3, 2), np.float32), ROIS, None),
        {"input_shape": X.shape, "roi_end_mode": 1, **SAMPLING},
    ),
    "skip_layer_norm": ((X, X[::-1].copy(), GAMMA, BETA), {"bias": BIAS, "epsilon": 1e-5}),
}


def channels_last(array):
    return np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1) if array.ndim > 1 else array


def misaligned(array):
    moved = np.ndarray(array.shape, array.dtype, np.zeros(array.nbytes + 1, np.uint8), offset=1)
    moved[...] = array
    return moved


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


class OnlyDLPack:
    """An array of a library that the package does not know."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


LAYOUTS = {
    "fortran": np.asfortranarray,
    "channels last": channels_last,
    "reversed": lambda array: array[::-1].copy()[::-1],
    "gapped": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "misaligned": misaligned,
    "subclass": lambda array: array.copy().view(type("Subclass", (np.ndarray,), {})),
    "dlpack": lambda array: OnlyDLPack(array.copy()),
}


def assert_matches(result, name, arrays, arguments):
    expected = getattr(reference, name)(*arrays, **arguments)
    np.testing.assert_allclose(result, expected, atol=1e-5, rtol=1e-5)


@vectors.each_vector
def test_vector(path):
    vector = vectors.read(path)
    for backend in sp.backends():
        result = getattr(sp, vector.operator)(**vector.arguments, backend=backend)
        assert result.dtype == vector.expected.dtype
        vector.assert_met_by(result)


@pytest.mark.parametrize("layout", [*LAYOUTS.values(), read_only], ids=[*LAYOUTS, "read-only"])
@pytest.mark.parametrize("name", CALLS)
def test_inputs_of_any_layout(name, layout):
    arrays, arguments = CALLS[name]
    moved = [None if array is None else layout(array) for array in arrays]
    result = getattr(sp, name)(*moved, **arguments)
    assert (type(result), result.dtype) == (np.ndarray, np.float32)
    assert_matches(result, name, arrays, arguments)


@pytest.mark.parametrize("first_layout", [np.asarray, channels_last])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("name", CALLS)
def test_out_of_any_layout(name, layout, first_layout):
    arrays, arguments = CALLS[name]
    shape = getattr(reference, name)(*arrays, **arguments).shape
    out = layout(np.full(shape, np.nan, np.float32))
    assert getattr(sp, name)(first_layout(arrays[0]), *arrays[1:], **arguments, out=out) is out
    assert_matches(np.from_dlpack(out) if type(out) is OnlyDLPack else out, name, arrays, arguments)


def test_a_broadcast_input():
    arrays = X, np.broadcast_to(X[0, 0, 0], X.shape), np.broadcast_to(np.float32(2), 11), BETA
    result = sp.skip_layer_norm(*arrays, epsilon=0)
    assert_matches(result, "skip_layer_norm", arrays, {"epsilon": 0})


@pytest.mark.parametrize("overwritten", [0, 1])
def test_out_may_be_an_input(overwritten):
    arrays, arguments = CALLS["skip_layer_norm"]
    copies = [array.copy() for array in arrays]
    sp.skip_layer_norm(*copies, **arguments, out=copies[overwritten])
    assert_matches(copies[overwritten], "skip_layer_norm", arrays, arguments)


@pytest.mark.parametrize(("dtype", "channels"), [("float32", 37), ("float16", 37), ("int8", 32)])
def test_channels_last_is_kept_and_not_copied(dtype, channels):
    x = channels_last((RNG.standard_normal((2, channels, 64, 64)) * 20).astype(dtype))
    out = sp.max_pool(x, **POOL)
    assert np.moveaxis(out, 1, -1).flags.c_contiguous
    sp.max_pool(x, **POOL, out=out)
    tracemalloc.start()
    sp.max_pool(x, **POOL, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 10
    assert_matches(out, "max_pool", [x], POOL)


def test_int8_channels_last_that_fills_no_vector():
    x = channels_last((X * 20).astype(np.int8))
    assert_matches(sp.max_pool(x, **POOL), "max_pool", [x], POOL)


@pytest.mark.parametrize("format", ["linear", "HWC", "CHW32", "NC1HWC0"])
@pytest.mark.parametrize("name", [name for name in CALLS if name != "skip_layer_norm"])
def test_a_formatted_tensor_gives_a_formatted_result(name, format):
    (first, *rest), arguments = CALLS[name]
    result = getattr(sp, name)(sp.to_format(first, format), *rest, **arguments)
    assert result.format == format
    assert_matches(sp.from_format(result), name, CALLS[name][0], arguments)
    out = sp.Formatted(np.full_like(result.data, np.nan), format, result.shape)
    assert getattr(sp, name)(sp.to_format(first, format), *rest, **arguments, out=out) is out
    assert np.array_equal(out.data, result.data)


@pytest.mark.parametrize("format", ["linear", "CHW4", "CHW32"])
def test_int8_norm(format):
    x, skip = RNG.integers(-128, 128, (2, 6, 11, 1, 1), np.int8)
    arguments = {"epsilon": 1e-5, "scales": [0.02, np.float32(0.05), 0.03]}
    y = sp.skip_layer_norm(*(sp.to_format(a, format) for a in (x, skip)), GAMMA, BETA, **arguments)
    assert np.array_equal(
        sp.from_format(y), reference.skip_layer_norm(x, skip, GAMMA, BETA, **arguments)
    )


def test_weights_are_read_on_every_call():
    beta = BETA.copy()
    before = sp.skip_layer_norm(X, X, GAMMA, beta, epsilon=1e-5)
    beta += 1
    after = sp.skip_layer_norm(X, X, GAMMA, beta, epsilon=1e-5)
    np.testing.assert_allclose(after - before, 1, atol=1e-5)


@pytest.mark.parametrize(
    "spelling",
    [
        {"kernel": 3, "stride": 2, "padding": 1},
        {"kernel": [3, 3], "stride": np.int64(2), "padding": (1, 1)},
        {"kernel": np.array([3, 3]), "stride": (np.int32(2), 2), "padding": [1] * 4},
        {"kernel": 3, "stride": [2], "padding": 1, "ceil_mode": 0, "threads": np.int8(2)},
    ],
)
def test_unambiguous_spellings(spelling):
    expected = reference.max_pool(X, kernel=(3, 3), stride=(2, 2), padding=(1, 1, 1, 1))
    assert np.array_equal(sp.max_pool(X, **spelling), expected)


def test_a_pair_of_pads_is_height_then_width():
    assert sp.max_pool(X, kernel=3, stride=1, padding=(1, 0)).shape == (2, 5, 9, 9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sampling_ratio": True}, "sampling_ratio must be an integer, not True"),
        ({"sampling_ratio": 1.0}, "sampling_ratio must be an integer"),
        ({"sampling_ratio": 2**70}, "sampling_ratio"),
        ({"sampling_ratio": -1}, "sampling_ratio"),
        ({"output_size": (1.0, 1)}, "output_size must be an integer or two"),
        ({"output_size": (True, 1)}, "output_size must be"),
        ({"output_size": (1, 1, 1)}, "output_size must be"),
        ({"output_size": "1"}, "output_size must be"),
        ({"output_size": ()}, "output_size must be"),
        ({"output_size": 0}, "output_height"),
        ({"spatial_scale": True}, "spatial_scale must be a number"),
        ({"spatial_scale": 10**400}, "spatial_scale must be a number"),
        ({"spatial_scale": float("nan")}, "spatial_scale"),
        ({"spatial_scale": 1e-60}, "spatial_scale"),
        ({"aligned": 1.0}, "aligned must be True or False"),
        ({"aligned": "False"}, "aligned must be True or False"),
        ({"mode": 1}, "mode must be 'avg', 'max' or 'max_sample'"),
        ({"threads": True}, "threads must be an integer"),
        ({"threads": 1.0}, "threads must be an integer"),
        ({"threads": 0}, "threads is 0"),
        ({"threads": 1025}, "threads is 1025"),
        ({"backend": "vax"}, "runs only .*portable"),
        ({"backend": ["portable"]}, "backend must be a name"),
        ({"stream": 0}, "stream is for CUDA arrays"),
        ({"x": None}, "x must be an array, not None"),
        ({"x": X.tolist()}, "x must be an array .* not list"),
        ({"x": X[0]}, "input-rank"),
        ({"x": X.astype(float)}, "float64"),
        ({"x": X.astype(complex)}, "x holds complex128"),
        ({"x": sp.Formatted(X, "CHW32", X.shape)}, r"is stored as \[2, 1, 9, 11, 32\]"),
        ({"rois": ROIS[:, 1:]}, "columns"),
        ({"rois": ROIS[:, 1:], "batch_indices": np.int8([0, 0, 0])}, "(?s)batch_indices.*int32"),
        ({"out": np.empty((3, 5, 1, 2), np.float32)}, r"the result is float32\[3, 5, 1, 1\]"),
        ({"out": np.empty((3, 5, 1, 1))}, r"out is float64\[3, 5, 1, 1\]"),
        ({"out": read_only(np.empty((3, 5, 1, 1), np.float32))}, "out is read-only"),
        ({"out": np.ndarray((3, 5, 1, 1), "f4", bytearray(60), 0, (4,) * 4)}, "overlap"),
        ({"out": []}, "out must be an array"),
        ({"out": sp.to_format(np.zeros((3, 5, 1, 1), np.float32), "linear")}, "Formatted"),
    ],
)
def test_refusals_are_not_hidden_by_a_cached_plan(change, message):
    good = {"x": X, "rois": ROIS, "batch_indices": None, "output_size": (1, 1), "threads": 1}
    good |= {"spatial_scale": 1.0, "sampling_ratio": 1, "aligned": True}
    sp.roi_align(**good)
    sp.roi_align(**good, out=np.empty((3, 5, 1, 1), np.float32))
    with pytest.raises(sp.ConsistencyError, match=message) as raised:
        sp.roi_align(**good | change)
    assert raised.value.findings


@pytest.mark.parametrize(
    ("arrays", "scales", "message"),
    [
        ((X.astype(np.float16), X, GAMMA, BETA), None, "(?si)skip.*cast"),
        ((X, X, GAMMA[:5], BETA[:5]), None, "not as long as the weights"),
        ((X, X, GAMMA, None), None, "beta must be an array"),
        ((X, X, GAMMA, BETA), (1, 1, 1), "only for int8"),
        ((X.astype(np.int8), X.astype(np.int8), GAMMA, BETA), None, "needed for int8"),
        ((X.astype(np.int8), X.astype(np.int8), GAMMA, BETA), 0.5, "3 numbers"),
    ],
)
def test_norm_refusals(arrays, scales, message):
    with pytest.raises(sp.ConsistencyError, match=message):
        sp.skip_layer_norm(*arrays, epsilon=1e-5, scales=scales)


@pytest.mark.parametrize("out", [None, np.ones((3, 5, 3, 4), np.float32)[..., ::2]])
def test_a_data_fault_carries_the_defined_result(out):
    rois = ROIS.copy()
    rois[0, 0], rois[2, 3] = 2, np.inf
    with pytest.raises(sp.DataFault, match=r"not finite.*batch index") as raised:
        sp.roi_align(X, rois, None, **ALIGN, out=out)
    assert raised.value.faults == sp.Fault.BOX_NOT_FINITE | sp.Fault.BATCH_INDEX
    assert out is None or raised.value.out is out
    assert_matches(raised.value.out, "roi_align", (X, rois, None), ALIGN)
    assert raised.value.out[1].all()
    sp.roi_align(X, ROIS, None, **ALIGN, out=out)  # the fault does not linger


def test_errors_cross_process_boundaries():
    with pytest.raises(sp.ConsistencyError) as raised:
        sp.max_pool(X, kernel=30, stride=1)
    for error in (raised.value, sp.DataFault(sp.Fault.BATCH_INDEX, X)):
        assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_the_plan_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_PLANS", 4)
    for width in range(1, 12):
        assert np.array_equal(
            sp.max_pool(X[:, :, :1, :width], kernel=1, stride=1), X[:, :, :1, :width]
        )
        assert len(dispatch._plans) <= 4


def test_settings_as_an_npz_file_gives_them_back():
    stored = {name: np.array(value) for name, value in (ALIGN | {"mode": "max"}).items()}
    expected = sp.roi_align(X, ROIS, None, **ALIGN, mode="max")
    assert np.array_equal(sp.roi_align(X, ROIS, None, **stored), expected)
