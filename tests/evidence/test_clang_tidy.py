import shutil

import pytest

from evidence import tidy_deviations
from evidence.context import StepContext
from evidence.steps import clang_tidy
from evidence.steps.clang_tidy import Finding, Part, TidyRun, judge

PART = Part("Life cycle", [{"file": "a.cpp"}])
CLEAN = TidyRun(PART, 0, set())


def written(folder, text):
    (folder / "file").write_text(text)
    return folder / "file"


def test_each_deviation_of_the_project_has_a_reason():
    found = clang_tidy.project_deviations()
    assert {deviation.file.name for deviation in found} > {".clang-tidy"}
    assert [deviation for deviation in found if not deviation.reason] == []


@pytest.mark.parametrize(
    ("comment", "reason"),
    [
        ("NOLINT(cert-flp30-c): it is exact", "it is exact"),
        ("NOLINTNEXTLINE(a,b): it is exact", "it is exact"),
        ("NOLINT(cert-flp30-c)", ""),
        ("NOLINTBEGIN(cert-flp30-c): ", ""),
        ("NOLINT: it names no check", ""),
        ("NOLINT(cert-*): it names too many", ""),
    ],
)
def test_a_nolint_needs_its_checks_and_a_reason(tmp_path, comment, reason):
    source = written(tmp_path, f"int a;\nint b;  // {comment}\n// NOLINTEND(cert-flp30-c)\n")
    [found] = tidy_deviations.in_sources([source])
    assert (found.line, found.reason) == (2, reason)
    assert judge([CLEAN], [found], []).passed == bool(reason)


@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        ("Checks:\n  - cert-*\n  # Too\n  # loud.\n  - -cert-a\n  - -cert-b\n", ["Too loud.", ""]),
        ("Checks: cert-*,-cert-a\n", [""]),
        (
            "CheckOptions:\n  # Wide enough.\n  a.Width: 3\n  b.Strict: false\n",
            ["Wide enough.", ""],
        ),
        ("HeaderFilterRegex: native/core\nExcludeHeaderFilterRegex: cpu\n", ["", ""]),
        ("Checks: [cert-*]\nWarningsAsErrors: '*'\n", []),
    ],
)
def test_whatever_narrows_the_configuration_is_a_deviation(tmp_path, text, reasons):
    assert [
        deviation.reason for deviation in tidy_deviations.in_configuration(written(tmp_path, text))
    ] == reasons


@pytest.mark.parametrize(
    ("runs", "missed"),
    [
        ([], []),
        ([CLEAN, TidyRun(Part("Empty", []), 0, set())], []),
        ([CLEAN, TidyRun(PART, 1, set())], []),
        ([TidyRun(PART, 0, {Finding("a.cpp", 1, "cert-flp30-c", "a float counts")})], []),
        ([CLEAN], ["cert-flp30-c"]),
    ],
    ids=["nothing read", "an empty part", "a crash", "a finding", "a blind control"],
)
def test_what_fails_the_step(runs, missed):
    assert judge([CLEAN], [], []).passed
    assert not judge(runs, [], missed).passed


@pytest.mark.skipif(not shutil.which("clang-tidy-19"), reason="clang-tidy-19 is not installed")
def test_the_control_notices_a_configuration_that_skips_headers(tmp_path, monkeypatch):
    context = StepContext(tmp_path, tmp_path)
    assert clang_tidy.missed_faults(context, "clang-tidy-19") == []
    blind = clang_tidy.CONFIGURATION.read_text().replace("native/", "elsewhere/")
    monkeypatch.setattr(clang_tidy, "CONFIGURATION", written(tmp_path, blind))
    assert "misc-no-recursion" in clang_tidy.missed_faults(context, "clang-tidy-19")
