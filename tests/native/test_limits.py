"""An operator's table that exceeds one of the core's limits does not compile."""

import subprocess
from pathlib import Path

from tests.conftest import ROOT

SOURCE = Path(__file__).with_name("largest_operator.cpp")
COMPILER = ["g++", "-std=c++17", f"-I{ROOT}/native", f"-I{ROOT}/native/include"]
COMPLAINTS = {
    "INPUTS": "more inputs than kMaxInputs",
    "OUTPUTS": "more outputs than kMaxOutputs",
    "FIELDS": "more fields than kMaxFields",
    "WEIGHTS": "more weights than kMaxWeights",
    "LENGTH": "a field is longer than kMaxFieldLength",
    "RANK": "a rank is not 0 to SP_MAX_RANK",
    "ORDER": "required inputs must come first",
    "PROBLEM": "the problem is too large",
}


def test_a_table_that_exceeds_a_limit_does_not_compile():
    excess = [f"-DEXCESS_{name}=1" for name in COMPLAINTS]
    command = [*COMPILER, "-fsyntax-only", *excess, SOURCE]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    for complaint in COMPLAINTS.values():
        assert f"static assertion failed: {complaint}" in errors


def test_an_operator_at_every_limit_runs(tmp_path):
    (tmp_path / "core").mkdir()
    (tmp_path / "core/operators.hpp").write_text(
        "#pragma once\n#define SP_FOR_EACH_OPERATOR(apply) apply(Largest)\n"
    )
    sources = [*sorted(ROOT.glob("native/core/*.cpp")), SOURCE]
    (tmp_path / "all.cpp").write_text("".join(f'#include "{path}"\n' for path in sources))
    exact = [f"-DEXCESS_{name}=0" for name in COMPLAINTS]
    checks = ["-fsanitize=address,bounds", "-fno-sanitize-recover=all"]
    command = [*COMPILER, f"-iquote{tmp_path}", *exact, *checks, "all.cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True, env={"ASAN_OPTIONS": "detect_leaks=0"})
