"""The CUDA kernels against the float64 references, on the host executor and on a GPU."""

import pytest

import safe_plugins as sp
from safe_plugins._runtime.devices import open_device
from tests.cuda import cases, host
from tests.cuda.sweeps import norm, regions
from tests.kernels import tester

each_group = pytest.mark.parametrize(
    "group", [*cases.SWEEPS, cases.public_vectors, cases.random_cases, cases.from_the_specs]
)


@pytest.mark.verifies("MEM-4", "MEM-5", "DET-3")
@each_group
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_on_the_host(sanitizer, group):
    """The sweeps are sized for the default tactic. The other cases take the tactics in turn."""
    with host.Runner(sanitizer) as runner:
        for number, case in enumerate(cases.cases_of(group)):
            runner.check(case, 0 if group in cases.SWEEPS else number)


def load(case, device, tactic=0):
    call = case.plugin, case.version, case.inputs, case.attributes
    return sp.load(*call, device=device, tactic=tactic)


def run_in_exact_memory(case, device, tactic=0):
    """With no guard bytes and an unwritten workspace, so that compute-sanitizer sees any slip."""
    place, buffers = open_device(device), tester.buffers_of(case)
    count = len(case.inputs)
    del buffers[count : -len(case.outputs)]  # the plugin holds its own weights
    images = [tester.filled(offset + array.nbytes, "uint8", 0) for array, offset in buffers]
    for image, (array, offset) in zip(images, buffers, strict=True):
        image[offset:] = array.reshape(-1).view("uint8")
    memories = [place.upload(image) for image in images]
    addresses = [m.address + buffer.offset for m, buffer in zip(memories, buffers, strict=True)]

    plugin = load(case, device, tactic)
    plugin.enqueue(addresses[:count], addresses[count:])
    faults = plugin.take_faults()
    outputs = [
        place.download(memory, image)[offset:].view(blank.dtype).reshape(blank.shape)
        for memory, image, (blank, offset) in [*zip(memories, images, buffers, strict=True)][count:]
    ]
    return tester.as_result(outputs), faults


def stored(result):
    return [output.tobytes() for output in tester.as_outputs(result)]


def check_on(device, group):
    for case in cases.cases_of(group):
        with tester.noting(f"on {device}", case):
            result, faults = run_in_exact_memory(case, device)
            tester.verify(case, result, faults)
            for tactic in load(case, device).tactics[1:]:
                other, other_faults = run_in_exact_memory(case, device, tactic)
                is_same = (stored(other), other_faults) == (stored(result), faults)
                assert is_same, f"tactic {tactic} differs from the default"


@pytest.mark.gpu
@each_group
def test_on_a_gpu(group):
    check_on("cuda", group)


@pytest.mark.parametrize("group", [regions.regions_with_hostile_boxes, norm.norm_row_lengths])
def test_the_gpu_test_is_rehearsed_on_the_cpu(group):
    check_on("cpu", group)
