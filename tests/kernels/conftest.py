import numpy as np
import pytest


def pytest_addoption(pluginmanager):
    pluginmanager.import_plugin("tests.runner.plugin")


@pytest.fixture
def rng():
    return np.random.default_rng(7)
