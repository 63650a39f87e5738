import dataclasses
import json
import re
from collections.abc import Mapping

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from checkers import Call, Code, DType, Format, Place, SpecError, Tensor, check, load_specs
from checkers.dialect import document, reader, testing, version_block
from checkers.dialect.reader import read_spec_file
from checkers.lint import lint
from checkers.registry import BUILTIN_FOLDER

OURS = sorted(BUILTIN_FOLDER.glob("*.yaml"))
SCHEMA = json.loads((BUILTIN_FOLDER / "PluginConfig.schema.json").read_text())


def meaning(value):
    """A spec as plain data, without the places that it was read from."""
    if isinstance(value, Place):
        return None
    if dataclasses.is_dataclass(value):
        return [meaning(getattr(value, f.name)) for f in dataclasses.fields(value) if f.compare]
    if isinstance(value, Mapping):
        return {key: meaning(item) for key, item in value.items()}
    return [meaning(item) for item in value] if isinstance(value, tuple) else value


def dumped(**options):
    return lambda text: yaml.safe_dump(yaml.safe_load(text), sort_keys=False, **options).encode()


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n{text}...\n".encode(),
        lambda text: re.sub(r'"(\d)":', r"\1:", text).replace("1.0e-", "1e-").encode(),
        lambda text: json.dumps(yaml.safe_load(text)).encode(),
        dumped(default_flow_style=True),
        dumped(default_flow_style=False),
        dumped(default_style="'"),
        dumped(default_style='"'),
    ],
    ids=["crlf", "bom", "utf-16", "markers", "bare", "json", "flow", "block", "single", "double"],
)
def test_a_file_means_the_same_however_it_is_saved(tmp_path, resave):
    for file in OURS:
        (copy := tmp_path / file.name).write_bytes(resave(file.read_text(encoding="utf-8")))
        assert meaning(read_spec_file(copy)) == meaning(read_spec_file(file))


def test_scalars_keep_their_text(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        "name: no\nversions:\n  1.10: {inputs: [on], abs_tol: 1e-4, input_dims: {on: 03}}"
    )
    [spec] = read_spec_file(path).specs
    assert (spec.name, spec.version, spec.inputs[0].name) == ("no", "1.10", "on")
    assert (spec.tolerances[DType.FLOAT32].absolute, list(spec.inputs[0].ranks)) == (1e-4, [3])


def test_nvidias_rarer_forms(shared, toy):
    registry = load_specs(shared / "nvidia_specs")
    assert registry.find("ScatterElements", "2").tolerances[DType.BFLOAT16].relative == 5e-2
    optional = [x.is_optional for x in registry.find("EfficientNMS_TRT", "1").inputs]
    assert optional == [False, False, True]
    [dense_shape] = registry.find("PillarScatterPlugin", "1").attributes
    assert [bounds.low for bounds in dense_shape.value_ranges] == [1, 1]

    registry = toy("""
        attributes: [n, table]
        attribute_types: {n: int32, table: float32}
        attribute_length: {n: 1}
        attribute_dims: {table: 2}
        attribute_options: {n: {from_shape: table_1}}
    """)
    calls = (Call("Toy", "1", (), {"n": n, "table": (0.5, 1.5)}) for n in (2, 3))
    assert [check(call, registry).ok for call in calls] == [True, False]


MANY_KEYS = b",".join(b"key%d: {}" % index for index in range(300))
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))


@pytest.mark.parametrize(
    ("content", "code", "line", "words"),
    [
        (b"", Code.SPEC_UNREADABLE, 1, "empty"),
        (b"name: a\n\tversions: {}", Code.SPEC_UNREADABLE, 2, "tab"),
        (b"name: a\n# caf\xe9\nversions: {}", Code.SPEC_UNREADABLE, 2, "UTF-8"),
        (b"name: a\n---\nname: b", Code.SPEC_UNREADABLE, 3, "more than one"),
        (b"name: !!python/name:len ''", Code.SPEC_UNREADABLE, 1, "tag"),
        (b"name: &a [*a]", Code.SPEC_UNREADABLE, 1, "alias"),
        (b"just words", Code.SPEC_STRUCTURE, 1, "a mapping"),
        (b"name: a", Code.SPEC_STRUCTURE, 1, "'versions' is missing"),
        (b"name: a\nextensions: 2\nversions: {1: {}}", Code.SPEC_STRUCTURE, 2, "extensions: 1"),
        (b"#" * (document.MAX_FILE_BYTES + 1), Code.SPEC_LIMIT, 1, "bytes"),
        (b"[" * 100, Code.SPEC_LIMIT, 1, "Nesting"),
        (b"name: a\nversions: {" + MANY_KEYS + b"}", Code.SPEC_LIMIT, 2, "64 versions"),
        (b"name: a\nversions: {1: {" + MANY_KEYS + b"}}", Code.SPEC_LIMIT, 2, "200 findings"),
        (LAUGHS.encode(), Code.SPEC_LIMIT, 13, "aliases"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_refused_with_its_line_and_cause(tmp_path, content, code, line, words):
    (path := tmp_path / "bad.yaml").write_bytes(content)
    with pytest.raises(SpecError, match=words) as refusal:
        load_specs(path)
    assert lint(path) == (refusal.value.finding,)
    assert (refusal.value.finding.code, refusal.value.finding.place.line) == (code, line)


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ("1 + " * 300 + "1", Code.SPEC_LIMIT),
        ("-" * 900 + "1", Code.SPEC_LIMIT),
        ("(" * 400 + "1" + ")" * 400, Code.BAD_EXPRESSION),
        ("2 ** 99", Code.BAD_EXPRESSION),
        ("x_0.real", Code.BAD_EXPRESSION),
        ("x_0 == 1 # or 2", Code.BAD_EXPRESSION),
        ("[i for i in range(3)]", Code.BAD_EXPRESSION),
        ("x_0 == \0", Code.BAD_EXPRESSION),
        ("print(1)", Code.UNDECLARED_NAME),
    ],
    ids=range(9),
)
def test_expressions_outside_the_language_are_refused(spec_file, rule, code):
    path = spec_file(f"inputs: [x]\ninput_dim_constraints: [{json.dumps(rule)}]")
    assert [finding.code for finding in read_spec_file(path).findings] == [code]


junk = st.recursive(
    st.sampled_from(
        [None, -1, 0, 3, 1e300, 10**40, "", "X", "=pinf", "=1, =2", "char", "X_0 +", "int8"]
    ),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["min", "max", "X", "rule", "from_shape"]), inner, max_size=2
        )
    ),
    max_leaves=3,
)


def slots(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from slots(tree[key])


@given(st.sampled_from(OURS), st.integers(0, 10**6), junk)
def test_damage_anywhere_gives_findings_and_no_crash(tmp_path, file, position, value):
    tree = yaml.load(file.read_bytes(), yaml.CSafeLoader)
    places = list(slots(tree))
    parent, key = places[position % len(places)]
    parent[key] = value
    (path := tmp_path / "damaged.yaml").write_text(json.dumps(tree))
    assert all(finding.place.line for finding in lint(path, time_limit=0.02))
    try:
        specs = read_spec_file(path).specs
    except SpecError:
        return
    for spec in specs:
        call = Call(
            spec.name, spec.version, (Tensor("float32", (1, 1, 4, 4)),), {}, spec.namespaces[0]
        )
        assert check(call, load_specs(path)).spec is not None


def validator():
    import jsonschema  # which takes seconds, in every process that collects the tests

    return jsonschema.Draft202012Validator(SCHEMA)


def is_valid(path):
    return validator().is_valid(yaml.safe_load(path.read_bytes()))


def test_the_schema_accepts_our_specs():
    validator().check_schema(SCHEMA)
    assert [file.name for file in BUILTIN_FOLDER.rglob("*.yaml") if not is_valid(file)] == []


def test_the_schema_accepts_nvidias_files(shared):
    assert [file for file in (shared / "nvidia_specs").glob("*.yaml") if not is_valid(file)] == []


def test_the_schema_has_the_readers_vocabulary():
    parts = SCHEMA["$defs"]
    assert set(SCHEMA["properties"]) == set(reader.FILE_KEYS)
    assert set(parts["version"]["properties"]) == {
        *version_block.NVIDIA_KEYS,
        *version_block.EXTENSION_KEYS,
    }
    assert set(parts["config"]["properties"]) == set(testing.CONFIG_KEYS)
    assert set(parts["values"]["properties"]) == set(testing.VALUE_KEYS)
    assert parts["dtype"]["enum"] == list(DType)
    assert parts["format"]["enum"] == list(Format)
    assert parts["interface"]["enum"] == list(reader.INTERFACES)


@pytest.mark.parametrize(
    "line",
    [
        "input_ranks: {x: 1}",
        "outputs: y",
        "outputs: [y, y]",
        "input_dims: {x: 9}",
        "input_dim_range: {x: {least: 1}}",
        "input_dim_range: {x: {min: '>= 1'}}",
        "input_dim_constraints: [{message: Hello.}]",
        "supported_input_types: {a: {x: float}}",
        "supported_formats: {x: {float32: [NHWC]}}",
        "abs_tol: -1e-4",
        "tolerances: {float32: {atol: 1}}",
        "test_values: {x: {min: 0}}",
    ],
)
def test_the_schema_and_the_reader_refuse_alike(spec_file, line):
    path = spec_file(f"inputs: [x]\n{line}")
    assert not is_valid(path)
    assert read_spec_file(path).findings
