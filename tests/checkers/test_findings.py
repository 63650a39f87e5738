import pickle

import pytest

from checkers import Code, Finding, Place, SpecError
from checkers.findings import suggest


def test_a_finding_prints_what_it_has():
    assert str(Finding(Code.UNPROVED, "Open.")) == "unproved [unproved] Open."
    finding = Finding(Code.CONSTRAINT, "Broken.", "a < b", {"a": "2", "b": "1"}, "Swap them.")
    assert str(finding.at(Place("pool", "net.onnx", 3))).splitlines() == [
        "net.onnx:3:pool: error [constraint] Broken.",
        "  rule: a < b",
        "  actual: a = 2, b = 1",
        "  fix: Swap them.",
    ]


@pytest.mark.parametrize(
    ("finding", "text"),
    [
        (Finding(Code.SPEC_LIMIT, "Long."), "Long."),
        (Finding(Code.SPEC_LIMIT, "Long.", fix="Cut.", place=Place(file="a")), "a: Long. Cut."),
    ],
)
def test_a_spec_error_prints_on_one_line_in_any_process(finding, text):
    assert str(pickle.loads(pickle.dumps(SpecError(finding)))) == text


@pytest.mark.parametrize(
    ("name", "known", "fix"),
    [
        ("stride", ["pads", "strides", "strided_"], "Did you mean 'strides'?"),
        ("colour", ["strides", "pads"], "Use one of: pads, strides."),
        ("colour", [], "Remove it."),
    ],
)
def test_a_suggestion(name, known, fix):
    assert suggest(name, known) == fix


def test_a_long_choice_is_cut_short():
    assert suggest("colour", map(str, range(100, 999))).endswith(" 138, 139.")
