import pytest

from checkers import Call, Code, Place, SpecError, Tensor
from checkers.checking import check_against
from checkers.dialect.reader import read_spec_file


@pytest.fixture
def read(tmp_path):
    def write_and_read(text):
        (path := tmp_path / "a.yaml").write_text(text)
        return read_spec_file(path)

    return write_and_read


def versions(count):
    return f"name: P\nversions: {dict.fromkeys(range(count), '')}"


def test_a_version_adds_to_what_the_file_says(read, tmp_path):
    first, second = read("""
        name: P
        interface: IPluginV2
        description: Pools.
        namespaces: [a, b]
        versions:
          1:
          2: {interface: IPluginV3, description: Faster., max_extent: 1, max_elements: 1}
    """).specs
    assert (first.interface, first.description) == ("IPluginV2", "Pools.")
    assert (second.interface, second.description) == ("IPluginV3", "Pools. Faster.")
    assert (first.max_extent, first.max_elements) == (None, None)
    assert (second.max_extent, second.max_elements) == (1, 1)
    assert first.namespaces == second.namespaces == ("a", "b")
    assert (repr(second), second.place) == ("<Spec P 2>", Place(None, str(tmp_path / "a.yaml"), 8))


def test_the_least_that_a_file_can_say(read):
    specs = read(versions(64)).specs
    assert {(s.namespaces, s.interface, s.description) for s in specs} == {(("",), "", "")}
    assert len(specs) == 64


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("name: ''\nversions: {1: }", Code.SPEC_STRUCTURE, "Expected the plugin's name, but"),
        ("name: P\nversions:", Code.SPEC_STRUCTURE, "Expected at least one version, but"),
        (versions(65), Code.SPEC_LIMIT, r"The file has more than 64 versions\.$"),
        (
            "name: P\nextensions: 2\nversions: {1: }",
            Code.SPEC_STRUCTURE,
            r"'2'\. A later release of safe-plugins may read this file\.$",
        ),
    ],
    ids=range(4),
)
def test_a_file_that_gives_no_spec(read, text, code, words):
    with pytest.raises(SpecError, match=words) as refusal:
        read(text)
    assert refusal.value.finding.code is code


def test_an_error_spoils_its_own_version_or_from_the_header_all(read):
    contents = read("name: P\ninterface: IPluginV4\nversions:\n  1: {inputs: x}\n  2:")
    header, own = contents.findings
    assert header.message == "Expected a plugin interface, but found 'IPluginV4'."
    assert header.fix == "Did you mean 'IPluginV3'?"
    assert [spec.defects for spec in contents.specs] == [(header, own), (header,)]


def test_a_rule_may_bring_its_message_and_fix(toy_spec):
    spec = toy_spec("input_dim_constraints: [1, {rule: 2, message: Odd.}, {rule: 3, fix: Pad.}]")
    told = [(str(rule), rule.message, rule.fix) for rule in spec.rules]
    assert told == [("1", "", ""), ("2", "Odd.", ""), ("3", "", "Pad.")]


OPERANDS = "inputs: [x]\nattributes: [n]\nattribute_types: {n: int32}\n"


def test_an_option_from_a_shape_is_a_rule(toy_spec):
    [rule] = toy_spec(OPERANDS + "attribute_options: {n: {from_shape: x_1}}").rules
    assert (str(rule), rule.formula.place.line) == ("n == x_1", 8)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (
            "inputs: [n]\nattribute_types: {n: int32}\nattributes: [n]",
            "ambiguous-name: 'n' is both an input and an attribute.",
        ),
        (
            "{inputs: [], inputs: []}",
            "duplicate-key: The key 'inputs' is already given on line 5. Keep one of the two.",
        ),
        (
            "input_dim_constraints: [{rule: 1, fixes: Pad.}]",
            "unknown-key: There is no key 'fixes' here. Did you mean 'fix'?",
        ),
        (
            OPERANDS + "attribute_options: {n: {from_shape: x_1, min: 0}}",
            "unknown-key: There is no key 'min' here. Use one of: from_shape.",
        ),
        (
            "attribute_options: {n: {from_shape: x_1}}",
            "undeclared-name: attribute_options mentions 'n', which is not declared. Remove it.",
        ),
    ],
)
def test_a_mistake_is_named_on_its_line(complaints, text, complaint):
    assert complaints(text) == [complaint]


@pytest.mark.parametrize(
    ("header", "configs", "optional"),
    [
        ("", ["x", "x y z"], "y z"),
        ("", ["x y"], "z"),
        ("", ["y", ""], ""),
        ("extensions: 1", ["x"], ""),
    ],
)
def test_in_nvidias_files_a_short_config_shows_optional_inputs(read, header, configs, optional):
    listed = {key: {"input_types": dict.fromkeys(key.split(), "int8")} for key in configs}
    [spec] = read(
        f"{header}\nname: P\nversions: {{1: {{inputs: [x, y, z], configs: {listed}}}}}"
    ).specs
    assert [x.name for x in spec.inputs if x.is_optional] == optional.split()


TYPE_ID = """
name: P
versions:
  1:
    inputs: [%s]
    attributes: [%s]
    attribute_types: {%s: int32}
    attribute_length: {%s: %d}
"""


def test_in_nvidias_files_type_id_is_the_first_inputs_type(read):
    [spec] = read(TYPE_ID % ("x, y", *["type_id"] * 3, 1)).specs
    inputs = Tensor("float16", ()), Tensor("float32", ())
    assert check_against(spec, Call("P", "1", inputs, {"type_id": 1})).findings == ()
    [finding] = check_against(spec, Call("P", "1", inputs, {"type_id": 0})).findings
    assert finding.message == "type_id is not the type of x."
    assert spec.rules[0].formula.place.line == 6


@pytest.mark.parametrize(
    ("inputs", "name", "length"),
    [("x", "kind", 1), ("x", "type_id", 2), ("", "type_id", 1), ("x-1, y", "type_id", 1)],
)
def test_nothing_else_is_tied_to_a_type(read, inputs, name, length):
    [spec] = read(TYPE_ID % (inputs, *[name] * 3, length)).specs
    assert spec.rules == ()


def test_rules_come_from_each_key_and_convention_in_turn(read):
    text = TYPE_ID % ("x", *["type_id"] * 3, 1)
    text += "    input_dim_constraints: [x_0 > 1]\n    attribute_constraints: [2 * k == type_id]"
    [spec] = read(text).specs
    assert list(map(str, spec.rules)) == ["2 * k == type_id", "x_0 > 1", "type_id == type_code(x)"]
