"""What a contract lacks for a proof, and which of its lines a finding came from."""

import pytest
import yaml

from checkers import Call, Code, Registry, Tensor, check, contract_gaps, load_specs
from checkers.expressions import symbol
from checkers.prove import prove

X = Tensor("float32", (2, 3))
COMPLETE = {
    "inputs": ["x", "extra"],
    "inputs_optional": ["extra"],
    "outputs": ["y"],
    "input_dims": {"x": 2},
    "supported_input_types": {"a": {"x": "float32"}},
    "output_dims": {"y": "x_0"},
    "output_types": {"y": "like x"},
    "attributes": ["n"],
    "attribute_types": {"n": "int32"},
    "attribute_length": {"n": 1},
}


@pytest.fixture
def gaps(toy):
    def find(changes, inputs=(X,), **attributes):
        block = {key: value for key, value in (COMPLETE | changes).items() if value is not None}
        checked = check(Call("Toy", "1", inputs, attributes), toy(yaml.dump(block)))
        assert checked.ok
        return [f"{gap.message} {gap.fix}" for gap in contract_gaps(checked)]

    return find


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"input_dims": {"x": {"min": "=0", "max": "=8"}}},
        {"input_dims": {"x": {"min": "=2", "max": "=pinf"}}},
        {"supported_input_types": {"a": {"extra": "int8"}, "b": {"x": "float32"}}},
        {"attribute_constraints": ["not present(n) or n < x_0"]},
        {"attribute_constraints": ["n < x_0"], "attribute_defaults": {"n": 1}},
    ],
)
def test_a_contract_needs_to_cover_only_what_the_call_has(gaps, changes):
    assert gaps(changes) == []


@pytest.mark.parametrize(
    ("changes", "part", "keys"),
    [
        ({"input_dims": None}, "the rank of x", "input_dims"),
        ({"input_dims": {"x": {"min": "=0", "max": "=pinf"}}}, "the rank of x", "input_dims"),
        ({"supported_input_types": None}, "the type of x", "supported_input_types"),
        (
            {"supported_input_types": {"a": {"x": "int8"}, "b": {"extra": "int8"}}},
            "the type of x",
            "supported_input_types",
        ),
        ({"output_dims": None}, "the shape of y", "output_dims"),
        ({"output_types": None}, "the type of y", "output_types"),
        (dict.fromkeys(["outputs", "output_dims", "output_types"]), "its outputs", "outputs"),
        (dict.fromkeys(list(COMPLETE)[:7]), "its inputs; its outputs", "inputs, outputs"),
        (
            {"output_dims": {"y": "n"}},
            "what holds without n",
            "attribute_defaults or a test with present()",
        ),
    ],
)
def test_one_finding_says_what_is_lacking(gaps, changes, part, keys):
    expected = f"The contract of Toy 1 does not specify {part}. Complete the spec with {keys}."
    assert gaps(changes) == [expected]


def test_the_gaps_depend_on_the_call(gaps):
    assert "the rank of extra; the type of extra." in gaps({}, (X, X))[0]
    rule = {"attribute_constraints": ["n < x_0"]}
    assert (len(gaps(rule)), gaps(rule, n=1)) == (1, [])


def test_an_unknown_plugin_has_no_contract_to_lack_anything():
    assert contract_gaps(check(Call("Absent", "1", (X,)))) == []


def test_none_of_nvidias_contracts_gives_an_output_its_type(shared):
    specs = load_specs(shared / "nvidia_specs", base=Registry())
    assert len({spec.place.file for spec in specs}) == 12
    for spec in specs:
        (finding,) = contract_gaps(check(Call(spec.name, spec.version, (X,)), specs))
        assert (finding.code, finding.spec) == (Code.INCOMPLETE_CONTRACT, spec.place)


LINES = """
    inputs:
      - x
    supported_input_types:
      a: {x: float32}
    input_dims: {x: 1}
    input_dim_range: {x: {min: "=1", max: "=9"}}
    input_dim_constraints:
      - x_0 MULTIPLE_OF 2
    attributes:
      - n
    attribute_types: {n: int32}
    attributes_required: [n]
"""


@pytest.mark.parametrize(
    ("tensor", "attributes", "text"),
    [
        (Tensor("int8", (2,)), {"n": 1}, "a: {x: float32}"),
        (Tensor("float32", (2, 2)), {"n": 1}, "- x"),
        (Tensor("float32", (10,)), {"n": 1}, "- x"),
        (Tensor("float32", (3,)), {"n": 1}, "- x_0 MULTIPLE_OF 2"),
        (Tensor("float32", (symbol("s"),)), {"n": 1}, "- x_0 MULTIPLE_OF 2"),
        (Tensor("float32", (2,)), {"n": 1.5}, "- n"),
        (Tensor("float32", (2,)), {}, "- n"),
        (Tensor("float32", (2,)), {"n": 1, "m": 1}, '"1":'),
    ],
)
def test_a_finding_names_the_line_that_it_came_from(spec_file, tensor, attributes, text):
    path = spec_file(LINES)
    checked = check(Call("Toy", "1", (tensor,), attributes), load_specs(path))
    proofs = prove(checked.obligations, {"s": (2, 4)})
    (finding,) = [*checked.findings, *(proof.finding for proof in proofs if proof.finding)]
    assert path.read_text().splitlines()[finding.spec.line - 1].strip() == text
    assert str(finding).endswith(f"  spec: {path}:{finding.spec.line}")
