import pytest

from checkers import Code, Severity
from checkers.lint import lint
from checkers.registry import BUILTIN_FOLDER

pytestmark = pytest.mark.usefixtures("quick_solver")

CLEAN = """\
inputs: [x, y]
outputs: [z]
input_dims: {x: 2, y: 1}
input_dim_range: {x: {min: "=1, =1", max: "=64, =pinf"}}
supported_input_types: {single: {x: float32, y: float32}}
attributes: [k, mode]
attributes_required: [k]
attribute_types: {k: int32, mode: int32}
attribute_length: {k: 1, mode: 1}
attribute_options: {k: {min: "0", max: "=8"}, mode: [0, 1]}
attribute_defaults: {mode: 0}
input_dim_constraints:
  - y_0 == x_1
  - x_0 MULTIPLE_OF k_0
output_dims: {z: "x_0 // k, x_1"}
output_types: {z: like x}
configs:
  small: {input_types: {x: float32}, attribute_options: {k: {value: 2}, mode: [0, 1]}}
"""
RULE = "x_0 MULTIPLE_OF k_0"


def test_our_specs_have_no_finding():
    assert lint(BUILTIN_FOLDER, time_limit=120) == ()


def test_the_clean_spec_is_clean(spec_file):
    assert lint(spec_file(CLEAN)) == ()


@pytest.mark.verifies("CHK-7")
@pytest.mark.parametrize(
    ("right", "wrong", "code", "line"),
    [
        ("configs:", "config:", Code.UNKNOWN_KEY, 21),
        ("{k: 1, mode: 1}", "{k: 1, mode: 1, k: 1}", Code.DUPLICATE_KEY, 13),
        ("required: [k]", "required: [k, k]", Code.DUPLICATE_KEY, 11),
        ("required: [k]", "required: [k, K]", Code.UNDECLARED_NAME, 11),
        (RULE, "xx_0 == 1", Code.UNDECLARED_NAME, 18),
        (RULE, "dtype(x) == 'flaot32'", Code.UNDECLARED_NAME, 18),
        (RULE, "sqrt(x_0) == 2", Code.UNDECLARED_NAME, 18),
        (RULE, "x_2 == 1", Code.RANK_MISMATCH, 18),
        (RULE, "k_1 == 1", Code.RANK_MISMATCH, 18),
        ('"=1, =1", max: "=64, =pinf"', '"=1", max: "=64"', Code.RANK_MISMATCH, 8),
        ('"=64, =pinf"', '"=64, =9, =9"', Code.RANK_MISMATCH, 8),
        ("configs:", "output_dim_range: {z: {min: '0, 0, 0'}}\nconfigs:", Code.RANK_MISMATCH, 21),
        (RULE, "x_0 = 1", Code.BAD_EXPRESSION, 18),
        (RULE, "x == 1", Code.BAD_EXPRESSION, 18),
        (RULE, "x[-3] == 1", Code.BAD_EXPRESSION, 18),
        (RULE, "“x_0 == 1”", Code.BAD_EXPRESSION, 18),
        ("configs:", "definitions: {k: 1}\nconfigs:", Code.AMBIGUOUS_NAME, 21),
        ("configs:", "definitions: {f(n): f(n)}\nconfigs:", Code.UNDECLARED_NAME, 21),
        ('"=8"', '"=eight"', Code.SPEC_STRUCTURE, 14),
        ("configs:", "inputs_optional: [x, z]\nconfigs:", Code.UNDECLARED_NAME, 21),
        ("{mode: 0}", "{mode: 2}", Code.BAD_DEFAULT, 15),
        ("{value: 2}", "{value: 0}", Code.BAD_CONFIG, 22),
        ("{value: 2}", "{value: 2.5}", Code.BAD_CONFIG, 22),
        ("mode: [0, 1]}}", "mode: [0, 3]}}", Code.BAD_CONFIG, 22),
        ("{input_types: {x: float32}", "{input_types: {x: int8}", Code.BAD_CONFIG, 22),
        ("small: {", "small: {output_types: {z: int8}, ", Code.BAD_CONFIG, 22),
        (RULE, "k != 2 or mode == 0", Code.BAD_CONFIG, 22),
        (RULE, "mode * x_0 < 1", Code.UNREACHABLE_OPTION, 14),
        ("configs:", "supported_formats: {x: {int8: CHW4}}\nconfigs:", Code.UNREACHABLE_OPTION, 5),
        ("configs:", "supported_formats: {x: {int8: HWC8}}\nconfigs:", Code.UNREACHABLE_OPTION, 21),
        (RULE, "x_0 > 64", Code.UNSATISFIABLE, 18),
        (RULE, "2 * y_0 == 2 * x_1 + 2", Code.UNSATISFIABLE, 18),
        ('"x_0 // k, x_1"', '"x_0 - 65, x_1"', Code.UNSATISFIABLE, 19),
        ('max: "=8"', 'max: "=0"', Code.UNSATISFIABLE, 14),
    ],
)
def test_an_error_is_found_on_its_line(spec_file, right, wrong, code, line):
    assert CLEAN.count(right) == 1
    findings = lint(spec_file(CLEAN.replace(right, wrong)))
    assert (code, line) in [(found.code, found.place.line) for found in findings]
    assert code.severity is Severity.ERROR


@pytest.mark.parametrize(
    ("right", "wrong", "code"),
    [
        ("y_0 == x_1", "x_1 > 1", Code.UNTIED_DIMENSION),
        ("required: [k]", "required: []", Code.OPTIONAL_IN_RULE),
        ("output_types: {z: like x}\n", "", Code.UNSPECIFIED),
        ('min: "0"', 'min: "1"', Code.EXCLUSIVE_BOUND),
        ("configs:", "attribute_constraints: [2 * n == k]\nconfigs:", Code.FREE_NAME),
    ],
)
def test_a_warning_is_the_only_finding(spec_file, right, wrong, code):
    findings = lint(spec_file(CLEAN.replace(right, wrong)))
    assert {(found.code, found.severity) for found in findings} == {(code, Severity.WARNING)}


def test_only_the_rules_in_conflict_are_blamed(spec_file):
    [finding] = lint(spec_file(CLEAN.replace(RULE, f"{RULE}\n  - y_0 < x_1")))
    assert finding.rule == "y_0 == x_1; y_0 < x_1"


@pytest.mark.verifies("CHK-5")
def test_a_search_that_is_cut_short_does_not_pass(spec_file):
    [finding] = lint(spec_file(CLEAN), time_limit=0)
    assert (finding.code, finding.severity) == (Code.LINT_UNDECIDED, Severity.UNPROVED)


def test_findings_come_by_line_and_once_for_versions_that_share_a_block(tmp_path):
    (path := tmp_path / "a.yaml").write_text("name: P\nversions:\n  1: &a\n    colour: 1\n  2: *a")
    found = [(finding.place.line, finding.code) for finding in lint(path)]
    assert found == [(3, Code.UNSPECIFIED), (4, Code.UNKNOWN_KEY), (5, Code.UNSPECIFIED)]
