import pytest

from checkers import Code, DType, Finding, Place, SpecError
from checkers.dialect.document import Log, Node, read_document

SYNTAX_FIX = (
    "Indent with spaces and not tabs, put a plain space after each colon, and quote text that "
    "starts with a symbol."
)
TOO_MANY = "With its aliases expanded, the file has more than 20000 values."


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, log=None):
        path = tmp_path / "a.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(path, Log() if log is None else log)

    return write_and_read


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(value) for key, value in node.value.items()}
    return node.value if isinstance(node.value, str) else list(map(plain, node.value))


def copies(text, count):
    """A list of `count` copies of a value: one written out, and the rest as aliases."""
    return f"[&a {text},\n{'*a, ' * (count - 1)}]"


@pytest.mark.verifies("CHK-7")
@pytest.mark.parametrize(
    ("content", "code", "line", "message", "fix"),
    [
        ("# a comment", Code.SPEC_UNREADABLE, 1, "The file is empty.", ""),
        ("a\n---\nb", Code.SPEC_UNREADABLE, 3, "The file holds more than one YAML document.", ""),
        ("a:\n  !set b", Code.SPEC_UNREADABLE, 2, "The tag '!set' is not supported.", ""),
        ("a:\n  *b", Code.SPEC_UNREADABLE, 2, "The alias *b has no complete anchor before it.", ""),
        (
            b"\n\xff\n",
            Code.SPEC_UNREADABLE,
            2,
            "Not UTF-8 text: invalid leading UTF-8 octet.",
            "",
        ),
        (
            "a: 1\nb: c: d",
            Code.SPEC_UNREADABLE,
            2,
            "Not valid YAML: mapping values are not allowed in this context.",
            SYNTAX_FIX,
        ),
        (
            "a: 1\nb: [c,\n  d}",
            Code.SPEC_UNREADABLE,
            3,
            "Not valid YAML: did not find expected ',' or ']' while parsing a flow sequence from "
            "line 2.",
            SYNTAX_FIX,
        ),
        ("#" * 262_145, Code.SPEC_LIMIT, 1, "The file is over 262144 bytes long.", ""),
        ("\n" + "[" * 18 + "]" * 18, Code.SPEC_LIMIT, 2, "Nesting is deeper than 16.", ""),
        (copies(f"[{'x, ' * 99}]", 200), Code.SPEC_LIMIT, 2, TOO_MANY, ""),
        (copies("x" * 9900, 200), Code.SPEC_LIMIT, 2, TOO_MANY, ""),
        (copies("x" * 19_800, 100)[:-1] + "x, " * 99 + "\nx]", Code.SPEC_LIMIT, 3, TOO_MANY, ""),
        (copies("x" * 19_800, 100)[:-1] + "x, " * 99 + "\n[]]", Code.SPEC_LIMIT, 3, TOO_MANY, ""),
    ],
    ids=range(13),
)
def test_what_is_no_document_is_refused(read, tmp_path, content, code, line, message, fix):
    with pytest.raises(SpecError) as refusal:
        read(content)
    place = Place(file=str(tmp_path / "a.yaml"), line=line)
    assert refusal.value.finding == Finding(code, message, fix=fix, place=place)


def test_a_file_may_reach_each_limit(read):
    assert read("a #".ljust(262_144)).text() == "a"
    assert len(read("[" * 17 + "]" * 17).items()) == 1
    assert len(read(copies("x" * 19_800, 100)[:-1] + "[], " * 99 + "]").items()) == 199


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("a\n---\n", "a"),
        ("[!!str 1, !!int 2, ! 3]", ["1", "2", "3"]),
        ("{a: &x [1], b: *x}", {"a": ["1"], "b": ["1"]}),
        ("{b: 2, <<: {a: 1, b: 1}}", {"a": "1", "b": "2"}),
    ],
)
def test_yamls_rarer_forms(read, text, meaning):
    assert plain(read(text)) == meaning


def test_a_repeated_key_is_reported_and_the_first_one_counts(read):
    document = read("b: 0\na:\n  1\na: 2", log := Log())
    message, fix = "The key 'a' is already given on line 2.", "Keep one of the two."
    place = Place(file=document.place.file, line=4)
    assert log == [Finding(Code.DUPLICATE_KEY, message, fix=fix, place=place)]
    assert plain(document) == {"b": "0", "a": "1"}


@pytest.mark.parametrize(
    ("text", "reading", "value"),
    [
        ("' a '", Node.text, "a"),
        ("+12", Node.number, 12),
        ("-.5e1", Node.number, -5.0),
        ("9223372036854775807", Node.integer, 2**63 - 1),
        ("-9223372036854775808", Node.integer, -(2**63)),
        ("TRUE", Node.flag, True),
        ("False", Node.flag, False),
        ("~", Node.items, ()),
        ("null", Node.table, {}),
        ("''", Node.table, {}),
        ("a, b", lambda node: [part.text() for part in node.parts()], ["a", "b"]),
        ("[a: 1, b: 2]", lambda node: list(node.table()), ["a", "b"]),
    ],
)
def test_a_value_is_read_as_its_key_asks(read, text, reading, value):
    assert repr(reading(read(text))) == repr(value)


@pytest.mark.parametrize(
    ("text", "reading", "message"),
    [
        ("[a]", Node.text, "Expected a single value, but found a list."),
        ("{a: b}", Node.items, "Expected a list, but found a mapping."),
        ("x" * 99, Node.number, f"Expected a number, but found '{'x' * 60}'."),
        ("1.0", Node.integer, "Expected an integer, but found '1.0'."),
        ("4", lambda node: node.integer(1, 3), "Expected an integer from 1 to 3, but found '4'."),
        ("yes", Node.flag, "Expected true or false, but found 'yes'."),
        ("a", Node.table, "Expected a mapping, but found 'a'."),
        ("[a]", Node.table, "Expected a mapping, but found 'a'."),
        ("{a: b}", lambda node: node.required("c"), "The key 'c' is missing."),
    ],
)
def test_a_value_of_the_wrong_kind_is_named(read, text, reading, message):
    node = read(text)
    with pytest.raises(SpecError) as refusal:
        reading(node)
    assert refusal.value.finding == Finding(Code.SPEC_STRUCTURE, message, place=node.place)


@pytest.mark.parametrize("number", [2**63, -(2**63) - 1])
def test_an_integer_fits_64_bits(read, number):
    with pytest.raises(SpecError, match="an integer from"):
        read(str(number)).integer()


def test_a_misspelt_choice_is_corrected(read):
    with pytest.raises(SpecError, match=r"a type, but found 'flaot32'. Did you mean 'float32'\?"):
        read("flaot32").choice(DType, "a type")


def test_a_list_of_mappings_repeats_no_key(read):
    with pytest.raises(SpecError, match=":2: The key 'a' is already given on line 1"):
        read("- a: 1\n- a: 2").table()


def test_reading_stops_after_200_findings_and_points_to_the_first():
    log, first = Log(), Finding(Code.UNKNOWN_KEY, "First.", fix="Mend it.", place=Place(line=3))
    for finding in first, *[Finding(Code.UNKNOWN_KEY, "Later.")] * 199:
        log.append(finding)
    with pytest.raises(SpecError) as refusal:
        log.append(first)
    message = "Reading stopped after 200 findings. The first: First."
    assert refusal.value.finding == Finding(
        Code.SPEC_LIMIT, message, "", {}, first.fix, first.place
    )
