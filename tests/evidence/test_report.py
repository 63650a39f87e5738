"""The steps' statuses, and the folder that holds them."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from types import ModuleType

import pytest

from evidence import output_folder, provenance, steps
from evidence.outcome import Outcome, Table
from evidence.results import EvidenceReport, Status, StepResult, Subject
from evidence.runner import run_step
from tests.conftest import ROOT

SUBJECT = Subject("product 1", "0" * 40, [], "0" * 64, {}, "today", "a machine", {})
PASSED = StepResult("one", "One", "A method.", Status.PASSED, "All is well.")


def an_earlier_run(path):
    (path / "stale.txt").touch()
    (path / "report.html").touch()
    (path / "SHA256SUMS").write_text(f"{'0' * 64}  stale.txt\n{'0' * 64}  report.html\n")


def evidence(*options):
    command = [sys.executable, "-m", "evidence", *map(str, options)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.verifies("TOOL-7")
@pytest.mark.parametrize(
    ("run", "status", "summary"),
    [
        (lambda _: Outcome(True, "Fine."), "passed", "Fine."),
        (lambda _: Outcome(True, "Fine.", left_out=["half"]), "partly run", "Fine."),
        (lambda _: Outcome(False, "Bad.", left_out=["half"]), "failed", "Bad."),
        (lambda context: context.tool("absent", "a package"), "not run", "install a package"),
        (lambda context: context.run("false"), "failed", "raised CalledProcessError"),
    ],
)
def test_whatever_becomes_of_a_step_is_shown(tmp_path, run, status, summary):
    module = ModuleType("evidence.steps.example", "Its method.")
    vars(module).update(TITLE="An example", run=run)

    step = run_step(module, tmp_path / "records")

    assert (step.name, step.method, step.status) == ("example", "Its method.", status)
    report = EvidenceReport(SUBJECT, [step])
    assert re.search(f"An example</a>.*>{status}<.*{summary}", output_folder.html(report, {}, {}))


@pytest.mark.verifies("TOOL-7")
@pytest.mark.parametrize(
    ("other", "changed", "status"),
    [
        (Status.PASSED, [], "passed"),
        (Status.NOT_RUN, [], "partly run"),
        (Status.PARTLY_RUN, [], "partly run"),
        (Status.FAILED, [], "failed"),
        (Status.PASSED, ["a source"], "failed"),
    ],
)
def test_a_run_passes_only_if_every_step_did(other, changed, status):
    report = EvidenceReport(SUBJECT, [PASSED, replace(PASSED, status=other)], changed)
    assert json.loads(report.as_json())["verdict"] == status


def test_the_json_keeps_its_keys():
    stored = json.loads(EvidenceReport(SUBJECT, [PASSED]).as_json())
    assert " ".join(stored) == "format version verdict subject steps changed_during_run"
    keys = "name title method verdict summary seconds figures tables left_out tools"
    assert " ".join(stored["steps"][0]) == keys


def test_text_stays_text():
    markup = "<script>`<b>`"
    table = Table(markup, [markup], [[markup]])
    step = StepResult(
        markup, markup, markup, Status.FAILED, markup, tables=[table], left_out=[markup]
    )
    report = EvidenceReport(replace(SUBJECT, uncommitted=[markup]), [step], [markup])

    html = output_folder.html(report, {markup: markup}, {markup: markup})

    assert "&lt;script&gt;" in html
    assert not re.search("<script|<b>", html)


def test_every_step_is_listed():
    modules = {path.stem for path in (ROOT / "evidence" / "steps").glob("[!_]*.py")}
    assert sorted(steps.NAMES) == sorted(modules)


@pytest.mark.verifies("TOOL-7")
def test_a_run_of_one_step_writes_the_whole_folder(tmp_path):
    if subprocess.run(["git", "rev-parse", "HEAD"], cwd=ROOT).returncode != 0:
        pytest.skip("this is not a git checkout")
    an_earlier_run(tmp_path)

    done = evidence("--only", "audit", "--output", tmp_path)

    assert done.returncode == 3, done.stdout + done.stderr
    data = json.loads((tmp_path / "evidence.json").read_text())
    ran = {step["name"] for step in data["steps"] if step["verdict"] != "not run"}
    assert (data["version"], ran, len(data["steps"])) == (1, {"audit"}, len(steps.NAMES))
    assert not (tmp_path / "stale.txt").exists()
    assert not re.search(r"<(script|link|img)|https?:", (tmp_path / "report.html").read_text())

    listed = (tmp_path / "SHA256SUMS").read_text()
    assert {"report.html", "bom.cdx.json", "libraries/libsafe_plugins.so"} < set(listed.split())
    assert "libraries/libsafe_plugins.so.0" in listed.split()
    assert f"{data['subject']['sources_sha256']}  sources.sha256" in listed
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path, check=True)


def test_a_file_that_was_put_beside_the_evidence_is_not_lost(tmp_path):
    an_earlier_run(tmp_path)
    (tmp_path / "thesis.txt").touch()
    with (
        pytest.raises(FileExistsError, match="txt is not evidence"),
        output_folder.replacing(tmp_path),
    ):
        pass
    assert (tmp_path / "thesis.txt").exists()


def test_a_run_that_breaks_off_leaves_the_earlier_one(tmp_path):
    an_earlier_run(tmp_path)
    with pytest.raises(KeyboardInterrupt), output_folder.replacing(tmp_path):
        raise KeyboardInterrupt
    assert (tmp_path / "stale.txt").exists()


def test_uncommitted_files_are_named(tmp_path):
    (tmp_path / "edited.txt").write_text("before")
    script = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    clean = provenance.identify(tmp_path, {}, {})
    (tmp_path / "edited.txt").write_text("after")
    (tmp_path / "new file é.txt").touch()

    edited = provenance.identify(tmp_path, {}, {})

    assert (clean.uncommitted, edited.uncommitted) == ([], ["edited.txt", "new file é.txt"])
    assert clean.sources_sha256 != edited.sources_sha256
