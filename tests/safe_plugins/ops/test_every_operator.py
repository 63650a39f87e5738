"""What holds of every operator in the registry."""

import numpy as np
import onnx

import safe_plugins as sp
from checkers import Weights, builtin_specs
from safe_plugins import reference
from safe_plugins._registry import OPERATORS, PLUGINS
from safe_plugins.evaluator import load_model
from tests.conftest import ROOT
from tests.support.operators import outputs_of, parameters_of, samples

RUN_OPTIONS = ["out", "threads", "backend", "stream"]


def test_every_contract_and_every_module_has_an_operator():
    assert set(PLUGINS) == {spec.name for spec in builtin_specs()}
    assert set(OPERATORS) == {file.stem for file in ROOT.glob("safe_plugins/ops/[!_]*.py")}


def test_the_function_and_the_reference_take_the_declared_parameters(op):
    usual = OPERATORS[op.function.__name__]
    ours, theirs = (parameters_of(getattr(module, usual.name)) for module in (sp, reference))
    flags = [one.flag for one in PLUGINS.values() if one.flag and one.function is op.function]
    assert [name for name, *_ in ours] == [*usual.parameters, *flags, *RUN_OPTIONS]
    assert set(op.parameters) <= set(usual.parameters)
    assert ours[: -len(RUN_OPTIONS)] == theirs


def test_the_function_agrees_with_the_reference(op):
    for sample in samples(op):
        result = op.function(**sample.arguments)
        sample.assert_right(outputs_of(result))

        blanks = tuple(map(np.zeros_like, outputs_of(result)))
        op.function(**sample.arguments, out=blanks if isinstance(result, tuple) else blanks[0])
        sample.assert_right(blanks)


def test_fields_survive_a_trip_through_the_settings(op):
    """So no field is forgotten, or mapped from two settings."""
    for sample in samples(op):
        call, attributes = sample.checked.call, dict(sample.checked.attributes)
        fields = op.fields.from_settings(call.inputs[0], op.fields.to_settings(attributes))
        weights = {name: one for name, one in attributes.items() if isinstance(one, Weights)}
        assert fields | weights == attributes


def model_of(sample):
    def described(name, tensor):
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(tensor.dtype.value))
        return onnx.helper.make_tensor_value_info(name, kind, tensor.extents)

    op, checked = sample.op, sample.checked
    inputs = [described(f"x{at}", tensor) for at, tensor in enumerate(checked.call.inputs)]
    outputs = [described(f"y{at}", tensor) for at, tensor in enumerate(checked.outputs)]
    attributes = {
        name: onnx.numpy_helper.from_array(value) if name in op.weights else value
        for name, value in sample.attributes.items()
    }
    names = ([info.name for info in infos] for infos in (inputs, outputs))
    node = onnx.helper.make_node(
        op.plugin, *names, domain="trt.plugins", plugin_version=op.version, **attributes
    )
    return onnx.helper.make_model(onnx.helper.make_graph([node], "model", inputs, outputs))


def test_the_evaluator_runs_its_node(op):
    for sample in samples(op):
        feed = {f"x{at}": array for at, array in enumerate(sample.inputs)}
        sample.assert_right(load_model(model_of(sample)).run(None, feed))
