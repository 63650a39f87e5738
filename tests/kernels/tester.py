"""Runs a case on a device's back ends, and checks every byte that a kernel could have touched.

As in the package, a result is an array if the plugin has one output, and a tuple if it has several.
"""

import contextlib
import platform
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

import safe_plugins as sp
from safe_plugins._runtime.devices import open_device

GUARD_BYTES = 256
SENTINEL = 0x7B  # a huge number in every type, so an element that was not written is wrong

guests = []
"""Further configurations of the CPU, in other processes. tests/runner/plugin.py adds them."""

tally = defaultdict(Counter)
"""For each configuration's label, the cases and output elements on which all agreed."""


def poison(dtype):
    """A byte that spoils any result that reads it: NaN, or the greatest int8."""
    return 0x7F if dtype == "int8" else 0xFF


class GuardedBuffer:
    """An array on a device, with nothing to spare between two bands of `fill`."""

    def __init__(self, device, array, fill, misalignment=0):
        self.device, self.array, self.fill = device, array, fill
        self.start = GUARD_BYTES + misalignment * array.itemsize
        self.end = self.start + array.nbytes
        image = np.empty(self.end + GUARD_BYTES, np.uint8)
        image[: self.start] = image[self.end :] = fill
        self._inside(image)[...] = array
        self.memory = device.upload(image)
        self.address = self.memory.address + self.start if array.size else 0

    def read(self, name):
        image = self.device.download(self.memory, np.empty(self.end + GUARD_BYTES, np.uint8))
        for first, band in (
            (-self.start, image[: self.start]),
            (self.array.nbytes, image[self.end :]),
        ):
            assert not band.tobytes().strip(bytes([self.fill])), (
                f"bytes {first + np.flatnonzero(band != self.fill)[:8]} were written, "
                f"outside the {self.array.nbytes} of {name}"
            )
        return self._inside(image)

    def _inside(self, image):
        return image[self.start : self.end].view(self.array.dtype).reshape(self.array.shape)


def filled(shape, dtype, byte):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.full(size, byte, np.uint8).view(dtype).reshape(shape)


def is_padding(tensor):
    return sp.to_format(np.ones(tensor.shape, tensor.dtype.value), tensor.format).data == 0


def stored_inputs(case):
    """Each input in its physical shape, with poison in the padding channels."""
    for array, tensor in zip(case.arrays, case.inputs, strict=True):
        data = sp.to_format(array, tensor.format).data
        data[is_padding(tensor)] = filled((), data.dtype, poison(data.dtype))
        yield data


class Buffer(NamedTuple):
    array: np.ndarray
    offset: int  # in bytes, from an aligned address


def buffers_of(case):
    """The inputs with poison in their padding, the weights, and outputs that are all wrong."""
    arrays = [
        *stored_inputs(case),
        *(value for value in case.attributes.values() if isinstance(value, np.ndarray)),
        *(
            filled(tensor.physical_shape, tensor.dtype.value, SENTINEL)
            for tensor, *_ in case.outputs
        ),
    ]
    moved = getattr(case, "misaligned_buffers", range(len(arrays)))
    return [
        Buffer(array, case.misalignment * array.itemsize * (position in moved))
        for position, array in enumerate(arrays)
    ]


def blank_outputs(case, buffers):
    return [array for array, _ in buffers[-len(case.outputs) :]]


def as_result(outputs):
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def as_outputs(result):
    return result if isinstance(result, tuple) else (result,)


class Configuration(NamedTuple):
    """A back end and a thread count, in this process."""

    device: str
    backend: str
    threads: int

    build = platform.machine()
    callers = 1

    def run(self, case, buffers):
        plugin = sp.load(case.plugin, case.version, case.inputs, case.attributes, **self._asdict())
        place = open_device(self.device)
        assert list(plugin.outputs) == [output.tensor for output in case.outputs]
        inputs = [
            GuardedBuffer(place, data, poison(data.dtype), case.misalignment)
            for data, _ in buffers[: len(case.inputs)]
        ]
        outputs = [
            GuardedBuffer(place, blank, SENTINEL, case.misalignment)
            for blank in blank_outputs(case, buffers)
        ]
        unwritten = np.broadcast_to(np.uint8(0xFF), plugin.workspace_size)
        workspace = GuardedBuffer(place, unwritten, SENTINEL)

        addresses = [x.address for x in inputs], [y.address for y in outputs]
        plugin.enqueue(*addresses, workspace=workspace.address)
        faults = plugin.take_faults()

        workspace.read("the workspace")
        for x in inputs:
            assert x.read("an input").tobytes() == x.array.tobytes(), "an input was written"
        return as_result([y.read("the output") for y in outputs]), faults


class Label(NamedTuple):
    build: str
    backend: str
    threads: int
    callers: int


def verify(case, stored, faults, device="cuda"):
    """Compares one run's result, in physical shape, with the case. Returns it in logical shape.

    CUDA's error bounds hold on every device.
    """
    assert case.faults in (faults, None)
    pairs = zip(as_outputs(stored), case.outputs, strict=True)
    return as_result([_verify_output(array, *output, device) for array, output in pairs])


def _verify_output(stored, tensor, expected, error_bound, device):
    assert not any(stored[is_padding(tensor)].tobytes()), "a padding channel is not zero"
    output = sp.from_format(sp.Formatted(stored, tensor.format, tensor.shape))
    got = output.astype(float)

    is_right = (got == expected) | (np.isnan(got) & np.isnan(expected))
    if error_bound is None:
        is_right &= (np.signbit(got) == np.signbit(expected)) | np.isnan(expected)
    else:
        with np.errstate(invalid="ignore"):
            bound = error_bound(device)
            is_right |= np.isfinite(expected) & (np.abs(got - expected) <= bound)
    if not is_right.all():
        at = tuple(np.argwhere(~is_right)[0].tolist())
        raise AssertionError(
            f"{np.count_nonzero(~is_right)} of {got.size} elements of {tensor} are wrong; "
            f"at {at} the kernel gave {got[at]}, not {expected[at]}"
        )
    return output


def bits(array):
    """NaN payloads aside."""
    if array.dtype.kind == "i":
        return array.tobytes()
    return np.where(np.isnan(array), np.array(np.nan), array.astype(float)).tobytes()


def configurations(device):
    """Each back end and thread count whose bits must agree. A GPU must agree with itself."""
    if device == "cuda":
        return [Configuration(device, "cuda", 1)] * 2
    fastest = sp.backends()[0]
    choices = [*((backend, 1) for backend in sp.backends()), (fastest, 2), (fastest, 7)]
    return [*(Configuration(device, *choice) for choice in choices), *guests]


def run(case, device):
    """The result in physical shape, and the fault word, on which every configuration agrees.

    Only the payloads of NaNs may differ, and only between back ends.
    """
    labels, images, buffers = [], {}, buffers_of(case)
    for configuration in configurations(device):
        label = Label(*(getattr(configuration, name) for name in Label._fields))
        with noting(f"on {label}", case):
            result, faults = configuration.run(case, buffers)
            outputs = as_outputs(result)
            if not labels:
                first, first_faults = outputs, faults
            labels.append(label)
            image = [output.tobytes() for output in outputs]
            is_same = all(
                own == other.tobytes() or bits(output) == bits(other)
                for own, output, other in zip(image, outputs, first, strict=True)
            )
            assert (is_same, faults) == (True, first_faults), f"differs from {labels[0]}"
            own = images.setdefault((label.build, label.backend), image)
            assert image == own, "a NaN's payload differs from the same back end's earlier one"
    for label in labels:
        tally[label].update(cases=1, elements=sum(output.size for output in first))
    return as_result(first), first_faults


def check(case, device):
    """Compares every configuration with the case and the others. Returns the logical result."""
    stored, faults = run(case, device)
    with noting(f"on {device}", case):
        return verify(case, stored, faults, device)


@contextlib.contextmanager
def noting(place, case):
    """Adds the place and the case to any error."""
    try:
        yield
    except Exception as error:
        error.add_note(f"{place}: {summary(case)}")
        raise


def summary(case):
    fields = {name: value for name, value in case.attributes.items() if np.size(value) <= 4}
    inputs = ", ".join(map(str, case.inputs))
    return f"{case.plugin} {case.version} ({inputs}) {fields}, misaligned by {case.misalignment}"
