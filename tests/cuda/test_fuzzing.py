"""The fuzzer's calls and data, bad data included, on the CUDA back end with every tactic."""

import itertools
import os
import time
from random import Random

import numpy as np
import pytest

import safe_plugins as sp
from checkers import builtin_specs
from checkers.generation.generator import Generator
from checkers.generation.tensor_data import DATA_KINDS, call_data
from safe_plugins._runtime.devices import open_device
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._native.kernels import is_runnable, run_kernels
from safe_plugins.fuzz._native.launcher import Outcome
from tests.kernels import tester

_SECONDS = 10 * int(os.environ.get("SP_FUZZ_SCALE", "1"))


class OnDevice:
    """Takes the place of a project's sanitizers. The fuzzer holds its outcomes to each other, to
    the reference and to the CPU's faults."""

    def __init__(self, device, data):
        self._device, self._data = device, data

    def run(self, checked, launcher, seed):
        call, place = checked.call, open_device(self._device)
        attributes = {name: self._data.get(name, of) for name, of in call.attributes.items()}
        arguments = call.plugin, call.version, call.inputs, attributes
        default = sp.load(*arguments, device=self._device)
        others = (sp.load(*arguments, device=self._device, tactic=n) for n in default.tactics[1:])
        contents = [np.frombuffer(data, np.uint8) for data in launcher.contents]

        def guarded(array):
            return tester.GuardedBuffer(place, array, 0xFF)

        def outcome(plugin):
            inputs = list(map(guarded, contents[: len(call.inputs)]))
            outputs = list(map(guarded, contents[-len(plugin.outputs) :]))
            workspace = guarded(tester.filled(plugin.workspace_size, "uint8", 0xFF))
            addresses = [x.address for x in inputs], [y.address for y in outputs]
            plugin.enqueue(*addresses, workspace=workspace.address)
            faults = plugin.take_faults()
            workspace.read("the workspace")
            is_damaged = any((x.read("an input") != x.array).any() for x in inputs)
            results = launcher.arrays(y.read("an output").tobytes() for y in outputs)
            return Outcome(results, int(faults), "an input" * is_damaged)

        return {"cuda": list(map(outcome, (default, *others)))}


def fuzzed(spec, runner):
    """Yields once for each case that was judged. `runner` is given the case's data."""
    generator = Generator(spec, Random(str(spec)))
    for seed, kind in enumerate(itertools.cycle(DATA_KINDS)):
        *_, checked = generator.valid_call()
        if is_runnable(checked):
            case = Case(Kind.KERNELS, checked.call, seed, kind)
            answer = run_kernels(case, checked, None, runner(call_data(checked, seed, kind)))
            assert answer.failure is None, case.describe()
            if not answer.skip_reason:
                yield case


each_spec = pytest.mark.parametrize("spec", [*builtin_specs()], ids=str)


@pytest.mark.gpu
@each_spec
def test_on_a_gpu(spec):
    end = time.monotonic() + _SECONDS
    for count, _ in enumerate(fuzzed(spec, lambda data: OnDevice("cuda", data)), 1):
        if time.monotonic() > end and count >= len(DATA_KINDS):
            break


@each_spec
def test_it_is_rehearsed_on_the_cpu(spec):
    cases = fuzzed(spec, lambda data: OnDevice("cpu", data))
    assert len(list(itertools.islice(cases, 3))) == 3
