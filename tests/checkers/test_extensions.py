"""Repeated inputs, values, sizes that depend on data, warnings and known faults."""

import itertools
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from checkers import Call, Code, Registry, Tensor, Verdict, check, contract_gaps, load_specs
from checkers.checking import check_against
from checkers.expressions import evaluate, symbol
from checkers.generation.generator import Generator
from checkers.generation.requirements import broken_by
from checkers.generation.tensor_data import call_data
from checkers.known_faults import known_fault
from checkers.lint import lint
from checkers.prove import prove
from checkers.provenance import Release

FILE = Path(__file__).with_name("Everything.yaml")
[SPEC] = load_specs(FILE, base=Registry())


def call(*maps, table=None, size=(2, 3), **attributes):
    inputs = [Tensor("int32", (len(maps),)), Tensor("int64", (2,))]
    inputs += [Tensor("float32", shape) for shape in maps]
    values = {position: given for position, given in enumerate((table, size)) if given}
    return Call("Everything", "1", tuple(inputs), attributes, values=values)


def checked(*maps, **options):
    return check_against(SPEC, call(*maps, **options))


def codes(*maps, **options):
    return [finding.code for finding in checked(*maps, **options).findings]


def test_lint_passes_the_contract():
    assert lint(FILE) == ()


def test_outputs_follow_the_repeated_inputs_the_values_and_the_attributes():
    plain = checked((4, 2), (4, 7), step=64)
    assert (plain.findings, contract_gaps(plain)) == ((), [])
    assert list(map(str, plain.outputs)) == ["float32[4, 9]", "float32[8, 2, 3]", "int32[]"]
    # 10 * float32(1.3) is just under 13, and rounds to it.
    more = checked((4, 2), half=1, scale=1.3).outputs
    assert list(map(str, more[1::2])) == ["float16[8, 2, 3]", "int8[13]"]


def test_a_size_that_depends_on_data_never_exceeds_its_most():
    assert [checked((4, 2)).outputs_at({"kept": n})[1].shape[0] for n in (0, 5, 9)] == [0, 5, 8]


def test_every_tensor_of_a_repeated_input_is_checked():
    assert codes() == codes(*[(4, 2)] * 4)[:1] == [Code.INPUT_COUNT]
    assert codes((4, 2), (4, 2), (4,)) == [Code.INPUT_RANK]
    [finding] = checked((4, 2), (4, 2), (3, 2)).findings
    assert finding.actual == {"maps2_0": "3", "maps0_0": "4"}


def test_values_are_checked_where_they_are_known():
    assert codes((4, 2), table=(2,)) == codes((4, 2)) == []
    [finding] = checked((4, 2), table=(3,)).findings
    assert finding.actual == {"value(table, 0)": "3", "maps0_1": "2"}


def test_data_does_not_switch_off_the_rest_of_a_rule():
    assert codes((4, 5)) == [Code.CONSTRAINT]


@pytest.mark.parametrize(
    "rule",
    [
        "(t_0 <= 4 and value(t, 0) > 0) if t_0 > 1 else 1",
        "t_0 <= 4 if value(t, 0) > 0 else t_0 <= 3",
        "not (t_0 > 4 or value(t, 0) < 0 if t_0 > 1 else 0)",
        "0 <= value(t, 0) < t_0 <= 4",
        "fits(value(t, 0), t_0)",
    ],
)
def test_data_switches_off_no_branch_link_or_argument(toy, rule):
    registry = toy(f"""
        inputs: [t]
        definitions: {{'fits(index, size)': index < size and size <= 4}}
        input_dim_constraints: ["{rule}"]
    """)
    calls = [Call("Toy", "1", (Tensor("int32", (n,)),)) for n in (4, 5)]
    assert [check(one, registry).ok for one in calls] == [True, False]


def test_data_does_not_switch_off_the_rest_of_a_warning(toy_spec):
    spec = toy_spec("""
        inputs: [t]
        warnings: [{kind: waits, when: 'value(t, 0) > 0 or t_0 > 4', message: It waits.}]
    """)
    results = [check_against(spec, Call("Toy", "1", (Tensor("int32", (n,)),))) for n in (4, 5)]
    assert [len(result.findings) for result in results] == [0, 1]


def test_the_floor_of_an_overflow_is_unproved(toy_spec):
    spec = toy_spec("inputs: [x]\ninput_dim_constraints: ['floor(float32(x_0 * 1e38)) > 0']")
    result = check_against(spec, Call("Toy", "1", (Tensor("float32", (9,)),)))
    assert Verdict.of(result.findings) is Verdict.UNPROVED


def test_a_shape_input_without_values_is_unproved():
    result = checked((4, 2), size=None)
    assert (Verdict.of(result.findings), result.outputs) == (Verdict.UNPROVED, ())


def test_a_warning_is_given_where_its_condition_holds():
    assert codes((100, 2)) == []
    assert codes((101, 2)) == [Code.DROPS_CANDIDATES]
    assert checked((101, 2)).ok
    assert codes((4, symbol("w"))) == [Code.ENQUEUE_ALLOCATES]
    [proof] = prove(checked((symbol("n"), 2)).hazards, {"n": (1, 500)})
    assert proof.counterexample == {"n": 101}


def test_known_faults_cover_only_what_they_list():
    def known(code, *maps, **options):
        return known_fault(SPEC, call(*maps, **options), code)

    assert known(Code.CRASH, (4,)) == "No rank is checked."
    assert known(Code.WRONGLY_ACCEPTED, (4, 2), (3, 2)).startswith("The plugin never checks")
    assert known(Code.OUTPUT_SHAPE, (4, 2), half=1) == "Halves are miscounted."
    assert not known(Code.OUTPUT_SHAPE, (4, 2))
    assert not known(Code.CRASH, (4, 2))
    assert not known(Code.HANG, (4,))
    assert not known(Code.WRONGLY_ACCEPTED, (4, 2), (3, 2), size=(3, 2))  # that rule is checked


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ("8.5", [Code.PLUGIN_ABSENT]),
        ("8.6.1", []),
        ("10.2", [Code.PLUGIN_DEPRECATED]),
        ("10.11.0.33", [Code.PLUGIN_DEPRECATED]),
        ("10.12", [Code.PLUGIN_ABSENT]),
        (None, [Code.PLUGIN_DEPRECATED]),
    ],
)
def test_releases_are_compared_as_numbers(release, expected):
    findings = list(SPEC.releases.findings("It", release and Release.parse(release)))
    assert [finding.code for finding in findings] == expected
    assert all(finding.fix.startswith("Use Else.") for finding in findings)


def test_a_version_refines_the_source_of_its_file():
    assert str(SPEC.source) == "Fuzzed against Example 2.1: everything.cpp."


def test_the_generator_makes_valid_calls_and_breaks_each_rule_alone():
    generator = Generator(SPEC, Random(0))
    valid = [[*generator.valid_call()][-1] for _ in range(30)]
    assert {len(one.call.inputs) for one in valid} == {3, 4, 5}
    for one in valid:
        assert tuple(call_data(one, 0, "degenerate")["size"]) == one.call.values[1]
    rules = [one for one in generator.requirements if one.code is Code.CONSTRAINT]
    assert len(rules) == 3  # no plugin sees the table when it is configured
    for rule in rules:
        assert any(
            broken_by([*generator.near_miss(one.call, rule)][-1]) == (rule,) for one in valid
        )


def test_generated_calls_meet_a_rule_on_the_count_and_on_a_sum(toy_spec):
    spec = toy_spec("""
        inputs: [x]
        inputs_repeated: {x: {min: =1, max: =32}}
        input_dims: {x: 1}
        input_dim_constraints: [count(x) == 19, 'sum(x[i][0] for i in range(count(x))) == 1000']
    """)
    *_, result = Generator(spec, Random(0)).valid_call()
    assert (len(result.call.inputs), sum(x.shape[0] for x in result.call.inputs)) == (19, 1000)


def random_term(random, depth, index=None):
    leaves = ["t_0", "x0_0", "count(x)", "value(t, 0)", "value(t, 1)", str(random.randrange(4))]
    leaves += [f"x[{index}][0]", f"size(x[{index}])", index] if index else []
    if not depth or random.random() < 0.4:
        return random.choice(leaves)
    if not index and random.random() < 0.5:
        over, count = random.choice([("i", "count(x)"), (None, "min(x0_0, 3)")])
        return f"sum({random_term(random, depth - 1, over)} for i in range({count}))"
    sign = random.choice("+-*")
    return f"({random_term(random, depth - 1, index)} {sign} {random_term(random, 0, index)})"


def random_rule(random, depth, index=None):
    form = random.choice(["and", "or", "not", "all", "any"]) if depth else ""
    if form in ("and", "or"):
        return f"({random_rule(random, depth - 1, index)} {form} {random_rule(random, 0, index)})"
    if form == "not":
        return f"(not {random_rule(random, depth - 1, index)})"
    if form and not index:
        return f"{form}({random_rule(random, depth - 1, 'i')} for i in range(count(x)))"
    sign = random.choice(["<=", "<=", "!=", "=="])
    return f"{random_term(random, 2, index)} {sign} {random_term(random, 1, index)}"


def by_python(rule, extents, table):
    """Python's own reading of the rule, which shares no code with the checker."""
    names = {"t": table, "t_0": len(table), "x": [(n,) for n in extents], "x0_0": extents[0]}
    return bool(eval(rule, names | {"count": len, "value": tuple.__getitem__, "size": max}))


@pytest.mark.usefixtures("quick_solver")
@pytest.mark.parametrize("seed", range(40))
def test_proofs_agree_with_enumeration(seed, toy_spec):
    random = Random(seed)
    rule = random_rule(random, 2)
    spec = toy_spec(f"""
        inputs: [t, x]
        inputs_repeated: {{x: {{min: =1, max: =3}}}}
        input_dim_constraints: ["{rule}"]
    """)
    a, b = symbol("a"), symbol("b")
    extents = [random.choice([a, b, a + b, 2]) for _ in range(random.randrange(1, 4))]
    table = (random.choice([a, b - 1, 3]), random.choice([0, 2, a * b]))
    inputs = (Tensor("int32", (2,)), *(Tensor("float32", (n,)) for n in extents))
    symbolic = Call("Toy", "1", inputs, values={0: table})
    high = random.randrange(1, 5)
    points = [{"a": i, "b": j} for i, j in itertools.product(range(high + 1), repeat=2)]

    def failure(of):
        result = check_against(spec, of)
        proofs = prove(result.obligations, dict.fromkeys("ab", (0, high)))
        assert Verdict.UNPROVED not in [Verdict.of(result.findings), *(p.verdict for p in proofs)]
        found = [proof.counterexample for proof in proofs if proof.finding]
        return points[0] if result.findings else min(found, key=points.index, default=None)

    def holds(point, values):
        return by_python(rule, [evaluate(n, point) for n in extents], values)

    failing = (one for one in points if not holds(one, tuple(evaluate(n, one) for n in table)))
    assert failure(symbolic) == next(failing, None), rule
    # With the table as data, a violation is one that no values could avoid.
    if point := failure(replace(symbolic, values={})):
        assert not any(holds(point, values) for values in itertools.product(range(-2, 6), repeat=2))


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("inputs: [x, y]\ninputs_repeated: {x: {min: =1, max: =2}}", "the last input"),
        ("inputs: [x]\ninputs_repeated: {x: {min: =1}}", "between 0 and 32"),
        ("inputs: [x1, x]\ninputs_repeated: {x: {min: =1, max: =2}}", "'x1' is taken"),
        ("inputs: [x]\ninput_dim_constraints: [count(x) == 1]", "not a repeated input"),
        ("inputs: [x]\ninput_dim_constraints: ['dynamic(x, 0)']", "Only a warning"),
        ("inputs: [x]\noutputs: [y]\noutput_dims: {y: 'value(x, 0)'}", "List it in shape_inputs"),
        ("outputs: [y]\ndata_sizes: {n: {max: 4}}\noutput_dims: {y: 4 - n}", "a whole dimension"),
        ("data_sizes: {n: {max: 4}}\ninput_dim_constraints: [n > 0]", "'n' is not a declared"),
        ("inputs: [x]\noutputs: [w, y]\noutputs_when: {y: x_0 > 1}", "cannot depend on 'x'"),
        ("outputs: [w, y, z]\noutputs_when: {y: 1}", "one of the last outputs"),
        (
            "supported_input_types: {a: {x: float32}}\n"
            "attribute_constraints: ['value(x, 0)']\ninputs: [x]",
            "must hold integers",
        ),
        ("outputs: [y]\noutput_types: {y: \"'half' if 1 else 'int8'\"}", "Expected a type"),
        ("shape_inputs: [x]\ninput_dims: {x: 2}\ninputs: [x]", "must have rank 0 or 1"),
        ("warnings: [{kind: allocate, message: m}]", "Did you mean 'allocates'?"),
        ("known_faults: [{finding: crash, breaks: [rank], message: m}]", "an invalid call"),
        ("releases: {added: 10.10, removed: 10.9}", "in the order"),
        ("releases: {removed: latest}", "such as 10.3"),
        ("source: {library: Example}", "'release' is missing"),
        ("definitions: {a: floor(1.5), floor(x): x}", "'floor' is taken"),
    ],
)
def test_a_slip_is_named(complaints, block, complaint):
    [found] = complaints(block)
    assert complaint in found


def test_a_definition_may_have_the_name_of_a_newer_function(toy):
    registry = toy("""
        inputs: [value]
        definitions: {count: value_0, 'sum(a, b)': a + b, floor(a): a - 1, 'dynamic(a, b)': a * b}
        input_dim_constraints: ['sum(count, floor(3)) == dynamic(2, 3)']
    """)
    calls = [Call("Toy", "1", (Tensor("int8", (n,)),)) for n in (4, 5)]
    assert [check(one, registry).ok for one in calls] == [True, False]
