import contextlib
import random

import onnx
import pytest

from safe_plugins.onnx.ir.errors import ModelError
from safe_plugins.onnx.ir.reading import read_model
from tests.conftest import ROOT
from tests.support.models import POOL3, checked, load, proto, source

X = "float[1, 1, 4, 4] x"
EXAMPLE = ROOT / "examples/detector.onnxtxt"


def _function(name, body):
    return f'<domain: "local", opset_import: ["" : 18, "local" : 1]> {name} (p) => (q) {{ {body} }}'


DOUBLING = _function("F25", "q = Relu (p)") + "".join(
    _function(f"F{i}", f"r = local.F{i + 1} (p) q = local.F{i + 1} (r)") for i in range(25)
)


@pytest.mark.parametrize(
    ("body", "options", "cause"),
    [
        ("a = Relu (y) y = Relu (a)", {}, "cycle"),
        ("y = Relu (nowhere)", {}, "'nowhere'"),
        ("y = Relu (x) y = Relu (x)", {}, "more than once"),
        ("y = Relu (x)", {"opset": 999}, "opset 999"),
        ("y = local.F (x)", {"functions": _function("F", "q = local.F (p)")}, "call themselves"),
        ("y = local.F0 (x)", {"functions": DOUBLING}, "1,000,000 nodes"),
    ],
)
def test_a_malformed_graph_names_its_fault(body, options, cause):
    with pytest.raises(ModelError, match=cause):
        load(proto(X, body, **options))


def test_nodes_may_come_in_any_order():
    assert checked(proto(X, f"y = {POOL3} (a) a = Relu (x)")).verdict == "proved"


@pytest.mark.parametrize(("name", "newline"), [("model.onnxtxt", "\r\n"), ("MODEL.ONNXTXT", "\r")])
def test_text_reads_the_same_however_it_was_saved(tmp_path, name, newline):
    path = tmp_path / name
    path.write_text(source(X, f"# a comment\n y = {POOL3} (x)\n"), "utf-8-sig", newline=newline)
    assert [node.op_type for node in read_model(path).graph.nodes] == ["MaxPool"]


def test_check_needs_no_weight_file(shared, tmp_path):
    path, model = tmp_path / "model.onnx", onnx.load(shared / "models/minilm.onnx")
    onnx.save(model, path, save_as_external_data=True, location="weights")
    (tmp_path / "weights").unlink()
    assert len(checked(path, "input_ids:2x8").nodes) == 12


def test_a_corrupted_model_gets_a_verdict_or_a_model_error(tmp_path):
    original, rng = (
        onnx.parser.parse_model(EXAMPLE.read_text()).SerializeToString(),
        random.Random(0),
    )
    path, verdicts = tmp_path / "model.onnx", set()
    for _ in range(400):
        data = bytearray(original)
        data[rng.randrange(len(data))] = rng.choice((0, 1, 2, 5, 127, rng.randrange(256)))
        path.write_bytes(data)
        with contextlib.suppress(ModelError):
            verdicts.add(checked(path, "images:1x3x32x32,boxes:2x5").verdict)
    assert verdicts == {"proved", "unproved", "violated"}
