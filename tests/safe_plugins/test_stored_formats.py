"""What version 1 of each format wrote, in version_1/, is still read and still written.

A plugin's state is in test_plugin.py, and an engine's fields are in tensorrt/test_life_cycle.py.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.safe_plugins.tensorrt import support

PROFILE = "--minShapes=x:1x2x2x4", "--maxShapes=x:1x2x9x4"


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("version_1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("engine").write_text("in the place of an engine")  # which the stored manifest records


def read(name):
    return json.loads(Path(name).read_text())


def members(value, path=""):
    """The path and the type of everything in a JSON value."""
    found = {(path, type(value))}
    if isinstance(value, dict):
        return found.union(*(members(item, f"{path}.{key}") for key, item in value.items()))
    return found.union(*(members(item, path) for item in value)) if type(value) is list else found


def test_a_report_keeps_its_members(run):
    written, stored = (
        json.loads(run("verify", "model.onnxtxt", *PROFILE, "--format=json")[1]),
        read("report.json"),
    )
    assert members(stored) - members(written) == set()
    assert (written["version"], written["verdict"]) == (stored["version"], stored["verdict"])


def test_a_manifest_keeps_its_members(run):
    support.require_builder()
    assert run("build", "model.onnxtxt", "-o", "new", *PROFILE)[0] == 0
    assert members(read("engine.json")) - members(read("new.json")) == set()


def test_a_manifest_is_read(run):
    def codes():
        report = json.loads(
            run("check-engine", "engine", "--model=model.onnxtxt", "--format=json")[1]
        )
        return {finding["code"] for finding in report["findings"]} - {"other-installation"}

    assert codes() == {"unproved"}, "that release proved only the plugin nodes"
    Path("engine").write_text("another")
    assert codes() == {"manifest-mismatch", "unproved"}


def test_a_saved_case_is_replayed(run):
    status, text, _ = run("fuzz", "--replay=case.json", "--format=json")
    (campaign,) = json.loads(text)["campaigns"]
    assert (status, campaign["cases"]["kernels"]) == (0, 1)


@pytest.mark.parametrize("version", [0, 2, "1"])
@pytest.mark.parametrize(
    ("name", "command"),
    [("engine.json", "check-engine engine"), ("case.json", "fuzz --replay=case.json")],
)
def test_an_unknown_version_is_refused(run, name, command, version):
    Path(name).write_text(json.dumps(read(name) | {"version": version}))
    status, _, error = run(*command.split())
    assert (status, error) == (
        2,
        f"error: {name} has version {version!r}, and this release reads 1\n",
    )
