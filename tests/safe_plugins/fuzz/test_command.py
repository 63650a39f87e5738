"""`safe-plugins fuzz` and `assert_conforms`, as a user runs them."""

import functools
import json
import math
import shutil
from pathlib import Path

import pytest
import yaml

from checkers import Call, Tensor, Weights, builtin_specs
from safe_plugins.fuzz import _case_files, _cases, _libraries, assert_conforms
from safe_plugins.fuzz._settings import PluginUnderTest
from tests.conftest import ROOT
from tests.safe_plugins.tensorrt import support

# Any plugin of ours that has one version will do.
*_, OURS = (spec for spec in builtin_specs() if len(builtin_specs().named(spec.name)) == 1)
YOURS = "--spec", "Subsample.yaml", "--library", "subsample.py"


@pytest.fixture
def fuzz(run, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/fuzzing", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return functools.partial(run, "fuzz")


@pytest.mark.verifies("TOOL-5")
def test_a_fault_is_saved_and_replays_until_it_is_fixed(fuzz, builder):
    status, text, _ = fuzz(*YOURS, "--cases=60")
    assert (status, "[output-shape] Dimension" in text) == (1, True)
    assert "never broken: no unknown attribute" in text
    saved = min(Path("fuzz-cases").iterdir())
    assert f"safe-plugins fuzz --replay {saved}" in text
    assert fuzz("--replay", saved)[0] == 1
    with pytest.raises(AssertionError, match=r"output-shape.*\[1, 1, 1, 1\]"):
        assert_conforms("Subsample.yaml", "subsample.py", cases=20)

    plugin = Path("subsample.py")
    plugin.write_text(plugin.read_text().replace("FLOOR_DIV", "CEIL_DIV"))
    assert fuzz("--replay", saved)[0] == 0
    assert_conforms("Subsample.yaml", "subsample.py", cases=60)


def test_a_cpp_library(fuzz, builder):
    library = support.plugin_library()
    status, text, _ = fuzz(OURS.name, "--library", library, "--cases=60", "--format=json")
    assert (status, json.loads(text)["findings"]) == (0, [])
    output, wrong = OURS.outputs[0], yaml.safe_load(Path(OURS.place.file).read_text())
    wrong["versions"] = {OURS.version: wrong["versions"][OURS.version]}
    wrong["versions"][OURS.version]["output_dims"][output.name] += ", 1"
    Path("wrong.yaml").write_text(yaml.safe_dump(wrong, sort_keys=False))
    status, text, _ = fuzz("--spec=wrong.yaml", "--library", library, "--cases=20")
    assert (status, f"The rank of {output.name!r} differs" in text) == (1, True)


def test_workers_share_a_budget_and_a_seed_repeats_it(fuzz):
    def campaign(seed):
        status, text, _ = fuzz(OURS.name, "--cases=201", "--workers=2", seed, "--format=json")
        [facts] = json.loads(text)["campaigns"]
        assert (status, facts["cases"]["shapes"]) == (0, 201)
        return facts["rules"]

    assert campaign("--seed=1") == campaign("--seed=1") != campaign("--seed=2")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import os; os.abort()", "while it loaded the plugin: Aborted"),
        ("def (", "cannot be imported: SyntaxError"),
        ("", "lacks Subsample 1 in namespace ''; it has no creator"),
    ],
)
def test_a_module_that_cannot_be_fuzzed(fuzz, builder, source, words):
    Path("subsample.py").write_text(source)
    status, _, error = fuzz(*YOURS)
    assert (status, words in error) == (2, True), error


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([OURS.name[:-1]], f"Did you mean {OURS.name!r}?"),
        (["--spec=Subsample.yaml"], "name yours with --library"),
        (["--spec=Subsample.yaml", "--library=absent.so"], "absent.so: No such file"),
        (["--seconds=nan"], "above 0"),
        (["--replay=Subsample.yaml"], "is not a saved case"),
        (["--replay=later.json"], "has version 2"),
    ],
)
def test_bad_arguments(fuzz, arguments, words):
    Path("later.json").write_text('{"version": 2}')
    status, _, error = fuzz(*arguments)
    assert (status, words in error) == (2, True), error


def test_a_file_in_the_working_folder_does_not_replace_a_module(fuzz):
    Path("random.py").write_text("raise SystemExit(9)")
    assert fuzz(OURS.name, "--cases=20")[0] == 0


def test_a_saved_case_is_restored_exactly(tmp_path):
    attributes = {
        "a": (1, 2),
        "b": 1.0,
        "c": (math.inf, -0.0),
        "d": Weights("float16", (3,)),
        "e": "x",
    }
    call = Call("../P", "1", (Tensor("int8", (0, 2, 3), "CHW4"),), attributes, "space", {0: (4,)})
    case = _cases.Case(_cases.Kind.LIFE_CYCLE, call, 7, "constant", ("create", "clone"))
    plugin = PluginUnderTest("../P", "1", "space", None, None, vendor="NVIDIA")
    path = _case_files.save(plugin, case, tmp_path, "crash")
    assert path.parent == tmp_path
    assert repr(_case_files.load(path)) == repr((plugin, case))


def test_a_version_that_a_module_lacks_loses_no_finding(fuzz, builder):
    spec = yaml.safe_load(Path("Subsample.yaml").read_text())
    spec["versions"]["2"] = spec["versions"]["1"]
    Path("Subsample.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
    status, text, _ = fuzz(*YOURS, "--cases=20", "--format=json")
    codes = {finding["code"] for finding in json.loads(text)["findings"]}
    assert (status, codes) == (1, {"output-shape", "not-exercised"})


@pytest.mark.parametrize(("other", "vendor"), [("GatherTopk", "mmdeploy"), ("Reorg_TRT", "NVIDIA")])
def test_a_name_that_two_vendors_use_goes_by_the_library_s_other_plugins(other, vendor):
    first, _ = _libraries._contracts_named("ScatterND", Path("lib.so"), ["ScatterND", other])
    assert first.spec().vendor == vendor
