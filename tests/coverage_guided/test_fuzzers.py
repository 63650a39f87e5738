"""Brief, seeded runs of the coverage-guided fuzzers. SP_FUZZ_SCALE multiplies their length."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from checkers import builtin_specs
from checkers.generation.generator import Generator
from safe_plugins._runtime.native import NativePlugin
from tests.conftest import ROOT

HERE, NATIVE = Path(__file__).parent, ROOT / "native"
SCALE = int(os.environ.get("SP_FUZZ_SCALE", "1"))
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
COMPILER = ["g++", "-std=c++17", "-g1", f"-I{NATIVE}", f"-I{NATIVE / 'include'}"]
TRACED = [*COMPILER, *SANITIZED, "-fsanitize-coverage=trace-pc,trace-cmp", "-c"]

atheris = importlib.util.find_spec("atheris")
pytestmark = pytest.mark.skipif(atheris is None, reason="atheris, with libFuzzer, is not installed")


def fuzz(command, seeds, folder, runs, *options):
    """libFuzzer's exit status and log. It leaves a failing input in `folder`."""
    corpus = folder / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    options = "-seed=1", f"-runs={runs}", "-timeout=60", f"-artifact_prefix={folder}/", *options
    environment = {"ASAN_OPTIONS": "detect_leaks=0", "PYTHONHASHSEED": "0", "TMPDIR": str(folder)}
    done = subprocess.run(
        [*command, *options, corpus], cwd=ROOT, env=os.environ | environment, capture_output=True
    )
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def assert_clean_and_guided(status, log):
    assert status == 0, log[-4000:]
    features = list(map(int, re.findall(r"ft: (\d+)", log)))
    assert features[-1] > features[0], "no input reached new code"


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    # The core compiles faster as one file. A test replaces the serialisation, so that stays apart.
    apart, core = NATIVE / "core/serialization.cpp", folder / "core.cpp"
    parts = sorted({*NATIVE.glob("core/*.cpp")} - {apart})
    core.write_text("".join(f'#include "{of}"\n' for of in parts))
    sources = [core, apart, *NATIVE.glob("ops/*/rules.cpp")]
    named = {folder / f"{source.parent.name}-{source.stem}.o": source for source in sources}
    commands = [[*TRACED, source, "-o", target] for target, source in named.items()]
    for name, flags in ("fields_and_state", SANITIZED), ("coverage", []):
        commands.append([*COMPILER, *flags, "-c", HERE / f"{name}.cpp", "-o", folder / f"{name}.o"])
    for command in commands:
        subprocess.run(command, check=True)
    return sorted(folder.glob("*.o"))


def link(objects, program):
    engine = Path(atheris.origin).parent.parent / "libclang_rt.fuzzer_no_main.a"
    wrap = "-Wl,--wrap=__sanitizer_cov_trace_pc"
    subprocess.run(["g++", *SANITIZED, wrap, *objects, engine, "-o", program], check=True)
    return [program]


def states():
    """Without their checksums, which the target adds."""
    plugin = NativePlugin()
    for spec in builtin_specs():
        for seed in range(3):
            *_, valid = Generator(spec, Random(seed)).valid_call()
            plugin.create(valid.call)
            yield plugin.serialize()[:-4]


@pytest.mark.verifies("API-2", "API-5")
def test_the_field_parser_and_state_restore(objects, tmp_path):
    program = link(objects, tmp_path / "fuzzer")
    assert_clean_and_guided(*fuzz(program, states(), tmp_path, 10_000 * SCALE))


def test_the_native_fuzzer_finds_a_planted_overread(objects, tmp_path):
    text, check = (NATIVE / "core/serialization.cpp").read_text(), "overran || count > left"
    assert check in text
    source, planted = tmp_path / "planted.cpp", tmp_path / "planted.o"
    source.write_text(text.replace(check, "overran"))
    subprocess.run([*TRACED, source, "-o", planted], check=True)
    others = [of for of in objects if of.stem != "core-serialization"]
    status, log = fuzz(link([*others, planted], tmp_path / "fuzzer"), states(), tmp_path, 20_000)
    assert status != 0
    assert "AddressSanitizer" in log


def reader(name):
    return [sys.executable, "-m", "tests.coverage_guided.readers", name]


def test_the_spec_reader(tmp_path):
    files = [*ROOT.glob("examples/fuzzing/*.yaml"), *ROOT.glob("tests/safe_plugins/fuzz/*.yaml")]
    files += ROOT.glob("specs/*.yaml") if SCALE > 1 else []
    seeds = [path.read_bytes() for path in sorted(files)]
    assert_clean_and_guided(*fuzz(reader("spec"), seeds, tmp_path, 500 * SCALE))


def test_the_expression_reader(tmp_path):
    pool = builtin_specs().find("MaxPoolPlugin", "1")
    seeds = [*map(str, pool.rules), str(pool.outputs[0].dims), "*shape(X)", "X_2 MULTIPLE_OF 2.5"]
    seeds += ["dtype(X) in ('int8', 'float32') if present(pads) else -size(X) / max(1, rank(X))"]
    encoded = [seed.encode() for seed in seeds]
    assert_clean_and_guided(*fuzz(reader("expression"), encoded, tmp_path, 3000 * SCALE))
