"""Both adapters on calls drawn from each operator's spec, with any number of outputs."""

from types import SimpleNamespace

import numpy as np
import onnx

from safe_plugins._runtime.devices import HOST
from safe_plugins.tensorrt import take_faults
from tests.safe_plugins.tensorrt import support
from tests.safe_plugins.tensorrt.test_life_cycle import built, context_of, tensors_of
from tests.support.operators import each_operator, samples


def case_of(checked, attributes):
    call = checked.call
    identity = {"plugin": call.plugin, "version": call.version}
    return SimpleNamespace(**identity, inputs=call.inputs, attributes=attributes)


def run_python_adapter(case, inputs, described):
    stored, workspace_size = built("python", [case] * 3)
    context, tensors = context_of("python", case, stored), tensors_of(case)
    outputs = [np.full(of.shape, 77, of.dtype.value) for of in described]
    addresses = [of.ctypes.data for of in (*inputs, *outputs)]
    workspace = HOST.allocate(workspace_size)
    context.change_shapes(tensors)
    context.enqueue(tensors, addresses, workspace.address)
    assert not take_faults("cpu")
    context.destroy()
    return outputs


def probed_model(case, outputs):
    model = support.model_of(case, dtypes=[tensor.dtype for tensor in outputs])
    plugin = model.graph.node[0]
    for index, name in enumerate(plugin.output):
        plugin.output[index] = result = f"result{index}"
        probe = onnx.helper.make_node("Probe", [result], [name], domain="trt.plugins")
        model.graph.node.append(probe)
    return model


@each_operator
def test_the_python_adapter_gives_the_references_results(op):
    """test_every_format.py has the C++ adapters."""
    for sample in samples(op):
        case = case_of(sample.checked, sample.attributes)
        sample.assert_right(run_python_adapter(case, sample.inputs, sample.checked.outputs))


@each_operator
def test_tensorrt_derives_the_type_and_shape_of_every_output(build, op):
    sample = samples(op)[0]
    outputs = sample.checked.outputs
    _, seen = build(probed_model(case_of(sample.checked, sample.attributes), outputs))
    assert seen == {(tensor.dtype.code, *[tensor.shape] * 3) for tensor in outputs}
