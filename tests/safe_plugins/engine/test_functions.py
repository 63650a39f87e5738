import gc
import json

import numpy as np
import onnx
import pytest

from safe_plugins import engine
from safe_plugins.cli import main
from tests.safe_plugins.tensorrt import support
from tests.support.models import POOL3, proto

RANGE = {"min_shapes": {"x": (1, 1, 3, 8)}, "max_shapes": {"x": np.array([1, 1, 9, 8])}}


@pytest.fixture
def model():
    return proto("float[1, 1, h, 8] x", f"[pool] y = {POOL3} (x)")


def command(capsys, *arguments):
    with pytest.raises(SystemExit):
        main([*map(str, arguments), "--format=json"])
    return json.loads(capsys.readouterr().out)


def test_the_report_is_the_commands(model, tmp_path, capsys):
    onnx.save(model, path := tmp_path / "model.onnx")
    report = engine.check(str(path), min_shapes="x:1x1x2x8", max_shapes=RANGE["max_shapes"])
    assert (report.verdict, report.exit_status) == ("violated", 1)
    flags = "--minShapes=x:1x1x2x8", "--maxShapes=x:1x1x9x8"
    assert report.to_dict() == command(capsys, "check", path, *flags)


def test_the_profiles_of_a_report_can_be_given_again(model):
    profiles = [{"max": "x:1x1x3x8"}, {"min": {"x": [1, 1, 2, 8]}, "max": {"x": [1, 1, 4, 8]}}]
    report = engine.check(model, profiles=profiles).to_dict()
    assert report["findings"][0]["actual"]["--profile"] == "1"
    assert engine.check(model, profiles=report["profiles"]).to_dict() == report


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({}, engine.ModelError, "dynamic inputs"),
        ({"shapes": {"x": (1, 1, 3.5, 8)}}, engine.ModelError, "3.5"),
        ({"profiles": [{"minimum": "x:1x1x3x8"}]}, engine.ModelError, "min, opt, max"),
        ({"profiles": [{"min": "x:1x1x3x8"}], **RANGE}, engine.ModelError, "--profile"),
        ({"specs": "my.yaml", **RANGE}, TypeError, "a list of paths"),
    ],
)
def test_bad_arguments_are_named(model, arguments, error, words):
    with pytest.raises(error, match=words):
        engine.check(model, **arguments)
    assert gc.isenabled()


def test_a_rewritten_model_holds_only_inside_its_range(model, tmp_path):
    before, path = model.SerializeToString(), tmp_path / "new.onnx"
    assert engine.rewrite(model, path, shapes={"x": (1, 1, 2, 8)}).written == ()
    assert not path.exists()
    report = engine.rewrite(model, path, **RANGE)
    assert (report.written, report.rewritten) == ([path], ["pool"])
    assert model.SerializeToString() == before
    assert onnx.load(path).graph.output[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    verdicts = [engine.check(path, shapes={"x": (1, 1, height, 8)}).verdict for height in (9, 10)]
    assert verdicts == ["proved", "unproved"]


@pytest.mark.verifies("TOOL-3")
def test_an_engine_from_a_proto_matches_the_saved_model(model, tmp_path, capsys):
    support.require_builder()
    path = tmp_path / "pool.engine"
    assert engine.build(model, path, **RANGE).written == [path, tmp_path / "pool.engine.json"]
    onnx.save(model, tmp_path / "model.onnx")
    assert (
        command(capsys, "check-engine", path, "--model", tmp_path / "model.onnx")["findings"] == []
    )
