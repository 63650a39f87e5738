"""Each fault is one edit to a correct plugin. The campaign must find it, and its smallest case."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from checkers import Code
from safe_plugins.fuzz import _job, assert_conforms
from safe_plugins.fuzz._settings import Settings, select_plugins
from safe_plugins.fuzz._worker_pool import run_workers

pytestmark = pytest.mark.usefixtures("builder")

SPEC, PLUGIN = Path(__file__).with_name("Regions.yaml"), Path(__file__).with_name("regions.py")
CASES = 400  # fewer than the default 10 seconds give
LAST_CHECK = 'require(maps[1] % self.groups == 0, "channels")'
SHAPE, ACCEPTED, REFUSED = Code.OUTPUT_SHAPE, Code.WRONGLY_ACCEPTED, Code.WRONGLY_REFUSED
CLAMP = "rows, columns = map(builder.constant, self.size)"

# Name: the text, its replacement, the code, and how a smallest case may differ from `SIMPLEST`.
SIMPLEST = {"maps": "float32[1, 1, 1, 1]", "boxes": "float32[1, 4]", "size": (1, 1), "stride": 1}
FAULTS = {
    "swapped axes": (
        "in (2, 3))",
        "in (3, 2))",
        SHAPE,
        [{"maps": "float32[1, 1, 1, 2]"}, {"maps": "float32[1, 1, 2, 1]"}],
    ),
    "swapped attribute": (
        "rows, columns =",
        "columns, rows =",
        SHAPE,
        [{"size": (1, 2)}, {"size": (2, 1)}],
    ),
    "batch for box count": (
        "[boxes[0],",
        "[maps[0],",
        SHAPE,
        [{"boxes": "float32[0, 4]"}, {"boxes": "float32[2, 4]"}, {"maps": "float32[2, 1, 1, 1]"}],
    ),
    "floor for ceiling": ("Op.CEIL_DIV", "Op.FLOOR_DIV", SHAPE, [{"stride": 2}]),
    "clamp at larger sizes": (
        "crops, coarse = [",
        "height = builder.operation(Op.MIN, height, builder.constant(256)); crops, coarse = [",
        SHAPE,
        [{"maps": "float32[1, 1, 257, 1]"}],
    ),
    "lost axis": ("[maps[0], channels,", "[channels,", SHAPE, [{}]),
    "wrong default": ('"groups": [1]', '"groups": [2]', REFUSED, [{}]),
    "missing type": (", trt.bfloat16", "", REFUSED, [{"maps": "bfloat16[1, 1, 1, 1]"}]),
    "extra type": ("1: [trt.float32]", "1: FLOATS[:2]", ACCEPTED, [{"boxes": "float16[1, 4]"}]),
    "wrong output type": (
        "[types[0], trt.float32]",
        "[types[0], types[0]]",
        Code.OUTPUT_TYPE,
        [{"maps": "float16[1, 1, 1, 1]"}],
    ),
    "accepted invalid attribute": ("stride <= 8", "stride <= 9", ACCEPTED, [{"stride": 9}]),
    "accepted zero scale": ("0 < scale", "0 <= scale", ACCEPTED, [{"scale": 0.0}]),
    "refused limit": (
        "<= 4096",
        "< 4096",
        REFUSED,
        [{"maps": "float32[1, 1, 4096, 1]"}, {"maps": "float32[1, 1, 1, 4096]"}],
    ),
    "unchecked columns": ("boxes[1] == 4", "boxes[1] >= 4", ACCEPTED, [{"boxes": "float32[1, 5]"}]),
    "unchecked multiple": (LAST_CHECK, "pass", ACCEPTED, [{"groups": 2}]),
    "refused empty input": (
        "boxes[1] == 4",
        "boxes[1] == 4 and boxes[0]",
        REFUSED,
        [{"boxes": "float32[0, 4]"}],
    ),
    "misdeclared field": ('"scale": "FLOAT32"', '"scale": "FLOAT64"', Code.FIELD_DIFFERS, None),
    "missing field": ('"scale": "FLOAT32"', '"gain": "FLOAT32"', Code.FIELD_MISMATCH, None),
    "abort": (
        LAST_CHECK,
        f"{LAST_CHECK}; boxes[0] > 6 and __import__('os').abort()",
        Code.CRASH,
        [{"boxes": "float32[7, 4]"}],
    ),
    "hang": (
        LAST_CHECK,
        f"{LAST_CHECK}\n        while self.stride > 4: pass",
        Code.HANG,
        [{"stride": 5}],
    ),
}


def planted(folder, *names):
    text = PLUGIN.read_text()
    for name in names:
        old, new, *_ = FAULTS[name]
        assert text.count(old) == 1
        text = text.replace(old, new)
    (folder / PLUGIN.name).write_text(text)
    return folder / PLUGIN.name


def smallest_cases(stats, code):
    for finding, case in stats.faults.values():
        if finding.code is code:
            inputs = zip(("maps", "boxes"), map(str, case.call.inputs), strict=False)
            yield dict(inputs, **case.call.attributes)


ONE_FOR_EACH_CODE = {code: name for name, (*_, code, _) in FAULTS.items()}.values()


@pytest.mark.verifies("TOOL-5")
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ONE_FOR_EACH_CODE else pytest.mark.slow)
        for name in FAULTS
    ],
)
def test_a_fault_is_found_and_shrunk(name, tmp_path):
    *_, code, smallest = FAULTS[name]
    settings = Settings(cases=CASES, timeout=1)
    [plugin] = select_plugins(None, SPEC, planted(tmp_path, name))
    with closing(run_workers(replace(plugin, uses_builder=True), settings)) as reports:
        found = next(filter(None, ([*smallest_cases(stats, code)] for stats in reports)), [])
    assert found
    if smallest is not None:
        assert any(SIMPLEST | change in found for change in smallest), found


def test_a_correct_plugin_gives_no_finding():
    assert_conforms(SPEC, PLUGIN, cases=CASES)


def test_the_campaign_goes_on_after_an_abort(tmp_path):
    library = planted(tmp_path, "abort", "floor for ceiling")
    [result] = _job.fuzz(Settings(cases=80), spec=SPEC, library=library)
    assert {finding.code for finding in result.findings} == {Code.CRASH, SHAPE}
    assert result.stats.cases["shapes"] == 80
