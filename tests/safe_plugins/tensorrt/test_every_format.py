"""Every operator, version, type and format of the specs, through both C++ adapters' whole life."""

import functools
import os
from dataclasses import replace
from random import Random

import pytest

from checkers import Format, builtin_specs
from checkers.generation.generator import Generator
from checkers.generation.tensor_data import call_data
from safe_plugins import reference
from safe_plugins._host import build
from safe_plugins._host._calls import CallKind
from tests.kernels import tester
from tests.kernels.spec_cases import case_from
from tests.safe_plugins.tensorrt.hosts import (
    RUNTIME,
    SAFE,
    STANDARD,
    enqueue,
    host_of,
    path_of,
    to_fields,
)

each_spec = pytest.mark.parametrize("spec", [*builtin_specs()], ids=str)

_SCALE = int(os.environ.get("SP_FUZZ_SCALE", "1"))
_MIN_CALLS, _MAX_CALLS = 150 * _SCALE, 3000 * _SCALE


@pytest.fixture(autouse=True)
def adapters():
    """Skips before the cases are made."""
    path_of(STANDARD)


def storages_in(spec):
    """Each input's types and formats, but for the one format that TensorRT lacks."""
    return {
        (position, dtype, format)
        for position, described in enumerate(spec.inputs)
        for combination in spec.type_combinations
        for dtype in combination.dtypes[described.name]
        for format in described.formats.get(dtype, [Format.LINEAR])
        if format is not Format.NC1HWC0
    }


@functools.cache
def cases_of(spec):
    """A case for each combination of types and formats that turns up, with and without elements.

    Every storage of every input is in one with elements.
    """
    generator, found, missing = Generator(spec, Random(str(spec))), {}, storages_in(spec)
    for count in range(_MAX_CALLS):
        if count >= _MIN_CALLS and not missing:
            break
        *_, checked = generator.valid_call()
        storages = tuple((at, of.dtype, of.format) for at, of in enumerate(checked.call.inputs))
        if all(format is not Format.NC1HWC0 for *_, format in storages):
            is_full = all(tensor.nbytes for tensor in (*checked.call.inputs, *checked.outputs))
            found.setdefault((storages, is_full, count % _SCALE), checked)
            missing -= set(storages) if is_full else set()
    assert not missing
    evaluate = functools.partial(reference.evaluate, spec.name)
    return [
        case_from(checked, call_data(checked, seed, "none"), evaluate)
        for seed, checked in enumerate(found.values())
    ]


def built(adapter, kernels, case, namespace="safe_plugins"):
    """The host offers each output its format in the contract, and the plugin must take it."""
    tensors = [*case.inputs, *(output.tensor for output in case.outputs)]
    creator = host_of(adapter, kernels).creator(case.plugin, case.version, namespace)
    fields = to_fields(case.attributes)
    engine = build(creator, fields, case.inputs, choices=lambda at, _: [tensors[at].format])
    assert [*engine.inputs, *engine.outputs] == tensors
    return engine


def run(adapter, kernels, case, engine, namespace="safe_plugins", **options):
    host = host_of(adapter, kernels)
    creator = host.creator(case.plugin, case.version, namespace)
    with creator.restore(engine.state) as plugin, plugin.attach() as context:
        context.set_tactic(0)
        context.change_shapes(engine.inputs, engine.outputs)
        result = enqueue(context, case, engine.workspace, **options)
    assert host.device_bytes() == 0
    return result


@pytest.mark.verifies("TRT-1")
@pytest.mark.parametrize("kernels", ["executor", pytest.param("gpu", marks=pytest.mark.gpu)])
@each_spec
def test_the_cuda_kernels_give_the_references_values(spec, kernels):
    for case in cases_of(spec):
        with tester.noting(f"under the host, on the {kernels}", case):
            _, outputs = run(STANDARD, kernels, case, built(STANDARD, kernels, case))
            tester.verify(replace(case, faults=None), outputs, None, "cuda")

            engine = built(SAFE, kernels, case, namespace="")
            whole, outputs = run(SAFE, kernels, case, engine, namespace="")
            tester.verify(replace(case, faults=None), outputs, None, "cuda")
            assert case.faults is None or whole.error_mask == 0

            alone, _ = run(RUNTIME, kernels, case, engine, namespace="", graph=kernels == "gpu")
            assert (alone.outputs, alone.error_mask) == (whole.outputs, whole.error_mask)


@pytest.mark.verifies("TRT-2")
@pytest.mark.parametrize(("builder", "runner"), [(STANDARD, STANDARD), (SAFE, RUNTIME)])
@each_spec
def test_enqueue_only_launches_kernels_on_its_stream(spec, builder, runner):
    for case in cases_of(spec):
        with tester.noting("under the host", case):
            done, outputs = run(runner, "recorded", case, built(builder, "recorded", case))
            has_work = any(output.size for output in outputs)
            launches = {(CallKind.WORK, done.stream, "<<<")} if has_work else set()
            assert {(one.kind, one.stream, one.description[:3]) for one in done.calls} == launches
