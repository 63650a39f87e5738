"""Faults and CUDA contexts, with the CPU kernels and simulated_cuda.cpp. test_faults.py runs this.

The C++ adapter is the installed library. Only tests with "native" in their name open it.
"""

import ctypes
import functools
import os
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cuda.bindings import driver

from safe_plugins import BackendError, ConsistencyError, Fault, backends, load
from safe_plugins._runtime.cuda import CudaDevice
from safe_plugins._runtime.devices import HOST, open_device
from safe_plugins._runtime.library import CORE, open_library
from safe_plugins.tensorrt import ContextFaults, take_faults
from tests.cuda.machine_code import tool
from tests.kernels import cases
from tests.safe_plugins.tensorrt import support
from tests.safe_plugins.tensorrt.compiling import simulated_cuda
from tests.safe_plugins.tensorrt.drivers import PythonDriver
from tests.safe_plugins.tensorrt.in_process import InProcessDriver, ffi, library
from tests.safe_plugins.tensorrt.test_life_cycle import fields_of, tensors_of

ctypes.CDLL(os.environ["SIMULATED_CUDA"], os.RTLD_GLOBAL)
cuda = simulated_cuda(os.environ["SIMULATED_CUDA"])

NONE, CORNER, INDEX = Fault(0), Fault.BOX_NOT_FINITE, Fault.BATCH_INDEX
STREAM, OTHER_STREAM = 0x7F00_0000_1000, 0x7F00_0000_2000


def case_with(faults):
    rois = np.float32([[0, 0, np.nan if faults & CORNER else 2, 2], [0, 0, 2, 2]])
    indices = np.int32([0, 9 if faults & INDEX else 0])
    arguments = {"output_size": (1, 1), "spatial_scale": 1.0, "sampling_ratio": 1, "aligned": False}
    return cases.roi_align(np.ones((1, 1, 4, 4), np.float32), rois, indices, **arguments)


class Engine:
    """Of two layers. It remembers its execution contexts, so that a test may leave them."""

    def __init__(self, adapter):
        case, self.contexts = case_with(NONE), []
        create = {
            "python": functools.partial(PythonDriver.create, is_stored=False, device="cuda"),
            "native": InProcessDriver.create,
        }[adapter]
        self.layer = create(case.plugin, case.version, fields_of(case))

    def create_context(self, resources=None):
        self.contexts.append(Context(self.layer, resources or object()))
        return self.contexts[-1]

    def create_owned_context(self):
        with ContextFaults() as faults:
            return self.create_context(), faults


class Context:
    def __init__(self, layer, resources):
        self.resources, self.plugins = resources, [layer.attach(resources) for _ in range(2)]
        case = case_with(NONE)
        self.workspace_size = load(case.plugin, "2", case.inputs, case.attributes).workspace_size

    def run(self, faults, layer=0):
        case, plugin = case_with(faults), self.plugins[layer]
        buffers = list(map(HOST.upload, (*case.features, *case.boxes, np.zeros(2, np.float32))))
        workspace = HOST.allocate(self.workspace_size)
        plugin.change_shapes(tensors_of(case))
        plugin.enqueue(tensors_of(case), [one.address for one in buffers], workspace.address)

    def destroy(self):
        while self.plugins:
            self.plugins.pop().destroy()


def new_cuda_context(ordinal=0):
    create = getattr(driver, "cuCtxCreate_v4", driver.cuCtxCreate)  # its name in CUDA 12
    status, context = create(None, 0, ordinal)
    assert status == 0
    return int(context)


def current_cuda_context():
    return int(driver.cuCtxGetCurrent()[1])


def on_another_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture(autouse=True)
def callers_context(monkeypatch):
    """As pycuda makes one."""
    monkeypatch.setattr(CudaDevice, "backends", lambda device: backends())
    context = new_cuda_context()
    yield context
    assert current_cuda_context() == context
    assert take_faults() == NONE
    assert cuda.allocation_count() == 0
    driver.cuCtxDestroy(context)


@pytest.fixture(params=["python", "native"])
def engine(request, callers_context):
    yield (made := Engine(request.param))
    for context in made.contexts:
        context.destroy()


@pytest.fixture
def logged(capfd):
    """What either adapter has said since the last call."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")

        def take():
            words = " ".join(str(one.message) for one in caught) + capfd.readouterr().err
            caught.clear()
            return words

        yield take


def test_each_context_has_its_own_faults(engine):
    (first, firsts), (second, seconds) = (engine.create_owned_context() for _ in range(2))
    assert cuda.allocation_count() == 2
    first.run(NONE)
    second.run(CORNER)
    second.run(INDEX, layer=1)
    assert (firsts.take(), seconds.take(), seconds.take()) == (NONE, CORNER | INDEX, NONE)
    first.run(INDEX)
    assert (seconds.take(), firsts.take()) == (NONE, INDEX)


def test_a_block_owns_only_what_its_thread_creates_inside_it(engine, callers_context):
    def create():
        driver.cuCtxPushCurrent(callers_context)
        return engine.create_context()

    before = engine.create_context()
    with ContextFaults() as faults:
        inside, beside = [engine.create_context() for _ in range(2)], on_another_thread(create)
    for context in (before, beside, engine.create_context()):
        context.run(CORNER)
        assert (faults.take(), take_faults()) == (NONE, CORNER)
    for context in inside:
        context.run(INDEX)
        assert faults.take() == INDEX


def test_a_plugin_that_is_attached_later_joins_its_context(engine):
    context, faults = engine.create_owned_context()
    engine.create_context(context.resources).run(INDEX)
    assert faults.take() == INDEX


def test_the_devices_faults_are_not_taken_from_their_owner(engine):
    context, faults = engine.create_owned_context()
    context.run(CORNER)
    assert (take_faults(), take_faults()) == (CORNER, NONE)
    context.run(INDEX)
    assert (faults.take(), take_faults()) == (CORNER | INDEX, NONE)


def test_each_device_has_its_own_faults(engine):
    elsewhere = new_cuda_context(1)
    context = engine.create_context()
    context.run(INDEX)
    driver.cuCtxPopCurrent()
    assert (take_faults(), take_faults("cuda:0"), take_faults("cuda:1")) == (NONE, NONE, INDEX)
    context.destroy()
    driver.cuCtxDestroy(elsewhere)


def test_taking_waits_for_the_stream_or_for_all(engine):
    context, faults = engine.create_owned_context()
    for take in (functools.partial(faults.take, STREAM), faults.take, take_faults):
        context.run(INDEX)
        cuda.leave_running_on(STREAM)
        assert (faults.take(OTHER_STREAM), take()) == (NONE, INDEX)


def test_a_bit_that_is_set_during_a_take_is_kept(engine):
    context, faults = engine.create_owned_context()
    for take in (faults.take, take_faults):
        context.run(CORNER)
        cuda.bits_set_after_a_read = INDEX
        assert (take(), take(), take()) == (CORNER, INDEX, NONE)


def test_a_take_that_fails_half_way_loses_nothing(engine):
    with ContextFaults() as faults:
        first, second = engine.create_context(), engine.create_context()
    for take in (faults.take, take_faults):
        first.run(CORNER)
        second.run(INDEX)
        cuda.reads_before_failure = 1
        with pytest.raises(BackendError):
            take()
        assert take() == CORNER | INDEX


def test_the_clearing_kernel_is_one_atomic_and(engine, tmp_path):
    support.require_builder()  # for NVIDIA's assembler
    engine.create_context().run(CORNER)
    assert take_faults() == CORNER
    (tmp_path / "kernel.ptx").write_bytes(ffi.string(cuda.kernel_text()))
    tool("ptxas", "-arch=sm_80", tmp_path / "kernel.ptx", "-o", tmp_path / "kernel.cubin")
    listing = tool("cuobjdump", "-sass", tmp_path / "kernel.cubin")
    assert re.findall(r"\b(?:RED|ATOM|ST)G?\.E\.(\w+)", listing) == ["AND"]


def test_a_destroyed_context_leaves_its_faults_to_the_device(engine, logged):
    context, faults = engine.create_owned_context()
    context.run(CORNER)
    assert faults.take() == CORNER
    context.run(INDEX)
    context.destroy()
    assert "destroyed before its faults were taken" in logged()
    successor, successors = engine.create_owned_context()
    with pytest.raises(ConsistencyError, match="has been destroyed"):
        faults.take()
    assert (successors.take(), take_faults(), take_faults()) == (NONE, INDEX, NONE)
    successor.destroy()
    assert logged() == ""


def test_destroying_a_context_leaves_a_capture_alone(engine, logged):
    context = engine.create_context()
    cuda.is_capturing = 1
    context.destroy()
    was_kept, cuda.is_capturing = cuda.is_capturing, 0
    assert (was_kept, logged()) == (1, "")


def test_a_block_that_owns_nothing_does_not_answer_that_all_is_well(engine):
    engine.create_context()
    with ContextFaults() as faults, pytest.raises(ConsistencyError, match="nested"):
        ContextFaults().__enter__()
    with pytest.raises(ConsistencyError, match="no execution context"):
        faults.take()


def test_the_callers_cuda_context_is_used_from_any_thread(engine, callers_context):
    primaries = cuda.primary_count
    context, faults = engine.create_owned_context()
    for take in (faults.take, take_faults, lambda: on_another_thread(faults.take)):
        context.run(INDEX)
        assert take() == INDEX
    on_another_thread(context.destroy)
    assert (cuda.primary_count, current_cuda_context()) == (primaries, callers_context)


def test_a_thread_without_a_cuda_context_gets_the_primary_one(engine):
    def run():
        engine.create_context().run(INDEX)
        return take_faults(), current_cuda_context()

    assert on_another_thread(run) == (INDEX, 0)


def test_a_cuda_context_that_was_destroyed_first_is_not_mistaken_for_the_next(engine, logged):
    doomed = new_cuda_context()
    context, faults = engine.create_owned_context()
    driver.cuCtxDestroy(doomed)
    assert new_cuda_context() == doomed
    with pytest.raises(BackendError):
        faults.take()
    context.destroy()
    assert re.search("cannot be read: .*CUDA context.* has been destroyed", logged())
    driver.cuCtxDestroy(doomed)


def test_the_array_functions_device_follows_the_caller(callers_context):
    device = open_device("cuda:0")
    memory, pinned, second = device.upload(np.arange(3)), device.pinned(), new_cuda_context()
    for place, due in ((device, second), (pinned, callers_context)):
        with place:
            assert current_cuda_context() == due
    with open_device("cuda:1"):
        assert current_cuda_context() == int(driver.cuDevicePrimaryCtxRetain(1)[1])
    assert pinned.download(memory, np.zeros(3, int)).tolist() == [0, 1, 2]
    del memory  # the driver aborts if it is freed in the second context
    driver.cuCtxDestroy(second)


def test_native_and_python_plugins_of_one_owner_are_taken_together():
    engines = Engine("native"), Engine("python")
    with ContextFaults() as faults:
        contexts = [engine.create_context() for engine in engines]
    for take in (faults.take, take_faults):
        for context, fault in zip(contexts, Fault, strict=False):
            context.run(fault)
        assert take() == CORNER | INDEX
    for context in contexts:
        context.destroy()


def test_the_native_functions():
    c, core, engine = library(), open_library(CORE), Engine("native")
    bits, owners = ffi.new("uint32_t*"), [ffi.new("char*") for _ in range(3)]
    for owner in owners[:2]:
        c.sp_tensorrt_set_fault_owner(owner)
        engine.create_context()
    c.sp_tensorrt_set_fault_owner(ffi.NULL)
    engine.contexts[1].run(INDEX)

    def take(owner, into=bits):
        bits[0] = 99
        return c.sp_tensorrt_take_owner_faults(owner, ffi.NULL, into), bits[0]

    assert take(owners[1], ffi.NULL) == take(ffi.NULL) == (core.SP_BAD_ARGUMENT, 99)
    assert list(map(take, owners)) == [(0, NONE), (0, INDEX), (core.SP_NOT_CONFIGURED, 99)]
    for context in engine.contexts:
        context.destroy()
