"""Each adapter offers the CUDA kernels' tactics, and launches with the one that it is given."""

import re
from dataclasses import replace

import numpy as np
import pytest

from checkers import Call
from safe_plugins import ConsistencyError, Error, load
from safe_plugins._host import Refused
from safe_plugins._runtime.native import NativeError, NativePlugin
from tests.conftest import why_there_is_no_gpu
from tests.safe_plugins.tensorrt import support
from tests.safe_plugins.tensorrt.drivers import PythonDriver
from tests.safe_plugins.tensorrt.hosts import RUNTIME, SAFE, STANDARD, host_of
from tests.safe_plugins.tensorrt.test_any_operator import case_of
from tests.safe_plugins.tensorrt.test_every_format import built
from tests.support.operators import each_operator, samples

TACTICS = (1, 2, 3, 4)  # engines store these, so the list may only grow


@each_operator
def test_every_operator_offers_them_on_cuda_alone(op):
    support.require_builder()
    plugin = NativePlugin().create(samples(op)[0].checked.call)
    assert (plugin.tactics("cuda"), plugin.tactics()) == (TACTICS, ())


@pytest.mark.verifies("TRT-6")
@each_operator
def test_tensorrt_lists_them_and_takes_the_default_when_it_cannot_time_them(build, op):
    sample = samples(op)[0]
    case = case_of(sample.checked, sample.attributes)
    engine, _ = build(support.model_of(case, dtypes=[of.dtype for of in sample.checked.outputs]))

    # TensorRT-RTX writes its graph as text, and names each tactic after the layer.
    ((layer, chosen),) = re.findall(rb'tactic_id="(\w+_)(\d+)"', engine)
    assert {int(tactic) for tactic in re.findall(layer + rb"(\d+)", engine)} == set(TACTICS)
    assert int(chosen) == 1 or why_there_is_no_gpu() is None


@pytest.mark.verifies("TRT-6")
@pytest.mark.parametrize(("builder", "runner"), [(STANDARD, STANDARD), (SAFE, RUNTIME)])
def test_a_tactic_holds_in_clones_and_at_later_shapes(builder, runner):
    norm = support.Sample("CustomSkipLayerNormPluginDynamic", "6", "float16")
    engine = built(builder, "recorded", norm.case(1))
    assert engine.tactics == TACTICS
    creator = host_of(runner, "recorded").creator(norm.plugin, norm.version, "safe_plugins")

    def launches(tactic):
        """Each kernel's grid and block, at two shapes."""
        with creator.restore(engine.state) as plugin:
            if tactic is not None:
                plugin.set_tactic(tactic)
            with plugin.attach() as context:
                for rows in 100, 7:
                    tensors = [replace(engine.inputs[0], shape=(rows, 4, 24))] * 3
                    context.change_shapes(tensors[:2], tensors[2:])
                    (call,) = context.enqueue(tensors[:2], tensors[2:], engine.workspace).calls
                    yield call.description.partition(">>>")[0]

    unset, default, first, second = (list(launches(tactic)) for tactic in (None, 0, 1, 2))
    assert unset == default == first
    assert all(one != other for one, other in zip(first, second, strict=True))
    for tactic in -1, len(TACTICS) + 1:
        with pytest.raises(Refused, match=f"the tactic is {tactic}, but must be 0 to 4"):
            list(launches(tactic))


def test_the_python_adapter_keeps_its_tactic_in_a_clone():
    support.require_builder()
    case = support.Sample("MaxPoolPlugin", "1", "float32").case(1)
    fields = {name: np.int32(value).reshape(-1) for name, value in case.attributes.items()}
    driver = PythonDriver.create(case.plugin, case.version, fields, is_stored=False, device="cuda")
    driver.set_tactic(4)
    with pytest.raises(Error, match="the tactic is 5, but must be 0 to 4"):
        driver.set_tactic(5)
    assert driver.clone().plugin._tactic == 4


def test_the_c_interface_and_load_refuse_a_tactic_that_the_back_end_lacks():
    support.require_builder()
    case = support.Sample("MaxPoolPlugin", "1", "float32").case(1)
    call = case.plugin, case.version, case.inputs, case.attributes
    plugin = NativePlugin().create(Call(*call))
    with pytest.raises(NativeError, match="sp_configure has not succeeded"):
        plugin.set_tactic(1)
    plugin.configure(case.inputs, "cuda").set_tactic(4)
    for backend, tactic in ("cuda", 5), ("cuda", -1), (None, 1):
        with pytest.raises(NativeError, match=f"the tactic is {tactic}, but"):
            plugin.configure(case.inputs, backend).set_tactic(tactic)
    with pytest.raises(ConsistencyError, match="the tactic is 1, but must be 0 to 0"):
        load(*call, tactic=1)
