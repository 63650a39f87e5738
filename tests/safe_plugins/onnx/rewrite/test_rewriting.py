"""Rewritten models, run with the CPU kernels, against ONNX Runtime on the originals."""

import numpy as np
import onnx
import pytest

from checkers import builtin_specs, load_specs
from checkers.registry import BUILTIN_FOLDER
from safe_plugins.onnx.analysis.checking import check_model
from safe_plugins.onnx.analysis.several_profiles import check_profiles
from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.saving import save_model
from safe_plugins.onnx.rewrite.rewriting import rewrite_model
from tests.support.models import POOL3, checked, load, profile_of, proto
from tests.support.rewrites import (
    NORM,
    RNG,
    assert_same_outputs,
    normal,
    operators,
    rewritten,
)


def with_random_weights(path):
    """The shared models have ConstantOfShape in the place of their large weights."""
    model, rng = onnx.load(path), RNG(0)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type == "ConstantOfShape" and node.input[0] in stored:
            shape = onnx.numpy_helper.to_array(stored[node.input[0]]).tolist()
            fan_in = np.prod(shape[1:]) if len(shape) > 2 else min(shape)
            values = rng.standard_normal(shape, np.float32) * np.float32(np.sqrt(1.5 / fan_in))
            model.graph.initializer.append(onnx.numpy_helper.from_array(values, node.output[0]))
            model.graph.node.remove(node)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) == 1:
            values = onnx.numpy_helper.to_array(tensor)
            noise = rng.uniform(-0.2, 0.2, values.shape).astype(np.float32)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values + noise, tensor.name))
    return model


TOKENS = {
    "input_ids": RNG(0).integers(0, 30000, (2, 9)),
    "attention_mask": np.ones((2, 9), np.int64),
    "token_type_ids": RNG(1).integers(0, 2, (2, 9)),
}
BOXES = np.float32([[0, 1.5, 2, 30.2, 41], [1, -3, 7, 20, 22.5], [1, 11, 12, 11.5, 60]])


@pytest.mark.verifies("TOOL-2")
@pytest.mark.parametrize(
    ("name", "inputs", "plugins"),
    [
        ("resnet18", {"images": normal(1, 3, 37, 45)}, 1),
        ("squeezenet1_1", {"images": normal(2, 3, 38, 51)}, 3),
        ("region_head", {"images": normal(2, 3, 48, 56), "boxes": BOXES}, 2),
        ("minilm", TOKENS, 12),
    ],
)
def test_shared_models(shared, name, inputs, plugins):
    original = with_random_weights(shared / f"models/{name}.onnx")
    shapes = ",".join(f"{key}:{'x'.join(map(str, one.shape))}" for key, one in inputs.items())
    new = rewritten(original, shapes).proto
    assert sum(node.domain == "safe_plugins" for node in new.graph.node) == plugins
    assert not {"MaxPool", "RoiAlign"} & set(operators(new.graph))
    onnx.checker.check_model(new)
    assert_same_outputs(original, new, inputs, 1e-4)


@pytest.mark.parametrize("opset", [10, 16])
@pytest.mark.parametrize(
    "attributes", ["", ", sampling_ratio = 2, spatial_scale = 0.3", ', mode = "max"']
)
def test_roi_align_keeps_its_opsets_meaning(opset, attributes):
    body = f"y = RoiAlign <output_height = 3, output_width = 2 {attributes}> (x, boxes, indices)"
    original = proto("float[2,3,48,32] x, float[3,4] boxes, int64[3] indices", body, opset=opset)
    new = rewritten(original).proto
    (node,), spec = new.graph.node, builtin_specs().find("ROIAlign_TRT", "2")
    spelled = {one.name: onnx.helper.get_attribute_value(one) for one in node.attribute}
    assert spelled.keys() >= {one.name for one in spec.attributes}
    assert spelled["coordinate_transformation_mode"] == (opset >= 16)
    inputs = {"boxes": BOXES[:, 1:].copy(), "indices": BOXES[:, 0].astype(np.int64)}
    assert_same_outputs(original, new, {"x": normal(2, 3, 48, 32), **inputs})


WEIGHTS = """
    gamma = Constant <value = float[4] {1, 2, 0.5, -1}> ()
    beta = Constant <value = float[4] {0.1, 0, -0.3, 2}> ()
    skip = Sin (x)
"""
LOOP = f"""{WEIGHTS}
    count = Constant <value = int64 {{3}}> ()
    true = Constant <value = bool {{1}}> ()
    y = Loop (count, true, x) <body = step (int64 i, bool go, float[2, 3, 9, 4] state)
        => (bool on, float[2, 3, 9, 4] next) {{
            on = Identity (go)  s = Add (state, skip)  next = LayerNormalization (s, gamma, beta)
        }}>"""
POOL_FUNCTION = """
    <domain: "local", opset_import: ["" : 18]>
    pool <k> (a) => (c) { b = MaxPool <kernel_shape: ints = @k> (a)  c = Neg (b) }"""
BRANCHES = f"""
    total = ReduceSum <keepdims = 0> (x)
    zero = Constant <value = float {{0}}> ()
    condition = Less (total, zero)
    y = If (condition) <
        then_branch = a () => (float[2, 3, 7, 2] p) {{ p = {POOL3} (x) }},
        else_branch = b () => (float[2, 3, 7, 2] r) {{ q = Neg (x)  r = {POOL3} (q) }}>"""


@pytest.mark.verifies("TOOL-2")
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "y, unused = MaxPool <kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 0, 1],"
            " dilations = [2, 1], ceil_mode = 1> (x)",
            ["MaxPoolPlugin"],
        ),
        (
            'y = MaxPool <kernel_shape = [4, 3], strides = [2, 2], auto_pad = "SAME_LOWER"> (x)',
            ["MaxPoolPlugin"],
        ),
        (
            "rois = Constant <value = float[2, 5] {0, 0, 1, 7, 9, 1, 2, 2, 5, 15}> ()"
            " y = MaxRoiPool <pooled_shape = [3, 2], spatial_scale = 0.5> (x, rois)",
            ["Constant", "ROI_Pool"],
        ),
        (
            f"{WEIGHTS} s = Add (x, skip) t = Add (s, beta)"
            " y = LayerNormalization <epsilon = 0.1> (t, gamma)",
            ["Sin", NORM],
        ),
        (
            f"{WEIGHTS} n = com.microsoft.SkipLayerNormalization (x, skip, gamma, beta, gamma)"
            " y = Mul (n, beta)",
            ["Constant", "Sin", NORM, "Mul"],
        ),
        (
            "p = local.pool <k = [2, 2]> (x)  y = local.pool <k = [3, 1]> (p)",
            ["MaxPoolPlugin", "Neg"] * 2,
        ),
        (
            BRANCHES,
            ["ReduceSum", "Constant", "Less", "If", "MaxPoolPlugin", "Neg", "MaxPoolPlugin"],
        ),
        (LOOP, ["Sin", "Constant", "Constant", "Loop", "Identity", NORM]),
    ],
    ids=["pool", "same", "roi-pool", "norm", "fused", "function", "branches", "loop"],
)
def test_small_models(body, expected):
    shape = (2, 9, 4) if "microsoft" in body else (2, 3, 9, 4)
    original = proto(f"float{list(shape)} x", body, functions=POOL_FUNCTION)
    new = rewritten(original).proto
    assert operators(new.graph) == expected
    for sign in (1, -1):
        assert_same_outputs(original, new, {"x": sign * normal(*shape)})


def test_a_rewritten_model_is_proved_again_and_rewrites_to_itself():
    body = f"{WEIGHTS} s = Add (x, skip) t = LayerNormalization (s, gamma) y = {POOL3} (t)"
    shapes = "x:1x2x3x4", "x:8x2x3x4"
    once = rewritten(proto("float[n, c, 3, 4] x", body), *shapes).proto
    assert rewritten(once, *shapes).proto == once
    dims = once.graph.input[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["n", 2, 3, 4]


def test_a_dimension_is_fixed_only_if_every_profile_fixes_it_alike():
    model = load(proto("float[n, c, h, w] x", f"y = {POOL3} (x)"))
    ranges = [("x:1x2x5x5", "x:1x2x5x9"), ("x:4x2x5x7", "x:4x2x6x7")]
    profiles = [profile_of(model, *ends) for ends in ranges]
    new = rewrite_model(model, check_profiles(model, profiles)).proto
    dims = new.graph.input[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["n", 2, "h", "w"]
    assert {entry.key: entry.value for entry in new.metadata_props} == {
        "safe_plugins.minShapes": "x:1x2x5x5",
        "safe_plugins.maxShapes": "x:1x2x5x9",
        "safe_plugins.minShapes.1": "x:4x2x5x7",
        "safe_plugins.maxShapes.1": "x:4x2x6x7",
    }
    again = rewritten(new, "x:1x2x5x5").proto
    assert [entry.value for entry in again.metadata_props] == ["x:1x2x5x5"] * 2


def test_what_is_left_is_listed():
    rms = "s = Add (x, x) [rms] y = RMSNormalization (s, x)"
    body = f"{rms} [plain] q = {POOL3} (x)  [other] z = local.Mine (q)"
    model = proto("float[1, 1, 5, 5] x", body, outputs="y, z", opset=23)
    with pytest.raises(ModelError, match="unproved"):
        rewritten(model)
    done = rewritten(model, accept_unproved=True)
    assert operators(done.proto.graph) == ["Add", "RMSNormalization", "MaxPoolPlugin", "Mine"]
    assert done.rewritten == ["plain"]
    assert done.left == [
        ("rms", "its gamma, 'x', is not constant"),
        ("other", "it names a plugin of another library"),
    ]


def test_a_detector_with_sizes_that_depend_on_data(shared):
    done = rewritten(shared / "models/maskrcnn.onnx", "images:3x64x64", accept_unproved=True)
    found = operators(done.proto.graph)
    assert (found.count("MaxPoolPlugin"), found.count("ROIAlign_TRT"), done.left) == (2, 8, [])
    onnx.checker.check_model(done.proto)


GROWING = """y = Loop <body = b (i, go, v) => (go, next) {{
    {} next = Concat <axis = 2> (served, served) }}> (n, , x)"""
SAME = 'served = MaxPool <kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_UPPER"> (v)'
RESIDUAL = "s = Add (v, other) served = LayerNormalization (s, gamma)"
SCALED = "f = Constant <value_floats = [1.0, 1.0, 0.3, 1.0]> () v = Resize (x, , f)"


@pytest.mark.verifies("TOOL-2")
@pytest.mark.parametrize(
    ("body", "heights"),
    [
        (GROWING.format(RESIDUAL).replace("served, served", "served"), (1, 1)),
        (f"{SCALED} {RESIDUAL} y = Relu (served)", (4, 9)),
    ],
    ids=["loop", "corner"],
)
def test_what_one_look_declines_is_not_rewritten_as_unproved(body, heights):
    inputs = "float[1, 1, h, 4] x, float[1, 1, 2, 4] other, int64 n"
    model = proto(inputs, f"{WEIGHTS} {body} z = MaxPool <kernel_shape = [1, 1]> (x)")
    done = rewritten(model, *(f"x:1x1x{height}x4" for height in heights), accept_unproved=True)
    assert done.rewritten == ["z"]
    assert "broadcasts" in dict(done.left)["served"]


def test_the_pads_of_a_loops_first_iteration_do_not_serve_the_others(tmp_path):
    """A defective contract leaves the first iteration unproved, and a lost rank the next."""
    text = (BUILTIN_FOLDER / "MaxPoolPlugin_PluginConfig.yaml").read_text()
    (tmp_path / "own.yaml").write_text(text.replace("all(windows(axis) >= 1", "all(nothing(axis)"))
    body = GROWING.format(SAME).replace("Concat <axis = 2> (served, served)", "local.Mine (served)")
    model = load(proto("float[1, 1, 8, 8] x, int64 n", body))
    result = check_model(model, profile_of(model), load_specs(tmp_path))
    assert rewrite_model(model, result, accept_unproved=True).rewritten == []


def test_a_violation_cannot_be_accepted():
    with pytest.raises(ModelError, match="violated"):
        rewritten(proto("float[1, 1, 2, 2] x", f"y = {POOL3} (x)"), accept_unproved=True)


def test_a_function_whose_opset_means_something_else_is_refused():
    function = '<domain: "local", opset_import: ["" : 11]> f (a) => (b) { b = Softmax (a) }'
    model = proto("float[1, 2, 4, 4] x", f"p = {POOL3} (x) y = local.f (p)", functions=function)
    with pytest.raises(ModelError, match="Softmax differs"):
        rewritten(model)


@pytest.fixture
def external(tmp_path):
    body = f"c = Conv (x, w) p = {POOL3} (c) s = Add (p, p) y = LayerNormalization (s, g)"
    model = proto("float[1, 3, 8, 8] x", body)
    arrays = {"w": normal(4, 3, 1, 1), "g": normal(6)}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in arrays.items())
    path = tmp_path / "in/model.onnx"
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="w.onnx.data", size_threshold=0)
    return path


def test_external_data_is_copied(external, tmp_path):
    done, original, output = rewritten(external), onnx.load(external), tmp_path / "out.onnx"
    assert save_model(done.proto, done.source, output) == [output, tmp_path / "out.onnx.data"]
    external.with_name("w.onnx.data").unlink()
    assert_same_outputs(original, output, {"x": normal(1, 3, 8, 8)})


def test_missing_weights_are_named(external, tmp_path):
    done = rewritten(external)
    external.with_name("w.onnx.data").unlink()
    with pytest.raises(ModelError, match=r"w\.onnx\.data, are missing"):
        save_model(done.proto, done.source, tmp_path / "out.onnx")


@pytest.mark.parametrize("name", ["model.onnx", "link.onnx", "w.onnx.data", "w.onnx"])
def test_no_input_is_overwritten(external, name):
    external.with_name("link.onnx").symlink_to(external)
    before = {file: file.read_bytes() for file in external.parent.iterdir()}
    done = rewritten(external)
    with pytest.raises(ModelError, match="is an input"):
        save_model(done.proto, done.source, external.with_name(name))
    assert {file: file.read_bytes() for file in external.parent.iterdir()} == before


def test_data_that_belongs_to_no_earlier_output_is_kept(external, tmp_path):
    """A model that was renamed still reads the data under its old name."""
    output, data = tmp_path / "out.onnx", tmp_path / "out.onnx.data"
    for _ in range(2):
        done = rewritten(external)
        save_model(done.proto, done.source, output)
    output.rename(tmp_path / "kept.onnx")
    done = rewritten(external)
    with pytest.raises(ModelError, match="may hold another model's weights"):
        save_model(done.proto, done.source, output)
    assert (output.exists(), data.exists()) == (False, True)


def test_an_empty_external_tensor_lies_inside_the_data(tmp_path):
    body = f"p = {POOL3} (x) y = Concat <axis = 3> (p, w, empty)"
    model, path = proto("float[1, 1, 5, 5] x", body), tmp_path / "model.onnx"
    arrays = {"w": normal(1, 1, 3, 1), "empty": normal(1, 1, 3, 0)}
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, k) for k, v in arrays.items())
    onnx.save(model, path, save_as_external_data=True, location="w", size_threshold=0)
    done = rewritten(path)
    save_model(done.proto, done.source, tmp_path / "out.onnx")
    assert_same_outputs(onnx.load(path), tmp_path / "out.onnx", {"x": normal(1, 1, 5, 5)})


@pytest.mark.parametrize("auto_pad", ["SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize(
    ("window", "is_left"),
    [
        ("kernel_shape = [3, 3], dilations = [2, 1]", True),
        ("kernel_shape = [1, 1], strides = [4, 4]", True),
        ("kernel_shape = [2, 2], strides = [8, 1]", True),
        ("kernel_shape = [1, 3], strides = [2, 4], dilations = [2, 1]", False),
    ],
)
def test_same_pads_on_which_runtimes_disagree_are_left(auto_pad, window, is_left):
    body = f'p = {POOL3} (x) [same] y = MaxPool <{window}, auto_pad = "{auto_pad}"> (p)'
    original = proto("float[1, 2, 10, 10] x", body)
    declined = checked(original).declined
    assert ["explicit pads" in node.reason for node in declined] == [True] * is_left
    if not is_left:
        assert_same_outputs(original, rewritten(original).proto, {"x": normal(1, 2, 10, 10)})


@pytest.mark.parametrize("field", ["name", "doc_string", "metadata"])
def test_a_description_in_another_encoding_is_kept(tmp_path, field):
    model, path = proto("float[1, 1, 5, 5] x", f"y = {POOL3} (x)"), tmp_path / "model.onnx"
    if field == "metadata":
        model.metadata_props.add(key="author", value="Rene")
    else:
        setattr(model.graph, field, "Rene")
    path.write_bytes(model.SerializeToString().replace(b"Rene", "René".encode("latin-1")))
    assert b"Ren" in rewritten(path).proto.SerializeToString()
