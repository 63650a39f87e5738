"""Several profiles, from the command line to the report."""

import json

import pytest

from tests.support.models import POOL3, source

SAME = 'y = MaxPool <kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_UPPER"> (x)'


def profiles(*heights):
    for index, (low, high) in enumerate(heights):
        yield from ("--profile", index, f"--minShapes=x:1x1x{low}x8", f"--maxShapes=x:1x1x{high}x8")


@pytest.fixture
def write(tmp_path):
    def write(body):
        path = tmp_path / "model.onnxtxt"
        path.write_text(source("float[1, 1, H, 8] x", body))
        return path

    return write


@pytest.fixture
def report(run, write):
    def report(body, *arguments, command="check"):
        return json.loads(run(command, write(body), *arguments, "--format=json")[1])

    return report


def test_the_report_has_every_profile(report):
    found = report(f"y = {POOL3} (x)", *profiles((3, 5), (8, 9)))
    assert found["verdict"] == "proved"
    assert [[one[end]["x"][2] for end in one] for one in found["profiles"]] == [
        [3, 5, 5],
        [8, 9, 9],
    ]
    assert found["profile"] == found["profiles"][0]


def test_one_cause_is_one_finding_that_names_its_first_profile(report, run, write):
    body, flags = f"y = {POOL3} (x)", list(profiles((3, 5), (2, 9), (1, 4)))
    found = report(body, *flags)
    (node,), (finding,) = found["nodes"], found["findings"]
    assert (found["exit_status"], node["verdict"]) == (1, "violated")
    assert (finding["actual"]["--profile"], node["counterexample"]) == ("1", {"x": [1, 1, 2, 8]})
    assert "--shapes=x:1x1x2x8 in profile 1\n" in run("check", write(body), *flags)[1]


def test_a_finding_of_every_profile_names_none(report):
    body = "y = MaxPool <kernel_shape = [3, 3], stride = [1, 1]> (x)"
    (finding,) = report(body, *profiles((3, 5), (8, 9)))["findings"]
    assert "--profile" not in finding["actual"]


@pytest.mark.parametrize(
    ("heights", "reason"),
    [
        ([(8, 8), (9, 9)], "pads differs in profiles 0 and 1"),
        ([(8, 8), (8, 9)], "in profile 1, its SAME_UPPER pads vary"),
    ],
)
def test_a_node_is_served_only_if_one_plugin_suits_every_profile(report, heights, reason):
    found = report(SAME, *profiles(*heights))
    assert (found["nodes"], reason in found["declined"][0]["reason"]) == ([], True)
    assert report(SAME, *profiles((8, 8), (10, 10)))["nodes"][0]["verdict"] == "proved"


@pytest.mark.parametrize(
    ("flags", "height"),
    [([], 5), (["--useProfile=1"], 9), (["--useProfile=1", "--shapes=x:1x1x8x8"], 8)],
)
def test_verify_runs_where_trtexec_would(report, flags, height):
    found = report(f"y = {POOL3} (x)", *profiles((3, 5), (7, 9)), *flags, command="verify")
    assert found["nodes"][0]["inputs"] == [f"float32[1,1,{height},8]"]
    assert found["verdict"] == "verified"


def test_a_node_that_one_profile_declines_is_checked_as_standard_in_all(report):
    assert report(SAME, *profiles((4, 4)))["declined"] == []
    found = report(SAME, *profiles((4, 4), (8, 9)))
    assert (found["verdict"], found["nodes"], found["findings"]) == ("proved", [], [])
    (finding,) = report(SAME, *profiles((0, 0), (8, 9)))["findings"]
    assert (finding["code"], finding["actual"]["--profile"]) == ("invalid-node", "0")


def test_a_shape_tensor_is_proved_over_its_values(run, tmp_path):
    path = tmp_path / "model.onnxtxt"
    path.write_text(source("float[1] x, int64[4] s", f"t = Expand (x, s) y = {POOL3} (t)"))
    assert run("check", path)[0] == 3
    assert run("verify", path, "--minShapes=s:1x1x3x8", "--maxShapes=s:1x1x9x9")[0] == 0
    status, out, _ = run("check", path, "--minShapes=s:1x1x2x8", "--maxShapes=s:1x1x9x9")
    assert (status, "--shapes=x:1,s:1x1x2x8\n" in out) == (1, True)
