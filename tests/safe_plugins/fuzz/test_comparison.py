"""What a finding says, given a plugin's answer."""

from pathlib import Path

from checkers import Call, Code, Registry, Severity, Tensor, load_specs
from checkers.checking import check_against
from safe_plugins.fuzz._cases import Case, Kind
from safe_plugins.fuzz._comparison import find_faults
from safe_plugins.fuzz._targets import Answer

SPEC = """
name: P
extensions: 1
versions:
  "1":
    inputs: [x]
    outputs: [y]
    input_dims: {x: 1}
    attributes: [optional]
    attribute_types: {optional: int32}
    attribute_length: {optional: 1}
    input_dim_constraints:
      - x_0 >= optional
      - x_0 <= 4
    output_dims: {y: x_0}
"""


def findings(folder: Path, kind, answer):
    (folder / "P.yaml").write_text(SPEC)
    [spec] = load_specs(folder / "P.yaml", base=Registry())
    case = Case(kind, Call("P", "1", (Tensor("float32", (5,)),)))
    return list(find_faults(case, check_against(spec, case.call), answer).values())


def test_it_quotes_the_broken_rule_and_not_one_that_was_skipped(tmp_path):
    [finding] = findings(tmp_path, Kind.SHAPES, Answer((Tensor("float32", (5,)),)))
    assert (finding.code, finding.rule) == (Code.WRONGLY_ACCEPTED, "x_0 <= 4")
    assert SPEC.splitlines()[finding.place.line - 1].endswith(finding.rule)


def test_only_a_field_that_would_not_be_passed_is_an_error(tmp_path):
    harmless = findings(tmp_path, Kind.FIELDS, Answer(fields={"optional": "int64", "more": "char"}))
    assert [finding.severity for finding in harmless] == [Severity.WARNING] * 2
    [missing] = findings(tmp_path, Kind.FIELDS, Answer(fields={}))
    assert missing.severity is Severity.ERROR
