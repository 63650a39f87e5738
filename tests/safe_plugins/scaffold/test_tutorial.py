"""The BEV pooling tutorial, followed in an empty folder, and then with faults planted in it."""

import contextlib
import json
import shlex
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import pytest

from safe_plugins._runtime.project import open_project
from safe_plugins.evaluator import load_model
from tests.conftest import ROOT
from tests.docs.pages import Page
from tests.docs.sample_runner import SampleRunner
from tests.docs.shell import Shell, variables_with
from tests.packaging.support import attempt, run

TUTORIAL = ROOT / "examples" / "bev_pool"
*STEPS, ENGINE_STEP = Page(TUTORIAL / "README.md").blocks
CASE = Path(__file__).with_name("bev_case.json")

# Each is planted where its name is in the environment, so that one build serves for all.
PLANTS = {
    "overrun": ("if (channel < channels) call.bev", "if (channel < channels + {}) call.bev"),
    "first_barrier": ("__syncthreads();  // the tile is written", "if (!{}) __syncthreads();"),
    "second_barrier": ("__syncthreads();  // the tile is read", "if (!{}) __syncthreads();"),
    "wrong_value": ("float sum = 0;", "float sum = {} * 0.001F;"),
}


def follow(folder, shell, options=""):
    """`options` are added to CMake's."""
    with contextlib.chdir(folder):
        runner = SampleRunner(shell)
        for block in STEPS:
            runner.run(replace(block, text=block.text.replace("cmake -S", f"cmake {options} -S")))
        if open_project("bev/build").cuda_library and find_spec("tensorrt_rtx_bindings"):
            runner.run(ENGINE_STEP)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, pytestconfig):
    path = tmp_path_factory.mktemp("tutorial")
    (command := path / "bin" / "safe-plugins").parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m safe_plugins "$@"\n')
    command.chmod(0o755)
    variables = {"TUTORIAL": str(TUTORIAL), "CMAKE_GENERATOR": "Ninja"}
    options = "" if pytestconfig.getoption("slow") else "-DSP_FUZZ_CASES=300"
    follow(path, Shell(variables_with(command.parent, **variables)), options)
    return path


# One test, so that parallel workers do not each build the project.
@pytest.mark.verifies("NEW-2")
def test_the_tutorial_works_and_its_tests_find_planted_faults(folder, pytestconfig):
    assert_the_evaluator_runs_it(folder)
    if (folder / "lift.engine").exists():
        manifest = json.loads((folder / "lift.engine.json").read_text())
        assert manifest["verdict"] == "proved"
        assert "libbev_pool_v2_plugin_cuda.so" in str(manifest["libraries"])

    source = folder / "bev" / "cuda.cu"
    text = source.read_text()
    for name, (sound, faulty) in PLANTS.items():
        assert text.count(sound) == 1
        text = text.replace(sound, faulty.format(f'(getenv("{name}") != nullptr)'))
    source.write_text(text)
    runners = [path.name for path in open_project(folder / "bev/build").runners]
    run("cmake", "--build", folder / "bev/build", "--target", *runners)

    def findings(plant):
        command = "ctest", "--test-dir", folder / "bev/build", "-R", "fuzz", "--output-on-failure"
        if not pytestconfig.getoption("slow"):  # a campaign spends seconds on shrinking
            command = (sys.executable, "-m", "safe_plugins", "fuzz", "--replay", CASE)
            command += ("--project", folder / "bev/build")
        done = attempt(*command, **{plant: "1"})
        assert done.returncode != 0, plant
        return done.stdout

    line = 1 + text[: text.index('getenv("overrun")')].count("\n")
    stopped = "error [sanitizer] The CUDA kernel is stopped for"
    assert f"cuda.cu:{line}: {stopped} an access outside its buffer" in findings("overrun")
    assert f"{stopped} a data race" in findings("first_barrier")
    assert f"{stopped} a data race" in findings("second_barrier")
    assert "The CUDA kernel's 'bev' is not the reference's" in findings("wrong_value")


def assert_the_evaluator_runs_it(folder):
    model = onnx.parser.parse_model((TUTORIAL / "lift.onnxtxt").read_text())
    inputs = {
        "logits": np.zeros((1, 4, 1, 1), np.float32),
        "feat": np.float32([[[[8, 4]]]]),
        **dict.fromkeys(("ranks_depth", "ranks_feat", "starts"), np.int32([0])),
        **dict.fromkeys(("ranks_bev", "lengths"), np.int32([1])),
    }
    [bev] = load_model(model, projects=[folder / "bev/build"]).run(None, inputs)
    assert (bev[0, 0, 1].tolist(), bev.sum()) == ([2, 1], 3)


def test_the_user_writes_under_200_lines():
    written = [path for path in TUTORIAL.iterdir() if path.is_file() and path.suffix != ".md"]
    assert sum(len(path.read_text().splitlines()) for path in written) < 200
