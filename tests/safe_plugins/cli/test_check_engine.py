"""`check-engine`, on what the real builder made."""

import json

import numpy as np
import onnx
import pytest

from safe_plugins._runtime import library
from tests.safe_plugins.cli.support import changed_spec, findings_of
from tests.safe_plugins.tensorrt import support
from tests.support.models import POOL3, proto


@pytest.mark.verifies("TOOL-3")
@pytest.mark.parametrize("name", ["e", "m.onnx", "w"])
def test_a_changed_file_is_found(run, copy, name):
    arguments = "check-engine", copy / "e", "--model", copy / "m.onnx", "--format=json"
    assert run(*arguments)[0] == 0
    with (copy / name).open("ab") as file:
        file.write(b"\x28\x01")  # in a model, a new model_version
    status, text, _ = run(*arguments)
    found = [(one["code"], one["place"]["file"]) for one in json.loads(text)["findings"]]
    assert (status, found) == (1, [("manifest-mismatch", str(copy / name))])


@pytest.mark.verifies("TOOL-3")
def test_other_specs_and_libraries_are_found(run, copy):
    for option, file in (("--spec", changed_spec(copy, "X_2 >= 3")), ("--library", copy / "w")):
        status, text, _ = run("check-engine", copy / "e", option, file)
        assert (status, "manifest-mismatch" in text) == (1, True)


@pytest.mark.verifies("TOOL-3")
def test_another_installation_is_not_proved(run, copy, monkeypatch):
    (copy / library.CORE).write_bytes(b"another build")
    monkeypatch.setattr(library, "DIRECTORY", copy)
    status, text, _ = run("check-engine", copy / "e")
    assert (status, text.count("other-installation")) == (3, 2)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "not a manifest"),
        ("[]", "not a manifest"),
        ('{"format": "safe-plugins manifest", "version": 2}', "has version 2"),
        ('{"format": "safe-plugins manifest", "version": 1, "engine": 5}', "damaged"),
    ],
)
def test_a_bad_manifest_is_named(run, tmp_path, content, words):
    (tmp_path / "e").write_text("engine")
    (tmp_path / "e.json").write_text(content)
    status, _, error = run("check-engine", tmp_path / "e")
    assert (status, words in error) == (2, True)


@pytest.mark.parametrize(
    "change",
    [
        {"verdict": "violated"},
        {"verdict": "unproved"},
        {"nodes": [{"name": "y", "verdict": "violated"}]},
        {"nodes": [{"name": "y", "verdict": "unproved"}]},
        {"accepted_unproved": ""},
    ],
    ids=str,
)
def test_a_manifest_that_contradicts_itself_does_not_pass(run, copy, change):
    manifest = copy / "e.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    status, _, error = run("check-engine", copy / "e")
    assert (status, "damaged" in error) == (2, True)


def test_weight_files_that_changed_places_are_found(run, tmp_path, out):
    support.require_builder()
    body = f"c = Mul (x, a) d = Add (c, b) y = {POOL3} (d)"
    model, path = proto("float[1, 2, 5, 5] x", body, outputs="float[1,2,3,3] y"), tmp_path / "m"
    for value, name in enumerate("ab"):
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([value]), name))
    options = {"all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(model, path, save_as_external_data=True, **options)
    assert run("build", path, "-o", out / "e")[0] == 0
    assert run("check-engine", out / "e", "--model", path.rename(tmp_path / "renamed"))[0] == 0
    for old, new in ("at", "ba", "tb"):
        (tmp_path / old).rename(tmp_path / new)
    assert run("check-engine", out / "e", "--model", tmp_path / "renamed")[0] == 1


def test_a_manifest_from_before_whole_models_were_checked_is_unproved(run, copy):
    manifest = json.loads((copy / "e.json").read_text())
    for key in ("checked", "profiles", "rewritten"):
        del manifest[key]
    (copy / "e.json").write_text(json.dumps(manifest))
    status, text, _ = run("check-engine", copy / "e", "--format=json")
    assert (status, findings_of(text)) == (3, [("unproved", None)])
    assert "only its plugin nodes" in text
