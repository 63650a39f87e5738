import functools
import gc
import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from safe_plugins._runtime import library

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("SAFE_PLUGINS_SHARED", ROOT.parent / "shared"))

# ONNX Runtime, which some tests compare with, reports usage unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# By default, each search for garbage would go through all the modules and tests, and often.
gc.set_threshold(20_000)

# `--hypothesis-profile=thorough` runs many more examples, and new ones each time.
settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=2000
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--libraries", type=Path, help="test the native libraries in this folder")
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_configure(config):
    if folder := config.getoption("libraries"):
        if library.open_library.cache_info().currsize:
            raise pytest.UsageError("a conftest or a plugin opened a library before --libraries")
        library.DIRECTORY = folder.resolve()
    config.addinivalue_line("markers", "verifies(*identifiers): of docs/requirements.md")
    config.addinivalue_line("markers", "gpu: needs a CUDA device, and is skipped without one")
    config.addinivalue_line("markers", "torch: needs PyTorch, and is skipped without it")
    config.addinivalue_line("markers", "slow: takes minutes, and is skipped without --slow")


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("it takes minutes; `make evidence` runs it, as does `pytest --slow`")
    if item.get_closest_marker("torch") and importlib.util.find_spec("torch") is None:
        pytest.skip("PyTorch is not installed")
    if item.get_closest_marker("gpu") and (reason := why_there_is_no_gpu()):
        pytest.skip(reason)


def pytest_runtest_teardown(item):
    """After a kernel's fault every CUDA call fails. pytest-xdist replaces a process that ends."""
    is_replaceable = "PYTEST_XDIST_WORKER" in os.environ
    if is_replaceable and item.get_closest_marker("gpu") and not why_there_is_no_gpu():
        from safe_plugins import BackendError
        from safe_plugins._runtime.devices import open_device

        try:
            open_device("cuda").synchronize_all()
        except BackendError:
            os._exit(1)


@functools.cache
def why_there_is_no_gpu():
    """With a device but no CUDA library, the tests run and fail: that is a broken build."""
    from safe_plugins import BackendError
    from safe_plugins._runtime.devices import open_device

    try:
        open_device("cuda")
    except BackendError as error:
        return str(error)
    return None


@pytest.fixture(scope="session")
def shared():
    """The folder of public vectors, models and specs."""
    if not SHARED.is_dir():
        pytest.skip(f"{SHARED} is absent; SAFE_PLUGINS_SHARED can name another folder")
    return SHARED


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param
