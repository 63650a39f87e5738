"""Models whose nodes name other vendors' plugins, with no spec given."""

import itertools
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

from checkers import Code, Severity, Verdict, builtin_specs, default_specs, load_specs
from safe_plugins import engine, reference
from safe_plugins._registry import PLUGINS
from safe_plugins._registry.vendor_forms import VendorForm
from safe_plugins.engine import _manifest
from safe_plugins.engine._pipeline import Pipeline
from safe_plugins.onnx.ir.profile_flags import flags_of
from tests.conftest import ROOT
from tests.support.models import ints, proto
from tests.support.rewrites import rewritten

PERCEPTION = Path(__file__).with_name("perception.onnxtxt")
RANGE = {"min_shapes": "images:1x3x64x64", "max_shapes": "images:8x3x640x640"}
EVERYTHING = ROOT / "tests" / "checkers" / "Everything.yaml"
NMS = """[nms] count, kept, best, classes = EfficientNMS_TRT <score_threshold = 0.25,
    iou_threshold = 0.5, max_output_boxes = 10, background_class = -1, score_activation = 0,
    box_coding = 0> (boxes, scores)"""


def codes(report, severity=Severity.ERROR):
    return [finding.code for finding in report.findings if finding.severity is severity]


def nodes(report):
    return {node["name"]: node for node in report.to_dict()["nodes"]}


def align(attributes="", x="float[1, 2, 8, 8]", rois="float[3, 4]", version="2"):
    node = f'[align] y = ROIAlign_TRT <plugin_version = "{version}" {attributes}> (x, rois, at)'
    return proto(f"{x} x, {rois} rois, int64[3] at", node)


def norm(version, attributes="", shape="[4, 2]"):
    weights = "beta = float[2] {0, 0}, gamma = float[2] {1, 1}"
    fields = f'plugin_version = "{version}", type_id = 0, {weights} {attributes}'
    node = f"[norm] y = CustomSkipLayerNormPluginDynamic <{fields}> (x, x)"
    return proto(f"float{shape} x", node)


@pytest.mark.verifies("CHK-8")
def test_flat_boxes_are_violated_and_the_right_ranks_are_proved():
    flat = engine.check(proto("float[100, 4] boxes, float[100] scores", NMS, outputs="kept"))
    assert (flat.exit_status, codes(flat)) == (1, [Code.INPUT_RANK] * 2)
    inputs = "float[1, 100, 4] boxes, float[1, 100, 1] scores"
    report = engine.check(proto(inputs, NMS, outputs="float[1, 10, 4] kept"))
    assert (report.exit_status, nodes(report)["nms"]["vendor"]) == (0, "NVIDIA")


def test_a_copy_of_the_built_in_folder_can_be_given_as_specs(tmp_path):
    folder = shutil.copytree(ROOT / "specs", tmp_path / "specs")
    assert engine.check(align(), specs=[folder]).exit_status == 0
    with (folder / "nvidia" / "Reorg_TRT_PluginConfig.yaml").open("a") as edited:
        edited.write("# edited\n")
    added = {spec.name for spec in load_specs(folder).added}
    assert added == {*builtin_specs().names, "Reorg_TRT"}


@pytest.mark.verifies("TOOL-3")
@pytest.mark.parametrize(
    ("model", "plugin"),
    [
        (align(), "ROIAlign_TRT"),
        (
            proto("float[3] x, int64[3] at", 'y = ScatterElements <reduction = "add"> (x, at, x)'),
            "ScatterElements",
        ),
    ],
    ids=["moved", "standard"],
)
def test_a_manifest_rests_only_on_the_vendor_contracts_of_its_model(
    model, plugin, tmp_path, monkeypatch
):
    built, record = tmp_path / "e", tmp_path / "e.json"
    built.write_text("engine")
    record.write_text(
        _manifest.render(built, {"specs": [], "libraries": []}, {}, {}, rewritten(model))
    )
    folder = shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.setattr("checkers.registry.BUILTIN_FOLDER", folder)
    monkeypatch.setattr("safe_plugins.engine._input_files.BUILTIN_FOLDER", folder)

    def after_editing(name):
        (folder / "nvidia" / f"{name}_PluginConfig.yaml").write_text("")
        return [finding.code for finding in _manifest.check_engine(built, record, {})]

    assert after_editing("Reorg_TRT") == []
    assert after_editing(plugin) == [Code.OTHER_INSTALLATION]


def test_a_model_with_three_of_nvidias_plugins_is_proved_over_a_profile():
    report = engine.check(PERCEPTION, **RANGE)
    assert report.exit_status == 0
    assert {name: node["verdict"] for name, node in nodes(report).items()} == dict.fromkeys(
        ("deform", "attention", "nms"), Verdict.PROVED
    )
    assert Code.DROPS_CANDIDATES in codes(report, Severity.WARNING)


@pytest.mark.parametrize(
    ("right", "wrong", "node"),
    [
        ("stride = [1, 1]", "stride = [2, 2]", "deform"),
        ("(zero, fine_count)", "(fine_count, zero)", "attention"),
        ("Shape <start = 2> (coarse)", "Constant <value = int64[2] {17, 17}> ()", "attention"),
        ("max_output_boxes = 50", "max_output_boxes = 40", "pixels"),
    ],
)
def test_a_mistake_in_that_model_is_found(right, wrong, node):
    model = onnx.parser.parse_model(PERCEPTION.read_text().replace(right, wrong))
    report = engine.check(model, **RANGE)
    errors = [one for one in report.findings if one.severity is Severity.ERROR]
    assert node in {one.place.node for one in errors}
    assert errors[0].actual["--shapes"] == "images:1x3x64x64"


@pytest.mark.verifies("CHK-4")
def test_verdicts_over_a_range_agree_with_those_at_each_shape():
    """A table that is fixed, under a map that is not."""
    body = f"""{ints("flat", 0, 0, -1)} {ints("heads", 0, 0, 1, 2)} {ints("starts", 1)}
        rows = Reshape (x, flat)  tokens = Transpose <perm = [0, 2, 1]> (rows)
        value = Reshape (tokens, heads)  shapes = Constant <value = int64[1, 2] {{2, 4}}> ()
        y = MultiscaleDeformableAttnPlugin_TRT (value, shapes, starts, where, weights)"""
    inputs = "float[1, 2, h, w] x, float[1, 5, 1, 1, 2, 2] where, float[1, 5, 1, 1, 2] weights"
    model = proto(inputs, body)
    for low in itertools.product(range(1, 5), repeat=2):
        shapes = {"min_shapes": {"x": (1, 2, *low)}, "max_shapes": {"x": (1, 2, 4, 4)}}
        assert engine.check(model, **shapes).exit_status == int(low[0] * low[1] < 9), low


@pytest.mark.parametrize(("most", "status"), [(4, 0), (5, 1)])
def test_indices_that_follow_from_a_varying_shape_are_checked(most, status):
    """Box k is from image k."""
    body = """zero = Constant <value = int64 {0}> ()  one = Constant <value = int64 {1}> ()
        shape = Shape (rois)  count = Gather (shape, zero)  at = Range (zero, count, one)
        y = ROIAlign_TRT <plugin_version = "2"> (x, rois, at)"""
    model = proto("float[4, 2, 8, 8] x, float[k, 4] rois", body)
    report = engine.check(model, min_shapes="rois:0x4", max_shapes=f"rois:{most}x4")
    assert report.exit_status == status, report.findings


def test_a_table_is_followed_through_a_cumulative_sum():
    """As Deformable DETR computes it."""
    starts = """one = Constant <value = int64[1] {1}> ()  axis = Constant <value = int64 {0}> ()
        areas = ReduceProd <keepdims = 0> (level_shapes, one)  ends = CumSum (areas, axis)
        fine_count = Slice (ends, zero, one)"""
    text = PERCEPTION.read_text().replace("fine_count = ReduceProd (fine_size)", starts)
    assert engine.check(onnx.parser.parse_model(text), **RANGE).exit_status == 0


def test_a_table_in_an_absent_file_is_unproved_and_one_that_is_data_is_not_judged(tmp_path):
    inputs = "float[1, 8, 1, 2] value, float[1, 5, 1, 1, 2, 2] where, float[1, 5, 1, 1, 2] weights"
    body = "y = MultiscaleDeformableAttnPlugin_TRT (value, shapes, starts, where, weights)"
    model = proto(f"{inputs}, int32[1, 2] shapes, int32[1] starts", body)
    assert engine.check(model).exit_status == 0
    table = model.graph.initializer.add(name="shapes", dims=[1, 2], data_type=6, data_location=1)
    table.external_data.add(key="location", value="absent.bin")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert engine.check(tmp_path / "model.onnx").exit_status == 3


@pytest.mark.verifies("CHK-8")
def test_a_node_is_held_to_nvidias_contract_until_it_moves(tmp_path):
    model = align(", mode = 2")  # which only ours has
    checked = engine.check(model)
    assert codes(checked) == [Code.ATTRIBUTE_VALUE]
    assert checked.findings[0].fix.endswith("gives the node to our ROIAlign_TRT 2.")
    assert engine.rewrite(model, tmp_path / "out.onnx").rewritten == ["align"]
    moved = engine.check(tmp_path / "out.onnx")
    assert (moved.exit_status, nodes(moved)["align"]["vendor"]) == (0, None)


@pytest.mark.parametrize(
    ("model", "version"),
    [
        (align(version="1"), "2"),
        (norm("1", ", ld = 2", "[3, 1, 2, 1, 1]"), "5"),
        (norm("2"), "6"),
        (norm("6", ", ld = 2"), "6"),
    ],
)
def test_rewrite_moves_nvidias_older_versions(model, version, tmp_path):
    [node] = nodes(checked := engine.check(model)).values()
    assert (checked.exit_status, node["moves_to"]) == (0, f"{node['plugin']} {version}")
    assert not engine.rewrite(model, tmp_path / "out.onnx").findings
    [node] = nodes(engine.check(tmp_path / "out.onnx")).values()
    assert (node["vendor"], node["plugin_version"], node["verdict"]) == (None, version, "proved")


def test_a_norm_that_only_nvidia_accepts_is_proved_and_left(tmp_path):
    model = norm("6", shape="[2, 3]")  # its rows need not be the last axis
    assert engine.check(model).exit_status == 0
    report = engine.rewrite(model, tmp_path / "out.onnx")
    [(name, reason)] = report.left
    assert (report.exit_status, name, reason[:16]) == (0, "norm", "our plugin needs")
    assert onnx.load(tmp_path / "out.onnx").graph.node == model.graph.node


WIDE = {"min": "x:1x2x8x8", "max": "x:1x2x8x40000"}  # beyond our limit, and within NVIDIA's


@pytest.mark.parametrize("profiles", [[WIDE], [{"max": "x:1x2x8x8"}, WIDE]])
def test_a_node_moves_only_if_it_can_at_every_shape(profiles, tmp_path):
    report = engine.rewrite(align(x="float[1, 2, 8, w]"), tmp_path / "out.onnx", profiles=profiles)
    assert (report.exit_status, report.rewritten) == (0, [])
    assert report.left[0][1].endswith("our plugin needs 1 <= X_3 <= 32768")
    assert nodes(report)["align"]["vendor"] == "NVIDIA"


def test_a_node_that_neither_accepts_is_violated_where_nvidias_fails(tmp_path):
    shapes = {"min_shapes": "x:1x2x8x8", "max_shapes": "x:1x2x8x200000000"}
    report = engine.rewrite(align(x="float[1, 2, 8, w]"), tmp_path / "out.onnx", **shapes)
    [finding] = report.findings
    assert (finding.code, finding.actual["w"]) == (Code.TENSOR_SIZE, str(2**27))


def test_verify_runs_what_has_kernels_and_names_the_rest():
    model = align(version="1")
    model.graph.node.extend(proto("", "[halve] z = Reorg_TRT <stride = 1> (x)").graph.node)
    flags = flags_of(None, {}, None)
    report = Pipeline(model, flags, [], 20).verify("cpu", 1, 0, list)
    assert [node["verdict"] for node in nodes(report).values()] == ["verified", "unproved"]
    [finding] = [one for one in report.findings if one.code is Code.NOT_RUN]
    assert "NVIDIA's Reorg_TRT" in finding.message


def test_a_spec_overrides_a_vendors_contract(tmp_path):
    spec = tmp_path / "mine.yaml"
    spec.write_text('name: ROIAlign_TRT\nversions: {"1": {inputs: [x]}}')
    assert codes(engine.check(align(version="1"), specs=[spec])) == [Code.INPUT_COUNT]


def test_another_version_or_a_local_function_is_not_taken_for_the_vendors_plugin():
    report = engine.check(proto("float[2] x", 'y = Reorg_TRT <plugin_version = "9"> (x)'))
    assert [finding.code for finding in report.findings] == [Code.NO_CONTRACT]
    function = '<domain: "local", opset_import: ["" : 18]> Reorg_TRT (a) => (b) { b = Relu (a) }'
    assert not engine.check(
        proto("float[2] x", "y = local.Reorg_TRT (x)", functions=function)
    ).findings


@pytest.mark.parametrize(
    ("release", "expected"),
    [("8.4", [Code.PLUGIN_ABSENT]), ("10.3.0.26", []), ("11.1", [Code.PLUGIN_DEPRECATED])],
)
def test_the_named_release_decides_before_the_installed_one(
    release, expected, tmp_path, monkeypatch
):
    def found(**options):
        return [one.code for one in engine.check(align(version="1"), **options).findings]

    (tmp_path / "tensorrt-0.dist-info").mkdir()
    (tmp_path / "tensorrt-0.dist-info" / "METADATA").write_text(
        f"Name: tensorrt\nVersion: {release}"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert (found(), found(tensorrt="10.0")) == (expected, [])
    with pytest.raises(engine.ModelError, match=r"such as 10\.3"):
        found(tensorrt="latest")


def test_a_plugin_of_the_static_interface_takes_no_dynamic_shape(tmp_path):
    model = proto("float[n, 4, 2, 2] x", "y = Reorg_TRT <stride = 2> (x)")
    ranged = engine.check(model, min_shapes="x:1x4x2x2", max_shapes="x:2x4x2x2", tensorrt="10.0")
    assert codes(ranged) == [Code.DYNAMIC_SHAPE]
    # The model as it stands is still dynamic, and the rewritten one is not.
    options = {"shapes": "x:1x4x2x2", "tensorrt": "10.0"}
    assert engine.check(model, **options).exit_status == 3
    assert engine.rewrite(model, tmp_path / "out.onnx", **options).exit_status == 0
    assert engine.check(tmp_path / "out.onnx", tensorrt="10.0").exit_status == 0


def test_a_standard_node_meets_the_contract_of_the_plugin_that_the_parser_picks(tmp_path):
    def scatter(reduction, indices):
        inputs = f"float[4, n] data, {indices}[2, 3] at, float[2, 3] updates"
        node = f'y = ScatterElements <reduction = "{reduction}"> (data, at, updates)'
        return engine.check(proto(inputs, node), min_shapes="data:4x3", max_shapes="data:4x9")

    assert not scatter("none", "int32").findings
    assert codes(scatter("add", "int32")) == [Code.INPUT_TYPE]
    [finding] = scatter("add", "int64").findings
    assert finding.message.startswith("TensorRT runs this ScatterElements as NVIDIA's")
    assert finding.actual["--shapes"].startswith("data:4x4")

    inputs = "float16[1, 2, 32768, 32768] x, float16[3, 4] rois, int64[3] at"
    huge = proto(inputs, "y = RoiAlign (x, rois, at)")
    assert codes(engine.check(huge)) == [Code.TENSOR_SIZE]
    assert not engine.rewrite(huge, tmp_path / "out.onnx").findings


@pytest.mark.parametrize(
    ("attributes", "expected"), [("", [Code.KNOWN_WRONG_RESULT]), ("<sampling_ratio = 0>", [])]
)
def test_the_parsers_own_default_for_roi_aligns_samples_is_warned_of(attributes, expected):
    inputs = "float[1, 2, 8, 8] x, float[3, 4] rois, int64[3] at"
    report = engine.check(proto(inputs, f"y = RoiAlign {attributes} (x, rois, at)"))
    assert (report.exit_status, codes(report, Severity.WARNING)) == (0, expected)


@pytest.mark.parametrize(
    ("attributes", "offsets", "expected"),
    [
        ("pads = [1, 1, 1, 1]", "8, 8", [Code.ENQUEUE_ALLOCATES]),
        ("pads = [1, 1, 0, 0]", "7, 7", [Code.PARSER_REFUSAL]),
        ("strides = [1, 2]", "6, 3", [Code.CONSTRAINT] * 2),  # the plugin reads (width, height)
    ],
)
def test_deform_conv_is_checked_as_the_parser_passes_it(attributes, offsets, expected):
    inputs = f"float[1, 2, 8, 8] x, float[4, 2, 3, 3] w, float[1, 18, {offsets}] offset"
    report = engine.check(proto(inputs, f"y = DeformConv <{attributes}> (x, w, offset)", opset=19))
    assert [finding.code for finding in report.findings] == expected


def everything(after="", marks="tensorrt_plugin_shape_input_indices = [1]", outputs="y"):
    node = f"joined, found, length = Everything <{marks}> (table, size, x, x)"
    body = f"{ints('rows', 0)} {node} {after or 'y = Identity (found)'}"
    model = proto("int32[2] table, int64[2] size, float[n, 2] x", body, outputs=outputs)
    ends = {"min_shapes": "x:1x2,size:2x5", "max_shapes": "x:9x2,size:4x8"}
    return engine.check(model, specs=[EVERYTHING], tensorrt="10.0", **ends)


def test_shape_inputs_and_sizes_from_data_reach_later_nodes():
    [node] = nodes(report := everything()).values()
    assert (report.exit_status, node["outputs"][1]) == (0, "float32[0..18,2..4,5..8]")
    # The size may be 0, or anything else below its most, so nothing that needs one is proved.
    assert everything("y = Gather (found, rows)").exit_status == 3
    twice = "both = Concat <axis = 0> (x, x)  column = ReduceMax <keepdims = 0> (found, axes)"
    after = f"{ints('axes', 1, 2)} {twice} t = Transpose (both)  y = Add (t, column)"
    assert everything(after).exit_status == 3


def test_a_node_must_mark_its_shape_inputs_and_have_the_outputs_of_its_attributes():
    marked = everything(marks="tensorrt_plugin_shape_input_indices = [1, 2]")
    assert codes(marked) == [Code.ATTRIBUTE_VALUE]
    more = everything(marks="tensorrt_plugin_shape_input_indices = [1], scale = 2.0")
    assert codes(more) == [Code.OUTPUT_COUNT]


def test_only_the_contracts_that_a_model_names_are_read():
    script = f"""if True:
        import sys
        from safe_plugins import engine
        sys.addaudithook(lambda event, of: event == "open" and print(of[0]))
        engine.check({str(PERCEPTION)!r}, shapes="images:1x3x64x64")
    """
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    read = {Path(line).name for line in run.stdout.splitlines() if line.endswith(".yaml")}
    assert {name.removesuffix("_PluginConfig.yaml") for name in read} == {
        *("ModulatedDeformConv2d", "MultiscaleDeformableAttnPlugin_TRT", "EfficientNMS_TRT")
    }


def test_an_operator_may_translate_a_vendors_fields_or_decline(tmp_path, monkeypatch):
    def fields(theirs, context):
        if context.inputs[0].shape[1] == 3:
            context.decline("it has three channels")
        return {**theirs, "output_width": 2 * theirs["output_height"]}  # which is their default

    form = VendorForm("ROIAlign_TRT", ("1",), fields)
    monkeypatch.setitem(PLUGINS, form.plugin, replace(PLUGINS[form.plugin], serves=[form]))
    moved = engine.rewrite(align(version="1"), tmp_path / "out.onnx")
    assert nodes(moved)["align"]["outputs"] == ["float32[3,2,1,2]"]
    left = engine.rewrite(align(x="float[1, 3, 8, 8]", version="1"), tmp_path / "left.onnx")
    assert (left.exit_status, left.left) == (0, [("align", "it has three channels")])


def test_the_domain_tells_two_vendors_plugins_of_one_name_apart():
    found = [default_specs().find("ScatterND", "1", "", domain) for domain in ("", "TRT", "mmcv")]
    assert [spec.vendor for spec in found] == ["NVIDIA", "NVIDIA", "mmdeploy"]


def test_mmdeploy_may_declare_int64_for_int32_labels():
    node = """dets, labels = mmdeploy.TRTBatchedNMS <background_label_id = -1, num_classes = 3,
        topk = 10, keep_topk = 5, score_threshold = 0.1, iou_threshold = 0.5, is_normalized = 0,
        clip_boxes = 0, return_index = 0> (boxes, scores)"""
    inputs = "float[1, 20, 1, 4] boxes, float[1, 20, 3] scores"
    report = engine.check(proto(inputs, node, outputs="int64[1, 5] labels"))
    assert (report.exit_status, Code.MISLEADING_OUTPUT in codes(report, Severity.WARNING)) == (
        0,
        True,
    )


def test_verify_gives_attention_the_table_that_the_model_computes(monkeypatch):
    tables, evaluate = [], reference.evaluate

    def watched(plugin, inputs, attributes):
        tables.extend(one.tolist() for one in inputs if one.dtype.kind == "i")
        return evaluate(plugin, inputs, attributes)

    monkeypatch.setattr(reference, "evaluate", watched)
    flags = flags_of("images:1x3x16x12", {}, None)
    report = Pipeline(PERCEPTION, flags, [], 20).verify("cpu", 1, 0, list)
    assert [node["verdict"] for node in nodes(report).values()] == ["unproved", *["verified"] * 2]
    assert tables == [[[8, 6], [4, 3]], [0, 48]]
