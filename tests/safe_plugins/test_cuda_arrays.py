"""The array functions and loaded plugins, on device arrays of PyTorch and CuPy."""

import threading

import numpy as np
import pytest

import safe_plugins as sp
from checkers import Call, Weights
from safe_plugins import reference
from safe_plugins.verification import verify_call
from tests.safe_plugins.test_functions import ALIGN, POOL, SAMPLING, OnlyDLPack

pytestmark = pytest.mark.gpu

RNG = np.random.default_rng(3)
X = RNG.standard_normal((2, 24, 13, 18), np.float32)
GRAD = RNG.standard_normal((3, 24, 3, 2), np.float32)
ROIS = np.float32([[0, 1, 2, 9, 11], [1, 4.5, 0, 17, 6], [1, -3, 5, 8, 20]])
GAMMA, BETA = RNG.standard_normal((2, 18), np.float32)
CALLS = {
    "max_pool": ((X,), POOL),
    "roi_align": ((X, ROIS[:, 1:].copy(), np.int64([0, 1, 1])), ALIGN),
    "roi_pool": ((X, ROIS, None), {"output_size": (3, 2), "spatial_scale": 0.5}),
    "roi_align_grad": ((GRAD, ROIS, None), {"input_shape": X.shape, "roi_end_mode": 2, **SAMPLING}),
    "skip_layer_norm": ((X, X[::-1].copy(), GAMMA, BETA), {"epsilon": 1e-5}),
}
BUSY_CYCLES = 200_000_000  # long enough that work which did not wait would finish first


class Torch:
    def __init__(self):
        self.module = pytest.importorskip("torch")
        self.array_type = self.module.Tensor
        self.stream = self.module.cuda.Stream
        self.using = self.module.cuda.stream
        self.synchronize = self.module.cuda.synchronize

    def send(self, array):
        return None if array is None else self.module.from_numpy(array.copy()).cuda()

    def fetch(self, array):
        return array.cpu().numpy()

    def channels_last(self, array):
        return array.contiguous(memory_format=self.module.channels_last)

    def is_channels_last(self, array):
        return array.is_contiguous(memory_format=self.module.channels_last)

    def keep_busy(self):
        self.module.cuda._sleep(BUSY_CYCLES)

    def is_idle(self, stream):
        return stream.query()

    def capture(self, work):
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph):
            work()
        return graph.replay


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.array_type = self.module.ndarray
        self.synchronize = self.module.cuda.runtime.deviceSynchronize
        self._spin = self.module.RawKernel(
            'extern "C" __global__ void spin(long long cycles) {'
            "  for (long long start = clock64(); clock64() - start < cycles;) {}"
            "}",
            "spin",
        )

    def stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def using(self, stream):
        return stream

    def send(self, array):
        sent = None if array is None else self.module.asarray(array)
        self.synchronize()
        return sent

    def fetch(self, array):
        return array.get()

    def channels_last(self, array):
        return self.module.ascontiguousarray(array.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)

    def is_channels_last(self, array):
        return array.transpose(0, 2, 3, 1).flags.c_contiguous

    def keep_busy(self):
        self._spin((1,), (1,), (np.int64(BUSY_CYCLES),))

    def is_idle(self, stream):
        return stream.done

    def capture(self, work):
        with self.stream() as stream:
            stream.begin_capture()
            try:
                work()
            finally:
                graph = stream.end_capture()
        return graph.launch


@pytest.fixture(scope="module", params=[Torch, CuPy])
def library(request):
    return request.param()


def assert_matches(result, name, *arrays, **arguments):
    expected = getattr(reference, name)(*arrays, **arguments)
    np.testing.assert_allclose(result, expected, atol=2e-5, rtol=1e-5)


def load_align(x, rois):
    fields = {"output_height": 3, "output_width": 2, **SAMPLING}
    inputs = [sp.Tensor("float32", x.shape), sp.Tensor("float32", rois.shape)]
    return sp.load("ROIAlign_TRT", "2", inputs, fields, device="cuda")


@pytest.mark.parametrize("name", CALLS)
def test_results_belong_to_the_callers_library_and_repeat_exactly(library, name):
    arrays, arguments = CALLS[name]
    sent = list(map(library.send, arrays))
    results = [getattr(sp, name)(*sent, **arguments) for _ in range(3)]
    assert type(results[0]) is library.array_type
    assert_matches(library.fetch(results[0]), name, *arrays, **arguments)
    assert len({library.fetch(result).tobytes() for result in results}) == 1


@pytest.mark.parametrize("name", [name for name in CALLS if name != "skip_layer_norm"])
def test_channels_last_gives_channels_last(library, name):
    arrays, arguments = CALLS[name]
    first, *rest = map(library.send, arrays)
    result = getattr(sp, name)(library.channels_last(first), *rest, **arguments)
    assert library.is_channels_last(result)
    assert_matches(library.fetch(result), name, *arrays, **arguments)


def test_strided_input_and_out(library):
    wide = library.send(np.zeros((2, 24, 7, 18), np.float32))
    out = wide[..., ::2]
    assert sp.max_pool(library.send(X)[..., ::2], **POOL, out=out) is out
    assert_matches(library.fetch(wide)[..., ::2], "max_pool", X[..., ::2], **POOL)
    assert not library.fetch(wide)[..., 1::2].any()


def test_out_may_be_an_input(library):
    arrays, arguments = CALLS["skip_layer_norm"]
    sent = list(map(library.send, arrays))
    sp.skip_layer_norm(*sent, **arguments, out=sent[0])
    assert_matches(library.fetch(sent[0]), "skip_layer_norm", *arrays, **arguments)


def test_a_formatted_tensor(library):
    blocked = sp.Formatted(library.send(sp.to_format(X, "CHW32").data), "CHW32", X.shape)
    y = sp.max_pool(blocked, **POOL)
    fetched = sp.from_format(sp.Formatted(library.fetch(y.data), y.format, y.shape))
    assert_matches(fetched, "max_pool", X, **POOL)


def test_no_boxes(library):
    assert sp.roi_align(library.send(X), library.send(ROIS[:0]), None, **ALIGN).shape[0] == 0


def test_a_fault_is_raised_after_the_run_and_does_not_linger(library):
    x, rois = library.send(X), ROIS.copy()
    rois[1, 0] = 2
    with pytest.raises(sp.DataFault) as raised:
        sp.roi_align(x, library.send(rois), None, **ALIGN)
    assert raised.value.faults == sp.Fault.BATCH_INDEX
    assert_matches(library.fetch(raised.value.out), "roi_align", X, rois, None, **ALIGN)
    sp.roi_align(x, library.send(ROIS), None, **ALIGN)


def test_host_and_device_arrays_do_not_mix(library):
    with pytest.raises(sp.ConsistencyError, match="rois is on cpu"):
        sp.roi_align(library.send(X), ROIS, None, **ALIGN)
    with pytest.raises(sp.ConsistencyError, match="rois is on a CUDA device"):
        sp.roi_align(X, library.send(ROIS), None, **ALIGN)
    with pytest.raises(sp.ConsistencyError, match="is on cpu, but the plugin is on cuda:0"):
        load_align(X, ROIS).enqueue([X, ROIS], [GRAD.copy()])


def test_libraries_mix():
    torch, cupy = Torch(), CuPy()
    for first, second in ((torch, cupy), (cupy, torch)):
        y = sp.roi_align(first.send(X), second.send(ROIS), None, **ALIGN)
        assert_matches(first.fetch(y), "roi_align", X, ROIS, None, **ALIGN)


@pytest.mark.parametrize("form", ["current", "object", "handle"])
def test_work_is_ordered_after_the_producer_and_the_host_does_not_wait(library, form):
    source, x = library.send(X), library.send(X)
    producer, consumer = library.stream(), library.stream()
    handle = getattr(consumer, "ptr", None) or consumer.cuda_stream
    stream = {"current": None, "object": consumer, "handle": handle}[form]
    used = producer if stream is None else consumer
    for _ in range(2):  # loading code may wait for the device, so only the second round tells
        x[...] = 0
        y = None  # so that its memory is reused
        library.synchronize()
        with library.using(producer):
            library.keep_busy()
            x[...] = source
            y = sp.max_pool(x, **POOL, stream=stream)
        was_idle = library.is_idle(used)
        used.synchronize()
    assert not was_idle
    assert_matches(library.fetch(y), "max_pool", X, **POOL)


def test_a_call_from_a_new_thread(library):
    x, results = library.send(X), []
    thread = threading.Thread(target=lambda: results.append(sp.max_pool(x, **POOL)))
    thread.start()
    thread.join()
    assert_matches(library.fetch(results[0]), "max_pool", X, **POOL)


def test_an_array_function_that_cannot_fault_is_captured(library):
    x, out = library.send(np.zeros_like(X)), library.send(np.zeros((2, 24, 7, 18), np.float32))
    sp.max_pool(x, **POOL, out=out)
    replay = library.capture(lambda: sp.max_pool(x, **POOL, out=out))
    x[...] = library.send(X)
    replay()
    library.synchronize()
    assert_matches(library.fetch(out), "max_pool", X, **POOL)


def test_a_norm_raises_for_bad_data_unless_it_is_captured(library):
    x, gamma = library.send(np.float32([[1, np.nan], [2, 2]])), library.send(np.float32([3, 4]))
    out = library.send(np.zeros((2, 2), np.float32))
    with pytest.raises(sp.DataFault, match="not finite"):
        sp.skip_rms_norm(x, x, gamma, epsilon=0)
    replay = library.capture(lambda: sp.skip_rms_norm(x, x, gamma, epsilon=0, out=out))
    replay()
    library.synchronize()
    np.testing.assert_allclose(library.fetch(out), [[np.nan, np.nan], [3, 4]], 1e-6)


def test_an_array_function_that_can_fault_refuses_capture(library):
    x, rois = library.send(X), library.send(ROIS)
    out = sp.roi_align(x, rois, None, **ALIGN)
    x += 0

    def work():
        x.__iadd__(0)  # an empty graph draws a warning
        with pytest.raises(sp.ConsistencyError, match="cannot be captured"):
            sp.roi_align(x, rois, None, **ALIGN, out=out)

    library.capture(work)


PLUGINS = {
    "max_pool": ("MaxPoolPlugin", "1", {"kernel_shape": (3, 2), "strides": (2, 1)}),
    "roi_align": ("ROIAlign_TRT", "2", {"output_height": 3, "output_width": 2, **SAMPLING}),
    "roi_pool": ("ROI_Pool", "1", {"size": (3, 2), "scale": 0.5}),
    "roi_align_grad": ("ROIAlignGrad", "1", {"pooled_height": 3, "pooled_width": 2}),
    "skip_layer_norm": ("CustomSkipLayerNormPluginDynamic", "6", {"type_id": 0, "epsilon": 1e-5}),
}
PLUGINS["max_pool"][2].update(pads=POOL["padding"])
PLUGINS["roi_align_grad"][2].update(xdiff_shape=X.shape, spatial_scale=0.5, roi_end_mode=2)
PLUGINS["skip_layer_norm"][2].update(gamma=GAMMA, beta=BETA)


def inputs_of(name):
    arrays = [array for array in CALLS[name][0] if array is not None]
    arrays = arrays[:2] if name == "skip_layer_norm" else arrays
    return arrays, tuple(sp.Tensor(array.dtype.name, array.shape) for array in arrays)


@pytest.mark.parametrize("name", PLUGINS)
def test_enqueue_is_captured_and_replays_the_same_bits(library, name):
    (identity, version, fields), (arrays, tensors) = PLUGINS[name], inputs_of(name)
    plugin = sp.load(identity, version, tensors, fields, device="cuda")
    inputs = list(map(library.send, arrays))
    eager, replayed = (library.send(np.ones(plugin.outputs[0].shape, np.float32)) for _ in "er")
    plugin.enqueue(inputs, [eager])
    library.synchronize()

    replay = library.capture(lambda: plugin.enqueue(inputs, [replayed]))
    assert (library.fetch(replayed) == 1).all(), "capturing ran the kernel"
    for _ in range(2):
        replayed[...] = 1
        replay()
        assert plugin.take_faults() == 0
        assert library.fetch(replayed).tobytes() == library.fetch(eager).tobytes()
    assert_matches(library.fetch(eager), name, *CALLS[name][0], **CALLS[name][1])


def test_a_replay_sets_the_fault_word_until_it_is_taken(library):
    plugin = load_align(X, ROIS)
    x, rois, y = map(library.send, (X, ROIS, GRAD))
    replay = library.capture(lambda: plugin.enqueue([x, rois], [y]))
    rois[0, 2] = float("nan")
    replay()
    assert plugin.take_faults() == sp.Fault.BOX_NOT_FINITE
    assert plugin.take_faults() == 0
    assert not library.fetch(y)[0].any()


def test_dropping_a_plugin_does_not_spoil_a_capture(library):
    plugin, others = load_align(X, ROIS), [load_align(X, ROIS)]
    x, rois, y = map(library.send, (X, ROIS, GRAD))
    library.capture(lambda: (others.clear(), plugin.enqueue([x, rois], [y])))()
    library.synchronize()
    assert_matches(library.fetch(y), "roi_align", X, ROIS, None, **ALIGN)


def test_enqueue_takes_any_dlpack_array_a_stream_and_a_workspace(library):
    plugin, stream = load_align(X, ROIS), library.stream()
    x, rois, y = map(library.send, (X, ROIS, GRAD))
    workspace = library.send(np.zeros(plugin.workspace_size, np.uint8))
    library.synchronize()
    inputs = [OnlyDLPack(x), OnlyDLPack(rois)]
    plugin.enqueue(inputs, [OnlyDLPack(y)], workspace=workspace, stream=stream)
    assert plugin.take_faults(stream) == 0
    assert_matches(library.fetch(y), "roi_align", X, ROIS, None, **ALIGN)
    with pytest.raises(sp.ConsistencyError, match="PyTorch or CuPy"):
        sp.max_pool(inputs[0], **POOL)


def test_a_stream_of_cuda_core(library):
    core = pytest.importorskip("cuda.core")
    if not hasattr(core, "Device"):
        pytest.skip("cuda.core is too old")
    core.Device().set_current()
    stream = core.Device().create_stream()
    x, out = library.send(X), library.send(np.zeros((2, 24, 7, 18), np.float32))
    sp.max_pool(x, **POOL, out=out, stream=stream)
    stream.sync()
    assert_matches(library.fetch(out), "max_pool", X, **POOL)


def test_device_weights_are_serialised_and_restored_on_the_host(library):
    (identity, version, fields), (arrays, tensors) = PLUGINS[n := "skip_layer_norm"], inputs_of(n)
    fields = fields | {"gamma": library.send(GAMMA), "beta": library.send(BETA)}
    state = sp.load(identity, version, tensors, fields, device="cuda").serialize()
    y = np.empty_like(X)
    sp.restore(state).enqueue(arrays, [y])
    assert_matches(y, n, *CALLS[n][0], **CALLS[n][1])


@pytest.mark.parametrize("name", PLUGINS)
def test_verify_call(name):
    identity, version, fields = PLUGINS[name]
    described = {
        field: Weights(value.dtype.name, value.shape) if isinstance(value, np.ndarray) else value
        for field, value in fields.items()
    }
    result = verify_call(Call(identity, version, inputs_of(name)[1], described), device="cuda")
    assert (result.passed, result.backend) == (True, "cuda")


def test_a_device_that_does_not_exist():
    identity, version, fields = PLUGINS["max_pool"]
    with pytest.raises(sp.BackendError, match="no device cuda:999"):
        sp.load(identity, version, inputs_of("max_pool")[1], fields, device="cuda:999")


@pytest.mark.filterwarnings("error")
def test_cupy_arrays_on_a_device_that_is_not_current():
    cupy = pytest.importorskip("cupy")
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two devices")
    with cupy.cuda.Device(1):
        x, wide = cupy.asarray(X), cupy.zeros((2, 24, 7, 18), np.float32)
    sp.max_pool(x[..., ::2], **POOL, out=wide[..., ::2])
    assert_matches(wide.get()[..., ::2], "max_pool", X[..., ::2], **POOL)
