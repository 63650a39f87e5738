import pytest

from tests.native.interface import Plugin


@pytest.fixture
def plugin():
    return Plugin()
