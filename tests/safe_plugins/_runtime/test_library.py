"""When native code is opened. Each test watches the memory map of a process of its own."""

import subprocess
import sys

import numpy as np
import pytest

import safe_plugins as sp
from safe_plugins._runtime import library
from tests.conftest import ROOT, why_there_is_no_gpu

PRELUDE = """
import sys, hashlib, pathlib
import numpy as np
import safe_plugins as sp

def opened():
    return {line.split("/")[-1] for line in open("/proc/self/maps").read().splitlines()
            if "libsafe_plugins" in line}

x = np.zeros((1, 1, 4, 4), np.float32)
"""


def run(script):
    command = [sys.executable, "-c", PRELUDE + script]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


@pytest.mark.verifies("CHK-6")
def test_a_refused_call_opens_no_library():
    run("""
assert not {"onnx", "z3", "torch", "cuda", "hypothesis"} & sys.modules.keys()
pool = {"kernel_shape": (9, 9), "strides": (1, 1), "pads": (0, 0)}
stored = pathlib.Path("tests/safe_plugins/version_1/norm.state").read_bytes()
body = stored[:-32].replace(b'"type_id":0', b'"type_id":1')
for refused in (
    lambda: sp.max_pool(x, kernel=9, stride=1),
    lambda: sp.max_pool(x, kernel=2, stride=1, out=x),
    lambda: sp.max_pool(x, kernel=1, stride=1, out=np.broadcast_to(x, x.shape)),
    lambda: sp.max_pool(x, kernel=2, stride=1, threads=0),
    lambda: sp.skip_layer_norm(x, x.astype("f2"), x[0, 0, 0], x[0, 0, 0], epsilon=0),
    lambda: sp.load("MaxPoolPlugin", "1", [sp.Tensor("float32", x.shape)], pool),
    lambda: sp.load("MaxPoolPlugin", "1", [sp.Tensor("float32", x.shape)], pool, device="cuda"),
    lambda: sp.restore(stored[:-1]),
    lambda: sp.restore(body + hashlib.sha256(body).digest()),
):
    try:
        refused()
        raise SystemExit("a bad call was accepted")
    except (sp.ConsistencyError, sp.StateError) as error:
        assert not opened(), error

sp.max_pool(x, kernel=2, stride=1, threads=1)
assert opened() == {"libsafe_plugins.so"}, opened()
assert "cuda" not in sys.modules
""")


def test_threads_that_race_to_open_the_library_agree():
    run("""
import threading
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
start = threading.Barrier(4)

def pool(kernel):
    start.wait()
    return sp.max_pool(x, kernel=kernel, stride=1, threads=2).shape[-1]

assert list(ThreadPoolExecutor(4).map(pool, [1, 2, 3, 4])) == [4, 3, 2, 1]
""")


@pytest.mark.parametrize(("name", "cure"), [(library.CORE, "make native"), (library.CUDA, "nvcc")])
def test_a_missing_library_is_named(name, cure, monkeypatch, tmp_path):
    monkeypatch.setattr(library, "DIRECTORY", tmp_path)
    with pytest.raises(sp.BackendError, match=f"has no {name}.*{cure}"):
        library.open_library.__wrapped__(name)


def test_nothing_falls_back_without_a_gpu():
    if not why_there_is_no_gpu():
        pytest.skip("this machine has a GPU")
    gamma = np.ones(4, np.float32)
    inputs, fields = [sp.Tensor("float32", (4,))] * 2, {"type_id": 0, "gamma": gamma, "beta": gamma}
    with pytest.raises(sp.BackendError, match=r"CUDA is unavailable: .*NVIDIA driver"):
        sp.load("CustomSkipLayerNormPluginDynamic", "6", inputs, fields, device="cuda")
