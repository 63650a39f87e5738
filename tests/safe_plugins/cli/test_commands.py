"""The commands as a user runs them, in every format."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.support.models import POOL3, floats, proto

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples/detector.onnxtxt"
SHAPES = "--shapes=images:1x3x32x32,boxes:3x5"
TOO_SMALL = "--shapes=images:1x3x4x4,boxes:3x5"
HOSTILE = "[bold]</x>&\x1b[2J\x00\n\u202e{0}[a](b)é"


@pytest.fixture
def hostile(tmp_path):
    model, path = proto("float[1, 1, 2, 2] x", f"y = {POOL3} (x)"), tmp_path / "a model.onnx"
    model.graph.node[0].name = HOSTILE
    path.write_bytes(model.SerializeToString())
    return path


def test_the_example_runs_its_five_plugins(run, device):
    status, out, err = run("verify", EXAMPLE, SHAPES, "--device", device, "--format", "json")
    report = json.loads(out)
    assert (status, report["version"], report["verdict"]) == (0, 1, "verified")
    assert len({node["plugin"] for node in report["nodes"]}) == 5
    assert all(node["run"]["elements"] and node["run"]["backend"] for node in report["nodes"])
    assert "5/5" in err


@pytest.mark.parametrize(
    ("name", "shapes", "count"),
    [
        ("resnet18", "images:1x3x64x64", 1),
        ("squeezenet1_1", "images:1x3x64x64", 3),
        ("region_head", "images:2x3x64x64,boxes:9x5", 2),
        ("minilm_fused", "input_ids:2x16", 12),
        ("maskrcnn", "images:3x100x400", 10),
    ],
)
def test_real_models_are_verified(run, shared, name, shapes, count):
    status, out, _ = run(
        "verify", shared / f"models/{name}.onnx", "--shapes", shapes, "--threads=2"
    )
    assert status == (3 if name == "maskrcnn" else 0)  # its indices depend on data
    assert f"{count} verified" in out


@pytest.mark.verifies("TOOL-4")
def test_an_empty_output_is_no_evidence(run):
    status, out, _ = run("verify", EXAMPLE, "--shapes=images:1x3x32x32,boxes:0x5")
    assert status == 3
    assert "output is empty" in out


@pytest.mark.verifies("TOOL-4")
@pytest.mark.parametrize("gamma", ["nan", "inf"])
def test_an_output_with_no_finite_element_is_no_evidence(run, tmp_path, gamma):
    body = f"{floats('g', [4], gamma)} t = Add (x, s) y = LayerNormalization (t, g)"
    path = tmp_path / "model.onnx"
    path.write_bytes(proto("float[2, 4] x, float[2, 4] s", body).SerializeToString())
    status, out, _ = run("verify", path)
    assert (status, "no finite element" in out) == (3, True)


@pytest.mark.verifies("TOOL-4")
def test_a_result_outside_the_tolerance_is_a_violation(run, monkeypatch):
    from safe_plugins import reference

    evaluate = reference.evaluate
    monkeypatch.setattr(reference, "evaluate", lambda *call: [evaluate(*call)[0] + 0.01])
    status, out, _ = run("verify", EXAMPLE, SHAPES)
    assert status == 1
    assert "5 violated" in out


@pytest.mark.verifies("CHK-6")
@pytest.mark.parametrize(
    ("command", "shapes", "is_loaded"),
    [("check", SHAPES, False), ("verify", TOO_SMALL, False), ("verify", SHAPES, True)],
)
def test_native_code_is_loaded_only_to_run_what_passed(command, shapes, is_loaded):
    script = """if True:
        import atexit, pathlib, safe_plugins.cli
        maps = pathlib.Path("/proc/self/maps")
        atexit.register(lambda: print("libsafe_plugins" in maps.read_text()))
        safe_plugins.cli.main()"""
    arguments = [sys.executable, "-c", script, command, EXAMPLE, shapes]
    done = subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.stdout.splitlines()[-1] == str(is_loaded)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "absent.onnx"], "No such file"),
        (["check", ROOT], "Is a directory"),
        (["check", ROOT / "pyproject.toml"], "not an ONNX model"),
        (["check", EXAMPLE], "--shapes=images:<batch>x3"),
        (["check", EXAMPLE, "--shapes=image:1x3x8x8"], "did you mean 'images'"),
        (["check", EXAMPLE, SHAPES, "--spec", "absent.yaml"], "absent.yaml"),
        (["lint", "absent.yaml"], "No such file"),
        (["describe", "MaxPoolPlugn"], "Did you mean 'MaxPoolPlugin'"),
    ],
)
def test_bad_input_gets_one_line(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["chek"], "chek"),
        (["check"], "MODEL"),
        (["check", EXAMPLE, "--shapes"], "--shapes"),
        (["check", EXAMPLE, SHAPES, "--time-limit=0"], "--time-limit"),
        (["check", EXAMPLE, SHAPES, "--format=xml"], "--format"),
        (["rewrite", EXAMPLE, SHAPES], "--output"),
        (["lint"], "SPEC"),
        (["fuzz", "--seconds=nan"], "above 0"),
    ],
)
def test_a_wrong_command_line_is_no_violation(run, arguments, cause):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "")
    assert cause in err.splitlines()[-1]


def test_an_interrupt_is_no_violation(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("safe_plugins.engine._pipeline.read_model", interrupt)
    assert run("check", EXAMPLE, SHAPES)[0] == 130


@pytest.mark.parametrize("suffix", [".onnx", ".onnxtxt"])
@pytest.mark.parametrize("length", [0, 700])
def test_a_truncated_model_gets_one_line(run, tmp_path, suffix, length):
    import onnx

    binary = onnx.parser.parse_model(EXAMPLE.read_text()).SerializeToString()
    path = tmp_path / f"model{suffix}"
    path.write_bytes((binary if suffix == ".onnx" else EXAMPLE.read_bytes())[:length])
    status, _, err = run("check", path, SHAPES)
    assert (status, err.count("\n")) == (2, 1)
    assert f"{path} is not" in err


def test_names_stay_text_in_the_terminal(run, hostile):
    status, out, _ = run("check", hostile)
    assert status == 1
    assert r"[bold]</x>&\x1b[2J\x00\n\u202e{0}[a](b)é" in out
    assert out.replace("\n", "").isprintable()


def test_names_stay_text_in_json(run, hostile):
    report = json.loads(run("check", hostile, "--format=json")[1])
    assert report["nodes"][0]["name"] == report["findings"][0]["place"]["node"] == HOSTILE


def test_names_stay_text_in_sarif(run, hostile):
    (log,) = json.loads(run("check", hostile, "--format=sarif")[1])["runs"]
    result = log["results"][0]
    assert result["ruleId"] == log["tool"]["driver"]["rules"][0]["id"]
    assert r"{{0}}\[a\](b)" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].endswith(
        "a%20model.onnx"
    )


def test_names_stay_text_in_junit(run, hostile):
    (suite,) = ElementTree.fromstring(run("check", hostile, "--format=junit")[1])
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    assert suite[0].get("name").startswith(r"[bold]</x>&\x1b")


@pytest.mark.verifies("CHK-5")
def test_what_is_unproved_does_not_pass_in_junit(run):
    (suite,) = ElementTree.fromstring(run("check", EXAMPLE, TOO_SMALL, "--format=junit")[1])
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["5", "1", "4"]


def test_lint_fails_on_errors_and_not_on_warnings(run, shared):
    status, out, _ = run("lint", shared / "nvidia_specs", "--format=junit")
    (suite,) = ElementTree.fromstring(out)
    assert (status, suite.get("tests"), suite.get("failures")) == (1, "12", "5")
    status, out, _ = run("lint", shared / "nvidia_specs/Reorg_PluginConfig.yaml")
    assert status == 0
    assert "warning" in out


def test_describe_shows_each_version(run):
    name = "CustomSkipLayerNormPluginDynamic"
    plugins = json.loads(run("describe", name, "--format=json")[1])["plugins"]
    assert [plugin["version"] for plugin in plugins if plugin["has_kernels"]] == ["5", "6"]
    assert [plugin["version"] for plugin in plugins if plugin["vendor"]] == list("12345678")
    text = run("describe", name)[1]
    assert all(words in text for words in (f"{name} 5", f"{name} 6", "ld == E", "default 1e-12"))


def test_the_pre_commit_hooks_name_commands_that_run(run):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    arguments = {"lint": [ROOT / "specs/ROI_Pool_PluginConfig.yaml"], "check": [EXAMPLE, SHAPES]}
    commands = [hook["entry"].removeprefix("safe-plugins ") for hook in hooks]
    assert [run(command, *arguments[command])[0] for command in commands] == [0, 0]


@pytest.fixture
def plain_model(tmp_path):
    path = tmp_path / "plain.onnx"
    path.write_bytes(proto("float[2] x", "t = Relu (x) y = Neg (t)").SerializeToString())
    return path


@pytest.mark.verifies("TOOL-4")
def test_verify_does_not_pass_when_it_runs_nothing(run, plain_model):
    report = json.loads(run("verify", plain_model, "--format=json")[1])
    assert (report["exit_status"], report["node_count"]) == (3, 2)
    assert report["findings"][-1]["message"].startswith("Nothing was run")


def test_a_model_that_holds_has_a_passing_case_in_junit(run):
    (suite,) = ElementTree.fromstring(run("check", EXAMPLE, SHAPES, "--format=junit")[1])
    assert (suite[-1].get("name"), len(suite[-1]), len(suite)) == (str(EXAMPLE), 0, 6)


def test_a_finding_has_its_counterexample_in_json(run):
    flags = "--minShapes=images:1x3x4x8,boxes:1x5", "--maxShapes=images:2x3x8x8,boxes:1x5"
    first = json.loads(run("check", EXAMPLE, *flags, "--format=json")[1])["findings"][0]
    assert first["counterexample"] == {"images": [1, 3, 4, 8], "boxes": [1, 5]}


def test_every_format_names_the_spec_of_a_finding(run):
    def report(kind):
        return run("check", EXAMPLE, TOO_SMALL, f"--format={kind}")[1]

    finding = json.loads(report("json"))["findings"][0]
    file, line = finding["spec"].values()
    assert finding["rule"].partition(", at")[0] in Path(file).read_text().splitlines()[line - 1]
    assert f"{file}:{line}\n" in report("text")
    assert f"spec: {file}:{line}" in report("junit")
    (related,) = json.loads(report("sarif"))["runs"][0]["results"][0]["relatedLocations"]
    assert related["physicalLocation"] == {
        "artifactLocation": {"uri": Path(file).as_uri()},
        "region": {"startLine": line},
    }


@pytest.fixture
def own_pool(tmp_path):
    """A user's spec with the name of one of ours, and a model that names the plugin."""
    ours = ROOT / "specs/MaxPoolPlugin_PluginConfig.yaml"
    spec, model = tmp_path / "own.yaml", tmp_path / "pool.onnx"
    spec.write_text(ours.read_text())
    fields = "kernel_shape = [1, 1], strides = [1, 1], pads = [0, 0]"
    body = f"y = trt.plugins.MaxPoolPlugin <{fields}> (x)"
    model.write_bytes(proto("float[1, 1, 2, 2] x", body).SerializeToString())
    return model, spec, ours


def test_a_spec_that_replaces_ours_is_reported(run, own_pool):
    model, spec, ours = own_pool
    report = json.loads(run("check", model, "--spec", spec, "--format=json")[1])
    (warning,) = report["findings"]
    assert (report["exit_status"], warning["code"]) == (0, "spec-replaced")
    assert warning["spec"]["file"] == str(spec)
    assert "spec-replaced" not in run("check", model, "--spec", ours)[1]
    assert run("list", "--spec", spec)[1].count(" from ") == 1


def test_our_kernels_are_not_run_for_another_librarys_contract(run, own_pool):
    model, spec, _ = own_pool
    status, out, _ = run("verify", model, "--spec", spec)
    assert (status, "no kernels for it" in out, "--project" in out) == (3, True, True)
    assert run("verify", model)[0] == 0


def test_another_librarys_node_is_not_rewritten_to_our_plugin(run, own_pool, tmp_path):
    model, spec, _ = own_pool
    out = run("rewrite", model, "--spec", spec, "-o", tmp_path / "new.onnx", "--format=json")[1]
    assert json.loads(out)["left"] == [
        {"name": "y", "reason": "it names a plugin of another library"}
    ]


def test_check_proves_a_model_without_plugins(run, plain_model):
    status, out, _ = run("check", plain_model)
    assert status == 0
    assert out.endswith("Holds at these shapes: 2 nodes checked; none for a plugin.\n")


def test_nvidias_specs_do_not_apply_to_nodes_that_we_serve(run, shared):
    model, specs = shared / "models/minilm.onnx", shared / "nvidia_specs"
    status, out, _ = run("check", model, "--shapes=input_ids:2x16", "--spec", specs)
    assert (status, "12 proved" in out, out.count("[spec-replaced]")) == (0, True, 4)


def test_nvidias_nms_contract_proves_nothing_of_flat_boxes(run, shared):
    model = shared / "cases/nms_flat_boxes.onnxtxt"
    status, out, _ = run("check", model, "--spec", shared / "nvidia_specs")
    assert (status, "does not specify the rank of boxes, scores;" in out) == (3, True)
