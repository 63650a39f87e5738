"""`rewrite` and `build`, with the real builder."""

import hashlib
import json
import os
import signal
import subprocess
import sys

import onnx
import pytest

from safe_plugins._runtime import library
from safe_plugins.onnx.analysis import checking
from safe_plugins.onnx.shapes.inference_context import RULES
from safe_plugins.tensorrt.library import VARIABLE
from tests.conftest import ROOT
from tests.safe_plugins.cli.support import changed_spec, findings_of
from tests.safe_plugins.tensorrt import support
from tests.support.models import POOL3, proto

IMAGES = "--optShapes=images:1x3x224x224", "--maxShapes=images:8x3x512x512"


def names(folder):
    return sorted(file.name for file in folder.iterdir())


def small_model(folder, body=f"[pool] y = {POOL3} (x)", inputs="float[1, 2, 5, 5] x"):
    path = folder / "a model.onnx"
    onnx.save(proto(inputs, body, outputs="float[a, b, c, d] y"), path)
    return path


@pytest.mark.parametrize(
    ("name", "shapes", "plugins"),
    [
        ("resnet18", ("--minShapes=images:1x3x1x1", *IMAGES), 1),
        ("squeezenet1_1", ("--minShapes=images:1x3x17x17", *IMAGES), 3),
        (
            "region_head",
            ("--minShapes=images:1x3x32x32,boxes:0x5", *IMAGES, "--maxShapes=boxes:300x5"),
            2,
        ),
        ("minilm", ("--minShapes=*:1x1", "--optShapes=*:2x64", "--maxShapes=*:8x512"), 12),
    ],
)
def test_shared_models_become_plugin_engines(run, shared, built, out, name, shapes, plugins):
    trt, model, engine = support.require_builder(), shared / f"models/{name}.onnx", out / "e"
    status, text, progress = run("build", model, "-o", engine, *shapes)
    assert status == 0, progress
    assert progress.split()[:4] == ["checking", "rewriting", "parsing", "building"]
    assert f"Rewrote {plugins} node" in text
    assert names(out) == ["e", "e.json"]
    stored, for_one = (
        one.read_bytes().count(b"safe_plugins_format") for one in (engine, built / "e")
    )
    assert stored == plugins * for_one > 0

    manifest = json.loads((out / "e.json").read_text())
    assert (manifest["version"], manifest["tensorrt"]["version"]) == (1, trt.__version__)
    assert manifest["model"][0]["sha256"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert [node["verdict"] for node in manifest["nodes"]] == ["proved"] * plugins
    assert manifest["profile"]["min"] != manifest["profile"]["max"]
    assert manifest["accepted_unproved"] == []
    assert run("check-engine", engine, "--model", model)[0] == 0
    engine.unlink()


@pytest.mark.verifies("TOOL-1")
@pytest.mark.parametrize("command", ["build", "rewrite"])
@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("squeezenet1_1", ("--minShapes=images:1x3x16x16", *IMAGES)),
        ("odd_heights", ("--minShapes=x:1x8x16x1", "--maxShapes=x:1x8x64x1")),
    ],
)
def test_a_violation_leaves_no_file(run, shared, out, command, name, shapes):
    model = shared / f"models/{name}.onnx"
    status, text, _ = run(command, model, "-o", out / "e", *shapes, "--accept-unproved")
    assert (status, names(out)) == (1, [])
    assert "Nothing was written" in text


@pytest.mark.verifies("TOOL-1")
def test_a_violation_is_refused_before_tensorrt_is_needed(run, tmp_path, out, monkeypatch):
    monkeypatch.setenv(VARIABLE, "absent")
    model = small_model(tmp_path, inputs="float[1, 2, 2, 5] x")
    assert (run("build", model, "-o", out / "e", "--accept-unproved")[0], names(out)) == (1, [])


def test_rewrite_lists_what_it_left(run, tmp_path, out):
    body = f"d = Cast <to = 11> (x) [a] p = {POOL3} (d) f = Cast <to = 1> (p) [b] y = {POOL3} (f)"
    arguments = "rewrite", small_model(tmp_path, body), "-o", out / "new.onnx"
    status, text, _ = run(*arguments, "--format=json")
    report = json.loads(text)
    assert (status, report["written"], report["rewritten"]) == (0, [str(out / "new.onnx")], ["b"])
    assert [(one["name"], "float64" in one["reason"]) for one in report["left"]] == [("a", True)]
    assert "Rewrote 1 node, and left 1" in run(*arguments)[1]
    assert run("verify", out / "new.onnx")[0] == 0


@pytest.mark.parametrize(
    ("output", "words"),
    [("a model.onnx", "is an input"), ("out", "is a folder"), ("no/e", "cannot write in")],
)
@pytest.mark.parametrize("command", ["build", "rewrite"])
def test_a_bad_output_is_named(run, tmp_path, out, command, output, words):
    if command == "build":
        support.require_builder()
    status, _, error = run(command, small_model(tmp_path), "-o", tmp_path / output)
    assert (status, words in error) == (2, True)


def test_rewrite_does_not_overwrite_a_spec(run, tmp_path):
    spec = changed_spec(tmp_path, "X_2 >= 3")
    before = spec.read_text()
    status, _, error = run("rewrite", small_model(tmp_path), "-o", spec, "--spec", tmp_path)
    assert (status, "is an input" in error, spec.read_text()) == (2, True, before)


def test_only_a_manifest_is_replaced_by_one(run, tmp_path, out):
    support.require_builder()
    (out / "model.json").write_text('{"labels": ["cat"]}')
    status, _, error = run("build", small_model(tmp_path), "-o", out / "model")
    assert (status, "is not a manifest" in error, names(out)) == (2, True, ["model.json"])
    assert json.loads((out / "model.json").read_text()) == {"labels": ["cat"]}


AFTER_NO_RULE = """
    d = Relu (x)
    [pool] y = local.MaxPoolPlugin <kernel_shape = [3, 3], strides = [1, 1], pads = [0, 0]> (d)
"""


@pytest.fixture
def no_rule(monkeypatch):
    """Every operator that TensorRT-RTX builds has a rule, so one is taken away."""
    monkeypatch.delitem(RULES, "Relu")


def test_the_adapter_refuses_what_was_accepted_unproved(run, tmp_path, out, no_rule):
    support.require_builder()
    model = small_model(tmp_path, AFTER_NO_RULE, "float[1, 2, h, 5] x")
    shapes = "--minShapes=x:1x2x2x5", "--maxShapes=x:1x2x9x5"
    status, _, error = run("build", model, "-o", out / "e", "--accept-unproved", *shapes)
    assert (status, names(out)) == (2, [])
    assert "too small for one window" in error
    assert ".py(" not in error, "a traceback is quoted"


@pytest.mark.verifies("TOOL-1", "CHK-5")
def test_unproved_needs_the_flag_and_is_recorded(run, tmp_path, out, no_rule):
    support.require_builder()
    engine, spec = out / "e", ROOT / "examples/fuzzing/Subsample.yaml"
    arguments = "build", small_model(tmp_path, AFTER_NO_RULE), "-o", engine, "--spec", spec
    status, text, _ = run(*arguments)
    assert (status, names(out), "--accept-unproved" in text) == (3, [], True)
    assert run(*arguments, "--accept-unproved")[0] == 0
    assert b"MaxPoolPlugin" in engine.read_bytes()
    manifest = json.loads((out / "e.json").read_text())
    assert {one["place"]["node"] for one in manifest["accepted_unproved"]} == {"d", "pool"}
    assert (manifest["nodes"][0]["verdict"], manifest["specs"][-1]["name"]) == (
        "unproved",
        spec.name,
    )
    status, text, _ = run("check-engine", engine, "--spec", spec)
    assert (status, "Accepted at build time" in text) == (3, True)


def edit_during_the_check(monkeypatch, file, addition):
    check = checking.check_model

    def check_then_edit(*arguments):
        result = check(*arguments)
        file.write_bytes(file.read_bytes() + addition)
        return result

    monkeypatch.setattr(checking, "check_model", check_then_edit)


@pytest.mark.verifies("TOOL-3")
def test_the_manifest_names_the_model_that_was_checked(run, built, copy, monkeypatch):
    edit_during_the_check(monkeypatch, copy / "m.onnx", b"\x28\x01")
    assert run("build", copy / "m.onnx", "-o", copy / "e")[0] == 0
    assert run("check-engine", copy / "e", "--model", built / "m.onnx")[0] == 0
    assert run("check-engine", copy / "e", "--model", copy / "m.onnx")[0] == 1


@pytest.mark.verifies("TOOL-3")
@pytest.mark.parametrize("name", ["w", "own.yaml"])
def test_weights_or_a_spec_that_change_after_the_check_give_no_engine(
    run, copy, out, monkeypatch, name
):
    spec = changed_spec(copy, "X_2 >= 3")
    edit_during_the_check(monkeypatch, copy / name, b"\n")
    status, _, error = run("build", copy / "m.onnx", "-o", out / "e", "--spec", spec)
    assert (status, f"{copy / name} changed" in error, names(out)) == (2, True, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_build_leaves_nothing(copy, out, number):
    before = {file: file.read_bytes() for file in copy.iterdir()}
    command = [sys.executable, "-m", "safe_plugins", "build", copy / "m.onnx", "-o", copy / "e"]
    with subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | {"TMPDIR": str(out)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a background job ignores some
    ) as build:
        assert b"parsing\n" in build.stderr
        build.send_signal(number)
    assert (build.returncode, names(out)) == (128 + number, [])
    assert {file: file.is_dir() or file.read_bytes() for file in copy.iterdir()} == before


def test_an_abort_inside_tensorrt_is_an_error_and_keeps_the_old_engine(run, copy, tmp_path):
    source = '#include <cstdlib>\nextern "C" void setLoggerFinder(void*) { std::abort(); }\n'
    source += 'extern "C" void* getCreators(int&) { std::abort(); }'
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "aborts.so"]
    subprocess.run(command, input=source, text=True, check=True)
    before = {file: file.read_bytes() for file in copy.iterdir()}
    status, _, error = run("build", copy / "m.onnx", "-o", copy / "e", "--library", command[-1])
    assert (status, "TensorRT crashed (Aborted)" in error) == (2, True)
    assert {file: file.read_bytes() for file in copy.iterdir()} == before


def test_a_model_without_plugin_nodes_builds(run, tmp_path, out, monkeypatch):
    support.require_builder()
    status, text, _ = run("build", small_model(tmp_path, "y = Relu (x)"), "-o", out / "e")
    manifest = json.loads((out / "e.json").read_text())
    assert (status, manifest["verdict"], manifest["nodes"]) == (0, "proved", []), text
    monkeypatch.setattr(library, "DIRECTORY", tmp_path)  # it needs none of our libraries
    assert run("check-engine", out / "e")[0] == 0


@pytest.mark.parametrize("command", ["check", "build"])
def test_a_pool_whose_indices_are_used_is_named(run, tmp_path, out, command):
    pool = "MaxPool <kernel_shape = [2, 2], strides = [2, 2]>"
    body = f"[first] p, where = {pool} (x) [second] y = {pool} (p)"
    outputs = "float[1, 2, 2, 2] y, int64[1, 2, 4, 4] where"
    onnx.save(proto("float[1, 2, 8, 8] x", body, outputs=outputs), tmp_path / "m.onnx")
    output = ["-o", out / "e"] * (command == "build")
    status, text, _ = run(command, tmp_path / "m.onnx", *output, "--format=json")
    assert (status, findings_of(text), names(out)) == (1, [("parser-refusal", "first")], [])
    assert "TensorRT has no indices output" in text


def test_the_manifest_has_every_profile(run, tmp_path, out):
    support.require_builder()
    model = small_model(tmp_path, inputs="float[1, 2, h, 5] x")
    first = "--profile=0", "--minShapes=x:1x2x3x5", "--maxShapes=x:1x2x9x5"
    status, text, error = run(
        "build", model, "-o", out / "e", *first, "--profile=1", "--optShapes=x:1x2x20x5"
    )
    assert status == 0, text + error
    profiles = json.loads((out / "e.json").read_text())["profiles"]
    assert [[one[end]["x"][2] for end in one] for one in profiles] == [[3, 9, 9], [20, 20, 20]]


def test_an_input_whose_values_are_a_shape_builds(run, tmp_path, out):
    support.require_builder()
    model = small_model(tmp_path, "y = Expand (x, size)", "float[1, 1, 1, 1] x, int64[4] size")
    shapes = "--minShapes=size:1x2x3x3", "--maxShapes=size:1x2x9x9"
    status, text, error = run("build", model, "-o", out / "e", *shapes)
    assert (status, names(out)) == (0, ["e", "e.json"]), text + error
    status, _, error = run("build", model, "-o", out / "other", "--accept-unproved")
    assert (status, "'size' set a shape" in error) == (2, True)


def test_the_real_parsers_errors_are_findings_by_node(run, tmp_path, out):
    support.require_builder()
    body = f"p = {POOL3} (x) q = local.Absent (p) [gone] y = local.Gone (q)"
    arguments = "build", small_model(tmp_path, body), "-o", out / "e", "--accept-unproved"
    status, text, _ = run(*arguments, "--format=json")
    report = json.loads(text)
    assert (status, names(out), report["written"], report["verdict"]) == (1, [], [], "violated")
    assert findings_of(text)[:2] == [("parser-refusal", "q"), ("parser-refusal", "gone")]
    assert "--library" in report["findings"][0]["fix"]
    assert [node["verdict"] for node in report["nodes"]] == ["proved", "violated", "violated"]


def test_a_node_that_tensorrt_keeps_from_its_plugin_gives_no_engine(run, tmp_path, out):
    """The contract is proved, but no library has the plugin, so the parser's own Relu is taken."""
    support.require_builder()
    text = (ROOT / "examples/fuzzing/Subsample.yaml").read_text()
    (spec := tmp_path / "Relu.yaml").write_text(text.replace("name: Subsample", "name: Relu"))
    model = small_model(tmp_path, '[mine] y = Relu <plugin_namespace = "", stride = 1> (x)')
    assert run("check", model, "--spec", spec)[0] == 0
    status, text, _ = run("build", model, "-o", out / "e", "--spec", spec, "--format=json")
    assert (status, names(out), findings_of(text)) == (1, [], [("plugin-bypassed", "mine")])
    assert json.loads(text)["nodes"][0]["verdict"] == "violated"


def test_tensorrts_warnings_reach_the_report_and_the_manifest(run, tmp_path, out):
    support.require_builder()
    model = small_model(tmp_path, f"f = Cast <to = 1> (x) y = {POOL3} (f)", "int64[1, 2, 5, 5] x")
    status, text, _ = run("build", model, "-o", out / "e", "--format=json")
    warnings = json.loads((out / "e.json").read_text())["warnings"]
    assert (status, json.loads(text)["findings"]) == (0, warnings)
    assert [(one["code"], one["message"]) for one in warnings] == [
        ("tensorrt-warning", "Make sure input x has Int64 binding.")
    ]


def test_plugins_in_branches_loops_and_functions_are_confirmed(run, tmp_path, out):
    """Nodes may share a name or have none, and the parser never reads the branch `dead`."""
    support.require_builder()
    pool = "MaxPool <kernel_shape = [1, 1]>"
    plugin = "local.MaxPoolPlugin <kernel_shape = [1, 1], strides = [1, 1], pads = [0, 0]>"
    body = f"""
        a = If <then_branch = t () => (float p) {{ p = {pool} (x) }},
                else_branch = e () => (float p) {{ p = {pool} (x) }}> (c)
        yes = Constant <value = bool {{1}}> ()
        b = If <then_branch = live () => (float q) {{ q = local.Pool (a) }},
                else_branch = dead () => (float r) {{ r = {plugin} (a) }}> (yes)
        n = Constant <value = int64 {{2}}> ()
        y = Loop <body = l (int64 i, bool k, float[1, 2, 5, 5] v) => (bool o, float w) {{
            o = Identity (k) ["a | b]"] w = {pool} (v) }}> (n, yes, b)
    """
    function = f'<domain: "local", opset_import: ["" : 18]> Pool (i) => (o) {{ o = {pool} (i) }}'
    inputs, outputs = "float[1, 2, 5, 5] x, bool c", "float[1, 2, 5, 5] y"
    onnx.save(proto(inputs, body, outputs=outputs, functions=function), tmp_path / "m.onnx")
    status, text, error = run("build", tmp_path / "m.onnx", "-o", out / "e", "--format=json")
    assert status == 0, text + error
    verdicts = sorted(node["verdict"] for node in json.loads(text)["nodes"])
    assert verdicts == ["proved"] * 4 + ["unreached"]


def test_the_cpp_library_builds_in_the_place_of_the_python_adapter(run, tmp_path, out):
    support.require_builder()
    path = support.plugin_library()
    assert run("build", small_model(tmp_path), "-o", out / "e", "--library", path)[0] == 0
    assert run("check-engine", out / "e", "--library", path)[0] == 0


def test_without_tensorrt_only_build_is_refused(run, tmp_path, out, monkeypatch):
    monkeypatch.setenv(VARIABLE, "absent")
    status, _, error = run("build", small_model(tmp_path), "-o", out / "e")
    assert (status, "no such module" in error) == (2, True)
    assert run("rewrite", small_model(tmp_path), "-o", out / "new.onnx")[0] == 0


@pytest.mark.gpu
@pytest.mark.parametrize("adapter", support.ADAPTERS)
def test_an_engine_runs(run, out, adapter):
    support.require_builder()
    plugins = support.plugin_library() if adapter == "c++" else ""
    shapes = "--minShapes=images:1x3x8x8,boxes:1x5", "--maxShapes=images:2x3x64x64,boxes:8x5"
    for command, name in (("build", "e"), ("rewrite", "new.onnx")):
        assert run(command, ROOT / "examples/detector.onnxtxt", "-o", out / name, *shapes)[0] == 0
    program = [sys.executable, "-m", "tests.safe_plugins.tensorrt.run_engine"]
    done = subprocess.run([*program, out / "e", out / "new.onnx", plugins], cwd=ROOT)
    if done.returncode == support.UNSUPPORTED_CARD:
        pytest.skip("this TensorRT cannot run its engines on this GPU")
    assert done.returncode == 0
