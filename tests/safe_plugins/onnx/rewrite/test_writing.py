"""A rewritten model keeps all that is not replaced, and its new names clash with no others."""

from copy import deepcopy

import numpy as np
import onnx
import pytest

from tests.support.models import POOL3, proto
from tests.support.rewrites import (
    NORM,
    assert_same_outputs,
    normal,
    operators,
    rewritten,
    tensorrt_outputs,
)

X, Y = "float[1, 2, 6, 6] x", "float[1, 2, 4, 4] y"
FEED = {"x": normal(1, 2, 6, 6)}
UNKNOWN_FIELD = b"\xc2\x3e\x03new"  # number 1000, which no message has
RESIDUAL = "skip = Sin (x) s = Add (x, skip) y = LayerNormalization (s, g)"
GAMMA = "float[6] g = {1, 2, 3, 4, 5, 6}"


def function(signature, body, domain="local"):
    imports = '["" : 18, "local" : 1]'
    return f'<domain: "{domain}", opset_import: {imports}> {signature} {{ {body} }}'


def store(model, **arrays):
    for name, array in arrays.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(array), name))


def declare(owner, *names):
    for name in names:
        owner.value_info.append(onnx.helper.make_tensor_value_info(name, 1, None))


def annotate(message):
    """Gives every message in it a doc string, metadata and a field of some later ONNX."""
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in value if field.is_repeated else [value]:
                annotate(part)
    fields = message.DESCRIPTOR.fields_by_name
    if "doc_string" in fields:
        message.doc_string = f"about {getattr(message, 'name', 'the model')}"
    if "metadata_props" in fields:
        message.metadata_props.add(key="author", value="someone")
    message.MergeFromString(UNKNOWN_FIELD)


@pytest.mark.verifies("TOOL-2")
def test_only_the_replaced_node_changes():
    body = f"""
        a = Add (x, offset)  [twin] b = local.scale (a)  [twin] unused = Cos (b)
        [pool] p = {POOL3} (b)
        y = If <then_branch = yes () => (t) {{ t = Neg (p) }},
                else_branch = no () => (e) {{ e = Abs (p) }}> (c)"""
    functions = function("scale (u) => (v)", "v = Add (u, u)") + function("idle (u) => (u)", "")
    inputs = f"{X}, bool c, float offset = {{2}}, float spare = {{3}}"
    model = proto(inputs, body, outputs=Y, functions=functions)
    model.producer_name, model.model_version, model.domain = "exporter", 7, "org.example"
    store(model, unread=[1, 2], step=0.5)
    declare(model.graph, "a", "p")
    annotation = model.graph.quantization_annotation.add(tensor_name="p")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="step")
    model.training_info.add().algorithm.node.add(op_type="Neg", input=["y"], output=["loss"])
    model.configuration.add(name="pair", num_devices=2)
    for node in model.graph.node:
        configuration = node.device_configurations.add(configuration_id="pair", pipeline_stage=1)
        configuration.sharding_spec.add(tensor_name=node.input[0], device=[0, 1])
    annotate(model)

    new, expected = rewritten(model).proto, deepcopy(model)
    plugin, pool = new.graph.node[3], expected.graph.node[3]
    pool.domain, pool.op_type = "safe_plugins", "MaxPoolPlugin"
    pool.ClearField("attribute")
    pool.attribute.extend(plugin.attribute)
    expected.opset_import.add(domain="safe_plugins", version=1)
    for end in ("min", "max"):
        expected.metadata_props.add(key=f"safe_plugins.{end}Shapes", value="x:1x2x6x6,c:scalar")
    assert new.SerializeToString() == expected.SerializeToString()


def test_an_input_with_a_default_can_still_be_given():
    original = proto(f"{X}, float k = {{2}}", f"a = Mul (x, k) y = {POOL3} (a)", outputs=Y)
    new = rewritten(original).proto
    for feed in (FEED, {**FEED, "k": np.array(-3, np.float32)}):
        assert_same_outputs(original, new, feed)
    assert tensorrt_outputs(new) == [("float32", (1, 2, 4, 4))]


def test_an_old_models_weights_leave_its_inputs_with_their_initializers():
    inputs = f"{X}, {GAMMA}, float k = {{2}}"
    body = RESIDUAL.replace("Sin (x)", "Mul (x, k)")
    original = proto(inputs, body, outputs="float[1, 2, 6, 6] y")
    original.ir_version = 3
    new = rewritten(original).proto
    assert [info.name for info in new.graph.input] == ["x", "k"]
    assert [tensor.name for tensor in new.graph.initializer] == ["k"]
    onnx.checker.check_model(new)
    assert_same_outputs(original, new, FEED)


def test_nothing_describes_a_value_that_is_gone():
    model = proto(X, RESIDUAL)
    store(model, g=range(6))
    declare(model.graph, "skip", "s", "g")
    for name in ("skip", "s"):
        model.graph.quantization_annotation.add(tensor_name=name)
    for node in model.graph.node[1:]:
        node.metadata_props.add(key="layer", value=node.op_type)
        node.metadata_props.add(key=node.op_type, value="yes")
        sharded = node.device_configurations.add(configuration_id="pair").sharding_spec
        for name in (*node.input, *node.output):
            sharded.add(tensor_name=name)
    graph = rewritten(model).proto.graph
    assert not graph.initializer
    assert [info.name for info in graph.value_info] == ["skip"]
    assert [one.tensor_name for one in graph.quantization_annotation] == ["skip"]
    plugin = graph.node[-1]
    assert [(entry.key, entry.value) for entry in plugin.metadata_props] == [
        ("layer", "LayerNormalization"),
        ("LayerNormalization", "yes"),
        ("Add", "yes"),
    ]
    (configuration,) = plugin.device_configurations
    assert [spec.tensor_name for spec in configuration.sharding_spec] == ["y"]


def with_training(used):
    model = proto(X, f"{RESIDUAL} z = {POOL3} (x)")
    store(model, g=range(6))
    model.training_info.add().algorithm.node.add(op_type="Neg", input=[used], output=["next"])
    return model


def test_a_weight_that_training_updates_is_not_replaced():
    model = with_training("g")
    model.training_info[0].update_binding.add(key="g", value="next")
    done = rewritten(model)
    assert "training may update" in dict(done.left)["y"]
    assert done.proto.graph.initializer == model.graph.initializer


def test_a_sum_that_training_reads_is_still_made():
    nodes = rewritten(with_training("s")).proto.graph.node
    assert [one.output for one in nodes if one.op_type == "SkipLayerNormWithSum"] == [["y", "s"]]


def test_only_the_calls_that_hold_a_plugin_are_inlined():
    block = "b = local.gain (a) c = MaxPool <kernel_shape: ints = @k> (b)"
    gain = "b = LeakyRelu <alpha: float = @slope> (a)"
    functions = function("block <k> (a) => (c)", block)
    functions += function("gain <slope: float = 0.5> (a) => (b)", gain)
    body = "g = local.gain <slope = 2.0> (x) [call] y = local.block <k = [3, 3]> (g)"
    original = proto(X, body, outputs=Y, functions=functions)
    declare(original.functions[0], "a", "b")
    original.graph.node[1].doc_string = "the stem"
    new = rewritten(original).proto
    assert operators(new.graph) == ["gain", "gain", "MaxPoolPlugin"]
    assert list(new.functions) == [original.functions[1]]
    assert [info.name for info in new.graph.value_info] == new.graph.node[1].output
    assert (new.graph.node[2].name, new.graph.node[2].doc_string) == ("call/c", "the stem")
    onnx.checker.check_model(new)
    assert_same_outputs(original, new, {"x": -abs(FEED["x"])})
    assert tensorrt_outputs(new) == [("float32", (1, 2, 4, 4))]

    flat = rewritten(original, inline=True).proto
    assert operators(flat.graph) == ["LeakyRelu", "LeakyRelu", "MaxPoolPlugin"]
    assert not flat.functions
    assert_same_outputs(original, flat, {"x": -abs(FEED["x"])})


def test_a_function_stays_while_one_call_is_declined():
    functions = function("norm (a, b, w) => (n)", "s = Add (a, b) n = LayerNormalization (s, w)")
    body = "skip = Sin (x) t = local.norm (x, skip, g) y = local.norm (t, g, g)"
    original = proto(X, body, functions=functions)
    store(original, g=range(6))
    new = rewritten(original).proto
    assert (operators(new.graph), new.functions) == (["Sin", NORM, "norm"], original.functions)
    assert_same_outputs(original, new, FEED)


def test_a_body_inside_a_function_is_renamed_with_it():
    branches = f"""t = Neg (a) b = If <
        then_branch = yes () => (float[1, 2, 4, 4] p) <float k = {{3}}>
            {{ m = Mul (t, k) p = {POOL3} (m) }},
        else_branch = no () => (float[1, 2, 4, 4] q) {{ q = {POOL3} (t) }}> (on)"""
    functions = function("f (a, on) => (b)", branches)
    body = "t = local.f (x, c) k = Sin (x) m = local.f (k, c) y = Add (t, m)"
    original = proto(f"{X}, bool c", body, outputs=Y, functions=functions)
    new = rewritten(original).proto
    onnx.checker.check_model(new)
    assert operators(new.graph).count("MaxPoolPlugin") == 4
    for condition in (True, False):
        assert_same_outputs(original, new, {**FEED, "c": np.array(condition)})


TURN = "v = Transpose <perm = [1, 0, 2, 3]> (u)"


@pytest.mark.parametrize(
    ("calls", "functions"),
    [
        ("y = local.Relu (p)", function("Relu (u) => (v)", TURN)),
        ("y = local.f (p)", function("f (u, optional) => (v)", TURN)),
        (
            "y = local.f (p)",
            function("f (u) => (v)", "v = Neg (u)", "trt.plugins") + function("f (u) => (v)", TURN),
        ),
    ],
    ids=["operator's name", "omitted input", "shared name"],
)
def test_a_call_that_tensorrt_would_misread_is_inlined(calls, functions):
    body = f"p = {POOL3} (x) {calls}"
    original = proto(X, body, outputs="float[2, 1, 4, 4] y", functions=functions)
    new = rewritten(original).proto
    assert new.functions == original.functions
    assert tensorrt_outputs(new) == [("float32", (2, 1, 4, 4))]


def test_new_names_clash_with_none_of_the_models():
    body = """
        ["call/n"] "s@1" = Sin (x)  [x_float32] "s@@1" = Cos ("s@1")  x_float32_1 = Neg ("s@@1")
        [call] y = local.f (x, x_float32_1, g)"""
    inside = "s = Abs (b) t = Add (a, s) w = Cast <to = 1> (t) n = LayerNormalization (w, gamma)"
    functions = function("f (a, b, gamma) => (n)", inside)
    inputs, outputs = X.replace("float", "float16"), "float[1, 2, 6, 6] y"
    original = proto(inputs, body, outputs=outputs, functions=functions)
    store(original, g=range(6))
    new = rewritten(original).proto
    assert operators(new.graph) == ["Sin", "Cos", "Neg", "Abs", "Cast", "Cast", NORM]
    assert new.graph.node[:3] == original.graph.node[:3]
    assert len({node.name for node in new.graph.node}) == 7
    onnx.checker.check_model(new)
    assert_same_outputs(original, new, {"x": FEED["x"].astype(np.float16)}, 3e-3)
