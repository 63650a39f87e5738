"""What a user does outside the checkout: clone, build, install, and link the C example."""

import os
import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT

EXAMPLE = ROOT / "examples" / "max_pool.c"
EXAMPLE_OUTPUT = "5 7 13 15\n"

_HIDDEN = {"PYTHONPATH", "LD_LIBRARY_PATH", "SP_TENSORRT_INCLUDE", "TensorRT_ROOT"}
# pip puts cmake and ninja beside Python, which need not be on the PATH.
_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def attempt(*command, cwd=None, **variables):
    inherited = {name: value for name, value in os.environ.items() if name not in _HIDDEN}
    environment = inherited | {"PATH": _PATH} | variables
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_example(folder, *options, project=EXAMPLE.parent):
    """Builds the C example's CMake project in `folder`, and returns the program."""
    run("cmake", "-S", project, "-B", folder / "build", "-G", "Ninja", *options)
    run("cmake", "--build", folder / "build")
    return folder / "build" / "max_pool"


def dynamic_section(path):
    return run("readelf", "--dynamic", path)
