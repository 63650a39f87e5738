"""The tester notices each kind of fault that it claims to."""

import ctypes

import numpy as np
import pytest

import safe_plugins as sp
from tests.kernels import cases, tester

X = np.random.default_rng(0).standard_normal((1, 3, 6, 6), np.float32)
SAMPLING = {"output_size": (2, 2), "spatial_scale": 1, "sampling_ratio": 2, "aligned": True}
ALIGN = cases.roi_align(X, np.float32([[0, 1, 1, 4, 5]]), None, **SAMPLING).stored_as("CHW32")
NORM = cases.skip_layer_norm(X, X[..., ::-1], X[0, 0, 0], X[0, 0, 1], epsilon=1e-5)
ZEROS = cases.max_pool(np.zeros_like(X), kernel=(2, 2), stride=(2, 2))


@pytest.mark.parametrize(
    ("case", "buffer", "index", "change", "complaint"),
    [
        (ALIGN, "output", -1, lambda _: 0, "outside the 512 of the output"),
        (ALIGN, "output", 128, lambda _: 0, "outside the 512 of the output"),
        (ALIGN, "input", 0, lambda _: 0, "an input was written"),
        (ALIGN, "output", 3, lambda _: -0.0, "padding channel"),
        (ALIGN, "output", 0, lambda _: np.nan, "1 of 12 elements"),
        (ALIGN, "output", 1, lambda value: value + 1e-4, r"at \(0, 1, 0, 0\)"),
        (NORM, "output", 0, lambda value: value + 1e-4, "1 of 108 elements"),
        (ZEROS, "output", 0, lambda _: -0.0, "gave -0.0"),
    ],
)
def test_a_planted_fault_is_caught(monkeypatch, case, buffer, index, change, complaint):
    enqueue = sp.Plugin.enqueue

    def faulty(plugin, inputs, outputs, **options):
        enqueue(plugin, inputs, outputs, **options)
        address = outputs[0] if buffer == "output" else inputs[0]
        element = ctypes.c_float.from_address(address + 4 * index)
        element.value = change(element.value)

    tester.check(case, "cpu")
    monkeypatch.setattr(sp.Plugin, "enqueue", faulty)
    with pytest.raises(AssertionError, match=complaint):
        tester.check(case, "cpu")


def test_a_last_bit_that_depends_on_the_threads_is_caught(monkeypatch):
    run = tester.Configuration.run

    def unsteady(configuration, *arguments):
        stored, faults = run(configuration, *arguments)
        stored.view(np.uint32).flat[0] ^= configuration.threads == 7
        return stored, faults

    monkeypatch.setattr(tester.Configuration, "run", unsteady)
    with pytest.raises(AssertionError, match="differs from"):
        tester.check(ALIGN, "cpu")
