"""`check --safe`: each restriction is found only when asked for, and its fix removes it."""

import pytest

from checkers import Code, Severity
from safe_plugins import engine
from tests.support.models import ints, proto, source

pytestmark = pytest.mark.verifies("TRT-5")

POOL = "y = MaxPool <kernel_shape = [2, 2]> (x)"
ALIGN = "float[1,2,8,8] x, float[3,4] r, int64[3] i", "y = RoiAlign <sampling_ratio = 2> (x, r, i)"

SPEC = """
name: {name}
interface: {interface}
extensions: 1
versions:
  "1":
    inputs: [x]
    outputs: [y]
    input_dims: {{x: 1}}
    supported_input_types: {{one: {{x: float32}}}}
    output_dims: {{y: [x_0]}}
    output_types: {{y: {output}}}
"""


def restrictions(model, **options):
    """The model must be proved without --safe."""
    assert engine.check(model, **options).exit_status == 0
    report = engine.check(model, safe=True, **options)
    found = [one for one in report.findings if one.severity is not Severity.WARNING]
    assert all(one.rule and one.fix and one.place.file for one in found)
    assert report.exit_status == (0 if not found else 1 if found[0].severity == "error" else 3)
    return found


def only(found):
    (finding,) = found
    assert finding.code is Code.SAFETY_RESTRICTION
    return finding


@pytest.fixture
def own(tmp_path):
    """A model with one node of the user's own plugin, and the options that describe it."""

    def make(name="Mine", interface="IPluginV3", output="float32", before="x = Identity (z)"):
        path = tmp_path / "Mine.yaml"
        path.write_text(SPEC.format(name=name, interface=interface, output=output))
        body = f"{before}\n t = trt.plugins.{name} (x)\n y = Shape (z)"
        return proto("float[4] z", body, outputs="y, t"), {"specs": [path]}

    return make


def test_a_profile_is_one_shape_but_there_may_be_several():
    model = proto("float[N,3,8,8] x", POOL)
    finding = only(restrictions(model, min_shapes="x:1x3x8x8", max_shapes="x:4x3x8x8"))
    assert finding.actual == {"N": "1/4/4"}
    assert "--shapes=x:4x3x8x8" in finding.fix
    assert restrictions(model, shapes="x:4x3x8x8") == []
    static = [{"opt": f"x:{batch}x3x8x8"} for batch in (1, 5)]
    assert restrictions(model, profiles=static) == []
    mixed = [*static, {"min": "x:1x3x8x8", "opt": "x:2x3x8x8"}]
    assert only(restrictions(model, profiles=mixed)).actual["--profile"] == "2"


@pytest.mark.parametrize(
    ("inputs", "body", "name"),
    [
        ("bfloat16[2] x", "y = Cast <to = 1> (x)", "x"),
        ("float[2] x", "y = Cast <to = 16> (x)", "y"),
    ],
)
def test_the_models_own_tensors_fit_a_typed_array(inputs, body, name):
    assert only(restrictions(proto(inputs, body))).actual == {f"dtype({name})": "bfloat16"}


def test_bfloat16_may_be_inside_the_model():
    assert restrictions(proto("float[2] x", "t = Cast <to = 16> (x) y = Cast <to = 10> (t)")) == []


def test_an_output_whose_shape_depends_on_data():
    body = f"{ints('most', 5)} y = NonMaxSuppression (boxes, scores, most)"
    model = proto("float[1,9,4] boxes, float[1,1,9] scores", body)
    assert "static shape for 'y'" in only(restrictions(model)).message


def test_a_shape_that_may_vary_is_unproved():
    """It follows from the input's shape, but the checker does not count the nonzero values."""
    body = "s = Shape (x)\n f = ConstantOfShape (s)\n g = Sin (f)\n y = NonZero (g)"
    (finding,) = restrictions(proto("float[400] x", body))
    assert (finding.code, finding.rule) == (Code.UNPROVED, "the shape of 'y' is static")


def test_a_plugins_inputs_are_static(own):
    before = f"n = NonZero (z)\n {ints('flat', -1)} f = Reshape (n, flat)\n x = Cast <to = 1> (f)"
    model, options = own(before=before)
    assert "the shape of its inputs is static" in {
        one.rule for one in restrictions(model, **options)
    }


def test_a_users_own_plugin_may_be_safe(own):
    model, options = own()
    assert restrictions(model, **options) == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"interface": "IPluginV2DynamicExt"}, "of the standard runtime"),
        ({"output": "bool"}, "cannot give bool"),
        ({"output": "uint8"}, "cannot give uint8"),
        ({"name": "M" * 1024}, "too long"),
    ],
    ids=["interface", "bool", "uint8", "name"],
)
def test_what_a_safe_plugin_cannot_be(own, change, words):
    model, options = own(**change)
    finding = only(restrictions(model, **options))
    assert words in finding.message
    assert finding.place.node == "t"


def test_shape_inputs_and_sizes_from_data(tmp_path):
    text = SPEC.format(name="Mine", interface="IPluginV3", output="float32")
    for old, new in [
        ("inputs: [x]", "inputs: [x, size]\n    shape_inputs: [size]"),
        ("{x: 1}", "{x: 1, size: 1}\n    data_sizes: {kept: {max: x_0}}"),
        ("{x: float32}", "{x: float32, size: int64}"),
        ("[x_0]", "[kept]"),
    ]:
        text = text.replace(old, new)
    (path := tmp_path / "Mine.yaml").write_text(text)
    node = "t = trt.plugins.Mine <tensorrt_plugin_shape_input_indices = [1]> (x, size)"
    model = proto("float[4] x", f"{ints('size', 2)} {node}\n y = Relu (x)")
    rules = {finding.rule for finding in restrictions(model, specs=[path])}
    assert rules == {"it has no shape inputs", "its outputs have static shapes"}


@pytest.mark.parametrize("count", [100, 101])
def test_the_registry_holds_100_creators(tmp_path, count):
    for name in (names := [f"Mine{number}" for number in range(count)]):
        text = SPEC.format(name=name, interface="IPluginV3", output="float32")
        (tmp_path / f"{name}.yaml").write_text(text)
    nodes = "".join(f"of_{name} = trt.plugins.{name} (x)\n" for name in names)
    found = restrictions(proto("float[4] x", nodes, outputs="of_Mine0"), specs=[tmp_path])
    assert [one.actual for one in found] == [{"creators": "101"}] * (count - 100)


def test_a_node_that_the_parser_gives_to_a_standard_plugin(tmp_path):
    finding = only(restrictions(model := proto(*ALIGN)))
    assert "ROIAlign_TRT 2" in finding.message
    assert "rewrite" in finding.fix
    assert engine.rewrite(model, output := tmp_path / "safe.onnx", safe=True).exit_status == 0
    assert restrictions(output) == []


def test_a_vendors_node(tmp_path):
    node = 'y = trt.plugins.ROIAlign_TRT <plugin_version = "2", sampling_ratio = 2> (x, r, i)'
    model = proto(ALIGN[0], node)
    assert "rewrite --safe" in only(restrictions(model)).fix
    assert engine.rewrite(model, tmp_path / "safe.onnx", safe=True).exit_status == 0


@pytest.mark.parametrize("command", ["check", "rewrite"])
def test_the_commands(run, tmp_path, command):
    (path := tmp_path / "model.onnxtxt").write_text(source("float[N,3,8,8] x", POOL))
    output = tmp_path / "out.onnx"
    words = [command, str(path), "--minShapes=x:1x3x8x8", "--maxShapes=x:4x3x8x8"]
    words += ["-o", str(output)] * (command == "rewrite")
    status, printed, _ = run(*words, "--safe")
    assert (status, output.exists()) == (1, False)
    assert "[safety-restriction]" in printed
    assert run(*words)[0] == 0
