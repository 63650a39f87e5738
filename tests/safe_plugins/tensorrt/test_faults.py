"""Runs on_simulated_cuda.py in a process of its own, where the simulated driver is the only one."""

import os
import subprocess
import sys

import pytest

from safe_plugins._runtime import library
from tests.conftest import ROOT
from tests.safe_plugins.tensorrt import support
from tests.safe_plugins.tensorrt.compiling import (
    HERE,
    compiled,
    header_options,
    simulated_cuda_path,
)


@pytest.mark.parametrize("has_library", [False, True], ids=["python", "both"])
def test_faults_and_cuda_contexts_on_a_simulated_driver(has_library):
    support.tensorrt()
    driver = simulated_cuda_path()
    variables = {"LD_LIBRARY_PATH": str(driver.parent), "SIMULATED_CUDA": str(driver)}
    if has_library:
        options = support.plugin_library(), *header_options()
        variables["ADAPTER_DRIVER"] = str(compiled("driver.so", [HERE / "driver.cpp"], *options))
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    command += [HERE / "on_simulated_cuda.py", "-k", "native" if has_library else "not native"]
    command += ["--libraries", library.DIRECTORY]
    subprocess.run(command, cwd=ROOT, env=os.environ | variables, check=True)
