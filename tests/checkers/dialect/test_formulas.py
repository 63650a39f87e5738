import json

import pytest

from checkers import Call, Code, Tensor
from checkers.checking import check_against
from checkers.dialect.reader import read_spec_file

HEAD = """\
inputs: [x, any_rank]
outputs: [z]
input_dims: {x: {min: =1, max: =3}}
attributes: [k, n, w, mode, list]
attribute_types: {k: int32, n: int32, w: float32, mode: char, list: int32}
attribute_length: {k: [1, 2], n: 1}
attribute_dims: {w: 2}
attribute_options: {mode: [avg, max]}
"""
DEFINITIONS = "definitions: {area: x_0 * x_1, 'scaled (a, b)': a * b * n, has_w: present(w)}\n"
SYNTAX = "bad-expression: The expression uses syntax that specs do not have."
LOOP = "bad-expression: A loop must read 'for NAME in range(COUNT)'."
FIRST = "Indices start at zero."


def with_rule(rule, key="input_dim_constraints"):
    return f"{HEAD}{DEFINITIONS}{key}: [{json.dumps(rule)}]"


@pytest.mark.parametrize(
    ("rule", "reads", "guards"),
    [
        ("x_2 > k_1", "x k", ""),
        ("w_1 == list_99 + any_rank_7", "w list any_rank", ""),
        ("scaled(area, 2) > 0", "x n", ""),
        ("present(k) and has_w and size(w) > area", "w x", "k w"),
        ("all(n > 0 for n in range(rank(x)))", "x", ""),
        ("mode in ('avg', 'max') and n != 'text'", "mode n", ""),
        ("min(" + "1, " * 99 + ")", "", ""),
        ("-" * 40 + "1", "", ""),
        ("1" * 1000, "", ""),
    ],
    ids=range(9),
)
def test_a_formula_knows_what_it_reads_and_tests(toy_spec, rule, reads, guards):
    [read] = toy_spec(with_rule(rule)).rules
    assert (read.formula.reads, read.formula.guards) == (set(reads.split()), set(guards.split()))


def test_a_formulas_text_is_on_one_line(toy_spec):
    [rule] = toy_spec(with_rule(" x_0  >\n 1")).rules
    assert (str(rule), rule.formula.place.line) == ("x_0 > 1", 14)


def test_definitions_read_as_they_were_written(toy_spec):
    definitions = toy_spec(HEAD + DEFINITIONS).definitions.values()
    assert list(map(str, definitions))[:2] == ["area = x_0 * x_1", "scaled(a, b) = a * b * n"]


@pytest.mark.verifies("CHK-7")
@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        (
            "1" * 1001,
            "spec-limit: The expression is longer than 1000 characters. Split it into definitions.",
        ),
        ("-" * 41 + "1", "spec-limit: The expression is over 40 levels deep."),
        ("n +", "bad-expression: Cannot parse 'n +': invalid syntax."),
        ("n is 1", "bad-expression: Cannot parse 'n is 1': unexpected 'is'."),
        ("1if n else 2", "bad-expression: Cannot parse '1if n else 2': invalid decimal literal."),
        ("#" * 99, f"bad-expression: Cannot parse '{'#' * 80}': unexpected '#'."),
        (
            "n && n",
            "bad-expression: Cannot parse 'n && n': invalid syntax. "
            "Write and, or and not, as in Python.",
        ),
        (
            "x.shape[0] == 1",
            "bad-expression: A name has no members in a spec. "
            "Write x_0, shape(x), rank(x) or size(x).",
        ),
        ("n ** 2", SYNTAX),
        ("+n", SYNTAX),
        ("n == None", SYNTAX),
        ("min(n, b=1)", SYNTAX),
        ("max(i for i in range(2))", SYNTAX),
        ("all(i for i in range(1, 2))", LOOP),
        ("all(i for i in range(2) if i)", LOOP),
        ("all(i for i in shape(x))", LOOP),
        ("min(n)", "bad-expression: 'min' is given the wrong arguments."),
        ("max(n)", "bad-expression: 'max' is given the wrong arguments."),
        ("ceil_div(1, 2, 3)", "bad-expression: 'ceil_div' is given the wrong arguments."),
        ("ceil_div(1)", "bad-expression: 'ceil_div' is given the wrong arguments."),
        ("range(1)", "bad-expression: 'range' is given the wrong arguments."),
        ("scaled(1)", "bad-expression: 'scaled' is given the wrong arguments."),
        (
            "x > 1",
            "bad-expression: 'x' is a tensor, not a value. Write x_0 for a dimension, or shape(x).",
        ),
        (
            "w > 1",
            "bad-expression: 'w' is a tensor, not a value. Write w_0 for a dimension, or shape(w).",
        ),
        ("scale(1, 2)", "undeclared-name: There is no function 'scale'. Did you mean 'scaled'?"),
        (
            "areas > 1",
            "undeclared-name: 'areas' is not a declared input or attribute. Did you mean 'area'?",
        ),
        (
            "lists_0 > 1",
            "undeclared-name: 'lists' is not a declared input or attribute. Did you mean 'list'?",
        ),
        (
            "rank(lists)",
            "undeclared-name: 'lists' is not a declared input or attribute. Did you mean 'list'?",
        ),
        ("mode == 'maxi'", "undeclared-name: mode is never 'maxi'. Did you mean 'max'?"),
        ("'HWC9' != format(x)", "undeclared-name: format(x) is never 'HWC9'. Did you mean 'HWC'?"),
        (
            "dtype(x) in ('int8', 'flaot32')",
            "undeclared-name: dtype(x) is never 'flaot32'. Did you mean 'float32'?",
        ),
        ("x_3 > 1", f"rank-mismatch: x_3 does not exist: 'x' has only 3. {FIRST}"),
        ("k[2] > 1", f"rank-mismatch: k_2 does not exist: 'k' has only 2. {FIRST}"),
        ("w_2 > 1", f"rank-mismatch: w_2 does not exist: 'w' has only 2. {FIRST}"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_in_a_rule_is_named(complaints, rule, complaint):
    assert complaints(with_rule(rule)) == [complaint]


HEADING = "spec-structure: Expected a name, with any parameters in parentheses, but found"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("definitions: {a-b: 1}", f"{HEADING} 'a-b'."),
        ("definitions: {f(1): 1}", f"{HEADING} 'f(1)'."),
        ("definitions: {n: 1}", "ambiguous-name: The name 'n' is taken."),
        ("definitions: {rank: 1}", "ambiguous-name: The name 'rank' is taken."),
        ("definitions: {f: 1, f(a): 1}", "ambiguous-name: The name 'f' is taken."),
        (
            "definitions: {x_0: 1, f: x_0}",
            "ambiguous-name: 'x_0' is both a name and element 0 of 'x'. Rename one of the two.",
        ),
        (
            "output_dims: {z: '1] + [2'}",
            "spec-structure: Expected a comma-separated list of dimensions, but found '1] + [2'.",
        ),
        ("output_dims: {z: [1, n ** 2]}", SYNTAX),
    ],
)
def test_a_mistake_in_a_definition_or_a_shape_is_named(complaints, text, complaint):
    assert complaints(HEAD + text) == [complaint]


def test_a_name_may_end_in_a_number(toy_spec):
    spec = toy_spec("attributes: [k_1]\nattribute_types: {k_1: int32}\ndefinitions: {f: k_1}")
    assert spec.definitions["f"].formula.reads == {"k_1"}


def test_a_shape_may_be_a_list(toy_spec):
    spec = toy_spec("inputs: [x]\noutputs: [z]\noutput_dims: {z: [2, x_0 + 1]}")
    call = Call("Toy", "1", (Tensor("int8", (4,)),))
    assert check_against(spec, call).output_shapes == ((2, 5),)


@pytest.mark.parametrize("rule", ["3 * q == n", "q * 3 == n", "n == 3 * q"])
def test_a_free_factor_means_a_multiple(complaints, spec_file, rule):
    text = with_rule(rule, "attribute_constraints")
    assert complaints(text) == [
        "free-name: 'q' is not declared, and is read as any integer. Write 'n MULTIPLE_OF 3'."
    ]
    [spec] = read_spec_file(spec_file(text)).specs
    inputs = (Tensor("int8", (1,)),) * 2
    valid = [n for n in range(1, 8) if check_against(spec, Call("Toy", "1", inputs, {"n": n})).ok]
    assert valid == [3, 6]


@pytest.mark.parametrize("rule", ["3 * q < n", "3 + q == n", "q == n", "3 * q_0 == n"])
def test_any_other_free_name_is_undeclared(complaints, rule):
    [complaint] = complaints(with_rule(rule, "attribute_constraints"))
    assert complaint.startswith(f"{Code.UNDECLARED_NAME}: 'q' is not")


def test_a_declared_factor_is_not_free(complaints):
    assert complaints(with_rule("area * n == k_0 * 2", "attribute_constraints")) == []


@pytest.mark.parametrize(
    "rule",
    [
        "x_0 MULTIPLE_OF 2 and not -x_0 > 0",
        "(x_0 if n else 0) == max(area, 1) // 3",
        "any((i, *shape(x)) == (1, 4, 3) for i in range(2))",
    ],
)
def test_each_form_keeps_its_meaning(toy_spec, rule):
    spec = toy_spec(with_rule(rule))
    calls = (Call("Toy", "1", (Tensor("int8", shape),) * 2, {"n": 1}) for shape in ((4, 3), (5, 6)))
    codes = [[found.code for found in check_against(spec, call).findings] for call in calls]
    assert codes == [[], [Code.CONSTRAINT]]
