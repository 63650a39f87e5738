"""Which nodes reach a plugin, and with what: by our account, and under the real parser."""

import pytest

from checkers import load_specs
from safe_plugins.engine._build_job import name_nodes, plugin_nodes
from safe_plugins.onnx.match.matcher import find_matches
from tests.support.models import checked, load, proto, verdicts
from tests.support.real_parser import RealParser

X = "float[1, 2, 4, 4] x"
SPEC = """
name: {name}
interface: IPluginV3
extensions: 1
namespaces: ["{namespace}"]
versions:
  "1":
    inputs: [x]
    outputs: [y]
    input_dims: {{x: 4}}
    supported_input_types:
      all: {{x: [float32, int32]}}
    attributes: [k]
    attribute_types: {{k: {k}}}
    output_dims:
      y: x_0, x_1, x_2, x_3
    output_types: {{y: like x}}
"""


@pytest.fixture
def contract(tmp_path):
    def registry(name, namespace="", k="int32"):
        (tmp_path / "own.yaml").write_text(SPEC.format(name=name, namespace=namespace, k=k))
        return load_specs(tmp_path)

    return registry


def model_of(node, inputs=X, **options):
    return proto(inputs, f"[mine] y = {node}", outputs="float[1, 2, 4, 4] y", **options)


def on_mine(result):
    return [one.code for one in result.findings if one.place.node == "mine"]


def parser_with(name, namespace="", fields=("k",)):
    parser = RealParser()
    parser.register(name, namespace, fields)
    return parser


@pytest.mark.parametrize(
    ("name", "namespace", "node", "arrives"),
    [
        ("Mine", "", "local.Mine", True),
        ("Mine", "local", "local.Mine", True),
        ("Mine", "local", 'local.Mine <plugin_namespace = "other">', True),
        ("MaxPool", "", "trt.plugins.MaxPool", False),
        ("MaxPool", "", 'trt.plugins.MaxPool <plugin_namespace = "">', True),
        ("MaxPool", "", 'MaxPool <plugin_namespace = "">', True),
        ("Relu", "", "local.Relu", False),
        ("Relu", "", 'Relu <plugin_version = "1">', False),
        ("Relu", "local", "local.Relu", False),
        ("Relu", "local", 'local.Relu <plugin_namespace = "">', False),
        ("Relu", "local", 'local.Relu <plugin_namespace = "local">', True),
        ("TRT_MaxPool", "", "local.TRT_MaxPool", False),
        ("Det", "", "Det", False),
        ("Det", "", "local.Det", False),
        ("Det", "", 'Det <plugin_namespace = "">', True),
        ("Normalizer", "", "ai.onnx.ml.Normalizer", True),
    ],
)
def test_a_node_is_proved_only_if_it_arrives(contract, name, namespace, node, arrives):
    model = model_of(f"{node} (x)")
    result = checked(model, registry=contract(name, namespace))
    assert verdicts(result) == {"mine": "proved" if arrives else "violated"}
    assert on_mine(result) == ["plugin-bypassed"] * (not arrives)
    assert arrives or f'plugin_namespace = "{namespace}"' in result.findings[0].fix
    assert parser_with(name, namespace).makes_a_plugin(model) == arrives


def matches_of(model, registry):
    model = load(model, registry)
    return list(find_matches(model.graph, {}, registry, model.path.parent).values())


@pytest.mark.parametrize("node", ["com.microsoft.Gelu", "local.Relu", "local.TRT_MatMul", "Det"])
def test_without_a_contract_such_a_node_is_not_a_plugins(node):
    assert matches_of(model_of(f"{node} (x)"), load_specs()) == []


def test_the_domain_of_plugins_says_what_is_meant_even_without_a_contract():
    assert on_mine(checked(model_of("trt.plugins.Relu (x)"))) == ["plugin-bypassed"]


def test_a_plugins_node_is_never_part_of_a_norm(contract):
    body = 's = Add <plugin_namespace = ""> (x, x) y = LayerNormalization (s, g)'
    (match,) = matches_of(proto(f"{X}, float[4] g", body), contract("Add"))
    assert match.plugin == "Add"


@pytest.mark.parametrize(
    ("node", "warns"),
    [("Relu", True), ("MaxRoiPool", True), ('Relu <plugin_namespace = "">', False), ("Det", False)],
)
def test_a_spec_that_is_not_applied_to_a_standard_node(contract, node, warns):
    result = checked(model_of(f"{node} (x)"), registry=contract(node.split()[0]))
    assert ("spec-not-applied" in on_mine(result)) == warns


@pytest.mark.parametrize(("attribute", "arrives"), [("", False), ('<plugin_namespace = "">', True)])
def test_a_function_comes_before_a_plugin_that_the_node_does_not_name(contract, attribute, arrives):
    function = '<domain: "local", opset_import: ["" : 18]> Mine (a) => (b) { b = Neg (a) }'
    model = model_of(f"local.Mine {attribute} (x)", functions=function)
    assert parser_with("Mine").makes_a_plugin(model) == arrives
    assert on_mine(checked(model, registry=contract("Mine"))) == ["plugin-bypassed"] * (not arrives)


def test_nothing_is_refused_in_a_branch_that_the_parser_skips():
    branches = "then_branch = t () => (float[1, 2, 4, 4] p) { p = Relu (x) }, "
    branches += "else_branch = e () => (float[1, 2, 4, 4] q) { q = LpNormalization <p = 3> (x) }"
    body = f"c = Constant <value = bool {{1}}> () y = If <{branches}> (c)"
    assert checked(proto(X, body)).findings == []


@pytest.mark.parametrize(
    ("dtype", "value", "given", "expected"),
    [
        ("int64", "5", [5], []),
        ("int64", f"{2**33 + 5}", [5], ["attribute-value"]),
        ("int64", f"[1, {-(2**33) + 5}]", [1, 5], ["attribute-value"]),
        ("int32", f"{2**33 + 5}", [5], ["attribute-value"]),
        ("int64", "int64[1] {5}", "FLOAT16", ["attribute-type"]),
        ("int32", "int64[1] {5}", "FLOAT16", ["attribute-type"]),
        ("float32", "double[1] {5}", "FLOAT32", []),
    ],
)
def test_an_attribute_is_checked_as_the_plugin_gets_it(contract, dtype, value, given, expected):
    model, parser = model_of(f"local.Mine <k = {value}> (x)"), parser_with("Mine")
    assert on_mine(checked(model, registry=contract("Mine", k=dtype))) == expected
    assert (parser.makes_a_plugin(model), parser.fields) == (True, {"k": given})


@pytest.mark.parametrize(
    ("indices", "expected"),
    [
        ("[1]", "incomplete-contract"),
        ("[-1, 1]", "incomplete-contract"),
        ("[2]", "parser-refusal"),
        ("1", "parser-refusal"),
    ],
)
def test_shape_inputs_are_not_the_contracts_inputs(contract, indices, expected):
    node = f"local.Mine <tensorrt_plugin_shape_input_indices = {indices}> (x, s)"
    model, parser = model_of(node, f"{X}, int64[2] s = {{1, 2}}"), parser_with("Mine")
    assert on_mine(checked(model, registry=contract("Mine"))) == [expected]
    parser.parse(model)
    assert parser.input_types == ["FLOAT"] * (expected != "parser-refusal")


@pytest.mark.parametrize(("name", "given"), [("PillarScatterPlugin", "INT32"), ("Mine", "INT64")])
def test_some_of_nvidias_plugins_get_int32_for_int64(contract, name, given):
    model = proto("int64[1, 2, 4, 4] x", f"[mine] y = local.{name} (x)", outputs="int32[a,b,c,d] y")
    parser = parser_with(name)
    parser.parse(model)
    assert parser.input_types == [given]
    assert on_mine(checked(model, registry=contract(name))) == ["input-type"] * (given == "INT64")


def layer_findings(parser, model, registry):
    from safe_plugins.tensorrt.network_check import check_plugin_layers

    name_nodes(model.graph, {})
    expected = list(plugin_nodes(load(model, registry), registry))
    found = check_plugin_layers(parser.builder, parser.parse(model), expected)
    return [(one.code, one.place.node) for one in found]


RELU = '[inner] p = Relu <plugin_namespace = ""> (x)'
BODIES = [
    f"{RELU} y = Neg (p)",
    f"y = If <then_branch = t () => (float p) {{ {RELU} }}, "
    "else_branch = e () => (float q) { q = Neg (x) }> (c)",
    "y = Loop <body = b (int64 i, bool k, float[1, 2, 4, 4] v) => (bool o, float p) "
    f"{{ o = Identity (k) {RELU} }}> (n, c, x)",
]


@pytest.mark.parametrize("body", BODIES, ids=["main", "If", "Loop"])
def test_a_node_that_became_another_layer_is_found(contract, body):
    model = proto(f"{X}, bool c, int64 n", body, outputs="float y")
    assert layer_findings(parser_with("Relu"), model, contract("Relu")) == []
    assert layer_findings(RealParser(), model, contract("Relu")) == [("plugin-bypassed", "inner")]


def test_a_plugin_of_another_namespace_than_the_contracts_is_found(contract):
    model, registry = model_of("local.Mine (x)"), contract("Mine", "local")
    parser = parser_with("Mine", "local")
    assert layer_findings(parser, model, registry) == []
    parser.register("Mine")
    assert layer_findings(parser, model, registry) == [("plugin-bypassed", "mine")]


def test_an_attribute_that_the_creator_does_not_declare_is_found(contract):
    model, parser = model_of("local.Mine <k = 1> (x)"), parser_with("Mine", fields=["other"])
    assert layer_findings(parser, model, contract("Mine")) == [("field-mismatch", "mine")]
    assert parser.fields == {}
