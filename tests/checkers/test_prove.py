import time
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkers import Call, Code, Finding, Obligation, Place, Tensor, Verdict, check
from checkers.expressions import Operation, equal, less, maximum, negation, symbol, walk
from checkers.intervals import Interval, Simplifier
from checkers.prove import Proof, Prover, prove
from checkers.solver import Solver
from tests.checkers.programs import build, points, programs, ranges, run

pytestmark = pytest.mark.usefixtures("quick_solver")

h, w = symbol("h"), symbol("w")


def claim(condition):
    return Obligation(condition, Finding(Code.CONSTRAINT, "It is broken.", "the rule"))


def pool(x, kernel=3, stride=1, before=0, after=0, dilation=1, ceil_mode=0):
    attributes = {"kernel_shape": (kernel,) * 2, "strides": (stride,) * 2, "ceil_mode": ceil_mode}
    attributes |= {"pads": (before, before, after, after), "dilations": (dilation,) * 2}
    return check(Call("MaxPoolPlugin", "1", (x,), attributes))


def image(height=h, width=8):
    return Tensor("float32", (1, 1, height, width))


def failures(proofs):
    return [proof for proof in proofs if proof.verdict is not Verdict.PROVED]


@pytest.mark.verifies("CHK-4")
@settings(max_examples=3 * settings().max_examples)
@given(programs, st.lists(programs, max_size=1), ranges)
def test_the_verdict_is_that_of_brute_force(program, assumptions, ranges):
    allowed = [at for at in points(ranges) if all(run(given, at) for given in assumptions)]
    failing = [at for at in allowed if not run(program, at)]
    [proof] = prove([claim(build(program))], ranges, map(build, assumptions))
    holding = Verdict.PROVED if allowed else Verdict.UNPROVED
    assert proof.verdict is (Verdict.VIOLATED if failing else holding)
    assert proof.counterexample == (failing[0] if failing else {})
    for name, (low, high) in proof.valid.items():
        assert ranges[name][0] <= low <= high <= ranges[name][1]
        assert not any(low <= at[name] <= high for at in failing)


@pytest.mark.parametrize("operation", Operation)
def test_the_solver_gives_each_operation_its_meaning(operation):
    """Without the simplifier, which would otherwise settle these points before z3 saw them."""
    solver, a, b = Solver(), symbol("a"), symbol("b")
    truths = (Operation.LESS, "a", 0), (Operation.LESS, 0, "b")
    operands = [("a", "b"), ("a", -2), ("a", 2), truths, (truths[0], "b"), ("a", truths[1])]
    for point in ({"a": x, "b": y} for x in (-7, 0, 2, 7) for y in (-2, 0, 2)):
        programs = [(operation, *pair) for pair in operands]
        is_wrong = maximum(*(negation(equal(build(of), run(of, point))) for of in programs))
        assert (
            solver.solve([equal(a, point["a"]), equal(b, point["b"]), is_wrong], {}, 1e18) is None
        )


layers = st.tuples(
    *(st.integers(*ends) for ends in [(1, 4), (1, 3), (0, 3), (0, 3), (1, 4), (0, 1)])
)


@pytest.mark.verifies("CHK-4")
@settings(max_examples=settings().max_examples // 2)
@given(st.lists(layers, min_size=1, max_size=3), st.integers(0, 24), st.integers(0, 12))
def test_chains_of_pools_against_the_concrete_checker(layers, low, width):
    def is_valid(x):
        for layer in layers:
            if not (checked := pool(x, *layer)).ok:
                return False
            [x] = checked.outputs
        return True

    x, prover, earlier, found = image(h, h), Prover({"h": (low, low + width)}), [], []
    for layer in layers:
        checked = pool(x, *layer)
        if not checked.ok:
            found.append(low)
            break
        proofs = failures(prover.prove(checked.obligations, earlier, allow_vacuous=True))
        found += [proof.counterexample["h"] for proof in proofs]
        earlier += [obligation.condition for obligation in checked.obligations]
        [x] = checked.outputs
    failing = [size for size in range(low, low + width + 1) if not is_valid(image(size, size))]
    assert min(found, default=None) == min(failing, default=None)


def test_a_violation_has_the_smallest_shape_and_the_valid_bound():
    [proof] = failures(prove(pool(image()).obligations, {"h": (2, 16)}))
    assert (proof.counterexample, proof.valid) == ({"h": 2}, {"h": (3, 16)})
    assert proof.finding.actual["h"] == proof.finding.actual["X_2"] == "2"
    assert proof.finding.fix.endswith("It holds for 3 <= h <= 16.")


def test_an_upper_bound():
    [proof] = failures(prove(pool(image()).obligations, {"h": (3, 2**31 - 1)}))
    assert (proof.counterexample, proof.valid) == ({"h": 2**30 + 1}, {"h": (3, 2**30)})


def test_a_failure_between_the_corners_has_no_bound():
    [proof] = prove([claim(equal(h // 2 * 2, h))], {"h": (16, 64)})
    assert (proof.counterexample, proof.valid) == ({"h": 17}, {})


def test_wider_ranges_take_no_more_questions(monkeypatch):
    asked, solve = [], Solver.solve
    monkeypatch.setattr(Solver, "solve", lambda *args: asked.append(1) or solve(*args))
    [proof] = prove([claim(equal(h // 2 * 2, h))], {"h": (16, 2**62)})
    assert proof.counterexample == {"h": 17}
    assert len(asked) <= 12


def test_deep_layers_put_small_questions_to_the_solver(monkeypatch):
    sizes, solve = [], Solver.solve

    def measure(solver, conditions, *rest):
        sizes.append(len(list(walk(*conditions))))
        return solve(solver, conditions, *rest)

    monkeypatch.setattr(Solver, "solve", measure)
    x, prover = image(), Prover({"h": (8, 4096)}, time_limit=600)
    for _ in range(80):
        checked = pool(x, kernel=3, stride=2, before=1, ceil_mode=1)
        assert not failures(prover.prove(checked.obligations))
        x = image(maximum(2 * checked.outputs[0].shape[2], 8))
    assert len(list(walk(x.shape[2]))) > 300
    assert max(sizes) < 60


@given(programs, ranges, st.integers(1, 4))
def test_what_holds_of_a_generalisation_holds_of_the_expression(program, ranges, size):
    if general := Simplifier(ranges).generalise(build(program), size):
        for value in {run(program, point) for point in points(ranges)}:
            assert Solver().solve([equal(general[0], value)], general[1], 1e18) is not None


def test_a_deep_expression_reaches_the_solver():
    dim = h
    for _ in range(3000):
        dim = dim + w - h
    [proof] = prove([claim(equal(dim, 3000 * w - 2999 * h))], {"h": (1, 9), "w": (1, 9)})
    assert proof.verdict is Verdict.PROVED


@pytest.mark.verifies("CHK-5")
def test_an_unknown_is_never_a_violation():
    obligations = pool(image(symbol("count"))).obligations
    [proof] = failures(prove(obligations, {}, unknowns={"count": Interval(1, 100)}))
    assert (proof.verdict, proof.finding.code) == (Verdict.UNPROVED, Code.UNPROVED)
    assert "count" in proof.reason
    assert "windows(axis) >= 1" in proof.finding.rule
    assert not failures(prove(obligations, {}, unknowns={"count": Interval(3, 100)}))


@pytest.mark.verifies("CHK-5")
def test_out_of_time_is_unproved():
    a, b, c = (symbol(name) * symbol(name) * symbol(name) for name in "abc")
    fermat = claim(negation(equal(a + b, c)))
    for time_limit in 0, 0.2:
        [proof] = prove([fermat], dict.fromkeys("abc", (1, 2**30)), time_limit=time_limit)
        assert proof.verdict is Verdict.UNPROVED


def test_out_of_time_is_unproved_for_a_deep_rule_too():
    dim = h
    for _ in range(50):
        dim = dim + w
    [proof] = prove([claim(less(dim, 99))], {"h": (1, 9), "w": (1, 9)}, time_limit=0)
    assert proof.verdict is Verdict.UNPROVED


@pytest.mark.verifies("CHK-5")
def test_a_violation_that_the_checker_does_not_repeat_is_unproved():
    honest = pool(image()).obligations[0]
    false = Obligation(less(9, h), honest.finding, honest.call, honest.spec)
    [proof] = prove([false], {"h": (5, 20)})
    assert (proof.verdict, "confirm" in proof.reason) == (Verdict.UNPROVED, True)


def test_names_are_opaque():
    ranges = dict.fromkeys(("n\0a", "n\0b"), (1, 2))
    [proof] = prove([claim(equal(*map(symbol, ranges)))], ranges)
    assert proof.counterexample == {"n\0a": 1, "n\0b": 2}


def test_an_empty_range_is_an_error_and_not_a_proof():
    with pytest.raises(ValueError, match="empty"):
        prove([claim(less(h, 0))], {"h": (4, 3)})


@pytest.mark.parametrize("assumptions", [[0], [less(h, 0)], [less(h, 4), less(5, h)]])
def test_contradictory_assumptions_prove_nothing(assumptions):
    [proof] = prove([claim(less(h, 0))], {"h": (1, 9)}, assumptions)
    assert (proof.verdict, proof.reason) == (Verdict.UNPROVED, "no shape meets the assumptions")


def test_a_proof_belongs_to_its_obligation():
    obligations = [
        claim(of) for of in (less(0, h), less(h * h, h * h * h + 1), less(h, 5), less(w, 1))
    ]
    proved, solved, violated, open_ = prove(obligations, {"h": (1, 9)})
    assert [proved, solved] == [
        Proof(of, Verdict.PROVED, None, {}, {}, "") for of in obligations[:2]
    ]
    assert [violated.obligation, open_.obligation] == obligations[2:]
    assert [of.verdict for of in (proved, violated, open_)] == ["proved", "violated", "unproved"]


@pytest.mark.verifies("CHK-4")
@pytest.mark.parametrize(
    ("condition", "counterexample", "valid"),
    [
        (less(h, 700), {"h": 700, "w": 5}, {"h": (1, 699)}),
        (less(h, 2), {"h": 2, "w": 5}, {"h": (1, 1)}),
        (less(999, h), {"h": 1, "w": 5}, {"h": (1000, 1000)}),
        (less(h, 0), {"h": 1, "w": 5}, {}),
        (less(h + w, 1007), {"h": 998, "w": 9}, {"h": (1, 997)}),
        (less(7, h + w), {"h": 1, "w": 5}, {"h": (3, 1000), "w": (7, 9)}),
        (maximum(less(3, h), less(7, w)), {"h": 1, "w": 5}, {"h": (4, 1000), "w": (8, 9)}),
        (maximum(less(h, 4), less(w, 7)), {"h": 4, "w": 7}, {"h": (1, 3), "w": (5, 6)}),
    ],
)
def test_the_least_counterexample_and_the_ranges_that_avoid_it(condition, counterexample, valid):
    [proof] = prove([claim(condition)], {"h": (1, 1000), "w": (5, 9)})
    assert (proof.counterexample, proof.valid, proof.reason) == (counterexample, valid, "")


def test_a_violation_names_its_variables_and_says_where_the_rule_holds():
    [proof] = prove([claim(less(7, h + w))], {"h": (1, 9), "n": (1, 9), "w": (5, 9)})
    fix = "It holds for 3 <= h <= 9. It holds for 7 <= w <= 9."
    assert proof.finding == Finding(
        Code.CONSTRAINT, "It is broken.", "the rule", {"h": "1", "w": "5"}, fix
    )


def test_a_confirmed_violation_keeps_its_place():
    [obligation] = (
        of for of in pool(image()).obligations if "windows(axis) >= 1" in of.finding.rule
    )
    placed = replace(obligation, finding=obligation.finding.at(Place("pool")))
    assert prove([placed], {"h": (2, 9)})[0].finding.place == Place("pool")


def test_an_unproved_rule_keeps_its_text_values_and_place():
    stated = Finding(Code.CONSTRAINT, "Broken.", "h < w", {"h": "h"}, "Mend it.", Place("pool"))
    [proof] = prove([Obligation(less(h, w), stated)], {})
    reason = "it depends on h, w, which only a run can tell"
    message = f"A rule is left to the run-time check: {reason}."
    assert proof.finding == Finding(Code.UNPROVED, message, "h < w", {"h": "h"}, "", Place("pool"))
    assert proof.reason == reason


@pytest.mark.parametrize("ends", [(3, 5), (-5, -3)])
def test_an_unknown_that_makes_no_difference_does_not_hide_a_violation(ends):
    is_out = maximum(less(w, ends[0]), less(ends[1], w))
    [proof] = prove([claim(less(h, 4) + is_out)], {"h": (1, 9)}, unknowns={"w": Interval(*ends)})
    assert proof.counterexample == {"h": 4}


@pytest.mark.parametrize(
    ("assumptions", "counterexample"),
    [
        ([1], {"h": 5}),
        ([less(6, h)], {"h": 7}),
        ([less(h, 5)], {}),
        ([0], {}),
        ([equal(h, 2), equal(h, 3)], {}),
    ],
)
def test_only_shapes_that_meet_the_assumptions_count(assumptions, counterexample):
    [proof] = Prover({"h": (1, 9)}).prove([claim(less(h, 5))], assumptions, allow_vacuous=True)
    assert proof.verdict is (Verdict.VIOLATED if counterexample else Verdict.PROVED)
    assert proof.counterexample == counterexample


def test_a_range_may_hold_one_value():
    assert prove([claim(less(h, 5))], {"h": (4, 4)}, time_limit=0)[0].verdict is Verdict.PROVED


@pytest.fixture
def slow_solver(monkeypatch):
    """Each question takes one second, on a clock that nothing else moves."""
    asked, solve = [], Solver.solve

    def slowly(*arguments):
        answer = solve(*arguments)
        asked.append(arguments)
        return answer

    monkeypatch.setattr(time, "monotonic", lambda: len(asked))
    monkeypatch.setattr(Solver, "solve", slowly)
    return asked


@pytest.mark.verifies("CHK-5")
def test_a_search_that_is_cut_short_keeps_its_violation_and_claims_no_more(slow_solver):
    [proof] = prove([claim(less(h, 700))], {"h": (1, 1000)}, time_limit=6)
    assert (proof.verdict, proof.valid, len(slow_solver)) == (Verdict.VIOLATED, {}, 3)
    assert proof.reason == "a smaller shape may fail too: the time limit was reached"


def test_each_rule_may_take_half_of_the_time_that_is_left(slow_solver):
    prover = Prover({"h": (1, 1000)}, time_limit=8)
    asked = []
    for _ in range(5):
        [proof] = prover.prove([claim(less(h, 700))])
        asked.append(len(slow_solver))
    assert asked == [4, 6, 7, 8, 8]
    assert (proof.verdict, proof.reason) == (Verdict.UNPROVED, "the time limit was reached")


def test_assumptions_that_there_is_no_time_for_prove_nothing():
    [proof] = prove([claim(1)], {"h": (1, 9)}, [less(h, 5)], time_limit=0)
    assert proof.reason == "the time limit was reached"


def deep(dim):
    for _ in range(40):
        dim = maximum(dim + w, h)
    return dim


def test_a_rule_that_holds_whatever_lies_below_it_takes_one_small_question(slow_solver):
    size = deep(h)
    [proof] = prove(
        [obligation := claim(less(size // 2 * 2, size + 1))], {"h": (1, 9), "w": (-9, 9)}
    )
    assert proof == Proof(obligation, Verdict.PROVED)
    assert [len(list(walk(*conditions))) < 40 for _, conditions, *_ in slow_solver] == [True]


def test_a_deep_rule_that_fails_is_still_violated():
    [proof] = prove([claim(less(deep(h), 41))], {"h": (1, 1), "w": (0, 1)})
    assert proof.counterexample == {"h": 1, "w": 1}


def test_each_threshold_is_found_exactly():
    proofs = prove([claim(less(h, limit)) for limit in range(2, 9)], {"h": (1, 9)})
    assert [proof.counterexample["h"] for proof in proofs] == list(range(2, 9))
